"""No recipe in the docs lets a forbidden label out."""

import shutil

import pytest
import recipes
from harness import ROOT
from transformers import AutoModelForCausalLM, AutoTokenizer

from examples.language_model import generate

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")


@pytest.mark.parametrize(
    "recipe", recipes.needing("xgboost", "lightgbm", "torch"), ids=lambda text: text.split()[1]
)
def test_another_learner(recipe):
    recipes.assert_obeys_and_learns(**recipes.run(recipe, **recipes.patients()))


def test_spark(spark):
    (recipe,), task = recipes.needing("pyspark"), recipes.patients()
    frame = spark.createDataFrame(task["df"].assign(drug=task["y"]))
    got = recipes.run(recipe, rules=task["rules"], spark_df=frame)["labelled"].toPandas()
    recipes.assert_obeys_and_learns(got.prediction, got, got.drug.to_numpy())


def test_language_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/language_model/words.req", tmp_path)
    tokenizer = AutoTokenizer.from_pretrained(generate.MODEL)
    model = AutoModelForCausalLM.from_pretrained(generate.MODEL)
    inputs = tokenizer("A dog, a cat, a dog, a cat, a dog, a", return_tensors="pt")

    def breaches(tokens):
        return len(
            generate.BANNED.findall(tokenizer.decode(tokens[0, inputs.input_ids.shape[1] :]))
        )

    (recipe,) = recipes.needing("transformers")
    assert breaches(model.generate(**inputs)) > 0
    assert (
        breaches(recipes.run(recipe, model=model, tokenizer=tokenizer, inputs=inputs)["tokens"])
        == 0
    )

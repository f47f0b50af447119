"""A `feature` line gives the model that the same column, worked out here, does. Synthetic data."""

import math
import pickle
import random
from collections import Counter

import numpy as np
import proviso as pv
import pyarrow as pa
import pytest
from proviso.errors import ProvisoError

from tests.python.test_shards import fit

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")

HEAD = """labels y: low, mid, high
input debt: number in 0..100
input income: number optional
input word: text optional
input home: one of north_east, south, west
"""
FEATURES = """feature debt / income, debt > income, suffix(word, 2), prefix(word, 1)
feature if debt > 50 then west else home
"""
PREPARED = """input ratio: number optional
input over: bool optional
input end: exact text
input start: exact text
input place: one of north_east, south, west
"""
WORDS = ["banana", "Éclair", "running", "sing", "x", "naïve", "日本語", "Sofa bed", None]


def compiled(text):
    return pv.compile(text=text, engine="interpret")


def draw(count, seed):
    rng, rows = random.Random(seed), []
    for _ in range(count):
        debt, income = rng.uniform(0, 100), rng.choice([None, 0, *range(20, 90, 7)])
        word, home = rng.choice(WORDS), rng.choice(["north_east", "south", "west"])
        ratio = debt / income if income else None
        score = (ratio or 1) + (word or "").endswith("ng") + rng.gauss(0, 0.3)
        rows.append(
            {
                "debt": debt,
                "income": income,
                "word": word,
                "home": home,
                "y": ["low", "mid", "high"][(score > 0.8) + (score > 1.6)],
                "ratio": ratio,
                "over": None if income is None else debt > income,
                "end": (word or "")[-2:].lower(),
                "start": (word or "")[:1].lower(),
                "place": "west" if debt > 50 else home,
            }
        )
    return pa.Table.from_pylist(rows)


def own(table):
    return table.select(["debt", "income", "word", "home", "y"])


@pytest.fixture(scope="module")
def tables():
    return draw(300, 1), draw(100, 2)


@pytest.fixture(scope="module")
def model(tables):
    return pv.train(compiled(HEAD + FEATURES), own(tables[0]))


@pytest.mark.parametrize(
    "options",
    [
        {},
        *({"learner": name} for name in ("svm", "boost", "trees")),
        {"learner": "mlp", "hidden": [8], "epochs": 3},
    ],
)
def test_a_feature_is_as_good_as_a_prepared_column(tables, options):
    train, test = tables
    derived = pv.train(compiled(HEAD + FEATURES), own(train), **options)
    prepared = pv.train(compiled(HEAD + PREPARED), train, **options)
    shapes = [
        [(each["type"], each["features"], each["gaps"]) for each in made.record["features"]]
        for made in (derived, prepared)
    ]
    assert shapes[0] == shapes[1]
    stored = pickle.loads(pickle.dumps(derived))
    np.testing.assert_array_equal(stored.predict_proba(own(test)), prepared.predict_proba(test))


def runs(text):
    padded = [f" {word} " for word in (text or "").lower().split()]
    return Counter(w[at : at + n] for w in padded for n in (2, 3) for at in range(len(w) - n + 1))


def test_characters_are_the_scaled_counts_of_runs(tables):
    known = sorted({run for word in WORDS for run in runs(word)})

    def vector(text):
        counts = [runs(text)[run] for run in known]
        return [4 * count / (math.hypot(*counts) or 1) for count in counts]

    def prepare(words):
        return pa.table({"word": words, "runs": [vector(word) for word in words]})

    train = tables[0].select(["word", "y"]).drop_null()
    head = "labels y: low, mid, high\ninput word: text\n"
    derived = pv.train(compiled(head + "feature characters(word, 2..3)"), train)
    prepared = pv.train(
        compiled(head + f"input runs: vector({len(known)})"),
        prepare(train["word"].to_pylist()).append_column("y", train["y"]),
        no_scale=True,
    )
    assert derived.record["features"][-1]["features"] == len(known)
    test = prepare(["BANANAS sing", "ringing  naïf", "日本", "qq"])
    np.testing.assert_allclose(derived.predict_proba(test), prepared.predict_proba(test), atol=0.01)


@pytest.mark.parametrize("learner", ["svm", "trees"])
def test_runs_carry_over_to_new_words(learner):
    rng = random.Random(3)
    labels = ["low", "high"] * 150
    ends = {"low": "ed", "high": "ing"}
    words = ["".join(rng.choices("abcfhklmoprstu", k=30)) + ends[label] for label in labels]
    rules = compiled("labels y: low, high\ninput word: text\nfeature characters(word, 2..4)")
    model = pv.train(rules, {"word": words[:250], "y": labels[:250]}, learner=learner)
    assert list(model.predict({"word": words[250:]})) == labels[250:]


def test_shards_derive_the_same(tables):
    rules, train = compiled(HEAD + FEATURES + "feature characters(word, 1..2)"), own(tables[0])
    whole, parts = pv.train(rules, train), fit(rules, [train[:1], train[1:200], train[200:]])
    assert parts.record["features"] == whole.record["features"]
    np.testing.assert_allclose(parts.predict_proba(train), whole.predict_proba(train), atol=0.01)


def test_factors_show_derived_values(model, tables):
    for at, row in enumerate(tables[1].to_pylist()[:5], 1):
        factors = model.explain(own(tables[1]), at)["factors"]
        values = {factor["column"]: factor["value"] for factor in factors}
        assert values["debt / income"] == row["ratio"]
        assert values["suffix(word, 2)"] == (row["end"] or None)
        assert values["if debt > 50 then west else home"] == row["place"]


def test_diff_compares_what_features_say():
    old = compiled(HEAD + "feature debt + income, prefix(word, 2)")
    new = compiled(HEAD + "let total = income + debt\nfeature prefix(word, 3), total")
    assert [change["message"] for change in pv.diff(old, new)["changes"]] == [
        "only the old rules have the feature `prefix(word, 2)`",
        "only the new rules have the feature `prefix(word, 3)`",
    ]


def test_newer_rules_leave_the_model_its_own_features(model, tables):
    test = own(tables[1])
    for text in "labels y: low, mid, high", HEAD + "feature debt":
        np.testing.assert_array_equal(
            model.with_rules(compiled(text)).predict_proba(test), model.predict_proba(test)
        )
    with pytest.raises(ProvisoError, match=r"`debt \* debt`, which the model never learnt"):
        model.with_rules(compiled(HEAD + "feature debt * debt"))
    wider = model.with_rules(compiled(HEAD.replace("0..100", "0..900")))
    assert (
        wider.predict({"debt": [800], "income": [20], "word": ["x"], "home": ["west"]})[0] == "high"
    )


def test_newer_rules_cannot_change_what_a_feature_means(tables, tmp_path):
    def rules(k=5, floor=5, head=HEAD):
        (tmp_path / "floors.csv").write_text(f"floor\n{floor}\n900\n")
        text = f"""param k = {k}
            table floors from "floors.csv" (floor: number)
            let above = any each in floors: income > each.floor
            feature debt > k, above, home == west, prefix(word, 2), debt / income"""
        return pv.compile(tmp_path / "r.req", text=head + text, engine="interpret")

    model = pv.train(rules(), own(tables[0]))
    for changed, name in (rules(k=9), "debt > k"), (rules(floor=9), "above"):
        with pytest.raises(ProvisoError, match=f"change what the `feature` `{name}` reads"):
            model.with_rules(changed)
    other = rules(head=HEAD.replace("0..100", "0..900") + "rule r: forbid low when debt > 99\n")
    assert model.with_rules(other).record["features"] == model.record["features"]


def test_newer_rules_cannot_hide_what_only_a_feature_reads(tables):
    model = pv.train(compiled(HEAD + "feature debt / income"), own(tables[0]), features=["home"])
    assert [each["name"] for each in model.record["features"]] == ["home", "debt / income"]
    assert model.with_rules(compiled(HEAD + "feature debt/income")).record["features"]
    with pytest.raises(ProvisoError, match="hide `income`"):
        model.with_rules(compiled(HEAD + "hide income"))


def test_a_column_named_alone_is_kept_though_it_looks_like_an_id(tables):
    train = own(tables[0]).append_column("Case ID", pa.array(range(300)))

    def names(line):
        return [each["name"] for each in pv.train(compiled(HEAD + line), train).record["features"]]

    assert names("feature case_id") == names('feature "Case ID"') == [*names(""), "Case ID"]
    with pytest.raises(ProvisoError, match="no column `cse_id`, which `feature` names"):
        names("feature cse_id")


def test_a_feature_cannot_read_the_weights(tables):
    with pytest.raises(ProvisoError, match="`debt` cannot be a feature"):
        pv.train(compiled(HEAD + FEATURES), own(tables[0]), weight="debt")


def test_a_swap_reaches_the_features(tables):
    text = HEAD + "feature home == south\nrule fair: expect mean(shift) <= 1 under swap(home)"
    train = own(tables[0])
    told = pa.array(["high" if home == "south" else "low" for home in train["home"].to_pylist()])
    model = pv.train(compiled(text), train.set_column(4, "y", told), features=["debt"])
    assert model.record["expectations"][0]["value"] > 0.2


@pytest.mark.parametrize("how", ["attack", "noise"])
def test_an_input_that_a_feature_reads_cannot_be_moved(tables, how):
    text = HEAD + f"feature sqrt(debt)\nrule firm: expect mean(loss) <= 9 under {how}(1, debt)"
    with pytest.raises(ProvisoError, match="cannot move `debt`, since a `feature` reads it"):
        pv.train(compiled(text), own(tables[0]))

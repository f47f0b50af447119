"""No recipe in the docs lets a forbidden label out. Those on large packages are in tests/heavy."""

import pytest
import recipes


@pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")
@pytest.mark.parametrize("recipe", recipes.needing(""), ids=lambda recipe: recipe.split()[1])
def test_a_recipe_breaks_no_rule(recipe):
    recipes.assert_obeys_and_learns(**recipes.run(recipe, **recipes.patients()))


def test_every_recipe_has_a_test():
    page = (recipes.ROOT / "docs/python.md").read_text()
    tested = recipes.needing("", "xgboost", "lightgbm", "torch", "transformers", "pyspark")
    assert page.count("```py") == len(tested) + 1  # The first block is no recipe, and asserts.

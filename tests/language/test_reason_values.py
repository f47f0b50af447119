"""What may stand between braces in a rule's reason."""

import pytest

HEAD = """
labels drug from "drugs.csv"
input age: integer
input sex: one of f, m from "Sex"
let months = 12 * age
"""


def write(proviso, reason, more=""):
    proviso.write("drugs.csv", "drug,min_age,maker\ncodeine,12,Acme\nwater,0,Tap\n")
    proviso.write("rows.csv", "age,Sex\n5,f\n")
    rule = f'rule young "{reason}": forbid when months < 12 * label.min_age and sex == f\n'
    proviso.write("r.req", HEAD + rule + more)


def test_the_label_and_its_attributes_are_filled_in(proviso):
    write(proviso, "{label} ({label.name}, by {label.maker}) needs {label.min_age}")
    for more in [], ["--against", "codeine"]:
        (row,) = proviso.rows("predict", "r.req", "rows.csv", "--reasons", 1, *more)
        assert row["reason_1"] == "codeine (codeine, by Acme) needs 12"


def test_an_attribute_that_the_labels_lack_is_a_mistake(proviso):
    write(proviso, "Needs {label.minage}")
    assert "min_age" in proviso("info", "r.req", status=2).stderr


@pytest.mark.parametrize("braced", ["{age + 1}", "{age:.1f}", "{label.min_age * 2}"])
def test_a_formula_is_warned_of(proviso, braced):
    write(proviso, braced)
    assert f"`{braced}` in this reason stays as it is" in proviso("info", "r.req").stderr


@pytest.mark.parametrize(
    ("hidden", "braced", "shown"),
    [("age", "{age}", "age"), ("age", "{months}", "age"), ("Sex", "{sex}", "sex")],
)
def test_no_hidden_column_is_shown(proviso, hidden, braced, shown):
    write(proviso, braced, f"hide {hidden}\n")
    said = proviso("info", "r.req", status=2).stderr
    assert f"`{braced}` in this reason would show `{shown}`, which the rules hide" in said


def test_a_missing_file_of_labels_brings_no_warning_about_reasons(proviso):
    write(proviso, "Aged {age}")
    (proviso.folder / "drugs.csv").unlink()
    assert "this reason" not in proviso("info", "r.req", status=2).stderr

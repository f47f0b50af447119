"""Each command's function gives the command's result, and its remarks as warnings."""

import io
import warnings

import numpy as np
import pandas as pd
import proviso as pv
import pytest

from tests.cli import clinic

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")
STRICTER = clinic.RULES.replace("age < 12", "age < 18")


def untimed(value):
    if isinstance(value, dict):
        return {key: untimed(each) for key, each in value.items() if "seconds" not in key}
    return [untimed(each) for each in value] if isinstance(value, list) else value


def test_init_and_fmt(proviso, patients):
    expected = proviso("init", "clinic.csv", "--label", "drug").stdout
    assert (
        pv.init(proviso.folder / "clinic.csv", "drug").splitlines()[1:] == expected.splitlines()[1:]
    )
    assert pv.compile(text=pv.init(patients, "drug")).mask(patients).all()
    untidy = "labels   y:a,b\nrule r:forbid   a"
    path, tidy = proviso.write("r.req", untidy), pv.fmt(text=untidy)
    assert pv.fmt(path, check=True) == tidy != path.read_text()
    proviso("fmt", proviso.write("other.req", untidy))
    assert pv.fmt(path) == path.read_text() == (proviso.folder / "other.req").read_text()


def test_diff(proviso, patients, monkeypatch):
    monkeypatch.chdir(proviso.folder)
    proviso.write("new.req", STRICTER)
    expected = proviso.json("diff", "clinic.pvm", "new.req", "clinic.csv", status=1)
    for old in "clinic.pvm", pv.load_model("clinic.pvm"):
        assert untimed(pv.diff(old, "new.req", patients)) == untimed(expected)


def test_sweep_and_compare(proviso, patients):
    path = proviso.write(
        "p.req", clinic.RULES.replace("age < 12", "age < adult") + "param adult = 12"
    )
    expected = proviso.json(
        "sweep", path, "clinic.csv", "--param", "adult=6,12", "--test", "clinic.csv"
    )
    found = pv.sweep(path, patients, param={"adult": [6, 12]}, test=patients)
    for remark in expected["remarks"]:
        remark["message"] = remark["message"].replace("clinic.csv", "the test data")
    assert "<svg" in found.pop("svg") and untimed(found) == untimed(expected)
    arguments = ("clinic.csv", "-o", "m.pvm", "--compare", "clinic.csv", "--set", "adult=6")
    expected = proviso.json("train", path, *arguments)["comparison"]
    model = pv.train(path, patients, compare=patients, set={"adult": 6})
    assert untimed(model.report["comparison"]) == untimed(expected)


def test_audit(proviso, patients):
    model, trusted = pv.load_model(proviso.folder / "clinic.pvm"), proviso.write("t.req", STRICTER)
    expected = proviso.json("audit", "clinic.pvm", "clinic.csv", "--against", trusted, status=1)
    assert untimed(pv.audit(model, patients, against=trusted)) == untimed(expected)
    sample = pd.read_csv(io.StringIO(pv.audit(model, patients, sample=50)["csv"]))
    sample = sample.assign(ok=[False] * 2 + [True] * 48)
    sample.to_csv(proviso.folder / "reviewed.csv", index=False)
    expected = proviso.json("audit", "--reviewed", "reviewed.csv", status=1)
    assert expected["breaches"] == 2 and untimed(pv.audit(reviewed=sample)) == untimed(expected)


def test_remarks_are_the_commands_and_warn_at_the_callers_line(proviso):
    text = (
        "labels y: a, b\ninput x: number\nrule r: forbid when x > 1 require count(label == a) <= 1"
    )
    path, data = proviso.write("r.req", text), proviso.write("d.csv", "x\n1\n2\n")
    expected = proviso.json("mask", path, data, "-o", "m.csv", status=1)["remarks"]
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        masks = pv.compile(path).mask(data)
    assert masks.remarks == expected and masks.report["rows"] == 2
    assert [str(each.message) for each in caught] == [each["message"] for each in expected]
    assert [each.category for each in caught] == [pv.ProvisoNote, pv.ProvisoWarning]
    assert {each.filename for each in caught} == {__file__}
    assert type(~masks) is type(masks[:1]) is np.ndarray and masks.sum() == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"learner": "svm"}, "`mask` has no option `learner`"),
        ({"bad_rows": "drop"}, "`bad_rows` takes stop|skip"),
        ({"set": {"adult": 1}}, "compiled already"),
        ({"output": "masks.csv"}, "gives an array"),
    ],
)
def test_no_keyword_is_ignored(rules, patients, options, message):
    with pytest.raises(pv.UsageError, match=message):
        rules.mask(patients, **options)


def test_a_param_takes_a_list():
    text = 'labels y: a, b\ninput t: text\nparam towns = {"Ely"}\nrule r: forbid a when t in towns'
    rules = pv.compile(text=text, set={"towns": ["St Ives, Cornwall", "Zoë"]})
    assert rules.mask({"t": ["Ely", "st ives, cornwall", "zoë"]})[:, 0].tolist() == [1, 0, 0]

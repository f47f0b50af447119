"""Synthetic files as other programs write them go from `init` through `train` to `predict`."""

import pytest

FILES = {
    "R's row names": '"age"\t"y"\n"1"\t30\t"a"\n"2"\t70\t"b"\n',
    "a header twice": "mark,age,mark,y\n1,30,1,a\n1,70,1,b\n",
}


@pytest.mark.parametrize("kind", FILES)
def test_what_init_writes_is_trained(proviso, kind):
    proviso("init", proviso.write("d.txt", FILES[kind]), "--label", "y", "-o", "r.req")
    report = proviso.json("train", "r.req", "d.txt", "-o", "m.pvm")
    assert [column["name"] for column in report["features"]] == ["age"]
    assert [row["prediction"] for row in proviso.rows("predict", "m.pvm", "d.txt")] == ["a", "b"]


@pytest.mark.parametrize("engine", ["interpret", "compile"])
def test_a_hidden_input_that_no_rule_reads_is_not_needed_to_predict(proviso, engine):
    rules = "labels y: a, b\ninput fare: number\ninput name: text\ninput age: integer\n"
    proviso.write("r.req", rules + "hide fare, name\nrule r: forbid b when age > 90")
    proviso.write("d.csv", "fare,name,age,y\n1,x,30,a\n2,z,70,b\n")
    proviso("train", "r.req", "d.csv", "-o", "m.pvm")
    new = proviso.write("new.csv", "age\n20\n80\n95\n")
    rows = proviso.rows("predict", "m.pvm", new, "--engine", engine)
    assert [row["prediction"] for row in rows] == ["a", "b", "a"]

"""`feature` from the command. The data is synthetic."""

RULES = "labels y: no, yes\ninput a: number\ninput b: number\nfeature a * b > 0\n"


def test_a_saved_model_derives_its_features(proviso):
    rows = [f"{a},{b},{'yes' if a * b > 0 else 'no'}" for a in (-7, -2, 3, 6) for b in (-5, -1, 4)]
    proviso.write("rows.csv", "\n".join(["a,b,y", *rows * 5]))
    proviso("train", proviso.write("r.req", RULES), "rows.csv", "-o", "m.pvm")
    new = proviso.write("new.csv", "a,b\n1,2\n-1,2\n1,-2\n-1,-2\n")
    assert [row["prediction"] for row in proviso.rows("predict", "m.pvm", new)] == [
        "yes",
        "no",
        "no",
        "yes",
    ]


def test_import_refuses_a_feature(proviso):
    files = proviso.write("r.req", RULES), proviso.write("trees.txt", "tree\n")
    assert "`feature` `a * b > 0`" in proviso("import", *files, "-o", "m.pvm", status=2).stderr

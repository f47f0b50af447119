"""Each kind of rule by each learner and door, as docs/commands.md says, and kinds together."""

import ctypes
import functools
import itertools
import json
import subprocess
import urllib.request

import numpy as np
import pandas as pd
import proviso as pv
import pytest
from harness import COMMAND, Proviso
from proviso._native import Handle, c_string, call
from proviso._one_row import _Cell
from sklearn.linear_model import LogisticRegression

from tests.cli.exported_host import run_exported
from tests.support_table import (
    HEAVY_WAYS,
    KINDS,
    PROBE,
    TABLE,
    TRAIN,
    Told,
    copies,
    outside_logits,
    try_row,
    write_rules,
)

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")
QUICK = {"expect_on": "training", "threads": 1}
LEARNERS = {
    "logistic": (),
    "trees": ("--rounds", 30, "--leaves", 4, "--rate", 0.3),
    "mlp": ("--hidden", 8, "--epochs", 40, "--minibatch", 32),
    "cnn": ("--hidden", 8, "--channels", 2, "--epochs", 40, "--minibatch", 32),
    "svm": (),
    "boost": ("--rounds", 20, "--depth", 2),
}


def lightgbm_text():
    """Stumps that add up to about `outside_logits`."""
    stumps = [
        (f, cut / 5, slope / 10) for f, slope in enumerate([2.2, -1.5]) for cut in range(-4, 5)
    ]
    trees = "".join(
        f"Tree={i}\nnum_leaves=2\nnum_cat=0\nsplit_feature={feature}\nsplit_gain=1\nthreshold={cut}\n"
        f"decision_type=2\nleft_child=-1\nright_child=-2\nleaf_value={-step} {step}\n"
        "leaf_count=1 1\ninternal_count=2\n\n"
        for i, (feature, cut, step) in enumerate(stumps)
    )
    return (
        "tree\nversion=v4\nnum_class=1\nnum_tree_per_iteration=1\nmax_feature_idx=1\n"
        f"objective=binary sigmoid:1\nfeature_names=x z\nfeature_infos=[-1:1] [-1:1]\n\n{trees}"
        "end of trees\n\npandas_categorical:null\n"
    )


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """The command, in a folder with the data and the outside model's scores."""
    proviso = Proviso(tmp_path_factory.mktemp("support"))
    for name, rows in ("train", TRAIN), ("probe", PROBE):
        rows.to_csv(proviso.folder / f"{name}.csv", index=False)
        pixels = {f"picture_{i}": rows.x for i in range(4)}
        rows.assign(**pixels).to_csv(proviso.folder / f"{name}_pictures.csv", index=False)
        scores = pd.DataFrame({"a": 0, "b": outside_logits(rows)})
        scores.to_csv(proviso.folder / f"{name}_scores.csv", index=False)
    PROBE.to_csv(proviso.folder / "numbered.csv", index_label="id")
    proviso.write("trees.txt", lightgbm_text())
    return proviso


def run(proviso, *arguments):
    words = [COMMAND, *map(str, arguments), "--engine=interpret", "--threads=1"]
    done = subprocess.run(words, cwd=proviso.folder, capture_output=True, text=True)
    if done.returncode:
        assert done.returncode in (1, 2), done.stderr
        raise Told("measured" if done.returncode == 1 else "no", done.stderr)
    if "unused" in done.stderr:
        raise Told("unused", done.stderr)
    return [line.split(",")[1] for line in done.stdout.splitlines()[1:] if "," in line]


def rules_of(proviso, text):
    return pv.compile(write_rules(proviso.folder, text), engine="interpret")


@functools.cache
def model_of(proviso, text):
    return pv.train(rules_of(proviso, text), TRAIN, **QUICK)


def train_learner(learner, proviso, text):
    """Writes m.pvm, and returns the name of the rows for it."""
    suffix = "_pictures" if learner == "cnn" else ""
    write_rules(proviso.folder, text + "\ninput picture: image(2, 2)" * bool(suffix))
    options = ("--learner", learner, *LEARNERS[learner], "--expect-on", "training")
    if learner == "svm" and "count" in text:  # These records break the limit.
        options += ("--verifier", "inference")
    run(proviso, "train", "r.req", f"train{suffix}.csv", "-o", "m.pvm", *options)
    return f"probe{suffix}.csv"


def by_every_door(proviso, name):
    """The command's labels from m.pvm, which Python, the server and one row at a time must give."""
    labels, rows = run(proviso, "predict", "m.pvm", name), pd.read_csv(proviso.folder / name)
    handle = Handle("model")
    call("pv_model_read", c_string(proviso.folder / "m.pvm"), handle.out)
    model = pv.Model(handle, pv.compile(proviso.folder / "r.req", engine="interpret"))
    assert list(model.predict(rows, threads=1)) == labels == served(model, rows)
    if not model.rules._first("batch"):
        assert list(one_by_one(model, rows)) == labels
    return labels


def by_learner(learner, proviso, text):
    return by_every_door(proviso, train_learner(learner, proviso, text))


def by_import(proviso, text):
    write_rules(proviso.folder, text)
    run(proviso, "import", "r.req", "trees.txt", "--classes", "a,b", "-o", "m.pvm")
    return by_every_door(proviso, "probe.csv")


def by_correction(proviso, text):
    if text.startswith("feature"):  # A correction uses a feature only to meet a limit.
        text += "\nrule odd: expect share(label == b given g == 1) >= 70%"
        text += "\nrule even: expect share(label == b given g == 0) <= 30%"
    write_rules(proviso.folder, text)
    options = ("--scores", "train_scores.csv", "--expect-on", "training")
    run(proviso, "train", "r.req", "train.csv", "-o", "m.pvm", *options)
    return run(proviso, "predict", "m.pvm", "probe.csv", "--scores", "probe_scores.csv")


def by_enforce(proviso, text):
    write_rules(proviso.folder, text)
    return run(proviso, "enforce", "r.req", "probe.csv", "--scores", "probe_scores.csv")


def by_ledger(proviso, text):
    """In two calls, so that a limit holds only if the first is remembered."""
    for stale in proviso.folder.glob("kept.db*"):
        stale.unlink()
    options = {"ledger": proviso.folder / "kept.db", "id": "id"}
    rows = PROBE.reset_index(names="id")
    parts = [model_of(proviso, text).predict(part, **options) for part in (rows[:120], rows[120:])]
    return np.concatenate(parts)


def served(model, rows):
    with model.serve(port=0, threads=1) as server:
        body = rows.to_json(orient="records").encode()
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{server.address}/predict", body) as answer:
            return [row["prediction"] for row in json.load(answer)]


def by_server(proviso, text):
    return served(model_of(proviso, text), PROBE)


def exported(proviso):
    (answers,) = run_exported(proviso, PROBE.astype(str))
    return ["ab"[int(outcome)] for outcome in answers[:, 0]]


def by_export(proviso, text):
    model_of(proviso, text).save(proviso.folder / "m.pvm")
    run(proviso, "export", "m.pvm", "-o", "model.c")
    return exported(proviso)


def one_by_one(model, rows):
    """As a C program with only the runtime. The rules declare every column, in this order."""
    predictor, outcome = Handle("predictor", model), ctypes.c_int32()
    call("pv_predictor_new", model._handle, None, predictor.out)
    row = Handle("row", predictor)
    call("pv_row_new", predictor, ctypes.c_size_t(0), row.out)
    for values in np.ascontiguousarray(rows):
        plain, picture = np.split(values, [PROBE.shape[1]])
        cells = [*map(_Cell, plain), *[_Cell(numbers=picture.ctypes.data)] * bool(picture.size)]
        given = (_Cell * len(cells))(*cells), ctypes.c_size_t(len(cells))
        call("pv_row_predict", row, *given, ctypes.byref(outcome))
        yield "ab"[outcome.value]


def by_row(proviso, text):
    return one_by_one(model_of(proviso, text), PROBE)


def fit_and_predict(estimator):
    return estimator.fit(TRAIN.drop(columns="y"), TRAIN.y).predict(PROBE)


WAYS = {
    **{learner: functools.partial(by_learner, learner) for learner in LEARNERS},
    "import": by_import,
    "train --scores": by_correction,
    "enforce": by_enforce,
    "--ledger": by_ledger,
    "serve": by_server,
    "export": by_export,
    "pv_predictor_predict": lambda *case: model_of(*case).predict(PROBE),
    "pv_row_predict": lambda *case: list(by_row(*case)),
    "predict_one": lambda *case: list(map(model_of(*case).predict_one, PROBE.to_dict("records"))),
    "Classifier": lambda *case: fit_and_predict(pv.Classifier(rules_of(*case), **QUICK)),
    "Verified": lambda *case: fit_and_predict(pv.Verified(LogisticRegression(), rules_of(*case))),
}


@pytest.mark.parametrize("way", sorted({*WAYS, *TABLE} - {*HEAVY_WAYS}))
def test_the_table_says_what_happens(shared, way):
    try_row(way, functools.partial(WAYS[way], shared))


# What each kind promises whatever stands beside it.
PROMISES = {
    "row": KINDS["row"].shows,
    "avoid": lambda is_b: not is_b[PROBE.x > 0.3].any(),
    "decide": KINDS["decide"].shows,
    "batch": lambda is_b: (copies(is_b).sum(axis=(0, 2)) <= 10).all(),
    "order": lambda is_b: (copies(is_b)[0] <= copies(is_b)[1]).all(),
    "cost": lambda is_b: is_b.mean() < 0.35,
    "expect": lambda is_b: is_b.mean() < 0.3,
    "feature": lambda is_b: True,
}
MIXTURES = [*itertools.combinations(KINDS, 2), tuple(kind for kind in KINDS if kind != "order")]


def together(kinds):
    return "\n".join(
        KINDS[kind].text.split("\nrule only")[0].replace(" it", f" the_{kind}", 1) for kind in kinds
    )


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["trees", "mlp", "svm", "boost"])
def test_each_learner_is_exported_with_the_kinds_that_it_takes(shared, learner):
    kinds = [kind for kind in ("row", "cost", "expect", "feature") if TABLE[learner][kind] == "yes"]
    name = train_learner(learner, shared, together(kinds))
    labels = run(shared, "predict", "m.pvm", name)
    assert set(labels) == {"a", "b"} and exported(shared) == labels


@pytest.mark.parametrize("kinds", MIXTURES, ids="+".join)
def test_kinds_hold_together_and_the_doors_agree(shared, kinds):
    text = together(kinds)
    if set(kinds) == {"order", "cost"}:
        with pytest.raises(pv.RulesError, match="cost"):
            rules_of(shared, text)
        return
    model = model_of(shared, text)
    labels = model.predict(PROBE)
    assert "b" in labels
    for kind in kinds:
        # An order is kept before the batch rules.
        assert PROMISES[kind](labels == "b") or (kind == "order" and "batch" in kinds), kind
    assert model.rules.verify(PROBE, labels)["breaches"] == 0
    assert all(each["met"] for each in model.eval(TRAIN)["expectations"])
    told = model.decide(PROBE, reasons=1, against="b")
    assert list(told.prediction) == list(labels) == by_server(shared, text)
    assert list(told.reason_1.notna()) == list(labels != "b")
    if "batch" in kinds:
        assert PROMISES["batch"](by_ledger(shared, text) == "b")
    else:
        assert list(by_row(shared, text)) == list(labels) == list(by_ledger(shared, text))

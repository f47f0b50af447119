"""Rules and models from Python give what the command gives."""

import os
import pickle
import signal
import threading
import time

import numpy as np
import pandas as pd
import polars as pl
import proviso as pv
import pyarrow as pa
import pytest

from tests.cli import clinic

KINDS = {
    "pandas": lambda df: df,
    "categorical": lambda df: df.astype({"liver": "category", "drug": "category", "egfr": "Int16"}),
    "arrow-backed": lambda df: df.convert_dtypes(dtype_backend="pyarrow"),
    "polars": pl.from_pandas,
    "polars-enum": lambda df: pl.from_pandas(df).cast(
        {"liver": pl.Enum(["yes", "no"]), "drug": pl.Categorical}
    ),
    "pyarrow": lambda df: pa.concat_tables([pa.table(df).slice(0, 7), pa.table(df).slice(7)]),
    "dict": lambda df: {name: column.to_numpy() for name, column in df.items()},
}


@pytest.mark.parametrize("kind", KINDS)
def test_tables_give_the_commands_results(proviso, rules, patients, kind):
    table = KINDS[kind](patients)
    proviso("mask", "clinic.req", "clinic.csv", "-o", "masks.npy")
    assert np.array_equal(rules.mask(table), np.load(proviso.folder / "masks.npy"))
    lines = proviso.rows("predict", "clinic.pvm", "clinic.csv", "--proba")
    expected = [[float(line[f"p_{label}"]) for label in rules.labels] for line in lines]
    for model in pv.train(rules, table), pv.load_model(proviso.folder / "clinic.pvm"):
        assert model.predict(table).tolist() == [line["prediction"] for line in lines]
        np.testing.assert_allclose(model.predict_proba(table), expected, rtol=1e-9)


def test_dates_lists_and_vectors():
    rules = pv.compile(
        text="""labels y: a, b, c
        input day: date  input tags: list  input v: vector(2)  input w: vector(2)
        rule r: forbid a when day < 2026-03-01  forbid b when "x" in tags
                forbid c when distance(v, w) > 1"""
    )
    table = {
        "day": pd.to_datetime(["2026-02-28 23:00", "2026-03-01 00:00"]),
        "tags": [["y"], ["y", " X"]],
        "v": np.array([[0.0, 0.0], [3.0, 4.0]]),
        "w": np.zeros((2, 2), np.float32),
    }
    assert rules.mask(table).tolist() == [[False, True, True], [True, False, False]]


def test_enforce_obeys_batch_rules_and_reads_scores_by_name():
    rules = pv.compile(text="labels y: a, b\nrule stock: require count(label == a) <= 1")
    data, scores = {"x": [1, 2, 3]}, pd.DataFrame({"b": [0, 0, 0], "a": [1, 3, 2]})
    assert rules.enforce(data, scores).tolist() == ["b", "a", "b"]
    assert rules.enforce(data, scores, batch_size=2).tolist() == ["b", "a", "a"]
    with pytest.raises(ValueError, match="3 scores a row"):
        rules.enforce(data, np.zeros((3, 3)))
    with pytest.raises(pv.DataError, match="2 rows of scores"):
        rules.enforce(data, np.zeros((2, 2)))


def test_errors_carry_their_diagnostics(rules, patients):
    with pytest.raises(pv.RulesError, match="did you mean `egfr`") as caught:
        pv.compile(text=clinic.RULES.replace("when egfr", "when egrf"))
    assert [
        (d["line"], d["column"]) for d in pickle.loads(pickle.dumps(caught.value)).diagnostics
    ] == [(6, 64)]
    patients.loc[2, "age"] = 130
    with pytest.raises(pv.DataError, match="row 3.*age"):
        rules.mask(patients)
    with pytest.warns(pv.ProvisoWarning, match="row 3"):
        assert not rules.mask(patients, bad_rows="skip")[2].any()
    with pytest.raises(ValueError, match="did you mean `threads`"):
        rules.mask(patients, treads=2)


def test_check_verify_and_explain(rules, patients):
    report = pv.compile(text=clinic.RULES + 'test "t": never codeine when age <= 12').check()
    assert not report["ok"] and report["tests"][0]["status"] == "refuted"
    assert rules.verify(patients)["breaches"] == 0
    listing = rules.verify(patients, ["codeine"] * len(patients))["listing"]
    assert [line["row"] - 1 for line in listing] == patients.index[patients.age < 12].tolist()
    causes = rules.explain(patients, listing[0]["row"])["forbidden"]
    assert "children" in [cause["rule"] for cause in causes]


def test_pickles_and_shared_objects(proviso, rules, patients):
    rules.save(proviso.folder / "clinic.so")
    for copy in pickle.loads(pickle.dumps(rules)), pv.load(proviso.folder / "clinic.so"):
        assert copy == rules and np.array_equal(copy.mask(patients), rules.mask(patients))
    newer = pv.compile(text=clinic.RULES + "rule none: forbid codeine")
    model = pv.train(rules, patients)
    assert "codeine" in model.predict(patients)
    assert "codeine" not in pickle.loads(pickle.dumps(model.with_rules(newer))).predict(patients)


def test_ctrl_c_stops_a_fit():
    draw = np.random.default_rng(0)
    table = {"v": draw.normal(size=(5000, 20)), "y": draw.integers(0, 2, 5000)}
    rules = pv.compile(text="labels y: 0, 1\ninput v: vector(20)")
    before, workers = set(threading.enumerate()), []

    def interrupt_once_it_runs():
        while not workers:
            time.sleep(0.05)
            workers.extend(set(threading.enumerate()) - before - {threading.current_thread()})
        os.kill(os.getpid(), signal.SIGINT)

    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_once_it_runs, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        pv.train(rules, table, learner="mlp", epochs=1_000_000)
    signal.signal(signal.SIGINT, former)
    workers[0].join(300)  # It would take hours if it had not been cancelled.
    assert not workers[0].is_alive()

"""The package's `proviso` command, and Parquet there and in calls. The patients are synthetic."""

import io
import os
import signal
import subprocess
import sys

import pandas as pd
import proviso as pv
import pyarrow as pa
import pytest
from harness import ROOT
from pyarrow import parquet

pytestmark = pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")

COMMAND = [sys.executable, "-m", "proviso"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(ROOT / "python")}


def command(proviso, *words, status=0):
    done = subprocess.run(
        [*COMMAND, *words], cwd=proviso.folder, env=ENVIRONMENT, capture_output=True, text=True
    )
    assert done.returncode == status, done.stderr
    return done


def test_the_command_reads_and_writes_parquet(proviso, patients):
    patients.to_parquet(proviso.folder / "rows.parquet")
    asked = "--why", "--proba", "--engine", "interpret"
    expected = proviso("predict", "clinic.pvm", "clinic.csv", *asked).stdout
    assert command(proviso, "predict", "clinic.pvm", "clinic.csv", *asked).stdout == expected
    words = "predict", "clinic.pvm", "rows.parquet", *asked, "--keep", "age,egfr", "-o"
    assert "Wrote out.parquet" in command(proviso, *words, "out.parquet").stderr
    pd.testing.assert_frame_equal(
        pd.read_parquet(proviso.folder / "out.parquet"),
        pd.read_csv(io.StringIO(expected)).join(patients[["age", "egfr"]]),
        check_like=True,
    )
    assert "which is an input" in command(proviso, *words, "rows.parquet", status=2).stderr


def test_the_command_starts_without_large_libraries_and_stops_cleanly(proviso, patients):
    words = [sys.executable, "-X", "importtime", *COMMAND[1:], "serve", "clinic.pvm", "--port", "0"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(words, cwd=proviso.folder, env=ENVIRONMENT, **pipes) as server:
        address = server.stdout.readline()
        server.send_signal(signal.SIGTERM)
        imported = server.communicate()[1]
    assert "http://127.0.0.1:" in address and server.returncode == 0
    assert "ctypes" in imported and "numpy" not in imported


def test_cells_keep_their_types_and_labels_stay_text(tmp_path):
    text = """
        labels y: "=1+1", "2026-03-01"
        input risk: number
        input drugs: list
        rule r: forbid "2026-03-01" when risk >= 0.7 or "a, b" in drugs
    """
    rules, path = pv.compile(text=text, engine="interpret"), tmp_path / "rows.pq"
    rows = {"risk": pa.array([0.7, 0, 0], pa.float32()), "drugs": [[], ["a, b"], ["a", "b"]]}
    parquet.write_table(pa.table(rows), path)
    parquet.write_table(pa.table({"2026-03-01": [1] * 3, "=1+1": [0] * 3}), tmp_path / "s.pq")
    expected = ["=1+1", "=1+1", "2026-03-01"]
    assert rules.enforce(path, tmp_path / "s.pq").tolist() == expected
    rules._enforce(path, tmp_path / "s.pq", {"output": tmp_path / "labels.pq"})
    assert parquet.read_table(tmp_path / "labels.pq")["prediction"].to_pylist() == expected
    rules._mask(path, {"output": tmp_path / "masks.pq"})
    assert parquet.read_table(tmp_path / "masks.pq").to_pylist()[0] == {"row": 1, "allowed": "=1+1"}

    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(pv.DataError, match="rows.pq: this Parquet file cannot be read"):
        rules.mask(path)

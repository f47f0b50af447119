"""A kill, a full disk or a closed pipe in mid-write loses nothing."""

import os
import resource
import signal
import subprocess

import pytest
from harness import COMMAND

from tests.cli import clinic

PREDICT = [COMMAND, "predict", "clinic.pvm"]


def many_rows(times):
    heading, rows = clinic.as_csv(clinic.patients(1000)).split("\n", 1)
    return f"{heading}\n{rows * times}".encode()


def bytes_written(process):
    with open(f"/proc/{process.pid}/io") as counters:
        return int(dict(line.split(": ") for line in counters)["wchar"])


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT, signal.SIGTERM])
def test_a_signal_leaves_the_older_output_whole(proviso, how):
    clinic.set_up(proviso)
    older = proviso.write("out.csv", "older")
    before = sorted(os.listdir(proviso.folder))
    heading, rows = many_rows(50).split(b"\n", 1)
    with subprocess.Popen(
        [*PREDICT, "-", "-o", "out.csv"],
        cwd=proviso.folder,
        stdin=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        process.stdin.write(heading + b"\n")
        while bytes_written(process) < 1_000_000:
            process.stdin.write(rows)
            process.stdin.flush()
        process.send_signal(how)
        assert process.wait() == -how
    assert older.read_text() == "older"
    assert sorted(os.listdir(proviso.folder)) == before


@pytest.mark.parametrize(
    "command",
    [
        ["predict", "clinic.pvm", "clinic.csv"],
        ["mask", "clinic.req", "clinic.csv"],
        ["train", "clinic.req", "clinic.csv"],
        ["compile", "clinic.req", "--emit", "c"],
    ],
)
def test_a_full_disk_leaves_the_older_output_whole(proviso, command):
    clinic.set_up(proviso)
    older = proviso.write("out", "older")
    done = subprocess.run(
        [COMMAND, *command, "-o", "out"],
        cwd=proviso.folder,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (300, 300)),
    )
    assert done.returncode == 2 and b"cannot write out" in done.stderr
    assert older.read_text() == "older"


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_full_standard_output_is_an_error(proviso, options):
    clinic.set_up(proviso)
    with open("/dev/full", "w") as full:
        done = subprocess.run(
            [*PREDICT, "clinic.csv", *options],
            cwd=proviso.folder,
            stdout=full,
            stderr=subprocess.PIPE,
        )
    assert done.returncode == 2 and b"No space left" in done.stderr


def test_a_closed_pipe_ends_quietly(proviso):
    clinic.set_up(proviso)
    proviso.write("many.csv", many_rows(100))
    with subprocess.Popen(
        [*PREDICT, "many.csv"], cwd=proviso.folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        assert process.stdout.readline() == b"row,prediction\n"
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() == -signal.SIGPIPE

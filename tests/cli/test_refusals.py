"""Mistakes end with status 2, a message that names the place and the cause, and no output file."""

import re

import pytest

from tests.cli import clinic


def refused(proviso, *arguments):
    message = proviso(*arguments, "-o", "out", status=2).stderr
    assert not (proviso.folder / "out").exists()
    return message


def test_misspelt_name(proviso):
    clinic.set_up(proviso, train=False)
    proviso.write("slip.req", clinic.RULES.replace("when egfr", "when egrf"))
    message = refused(proviso, "train", "slip.req", "clinic.csv")
    assert "slip.req:6:64: error: unknown name `egrf`" in message
    assert "^^^^ did you mean `egfr`?" in message


@pytest.mark.parametrize("command", [("mask", "clinic.req"), ("predict", "clinic.pvm")])
def test_unreadable_data(proviso, command):
    clinic.set_up(proviso)
    proviso.write("short.csv", "age,liver,pain\n3,no,1\n")
    assert re.search(r"short\.csv.*egfr", refused(proviso, *command, "short.csv"))
    proviso.write("words.csv", "age,egfr,liver,pain\n3,50,no,1\n4,high,no,1\n")
    message = refused(proviso, *command, "words.csv")
    assert all(words in message for words in ("words.csv", "row 2", "egfr", "high"))
    skipped = proviso(*command, "words.csv", "--bad-rows", "skip")
    assert skipped.stdout.endswith("\n2,\n") and "1 bad row" in skipped.stderr


def test_cut_off_model(proviso):
    clinic.set_up(proviso)
    proviso.write("cut.pvm", (proviso.folder / "clinic.pvm").read_bytes()[:-50])
    assert re.search(r"cut\.pvm.*cut", refused(proviso, "predict", "cut.pvm", "clinic.csv"))


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["predcit"], "did you mean `predict`?"),
        (["predict", "m.pvm"], "too few arguments"),
        (["predict", "m.pvm", "d.csv", "--probs"], "did you mean --proba?"),
        (["predict", "m.pvm", "d.csv", "--repair", "most"], "score|changes"),
        (["mask", "r.req", "d.csv", "--threads", "1.5"], "whole number"),
        (["mask", "absent.req", "d.csv"], "absent.req"),
    ],
)
def test_usage(proviso, arguments, words):
    assert words in proviso(*arguments, status=2).stderr


def test_every_command_has_help_with_an_example(proviso):
    commands = re.findall(r"^  (\w+) ", proviso("--help").stdout, re.MULTILINE)
    assert {"check", "compile", "mask", "train", "predict", "eval", "info"} <= set(commands)
    for command in commands:
        assert f"proviso {command}" in proviso(command, "--help").stdout.split("Example")[1]

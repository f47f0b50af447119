"""The parser, --help, the man page and completion agree, as they come from one table."""

import re

import pytest


def test_every_command_takes_and_shows_the_same_options_everywhere(proviso):
    commands = re.findall(r"^  (\w+) ", proviso("--help").stdout, re.MULTILINE)
    manual, completion = proviso("--manual").stdout, proviso("--completion", "bash").stdout
    shared, *sections = manual.replace("\\-", "-").split(".SS proviso ")
    assert [section.split()[0] for section in sections] == commands and len(commands) >= 17
    everything = set(re.findall(r"\\fB(-\S+)\\fR", shared + "".join(sections)))
    for command, section in zip(commands, sections, strict=True):
        shown = re.findall(r"^  (-\S+)", proviso(command, "--help").stdout, re.MULTILINE)
        assert sorted(re.findall(r"\\fB(-\S+)\\fR", shared + section)) == sorted(shown)
        assert (
            re.search(f"'{command} '\\*' -'\\*\\) offers='(.*) '", completion)[1].split() == shown
        )
        other = min(everything - set(shown))
        assert f"`{command}` has no option {other}" in proviso(command, other, status=2).stderr


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("--depth 25", "--depth takes a whole number from 1 to 24, not `25`"),
        ("--hidden 8,0", "--hidden takes whole numbers from 1 to 65536, joined by commas, not `0`"),
        ("--c nan", "--c takes a number from"),
        ("--learner forest", "--learner takes logistic|"),
        ("--features a,,b", "--features has an empty item"),
        ("--no-scale=1", "--no-scale takes no value"),
        ("--seed --json", "--seed needs a value: N"),
        ("--lerner svm", "did you mean --learner?"),
    ],
)
def test_a_wrong_value_is_refused_before_any_file_is_read(proviso, line, words):
    assert words in proviso("train", "no.req", "no.csv", *line.split(), status=2).stderr


def test_the_report_has_what_the_screen_had(proviso):
    proviso.write("r.req", "labels y: a, b\ninput x: number\nrule both: forbid a, b when x > 1\n")
    proviso.write("d.csv", "x\n1\n2\nmany\n")
    done = proviso("mask", "r.req", "d.csv", "--bad-rows=skip", "--engine=interpret", status=1)
    report = proviso.json(
        "mask", "r.req", "d.csv", "--bad-rows=skip", "--engine=interpret", status=1
    )
    said = [f"proviso: {each['level']}: {each['message']}" for each in report["remarks"]]
    assert said == done.stderr.splitlines() and len(said) == 3


def test_a_sweep_keeps_its_values_apart(proviso):
    proviso.write(
        "r.req", "labels y: a, b\ninput x: number\nparam cap = 5\nrule r: forbid a when x > cap\n"
    )
    proviso.write("d.csv", "x,y\n1,a\n2,b\n")
    points = proviso.json("sweep", "r.req", "d.csv", "--param", "cap=1000000..1000005")["points"]
    assert [point["setting"] for point in points] == [str(1000000 + step) for step in range(6)]

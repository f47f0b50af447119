"""The boost, mlp and cnn learners, through the command."""

import string

import numpy as np
import pytest

RULES = """
labels mark: across, down, blank
input pixels: image(6, 6) in 0..9
input side: one of left, right
rule no_down_on_the_left: forbid down when side == left
"""
INTERPRET = ("--engine", "interpret")
QUICK = {
    "boost": ("--learner", "boost", "--rounds", 60),
    "mlp": ("--learner", "mlp", "--hidden", "32", "--epochs", 25, "--minibatch", 20),
    "cnn": (
        "--learner",
        "cnn",
        "--channels",
        "8",
        "--hidden",
        "16",
        "--epochs",
        12,
        "--minibatch",
        20,
    ),
}


def draw_marks(rows, seed, obeying=True):
    """Synthetic images of one stroke or none, as CSV."""
    random = np.random.default_rng(seed)
    lines = [",".join([*(f"pixels{at}" for at in range(36)), "side", "mark"])]
    for mark in random.choice(["across", "down", "blank"], rows):
        image = random.integers(0, 3, (6, 6))
        if mark != "blank":
            (image if mark == "across" else image.T)[random.integers(6)] = 9
        side = "right" if obeying and mark == "down" else random.choice(["left", "right"])
        lines.append(",".join([*map(str, image.flat), side, mark]))
    return "\n".join(lines) + "\n"


@pytest.fixture
def marks(proviso):
    proviso.write("marks.req", RULES)
    proviso.write("train.csv", draw_marks(600, 0))
    proviso.write("test.csv", draw_marks(200, 1))
    return lambda *options, **rest: proviso(
        "train", "marks.req", "train.csv", *options, *INTERPRET, **rest
    )


@pytest.mark.parametrize("learner", QUICK)
def test_learns_repeats_and_obeys(proviso, marks, learner):
    marks("-o", "one.pvm", *QUICK[learner], "--threads", 1)
    marks("-o", "three.pvm", *QUICK[learner], "--threads", 3)
    assert (proviso.folder / "one.pvm").read_bytes() == (proviso.folder / "three.pvm").read_bytes()
    assert proviso.json("eval", "one.pvm", "test.csv", *INTERPRET)["accuracy"] >= 0.9

    # Strokes that go down on the left: the model prefers what the rule forbids.
    sides = [line.split(",")[-2] for line in draw_marks(200, 2, obeying=False).splitlines()[1:]]
    proviso.write("new.csv", draw_marks(200, 2, obeying=False))
    rows = proviso.rows("predict", "one.pvm", "new.csv", "--proba", "--why", *INTERPRET)
    left = [row for row, side in zip(rows, sides, strict=True) if side == "left"]
    assert any(row["preferred"] == "down" for row in left)
    assert all(row["prediction"] != "down" and float(row["p_down"]) == 0 for row in left)


@pytest.mark.parametrize("learner", ["boost", "mlp"])
def test_numbers_that_overflow_let_no_forbidden_label_out(proviso, learner):
    proviso.write("r.req", "labels y: a, b, c\ninput x: number\nrule r: forbid a when abs(x) > 9")
    proviso.write("train.csv", "x,z,y\n" + "".join(f"{x},{-x},{'abc'[x // 3]}\n" for x in range(9)))
    proviso.write("new.csv", "x,z\n1e300,1e300\n-1e300,1e300\n-1e38,1e38\n-3e38,-3e38\n")
    proviso("train", "r.req", "train.csv", "-o", "m.pvm", *QUICK[learner], *INTERPRET)
    rows = proviso.rows("predict", "m.pvm", "new.csv", *INTERPRET)
    assert len(rows) == 4 and {row["prediction"] for row in rows} <= {"b", "c"}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--learner", "boost", "--depth", 25), "--depth takes a whole number from 1 to 24"),
        (("--learner", "mlp", "--hidden", "60000,60000"), "the network is too large"),
        (("--learner", "cnn", "--features", "side"), "needs an image"),
    ],
)
def test_refuses_what_it_cannot_build(proviso, marks, options, words):
    assert words in marks("-o", "m.pvm", *options, status=2).stderr
    assert not (proviso.folder / "m.pvm").exists()


@pytest.mark.slow
@pytest.mark.parametrize("learner", ["boost", "mlp"])
def test_defaults_are_95_percent_right_on_letter(proviso, data, learner):
    proviso.write("letter.req", f"labels letter: {', '.join(string.ascii_uppercase)}")
    proviso("train", "letter.req", data("letter/train.csv"), "-o", "m.pvm", "--learner", learner)
    assert proviso.json("eval", "m.pvm", data("letter/test.csv"))["accuracy"] >= 0.95

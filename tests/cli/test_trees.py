"""The learner `trees`, through the command. All data here is synthetic."""

import numpy as np
import pytest

TREES = ("--learner", "trees", "--engine", "interpret")
RULES = "labels y: {}\ninput x: number\ninput note: text optional\n"
TOWNS = 300


def draw(rows, labels, seed, noise=0.0):
    """The label turns on a threshold, a gap, a set of towns and a word, and on none alone."""
    random = np.random.default_rng(seed)
    x, gap, word = random.normal(size=rows), random.random(rows) < 0.3, random.random(rows) < 0.3
    town = np.where(random.random(rows) < 0.9, random.integers(12, size=rows), -1)
    town = np.where(town < 0, 3 * random.integers(TOWNS, size=rows) + 1, town)
    y = ((x > 0.3) * 1 + (gap | (town % 3 == 0)) + 2 * (word & (x < 1))) % labels
    y = np.where(random.random(rows) < noise, random.integers(labels, size=rows), y)
    z, weight = random.normal(size=rows), random.integers(1, 4, rows)
    lines = [
        f"{x[i]:.4f},{'' if gap[i] else f'{z[i]:.4f}'},t{town[i]},"
        f"{'sore knee' if word[i] else 'fine knee'},{weight[i]},k{y[i]}\n"
        for i in range(rows)
    ]
    return "x,z,town,note,w,y\n" + "".join(lines), y, weight


def set_up(proviso, labels, rows=1500, noise=0.0, rules=""):
    proviso.write("r.req", RULES.format(", ".join(f"k{k}" for k in range(labels))) + rules)
    text, y, weight = draw(rows, labels, 0, noise)
    proviso.write("train.csv", text)
    proviso.write("test.csv", draw(500, labels, 1, noise)[0])
    return y, weight


def train(proviso, *options, out="m.pvm"):
    return proviso.json("train", "r.req", "train.csv", "-o", out, *TREES, *options)


def chances(proviso, data, y):
    rows = proviso.rows("predict", "m.pvm", data, "--proba", "--engine", "interpret")
    return np.array([float(row[f"p_k{k}"]) for row, k in zip(rows, y, strict=True)])


@pytest.mark.parametrize("labels", [2, 4])
def test_defaults_learn_thresholds_gaps_sets_and_words(proviso, labels):
    set_up(proviso, labels)
    record = train(proviso)
    assert record["leaves"] > 2 and 0 < record["rate"] <= 1 and record["converged"]
    assert proviso.json("eval", "m.pvm", "test.csv", "--engine", "interpret")["accuracy"] > 0.97


@pytest.mark.parametrize("labels", [2, 3, 11, 40])
def test_the_stored_trees_have_the_loss_that_training_saw(proviso, labels):
    """Training sends rows down its trees by their bins, and prediction by their cells."""
    rule = "rule r: forbid k0 when x > 1.5"
    y, weight = set_up(proviso, labels, noise=0.2, rules=rule)
    record = train(proviso, "--rounds", 15, "--leaves", 40, "--rate", 0.3, "--weight", "w")
    assert (record["iterations"], record["leaves"], record["rate"]) == (15, 40, 0.3)
    p = chances(proviso, "train.csv", y)
    assert record["objective"] == pytest.approx(-(weight * np.log(p + (p == 0))).sum(), rel=1e-3)


@pytest.mark.parametrize("labels, options", [(2, ("--rounds", 8)), (4, ("--rounds", 8)), (2, ())])
def test_any_thread_count_gives_the_same_file(proviso, labels, options):
    set_up(proviso, labels, rows=9000 if options else 400, noise=0.3)
    for threads in 1, 3:
        train(proviso, "--threads", threads, *options, out=f"{threads}.pvm")
    assert (proviso.folder / "1.pvm").read_bytes() == (proviso.folder / "3.pvm").read_bytes()


def test_it_stops_before_it_learns_noise(proviso):
    set_up(proviso, 2, rows=600, noise=1)
    train(proviso)
    assert -np.log(chances(proviso, "test.csv", draw(500, 2, 1, 1)[1])).mean() < np.log(2) + 0.02


def test_trees_that_grow_too_sure_are_shrunk_to_suit_the_held_rows(proviso):
    y, _ = set_up(proviso, 3, rows=400, noise=0.4)
    record = train(proviso, "--validation", "test.csv", "--leaves", 64, "--rate", 1)
    assert record["shrink"] < 0.8
    p = chances(proviso, "train.csv", y)
    assert record["objective"] == pytest.approx(-np.log(p).sum(), rel=1e-3)
    held = draw(500, 3, 1, 0.4)[1]
    shrunk = -np.log(chances(proviso, "test.csv", held)).mean()
    train(proviso, "--rounds", record["iterations"], "--leaves", 64, "--rate", 1)
    assert shrunk < -np.log(chances(proviso, "test.csv", held)).mean() - 0.02


def test_validation_keeps_the_best_round(proviso):
    y, _ = set_up(proviso, 2, rows=600, noise=0.4)
    sizes = ("--leaves", 31, "--rate", 0.1)
    record = train(proviso, "--validation", "test.csv", *sizes)
    assert record["objective"] == pytest.approx(
        -np.log(chances(proviso, "train.csv", y)).sum(), 1e-3
    )
    losses = {}
    for rounds in record["iterations"], 2, 3 * record["iterations"]:
        train(proviso, "--rounds", rounds, *sizes)
        losses[rounds] = -np.log(chances(proviso, "test.csv", draw(500, 2, 1, 0.4)[1])).mean()
    assert min(losses, key=losses.get) == record["iterations"]


@pytest.mark.parametrize(
    "text, words",
    [("x,y\n1,k0\n", "no column"), ("x,z,town,note,w,y\n1,1,t1,a,1,\n", "when to stop")],
)
def test_validation_must_be_like_the_data(proviso, text, words):
    set_up(proviso, 2, rows=100)
    proviso.write("v.csv", text)
    done = proviso(
        "train", "r.req", "train.csv", "-o", "m.pvm", *TREES, "--validation", "v.csv", status=2
    )
    assert words in done.stderr and "v.csv" in done.stderr


def test_one_level_cannot_learn_an_exclusive_or(proviso):
    proviso.write("r.req", "labels y: k0, k1")
    cells = np.random.default_rng(0).integers(2, size=(300, 2))
    proviso.write("train.csv", "a,b,y\n" + "".join(f"{a},{b},k{a ^ b}\n" for a, b in cells))
    assert train(proviso, "--rounds", 50, "--depth", 1)["errors"] > 50
    assert train(proviso, "--rounds", 50, "--depth", 2)["errors"] == 0
    assert train(proviso)["errors"] == 0


@pytest.mark.parametrize(
    "rules, text",
    [
        ("", "x,y\n1,a\n"),
        ("", "x,y\n1,a\n1,b\n"),
        ("input x: number\nrule r: forbid b when x > 0", "x,y\n1,a\n2,a\n"),
    ],
)
def test_next_to_no_data(proviso, rules, text):
    proviso.write("r.req", "labels y: a, b\n" + rules)
    proviso.write("train.csv", text)
    train(proviso)
    assert proviso.rows("predict", "m.pvm", "train.csv", "--engine", "interpret")


@pytest.mark.slow
def test_defaults_on_adult(proviso, data):
    proviso.write("r.req", 'labels income: "<=50K", ">50K"')
    proviso("train", "r.req", data("adult/train.csv.gz"), "-o", "m.pvm", *TREES)
    assert proviso.json("eval", "m.pvm", data("adult/test.csv"))["accuracy"] > 0.87


@pytest.mark.parametrize("way", ["--compare", "--validation", "--test", "on"])
def test_other_data_in_training_may_have_unseen_values(proviso, way):
    on = ' on "new.csv"' * (way == "on")
    proviso.write(
        "r.req", f"labels y: a, b\nparam p = 1\nrule r: expect share(label == a) <= p{on}"
    )
    proviso.write("train.csv", "level,y\n" + "high,a\nlow,b\n" * 60)
    proviso.write("new.csv", "level,y\n" + "high,a\nL,b\n" * 10)
    command = ["sweep", "--param", "p=1,2"] if way == "--test" else ["train", "-o", "m.pvm"]
    command += ["r.req", "train.csv", *TREES, *([] if on else [way, "new.csv"])]
    assert "--unseen missing" in proviso(*command, status=2).stderr
    proviso(*command, "--unseen", "missing")

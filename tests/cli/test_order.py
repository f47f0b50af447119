"""`require label rises with` and `falls with`: the proof, the grids and the refusals."""

import itertools
import random

import pytest
from harness import by_diagnostics

INTERPRET = ("--engine", "interpret")
KEEPERS = ["logistic", "trees"]
LABELS = ["a", "b", "c", "d", "e"]
TIERS = ["low", "mid", "high"]
HEAD = """\
labels y: a, b, c, d, e
fallback none
input x: number in 0..8 optional
input n: integer in 0..4
input tier: one of low, mid, high optional
input flag: bool
input z: number in 0..3
"""
ORDER = """\
rule merit:
  require label rises with x, tier
  require label falls with n, flag
"""
# Each raises the least or the greatest label along the order, or does not read it.
RISING = [
    "forbid e when x < 3",
    "forbid a when x > 6 and z > 1",
    "forbid d, e when n >= 3 and flag",
    "forbid c when z == 2",
    "forbid a, b when tier == high and x - n > 5",
    "forbid e when tier == low",
]
AXES = {
    "x": (1, [step / 2 for step in range(17)]),
    "n": (-1, list(range(5))),
    "tier": (1, TIERS),
    "flag": (-1, ["false", "true"]),
    "z": (0, [0, 1, 2, 3]),
}


def rules_of(statements):
    return "".join(f"rule r{i}: {each}\n" for i, each in enumerate(statements))


def write_rows(proviso, name, header, rows):
    lines = [header, *rows]
    proviso.write(name, "".join(",".join(map(str, line)) + "\n" for line in lines))


def write_examples(proviso, seed, rows=500):
    """Synthetic. The labels wave against the order, and values repeat."""
    draw, lines = random.Random(seed), []
    for _ in range(rows):
        x, n, tier, flag, z = (draw.choice(values) for _, values in AXES.values())
        merit = x / 3 - (1.5 if 4 < x < 6 else 0) + [0.5, 1, 0, 0.6, -1][n] + z / 2
        merit += {"low": 0, "mid": 1, "high": 0.3}[tier] + 0.4 * (flag == "true")
        label = ["abcde", "acbed"][seed % 2][min(4, max(0, int(merit + draw.gauss(0, 0.5))))]
        x, tier = ("" if draw.random() < 0.1 else value for value in (x, tier))
        lines.append([x, n, tier, flag, z, label])
    write_rows(proviso, "d.csv", [*AXES, "y"], lines)


def count_falls(proviso, *arguments):
    """Over every pair of rows of the whole grid that differ in one ordered input."""
    axes = [values + [""] * (name in ("x", "tier")) for name, (_, values) in AXES.items()]
    grid = list(itertools.product(*axes))
    write_rows(proviso, "grid.csv", AXES, grid)
    outputs = [row["prediction"] for row in proviso.rows("predict", *arguments, "grid.csv")]
    label = dict(zip(grid, outputs, strict=True))
    assert len(set(outputs) - {"none"}) > 1
    falls = 0
    for axis, (direction, values) in enumerate(AXES.values()):
        for row in grid:
            if not direction or row[axis] != values[0]:
                continue
            line = [label[(*row[:axis], value, *row[axis + 1 :])] for value in values]
            line = [each for each in line[::direction] if each != "none"]
            falls += line != sorted(line)
    return falls


@pytest.mark.parametrize("learner", KEEPERS)
@pytest.mark.parametrize("seed", range(6))
def test_no_label_falls_on_a_whole_grid(proviso, learner, seed):
    write_examples(proviso, seed)
    rows = rules_of(random.Random(seed).sample(RISING, seed))
    options = [(), ("--no-scale",), ("--verifier", "inference")][seed % 3]
    if seed == 4:
        rows += "rule rare: expect share(label == e) <= 10%\n"
    proviso.write("r.req", HEAD + ORDER + rows)
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", "--learner", learner, *options, *INTERPRET)
    assert count_falls(proviso, "m.pvm", *INTERPRET) == 0


def test_labels_fall_without_the_order(proviso):
    write_examples(proviso, 0)
    proviso.write("r.req", HEAD)
    proviso("train", "r.req", "d.csv", "-o", "m.pvm", *INTERPRET)
    assert count_falls(proviso, "m.pvm", *INTERPRET) > 0


def undoes(early, late):
    return any(a > b and not (b in early and a in late) for a in early for b in late)


def test_the_proof_agrees_with_every_pair_of_rows(proviso):
    head = "labels y: a, b, c, d, e\nfallback none\ninput n: integer in 0..4 optional\n"
    head += "input m: integer in 0..2\ninput tier: one of low, mid, high\n"
    axes = {"n": [0, 1, 2, 3, 4, None], "m": [0, 1, 2], "tier": TIERS}
    grid = list(itertools.product(*axes.values()))
    write_rows(proviso, "g.csv", axes, [["" if n is None else n, m, t] for n, m, t in grid])
    conditions = ["n < 2", "n > 2", "n == 1", "n is missing", "n + m > 3", "n * m < 2", "m == 1"]
    conditions += ["tier == low", "tier == mid", "tier != low", "n > 1 and tier == high"]
    draw, seen = random.Random(5), set()
    for _ in range(16):
        groups = ["a", "e", "c", "a, b", "d, e", "a, b, c, d, e"]
        rows = [f"forbid {draw.choice(groups)} when {draw.choice(conditions)}" for _ in range(2)]
        verbs = {name: draw.choice(["rises", "falls"]) for name in axes}
        orders = [f"require label {verb} with {name}" for name, verb in verbs.items()]
        proviso.write("r.req", head + rules_of(rows + orders))
        masks = proviso.rows("mask", "r.req", "g.csv", *INTERPRET)
        allowed = {
            row: set(mask["allowed"].split("|")) & set(LABELS)
            for row, mask in zip(grid, masks, strict=True)
        }
        report = proviso.json("check", "r.req", status=by_diagnostics)
        for axis, found in enumerate(report["orders"]):
            values = [value for value in axes[found["input"]] if value is not None]
            step = 1 if verbs[found["input"]] == "rises" else -1
            broken = {
                pair
                for row in grid
                for two in itertools.combinations(values, 2)
                for pair in [tuple((*row[:axis], value, *row[axis + 1 :]) for value in two)]
                if undoes(*(allowed[each] for each in pair[::step]))
            }
            assert found["status"] == ("refuted" if broken else "proved"), rows + orders
            if broken:
                assert tuple(tuple(row.values()) for row in found["rows"]) in broken
            seen.add(found["status"])
    assert seen == {"proved", "refuted"}


@pytest.fixture
def ordered(proviso):
    write_examples(proviso, 0, rows=100)
    proviso.write("r.req", HEAD + ORDER + "param top = 8\nrule cap: forbid e when x > top\n")
    return proviso


def test_training_needs_the_proof(ordered):
    ordered("compile", "r.req", "--set", "top=5", "-o", "r.so")
    for rules in (("r.req", "--set", "top=5", *INTERPRET), ("r.so",)):
        said = ordered("train", *rules, "d.csv", "-o", "m.pvm", status=2).stderr
        assert "`merit` makes the label rise with `x`" in said and "forbidden by `cap`" in said
    never = "rule cap: forbid e when x > 5 and t matches /^a+$/ and t matches /^b+$/\n"
    ordered.write("hard.req", HEAD + "input t: text\n" + ORDER + never)
    assert (
        ordered.json("check", "hard.req", "--strict", status=1)["orders"][0]["status"]
        == "not proved"
    )
    said = ordered("train", "hard.req", "d.csv", "-o", "m.pvm", *INTERPRET, status=2).stderr
    assert "not proved that the row rules keep that order" in said


@pytest.mark.parametrize("learner", ["svm", "boost", "mlp"])
def test_other_learners_refuse_by_name(ordered, learner):
    said = ordered("train", "r.req", "d.csv", "--learner", learner, "-o", "m.pvm", status=2).stderr
    assert f"`merit` makes the label rise with `x`, which the learner `{learner}` cannot" in said


def test_what_has_no_model_says_so(ordered):
    write_rows(ordered, "s.csv", LABELS, [[0.2] * 5] * 100)
    for command in (("enforce",), ("explain", "--row", "1")):
        done = ordered(*command, "r.req", "d.csv", "--scores", "s.csv", *INTERPRET, status=2)
        assert "`merit`" in done.stderr and "another model's scores" in done.stderr
    ordered.write("model.txt", "tree\n")
    done = ordered("import", "r.req", "model.txt", "-o", "m.pvm", *INTERPRET, status=2)
    assert "an imported model" in done.stderr
    assert "do not keep the label's order" in ordered("mask", "r.req", "d.csv", *INTERPRET).stderr
    ordered.write("only.req", HEAD + ORDER)
    assert "`verify` does not judge it" in ordered("verify", "only.req", "d.csv", *INTERPRET).stderr


def test_a_vector_may_not_span_an_ordered_column(proviso):
    proviso.write("d.csv", "v0,v1,y\n1,2,a\n2,1,b\n")
    head = "labels y: a, b\ninput v: vector(2)\ninput v0: number\n"
    proviso.write("r.req", head + "rule merit: require label rises with v0\n")
    said = proviso("train", "r.req", "d.csv", "-o", "m.pvm", *INTERPRET, status=2).stderr
    assert "`v` reads the same column" in said


def test_newer_rules_keep_only_what_was_trained_and_proved(ordered):
    ordered("train", "r.req", "d.csv", "-o", "m.pvm", *INTERPRET)
    text = (ordered.folder / "r.req").read_text()
    ordered.write("new.req", text + "rule floor: forbid a when x > 6\n")
    assert count_falls(ordered, "m.pvm", "--rules", "new.req", *INTERPRET) == 0
    for newer, words in [
        (text.replace("top = 8", "top = 5"), "can undo that"),
        (text.replace("x, tier", "x, tier, z"), "never trained to keep"),
        (text.replace("falls", "rises"), "never trained to keep"),
        (text.replace("a, b, c", "b, a, c"), "never trained to keep"),
        (text.replace("low, mid", "mid, low"), "never trained to keep"),
    ]:
        ordered.write("new.req", newer)
        done = ordered("predict", "m.pvm", "d.csv", "--rules", "new.req", *INTERPRET, status=2)
        assert words in done.stderr
        changes = ordered.json("diff", "r.req", "new.req", status=1)["changes"]
        assert ("order" in {each["kind"] for each in changes}) == ("never" in words)


def test_the_certificate_says_where_the_order_ends(ordered):
    ordered.write("r.req", HEAD + ORDER + "rule few: require count(label == e) <= 1000\n")
    said = ordered("train", "r.req", "d.csv", "-o", "m.pvm", *INTERPRET).stderr
    assert "orders the labels before the batch rules" in said
    write_examples(ordered, 2, rows=100)
    merit = ordered.json("certify", "m.pvm", "d.csv", "--report", "c.html", *INTERPRET)["rules"][0]
    assert merit["verdict"] == "holds before the batch rules"
    page = (ordered.folder / "c.html").read_text()
    assert "only before the batch rules" in page and "whatever the data" not in page

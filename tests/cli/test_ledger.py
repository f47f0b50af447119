"""Limits across calls. The oracle is every labelling of each call, after the earlier answers."""

import collections
import itertools
import json
import random
import resource
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing

import pytest
from harness import COMMAND, ROOT

HEAD = """labels ward: north, south, home
fallback wait
input site: one of A, B
input family: text optional
input price: number in 0..100 optional
input day: date
"""
RULES = {
    "beds": "rule beds per site: require count(label == north) <= 3\n",
    "money": "rule money: require sum(if label == south then price else 0) <= 130.3\n",
    "apart": "rule apart per day: require distinct label when label != home\n",
    "together": "rule together per family: require same label when family is known\n",
}
LABELS = ["north", "south", "home"]
COLUMNS = ["id", "site", "family", "price", "day"]
LEDGER = ("--ledger", "l.db", "--id", "id", "--engine", "interpret")


def obeys(names, decided):
    def counts(key, keep):
        return collections.Counter(key(row, label) for row, label in decided if keep(row, label))

    spent = sum(round(100 * float(row["price"] or 100)) for row, x in decided if x == "south")
    families = counts(lambda row, x: (row["family"].lower(), x), lambda row, _: row["family"])
    holds = {
        "beds": max(counts(lambda r, _: r["site"], lambda _, x: x == "north").values(), default=0)
        <= 3,
        "money": spent <= 13030,
        "apart": max(
            counts(lambda r, x: (r["day"], x), lambda _, x: x != "home").values(), default=0
        )
        <= 1,
        "together": len(families) == len({family for family, _ in families}),
    }
    return all(holds[name] for name in names)


def row(id, site="A", family="", price="10", day="2026-03-01", scores=(3, 2, 1)):
    return dict(id=id, site=site, family=family, price=price, day=day, scores=scores)


def write(proviso, rows, name="d"):
    lines = [COLUMNS, *([each[column] for column in COLUMNS] for each in rows)]
    proviso.write(f"{name}.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))
    lines = [LABELS, *(each["scores"] for each in rows)]
    proviso.write(f"{name}.s.csv", "".join(",".join(map(str, line)) + "\n" for line in lines))
    return ["enforce", "r.req", f"{name}.csv", "--scores", f"{name}.s.csv", *LEDGER]


def decide(proviso, rows, *more, **options):
    return [x["prediction"] for x in proviso.rows(*write(proviso, rows), *more, **options)]


def stored(proviso):
    with closing(sqlite3.connect(proviso.folder / "l.db")) as ledger:
        return dict(ledger.execute("SELECT id, prediction FROM decisions"))


@pytest.mark.parametrize("seed", range(6))
def test_each_call_is_the_best_that_fits_beside_the_earlier_ones(proviso, seed):
    draw = random.Random(seed)
    names = [["beds", "money"], ["apart", "beds"], ["together", "money"]][seed % 3]
    decided = {}
    for call in range(7):
        proviso.write("r.req", HEAD + "".join(RULES[name] for name in names))
        if call in (3, 5):  # other rules, and so a recount
            with open(proviso.folder / "r.req", "a") as file:
                file.write(f'rule idle "Call {call}": forbid home when day < 2000-01-01\n')
        fresh = [
            row(
                f"{call}-{i}",
                site=draw.choice("AB"),
                family=draw.choice(["", "", "Oak", "OAK", "Elm"]),
                price=draw.choice(["0.1", "10.1", "20", "30.1", ""]),
                day=f"2026-03-0{draw.randint(1, 5)}",
                scores=[draw.random() + lift for lift in (0.6, 0.4, 0)],
            )
            for i in range(draw.randint(1, 4))
        ]
        again = [{**old, "scores": (0, 0, 9)} for old, _ in list(decided.values())[-2:]]
        options = [
            labels
            for labels in itertools.product(LABELS, repeat=len(fresh))
            if obeys(names, [*decided.values(), *zip(fresh, labels, strict=True)])
        ]
        if not options:
            continue
        best = max(
            options,
            key=lambda xs: sum(
                r["scores"][LABELS.index(x)] for r, x in zip(fresh, xs, strict=True)
            ),
        )
        repeats = [decided[old["id"]][1] for old in again]
        assert decide(proviso, [*again, *fresh, fresh[0]]) == [*repeats, *best, best[0]]
        decided |= {each["id"]: (each, x) for each, x in zip(fresh, best, strict=True)}
    assert stored(proviso) == {id: label for id, (_, label) in decided.items()}


def test_a_repeat_has_the_same_reasons(proviso):
    proviso.write("r.req", HEAD + RULES["beds"])
    command = write(proviso, [row(i, scores=(9 - i, 2, 1)) for i in range(4)])
    first = proviso.rows(*command, "--why")
    assert [x["rules"] for x in first] == ["", "", "", "beds"]
    assert proviso.rows(*command, "--why") == first


def test_explain_counts_the_ledger_and_adds_nothing(proviso):
    def explained(id):
        return proviso.json("explain", *write(proviso, [row(id)])[1:], "--row", 1)

    proviso.write("r.req", HEAD + RULES["beds"])
    assert explained("new")["prediction"] == "north" and not list(proviso.folder.glob("l.db*"))
    assert decide(proviso, [row(id) for id in "abc"]) == ["north"] * 3
    before = (proviso.folder / "l.db").read_bytes()
    story = explained("new")
    assert (story["prediction"], story["moved_by"][0]["rule"]) == ("south", "beds")
    assert explained("a")["prediction"] == "north"
    assert (proviso.folder / "l.db").read_bytes() == before


def test_the_fallback_is_an_answer_too(proviso):
    only = "param most = 1\nrule only: allow only north\n"
    proviso.write("r.req", HEAD + only + "rule beds: require count(label == north) <= most\n")
    assert decide(proviso, [row("a")]) == ["north"]
    assert decide(proviso, [row("b")], status=1) == ["wait"]
    assert decide(proviso, [row("b"), row("c")], "--set", "most=5") == ["wait", "north"]


def test_a_lowered_limit_closes_its_label(proviso):
    proviso.write("r.req", HEAD + RULES["beds"])
    assert decide(proviso, [row(i) for i in range(3)]) == ["north"] * 3
    proviso.write("r.req", HEAD + RULES["beds"].replace("3", "1"))
    assert decide(proviso, [row("new"), row("other", site="B")], status=1) == ["south", "north"]


def test_fixed_rows_start_a_ledger(proviso):
    proviso.write("r.req", HEAD + RULES["beds"])
    command = write(proviso, [row(i, family="north", scores=(0, 0, 9)) for i in range(3)])
    proviso(*command, "--fixed", "family")
    assert decide(proviso, [row("new")]) == ["south"]


def test_an_answer_is_not_repeated_against_a_row_rule(proviso):
    proviso.write("r.req", HEAD + RULES["beds"] + "rule dear: forbid north when price > 50\n")
    assert decide(proviso, [row("a")]) == ["north"]
    done = proviso(*write(proviso, [row("a", price="60"), row("b")]), status=1)
    assert done.stdout.splitlines()[1:] == ["1,", "2,north"] and "now forbid" in done.stderr
    assert "other values" in proviso(*write(proviso, [row("a", site="B")])).stderr
    assert stored(proviso) == {"a": "north", "b": "north"}
    assert "other values" in proviso(*write(proviso, [row("c"), row("c", site="B")])).stderr
    assert "other values" not in proviso(*write(proviso, [row("d"), row("d")])).stderr


@pytest.mark.parametrize(
    "newer, cause",
    [
        (HEAD + RULES["beds"].replace("site", "day"), "rule `beds`: it reads `day`"),
        (HEAD.replace("A, B", "B, C") + RULES["beds"], "`A` is not one of"),
        (HEAD.replace("north", "east") + RULES["beds"].replace("north", "east"), "`north`"),
    ],
)
def test_rules_that_cannot_be_recounted_are_refused(proviso, newer, cause):
    proviso.write("r.req", HEAD + RULES["beds"])
    decide(proviso, [row("a")])
    before = (proviso.folder / "l.db").read_bytes()
    proviso.write("r.req", newer)
    command = write(proviso, [row("b", site="B")])
    if "east" in newer:
        proviso.write("d.s.csv", "east,south,home\n3,2,1\n")
    assert cause in proviso(*command, status=2).stderr
    assert (proviso.folder / "l.db").read_bytes() == before


def test_a_rule_that_is_dropped_can_come_back(proviso):
    for id, rules in enumerate([RULES["beds"], "", ""]):
        proviso.write("r.req", HEAD + rules)
        assert decide(proviso, [row(id)]) == ["north"]
    proviso.write("r.req", HEAD + RULES["beds"])
    assert decide(proviso, [row("x"), row("y", site="B")]) == ["south", "north"]
    proviso.write("r.req", HEAD.replace("input site: one of A, B\n", ""))
    assert "cannot go back" in proviso(*write(proviso, [row("z")])).stderr


def test_a_recount_follows_new_groups_and_orders_of_kept_columns(proviso):
    proviso.write("r.req", HEAD + RULES["beds"])
    decide(proviso, [row(i, site="AB"[i % 3 == 0]) for i in range(4)])
    turned = HEAD.replace("north, south", "south, north").replace("A, B", "B, A")
    proviso.write("r.req", turned + "rule joint: require count(label == north) <= 5\n")
    assert decide(proviso, [row("x", scores=(9, 2, 1)), row("y")]) == ["north", "south"]


@pytest.mark.parametrize(
    "statement",
    [
        ": require share(label == north) <= 50%",
        ": require count(label == north) >= 1",
        ": require count(label == north) in 1..4",
        ": require count(label == north) <= count(label == south)",
        ": require gap(count(label == north) by site) <= 1",
        " for rows a, b: require a.label >= b.label when a.price > b.price",
        " for neighbours a, b: forbid when a.label == b.label",
    ],
)
def test_other_batch_rules_are_refused_by_name(proviso, statement):
    proviso.write("r.req", f"{HEAD}rule odd{statement}\n")
    assert "cannot keep rule `odd`" in proviso(*write(proviso, [row("a")]), status=2).stderr
    assert not (proviso.folder / "l.db").exists()


@pytest.mark.parametrize(
    "limit",
    ["1 >= count(label == north)", "count(label == north) in 0..1", "count(label == north) < 2"],
)
def test_a_ceiling_may_be_written_any_way(proviso, limit):
    proviso.write("r.req", f"{HEAD}rule one: require {limit}\n")
    assert [decide(proviso, [row(id)]) for id in "ab"] == [["north"], ["south"]]


def test_mistakes_leave_every_file_alone(proviso):
    proviso.write("r.req", HEAD + RULES["beds"])
    command = write(proviso, [row("a"), row(" ")])
    assert "row 2" in proviso(*command, status=2).stderr
    assert "is an input" in proviso(*command, "-o", "l.db", status=2).stderr
    assert "--batch-size" in proviso(*command, "--batch-size", 1, status=2).stderr
    assert "--id" in proviso(*command[:7], status=2).stderr
    assert "--ledger" in proviso(*command[:5], "--id", "id", status=2).stderr
    assert stored(proviso) == {}
    assert decide(proviso, [row("a"), row(" ")], "--bad-rows", "skip") == ["north", ""]

    with closing(sqlite3.connect(proviso.folder / "other.db")) as other:
        other.execute("CREATE TABLE theirs (x)")
    with closing(sqlite3.connect(proviso.folder / "l.db")) as ledger:
        ledger.execute("PRAGMA user_version = 2")
    causes = {"other.db": "another program's", "r.req": "not a ledger", "l.db": "newer release"}
    for name, cause in causes.items():
        before = (proviso.folder / name).read_bytes()
        assert cause in proviso(*command, "--ledger", name, status=2).stderr
        assert (proviso.folder / name).read_bytes() == before
    proviso(*write(proviso, [row("'); DROP TABLE held; --")]), "--ledger", ":memory:")
    assert b"DROP TABLE held" in (proviso.folder / ":memory:").read_bytes()


def test_a_full_disk_gives_no_decision(proviso):
    proviso.write("r.req", HEAD + RULES["beds"])
    decide(proviso, [row("a")])
    size = (proviso.folder / "l.db").stat().st_size
    done = subprocess.run(
        [COMMAND, *write(proviso, [row(i) for i in range(500)])],
        cwd=proviso.folder,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
    )
    assert (done.returncode, done.stdout) == (2, "") and "nothing was decided" in done.stderr
    assert stored(proviso) == {"a": "north"}
    assert decide(proviso, [row(i, scores=(9 - i, 2, 1)) for i in range(3)])[-1] == "south"


@pytest.mark.slow
def test_eight_processes_that_are_killed_lose_nothing(proviso):
    proviso.write("r.req", HEAD + RULES["beds"].replace("3", "20"))
    draw, sent = random.Random(0), {}
    for _ in range(10):
        asked = [draw.sample(range(150), 5) for _ in range(8)]
        clients = [
            subprocess.Popen(
                [COMMAND, *write(proviso, [row(i, site="AB"[i % 2]) for i in ids], f"d{at}")],
                cwd=proviso.folder,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                text=True,
            )
            for at, ids in enumerate(asked)
        ]
        for client in draw.sample(clients, 3):
            time.sleep(draw.random() * 0.01)
            client.kill()
        for client, ids in zip(clients, asked, strict=True):
            lines = client.communicate()[0].splitlines()[1:]
            assert client.returncode in (0, -9)
            for id, line in zip(ids, lines, strict=False):
                assert sent.setdefault(str(id), line.split(",")[1]) == line.split(",")[1]
    answers = decide(proviso, [row(i, site="AB"[i % 2]) for i in range(150)])
    assert sent.items() <= stored(proviso).items() and len(sent) > 100
    assert answers[::2].count("north") == answers[1::2].count("north") == 20


def test_format_1_opens(proviso):
    kept = ROOT / "tests/fixtures/ledger1"
    shutil.copytree(kept, proviso.folder, dirs_exist_ok=True)
    expected = json.loads((kept / "answers.json").read_text())
    assert stored(proviso) == expected["stored"]
    command = ["enforce", "r.req", "d.csv", "--scores", "d.s.csv", *LEDGER, "--why"]
    assert proviso.rows(*command) == expected["next"]

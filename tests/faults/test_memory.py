"""Fails each of Proviso's own allocations in turn. None may crash, leak or change a result."""

import itertools
import os
import subprocess

import pytest
from harness import COMMAND, ROOT

from tests.cli import clinic
from tests.cli.workbooks import workbook

MORE_RULES = """
use text
input note: text optional
table avoid from "avoid.csv" (drug: label, word: text)
rule avoid: forbid when note is known and (any a in avoid: a.drug == label and a.word == note)
rule digits: forbid codeine when note is known and has_digit(note)
rule stock per liver: require count(label == codeine) <= 2
test "young": never codeine when age < 5
"""
COSTS = """
rule shun "At {age}": avoid ibuprofen when age > 30
rule wrong: cost age when label != truth
"""
FAIR = """
param most = 30%
rule fair: expect gap(share(label == codeine) by liver) <= most
rule blind: expect worst(shift) <= 30 under swap(liver)
rule firm: expect mean(loss) <= 30 under attack(1, age) on "clinic.csv"
"""
BOOK = """
table clashes from "book.xlsx" sheet "Rules" range "B1:C2" (forbid: label)
decide doses from "book.xlsx" sheet "Rules" first
"""

RUNS = {
    "init": "init clinic.csv --label drug",
    "check": "check more.req clinic.csv",
    "mask-workbook": "mask book.req book.xlsx --sheet Cases -o out",
    "diff": "diff clinic.req more.req clinic.csv",
    "compile": "compile more.req --emit c -o out",
    "mask": "mask more.req clinic.csv -o out",
    "train": "train clinic.req clinic.csv -o out --json",
    "train-svm": "train clinic.req clinic.csv -o out --json --learner svm",
    "train-trees": "train clinic.req clinic.csv -o out --json --learner trees --rounds 2",
    "train-boost": "train clinic.req clinic.csv -o out --json --learner boost --rounds 2",
    "train-mlp": "train clinic.req clinic.csv -o out --json --learner mlp --hidden 4 --epochs 1",
    "train-expect": "train fair.req clinic.csv -o out --confidence 0.5 --quiet --allow-unmet",
    "train-expect-mlp": "train fair.req clinic.csv -o out --learner mlp --hidden 4 --epochs 1"
    " --expect-on training",
    "train-new-rows": "train fair.req clinic.csv -o out --set most=100% --quiet",
    "sweep": "sweep fair.req clinic.csv --param most=100% --test clinic.csv -o out"
    " --expect-on training",
    "predict": "predict clinic.pvm clinic.csv --proba --why --reasons 2 --keep note -o out",
    "enforce": "enforce more.req clinic.csv --scores scores.csv --why -o out",
    "enforce-costs": "enforce costs.req clinic.csv --scores scores.csv --why --reasons 2 -o out",
    "verify": "verify more.req clinic.csv -o out",
    "explain": "explain clinic.pvm clinic.csv --row 2",
    "eval": "eval clinic.pvm clinic.csv",
    "certify": "certify clinic.pvm clinic.csv --report out",
    "audit": "audit clinic.pvm clinic.csv --against more.req",
    "audit-sample": "audit clinic.pvm clinic.csv --sample 5 -o out",
    "import-lightgbm": "import clinic.req lightgbm --classes codeine,ibuprofen -o out",
    "import-xgboost": "import clinic.req xgboost --classes codeine,ibuprofen -o out",
    "export": "export costs.pvm -o out.c",
    "info": "info clinic.pvm",
    "fmt": "fmt --check more.req",
}
UNMET = {"train-expect", "diff", "enforce", "verify", "certify", "audit"}
# In the others, each piece of an arena is failed too.
LONG_RUNS = {
    "check",
    "mask-workbook",
    "diff",
    "sweep",
    "train-expect",
    "train-expect-mlp",
    "train-new-rows",
}


@pytest.mark.slow
@pytest.mark.parametrize("stride", [7, pytest.param(1, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("name", RUNS)
def test_each_failed_allocation_gives_a_clean_error(proviso, name, stride):
    rows = [{**row, "note": "rash" * (at % 2)} for at, row in enumerate(clinic.patients(24))]
    proviso.write("clinic.csv", clinic.as_csv(rows))
    proviso.write("clinic.req", clinic.RULES)
    proviso.write("more.req", clinic.RULES + MORE_RULES)
    proviso.write("costs.req", clinic.RULES + COSTS)
    proviso.write("fair.req", clinic.RULES + FAIR)
    proviso.write("book.req", clinic.RULES + BOOK)
    table = [["age", "reason", "forbid"], ["[1..4), 7", "At {age}", "codeine"], ["-", "", "-"]]
    cases = [list(rows[0]), *(row.values() for row in rows)]
    proviso.write("book.xlsx", workbook({"Rules": table, "Cases": cases}))
    for seed in (ROOT / "tests/fuzz/seeds/import").iterdir():
        proviso.write(seed.name, seed.read_bytes())
    proviso.write("avoid.csv", "drug,word\nibuprofen,rash\n")
    proviso.write("scores.csv", "ibuprofen,paracetamol,codeine\n" + "0,1,2\n" * len(rows))
    proviso("train", "clinic.req", "clinic.csv", "-o", "clinic.pvm", "--engine", "interpret")
    trees = (
        "--learner",
        "trees",
        "--rounds",
        2,
        "--features",
        "age,liver",
        "--engine",
        "interpret",
    )
    proviso("train", "costs.req", "clinic.csv", "-o", "costs.pvm", *trees)
    out = proviso.folder / ("out.c" if name == "export" else "out")
    environment = {**os.environ, **({} if name in LONG_RUNS else {"PROVISO_FAIL_ARENAS": "1"})}

    def run(fail_at):
        out.unlink(missing_ok=True)
        done = subprocess.run(
            [f"{COMMAND}-failing", *RUNS[name].split(), "--threads=1", "--engine=interpret"],
            cwd=proviso.folder,
            capture_output=True,
            env={**environment, "PROVISO_FAIL_AT": str(fail_at)},
            errors="replace",
            timeout=60,
        )
        return done, out.read_bytes() if out.exists() else None

    healthy, whole = run(0)
    assert healthy.returncode == (name in UNMET), healthy.stderr
    # Rounds of training under `expect` repeat the same allocations, so later ones are sampled.
    later = itertools.count(500, 97 if name in ("train-expect", "train-new-rows") else 1)
    # The commands begin alike, so with a stride each starts elsewhere, and together they miss less.
    first = list(RUNS).index(name) % stride
    for count in itertools.islice(itertools.chain(range(1, 500), later), first, None, stride):
        done, written = run(count)
        story = f"allocation {count}:\n{done.stderr}"
        assert "leaked]" not in done.stderr, story
        if "[an allocation failed]" not in done.stderr:
            break
        if done.returncode == 2:
            assert "memory" in done.stderr and written in (None, whole), story
        else:  # It could do without, as when a message loses a detail.
            assert (done.returncode, written) == (healthy.returncode, whole), story
            assert done.stdout == healthy.stdout or "--json" in RUNS[name], story
    assert count > 10

"""`diff` and `check` on synthetic rules too large for the solver, under a limit of 2 seconds."""

from functools import partial

from tests.bench.frame import Bench, median_of

LIMIT = "--time-limit", 2
BANDED = """
labels band: outside, inside
input x: integer
table bands from "{}.csv"
rule banded: forbid outside when any b in bands: b.low <= x and x <= b.high
"""
TERMS = [f"x{i}" for i in range(1900)]
LARGE = {
    "262,144 labels": "labels y: 0..262143 input x: number in 0..1e6 rule r: forbid when label > x",
    "a sum of 1,900 terms": f"""labels y: a, b {" ".join(f"input {x}: number" for x in TERMS)}
        rule r: forbid a when {" + ".join(TERMS)} > 5""",
}


def compare_ranges(bench: Bench, count: int) -> None:
    changed = count - 500
    for name in "old", "new":
        ends = (100 * i + 50 + (name == "new" and i == changed) for i in range(count))
        rows = "".join(f"{100 * i},{end}\n" for i, end in enumerate(ends))
        bench.write(f"{name}.csv", "low,high\n" + rows)
        bench.write(f"{name}.req", BANDED.format(name))
    command = "diff", "old.req", "new.req", *LIMIT
    seconds, report = median_of(3, lambda: bench.json(*command, statuses=(1,)))
    bench.agree(report["changes"][0]["example"] == {"x": 100 * changed + 51}, "the row")
    what = f"`diff` of {count:,} ranges, one row apart"
    bench.at_most(what, seconds, 2.4)
    bench.at_most(what, bench.peak_megabytes(*command, statuses=(1,)), 300, "MB")


def run(bench: Bench) -> None:
    compare_ranges(bench, 6000)
    compare_ranges(bench, 100_000)
    for what, rules in LARGE.items():
        command = "check", bench.write("large.req", rules), *LIMIT
        bench.at_most(f"`check` of {what}", median_of(3, partial(bench.json, *command))[0], 2.4)
        bench.at_most(f"`check` of {what}", bench.peak_megabytes(*command), 300, "MB")

"""Deciding by what is at stake with `trees`: lending on credit_default, and abstaining on Adult."""

from tests.bench.frame import Bench

LENDING = """labels decision: approve, decline{review}
truth defaulted: no, yes
hide sex
rule stakes:
  cost 5 when label == approve and truth == yes
  cost 1 when label == decline and truth == no
"""
WITH_REVIEW = LENDING.format(review=", review") + "  cost 0.6 when label == review\n"

ABSTAINING = """labels income: "<=50K", ">50K", unsure
rule effort: cost 1 when label == unsure
rule careful: expect share(label != truth given label != unsure) <= 5%
"""


def run(bench: Bench) -> None:
    train, test = bench.data("credit_default/train.csv"), bench.data("credit_default/test.csv")
    for what, rules, most in (
        ("approve or decline", LENDING.format(review=""), 0.57),
        ("with a review at 0.6", WITH_REVIEW, 0.485),
    ):
        bench.proviso("train", bench.write("r.req", rules), train, "--learner=trees", "-o", "m.pvm")
        bench.at_most(f"test cost, {what}", bench.json("eval", "m.pvm", test)["cost"], most, "")

    train, test = bench.data("adult/train.csv.gz"), bench.data("adult/test.csv")
    bench.write("r.req", ABSTAINING)
    bench.proviso("train", "r.req", train, "--learner=trees", "--confidence=0.95", "-o", "m.pvm")
    found = bench.json("eval", "m.pvm", test, statuses=(0, 1))
    (careful,) = found["expectations"]
    decided = 100 * careful["rows"] / found["rows"]
    bench.at_least("test rows decided, at 5% wrong with 95% confidence", decided, 72, "%")
    bench.note("wrong among those", f"{careful['value']:.2%}")

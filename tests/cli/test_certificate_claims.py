"""A certificate claims no more than holds, and says why it is not met. The data is synthetic."""

import re

import pytest

INTERPRET = ("--engine", "interpret")
HEAD = "labels decision: pay, review\ninput amount: number in 0..100\n"
TABLE = "amount,decision\n>= 50,review\n<= 90,pay\n"
SCORED = ("r.req", "d.csv", "--scores", "s.csv", *INTERPRET)


@pytest.fixture
def claims(proviso):
    """The model prefers `pay` for the amounts 10, 60 and 95."""
    proviso.write("d.csv", "amount,decision\n10,pay\n60,review\n95,review\n")
    proviso.write("s.csv", "pay,review\n" + "0.9,0.1\n" * 3)
    proviso.write("t.csv", TABLE)
    return proviso


def certify(claims, rules, status):
    """Standard error, the page, and its headline."""
    claims.write("r.req", HEAD + rules)
    said = claims("certify", *SCORED, "--report", "c.html", status=status).stderr
    page = (claims.folder / "c.html").read_text()
    return said, page, re.search(r'class="(?:alarm|lead)"><p><b>(.*?)</b>', page)[1]


def test_a_row_under_first_is_quoted_with_what_overrides_it(claims):
    unless = "(unless an earlier row of routing matches)"
    _, page, _ = certify(
        claims, 'decide routing from "t.csv" first\nrule after: forbid pay when amount > 99\n', 0
    )
    assert page.count(unless) == 1
    quoted = {r["rule"]: r["statements"][0] for r in claims.json("certify", *SCORED)["rules"]}
    assert [name for name, text in quoted.items() if "unless" in text] == ["routing_2", "routing"]
    assert quoted["routing_2"].endswith(unless)
    assert quoted["routing"].endswith("(no label is allowed unless a row is known to match)")
    assert unless in claims("explain", *SCORED, "--row", "1").stdout
    # The second row also matches 60, and is not held against it.
    assert "routing_2" not in claims("explain", *SCORED, "--row", "2").stdout
    assert claims.json("verify", "r.req", "d.csv", *INTERPRET)["breaches"] == 0


def test_a_row_that_always_applies_is_quoted_as_it_is(claims):
    _, page, _ = certify(claims, 'fallback refer\ndecide routing from "t.csv"\n', 0)
    assert "earlier row" not in page


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("rule r: forbid pay, review when amount > 90", "the rules allow none"),
        ("rule r: require count(label == pay) >= 4", "no labelling obeys"),
    ],
)
def test_rows_with_no_label_are_named_wherever_they_fail_a_certificate(claims, rules, words):
    said, _, headline = certify(claims, rules, 1)
    assert "got no label (the first is row" in said and words in said
    assert "got no label" in headline and words in headline and "holds" not in headline
    found = claims.json("certify", *SCORED, status=1)
    assert found["rows_none"] + found["rows_infeasible"] == int(headline.split()[0])


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ("share(label == review) <= 50%", "these rows leave room for a value beyond its limit"),
        ("share(label == review given amount > 99) <= 50%", "no row measures it"),
    ],
)
def test_a_rule_that_is_not_shown_says_why(claims, rule, why):
    said, page, headline = certify(claims, f"rule r: expect {rule}", 1)
    assert f"rule `r` is not shown to hold: {why}" in said
    assert why in page and "1 not shown" in headline


def test_the_advice_on_pricing_a_fallback_works(claims):
    rules = (
        HEAD + "fallback refer\nrule r: forbid pay, review when amount > 90\nrule c: cost 30 when "
    )
    claims.write("r.req", rules + "label == refer")
    assert "`label != A and label != B`" in claims("eval", *SCORED, status=2).stderr
    claims.write("r.req", rules + "label == review")
    assert "To price them" in claims("eval", *SCORED).stderr
    claims.write("r.req", rules + "label != pay and label != review")
    found = claims.json("eval", *SCORED)
    assert (found["cost"], found["rows_unpriced"]) == (10, 0)


def test_check_notes_that_a_batch_rule_may_undo_an_order(proviso):
    order = HEAD + "rule up: require label rises with amount\n"
    proviso.write("r.req", order)
    assert "batch rules" not in proviso("check", "r.req").stderr
    proviso.write("r.req", order + "rule cap: require share(label == review) <= 5%\n")
    said = proviso("check", "r.req", "--strict").stderr
    assert re.search(r"note: .*only before the batch rules.*`cap` may undo", said)

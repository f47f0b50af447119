"""Patterns on long cells, and on a text that a label continues."""

import json

HEAD = "labels y: a, b\ninput t: text\nrule r: forbid a when t matches "
FILLER = "some ordinary words " * 25_000


def masks(proviso, rules, texts, status=0):
    proviso.write("r.req", rules)
    proviso.write("d.jsonl", "".join(json.dumps({"t": text}) + "\n" for text in texts))
    done = proviso("mask", "r.req", "d.jsonl", "--bad-rows", "skip", status=status)
    return [line.split(",")[1] for line in done.stdout.splitlines()[1:]]


def test_look_aheads_give_their_answer_on_a_long_cell(proviso):
    texts = [FILLER + "chest", "pain\n" + FILLER + "chest"]
    assert masks(proviso, HEAD + "/(?=.*chest)(?=.*pain)/i", texts) == ["a|b", "b"]


def test_a_match_is_found_in_any_window(proviso):
    texts = [FILLER[:size] + "é42" + FILLER for size in (0, 535, 536, 537, 250_000, 499_999)]
    assert masks(proviso, HEAD + r"/é\d+/", [*texts, FILLER]) == ["b"] * 6 + ["a|b"]


def test_a_pattern_that_rescans_a_long_cell_makes_a_bad_row(proviso):
    assert masks(proviso, HEAD + r"/(?=[^!]*+\d)\w/", [FILLER * 2], status=0) == [""]


def test_a_label_may_finish_a_word_in_any_case(proviso):
    labels = ["e", "ße", "sse", "se", *(f"x{i}" for i in range(70))]
    rules = f"labels y exact: {', '.join(labels)}\ninput t: exact text\n"
    rules += "rule r: forbid when join(t, label.name) matches /strasse/i"
    found = masks(proviso, rules, ["Straß", "groß stra", "STRAS", "groß"])
    banned = [sorted(set(labels) - set(mask.split("|"))) for mask in found]
    assert banned == [["e"], ["sse", "ße"], ["se"], []]

"""Both engines, `check` and `diff` against a naive oracle, on seeded random rule files.

PROVISO_PROGRAMS=2000 runs that many through every test here.
"""

import itertools
import os
import re

from harness import by_diagnostics, by_empty_cells
from random_rules import INPUTS, WIDE_INPUTS, Program, write_bundle

ASKED = int(os.environ.get("PROVISO_PROGRAMS", "0"))
FIRST = int(os.environ.get("PROVISO_FIRST_PROGRAM", "0"))
BUNDLE = 10  # few enough that nearly all their rules become code, and not data


def programs(proviso, usual, types=INPUTS):
    for seed in range(FIRST, FIRST + (ASKED or usual)):
        program = Program(seed, types)
        program.write(proviso)
        yield program, f"seed {seed}\n{program.source()}"


def masks(proviso, engine):
    rows = proviso.rows("mask", "rules.req", "rows.csv", "--engine", engine, status=by_empty_cells)
    return [row["allowed"].split("|") if row["allowed"] else [] for row in rows]


def test_the_interpreter_matches_the_oracle(proviso):
    for program, context in programs(proviso, 150):
        program.tests = []  # `mask` refuses rules with a refuted test.
        program.write(proviso)
        assert masks(proviso, "interpret") == [*map(program.allowed, program.rows)], context


def test_compiled_code_matches_the_oracle(proviso):
    for first in range(FIRST, FIRST + (ASKED or 2 * BUNDLE), BUNDLE):
        bundle = [Program(seed) for seed in range(first, first + BUNDLE)]
        write_bundle(proviso, bundle)
        compiled = masks(proviso, "compile")
        assert compiled == masks(proviso, "interpret"), f"seeds from {first}"
        cases = [(program, row) for program in bundle for row in program.rows]
        for (program, row), mask in zip(cases, compiled, strict=True):
            own = [label for label in mask if label in program.labels]
            assert own == program.allowed(row), (row, program.source())


class BruteForce:
    """Every finding, from what each rule forbids on each row."""

    def __init__(self, program):
        self.program, self.labels = program, set(program.labels)
        self.forbidden = [
            {rule: self.labels - set(program.allowed(row, [rule])) for rule in program.rules}
            for row in program.rows
        ]
        self.allowed = [self.labels.difference(*row.values()) for row in self.forbidden]

    def fewest_colliding(self):
        for size in range(1, len(self.program.rules) + 1):
            for rules in itertools.combinations(self.program.rules, size):
                if any(not self.labels.difference(*map(row.get, rules)) for row in self.forbidden):
                    return size
        return 0

    def dead(self):
        return {rule for rule in self.program.rules if not any(r[rule] for r in self.forbidden)}

    def implied(self):
        def acts_alone(rule, row):
            return row[rule].difference(*(row[other] for other in row if other != rule))

        return {
            rule
            for rule in self.program.rules
            if not any(acts_alone(rule, row) for row in self.forbidden)
        } - self.dead()

    def never_allowed(self):
        return self.labels.difference(*self.allowed)

    def costly_absences(self):
        return {
            name
            for name in self.program.optional
            for row, allowed in zip(self.program.rows, self.allowed, strict=True)
            if allowed - self.allowed[self.program.rows.index({**row, name: None})]
        }


def refutes(program, test, row):
    always, labels, when = test
    allowed = program.allowed(row)
    return when.value(row) is True and any((label in allowed) != always for label in labels)


def findings(report, pattern):
    matches = ((re.match(pattern, each["message"]), each) for each in report["diagnostics"])
    return {match[1]: each for match, each in matches if match}


def test_check_decides_as_brute_force_does(proviso):
    outcomes = set()
    for program, context in programs(proviso, 100):
        truth, report = (
            BruteForce(program),
            proviso.json("check", "rules.req", status=by_diagnostics),
        )
        fewest = truth.fewest_colliding()
        assert report["total"] == ("refuted" if fewest else "proved"), context
        assert len(report["colliding"]) == fewest, context
        assert report["undecided"] == 0, context
        if fewest:
            row = program.row_of(findings(report, "a possible (row)")["row"]["example"])
            assert program.allowed(row, report["colliding"]) == [], context

        refutations = findings(report, r'the test "(\w+)" is refuted')
        for test, result in zip(program.tests, report["tests"], strict=True):
            refuted = any(refutes(program, test, row) for row in program.rows)
            assert result["status"] == ("refuted" if refuted else "proved"), context
            if refuted:
                row = program.row_of(refutations[result["title"]]["example"])
                assert refutes(program, test, row), context
            outcomes.add((report["total"], result["status"]))

        for pattern, wanted in [
            (r"the rule `(\w+)` can never fire", truth.dead()),
            (r"the rule `(\w+)` is already implied", truth.implied()),
            (r"the label `(\w+)` is never allowed", truth.never_allowed()),
            (r"a missing `(\w+)` alone forbids", truth.costly_absences()),
        ]:
            assert set(findings(report, pattern)) == wanted, context
    assert len(outcomes) == 4


def test_no_proof_about_doubles_is_wrong(proviso):
    """Rows cannot all be tried here, so a sample may refute a proof but never confirm one."""
    statuses = []
    for program, context in programs(proviso, 10, WIDE_INPUTS):
        report = proviso.json("check", "rules.req", "--time-limit", 0.7, status=by_diagnostics)
        truth = BruteForce(program)
        assert report["total"] != "proved" or not truth.fewest_colliding(), context
        refutations = findings(report, r'the test "(\w+)" is refuted')
        for test, result in zip(program.tests, report["tests"], strict=True):
            if result["status"] == "proved":
                assert not any(refutes(program, test, row) for row in program.rows), context
            if result["status"] == "refuted":
                row = program.row_of(refutations[result["title"]]["example"])
                assert refutes(program, test, row), context
            statuses.append(result["status"])
        idle = findings(report, r"the rule `(\w+)` (can never fire|is already implied)")
        assert set(idle) <= truth.dead() | truth.implied(), context
        assert set(findings(report, r"the label `(\w+)` is never")) <= truth.never_allowed(), (
            context
        )
    print({status: statuses.count(status) for status in set(statuses)})
    assert {"proved", "refuted"} <= set(statuses)


def test_diff_decides_as_brute_force_does(proviso):
    verdicts = set()
    for program, context in programs(proviso, 30):
        old_rules = dict(program.rules)
        program.rules["added"] = [program.statement()]
        kept = [rule for rule in reversed(program.rules) if rule != "r0"]
        program.rules = {rule: program.rules[rule] for rule in kept}
        proviso.write("new.req", program.source())
        context += program.source()
        program.rules |= old_rules

        def changes(row, program=program, old_rules=old_rules, kept=kept):
            old, new = set(program.allowed(row, old_rules)), set(program.allowed(row, kept))
            return {("allowed", x) for x in new - old} | {("forbidden", x) for x in old - new}

        by_row = [changes(row) for row in program.rows]
        arguments = ["rules.req", "new.req", "rows.csv", "--engine", "interpret"]
        report = proviso.json("diff", *arguments, status=int(any(by_row)))
        assert report["equivalent"] == ("refuted" if any(by_row) else "proved"), context
        assert report["rows_changed"] == sum(map(bool, by_row)), context
        found = {(change["kind"], change["label"]): change for change in report["changes"]}
        assert set(found) == set().union(*by_row), context
        for key, change in found.items():
            assert key in changes(program.row_of(change["example"])), context
            assert change["rows"] == sum(key in row for row in by_row), context
        verdicts.add(report["equivalent"])
    assert verdicts == {"proved", "refuted"}

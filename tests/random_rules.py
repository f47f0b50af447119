"""Seeded random rule files over small inputs, each with a naive oracle.

The oracle is written from the language's definition and shares nothing with the compiler. An
expression is its text and a function of a row; unknown is None, and the row holds `label` too.
"""

import datetime
import itertools
import math
import operator
import random
import re
from collections import namedtuple

Expression = namedtuple("Expression", "text value")

LABELS = ["ash", "birch", "cedar", "date_palm"]
SIZES = {"ash": 1, "birch": 0, "cedar": 3, "date_palm": 2}
SITES = ["north", "south", "east"]
TAGS = ["wet", "dry", "cold"]
PAIRS = [("ash", "wet", 1), ("birch", "dry", 0), ("ash", "cold", 2), ("birch", "wet", 3)]
HEADING = [
    'labels tree from "trees.csv" (size: integer)',
    'table pairs from "pairs.csv" (tree: label, tag: text, level: integer)',
]
FIRST_DAY = datetime.date(2024, 2, 27)

# Each input's type, and every value that the rules below can tell apart.
INPUTS = {
    "m": ("integer in 0..3", range(4)),
    "n": ("integer in -2..2", range(-2, 3)),
    "x": ("number in 0..2", [0, 0.25, 0.5, 1, 1.5, 1.75, 2]),
    "flag": ("bool", [False, True]),
    "site": ("one of " + ", ".join(SITES), SITES),
    "seen": (
        "date in 2024-02-27..2024-03-02",
        [FIRST_DAY + datetime.timedelta(days) for days in range(5)],
    ),
    "word": ("text", ["oak", "Oak tree", "elm", "other"]),
    "tags": (
        'list of {"wet", "dry", "cold"}',
        [tags for size in range(4) for tags in itertools.combinations(TAGS, size)],
    ),
}

# The same inputs with no end of values, and a sample of those that are likely to matter.
EDGES = [0, 0.1, 0.2, 0.3, 0.5, 1, 2, 3, 4, 9, 10, math.e, 1e-300, 2.0**53, 1e200, 1.7e308]
DOUBLES = [y for x in EDGES for y in (x, -x, math.nextafter(x, 0), math.nextafter(x, math.inf))]
WIDE_INPUTS = {
    "m": ("number", DOUBLES),
    "n": ("integer in -9999..9999", [*range(-4, 11), -9999, 9999]),
    "seen": ("date", [FIRST_DAY + datetime.timedelta(days) for days in (-400, -1, 0, 1, 3, 300)]),
}

COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
FUNCTIONS = {
    "abs": abs,
    "floor": math.floor,
    "ceil": math.ceil,
    "sqrt": math.sqrt,
    "log": math.log,
    "exp": math.exp,
    "round": lambda x: math.copysign(math.floor(abs(x)) + (abs(x) % 1 >= 0.5), x),
}


def any_of(truths):
    truths = list(truths)
    return True if True in truths else None if None in truths else False


def negation(truth):
    return None if truth is None else not truth


def all_of(truths):
    return negation(any_of(map(negation, truths)))


def strict(template, function, *parts):
    """Unknown if any part is, or if the result is no finite number."""

    def value(row):
        values = [part.value(row) for part in parts]
        if any(each is None for each in values):
            return None
        try:
            result = function(*values)
        except (ArithmeticError, ValueError):
            return None
        if isinstance(result, bool):
            return result
        return float(result) if math.isfinite(result) else None

    return Expression(template.format(*(part.text for part in parts)), value)


def loose(template, function, *parts):
    return Expression(
        template.format(*(part.text for part in parts)),
        lambda row: function(*(part.value(row) for part in parts)),
    )


def read(name):
    return Expression(name, lambda row: row[name])


def constant(value):
    return Expression(repr(value), lambda row: float(value))


def cell(value, is_list=False):
    """A value as a data file holds it."""
    if value is None:
        return "NA" if is_list else ""
    return (";".join(value) or "[]") if is_list else str(value)


def write_files(proviso, labels, source, rows):
    trees = [f"{label},{SIZES[label]}" for label in labels]
    pairs = [",".join(map(str, pair)) for pair in PAIRS]
    proviso.write("trees.csv", "\n".join(["tree,size", *trees, ""]))
    proviso.write("pairs.csv", "\n".join(["tree,tag,level", *pairs, ""]))
    proviso.write("rows.csv", "\n".join([*rows, ""]))
    proviso.write("rules.req", source)


class Program:
    """`rules` maps names to statements; `tests` holds (always, labels, condition)."""

    def __init__(self, seed, types=INPUTS):
        self.random = pick = random.Random(seed)
        self.labels = LABELS[: pick.randint(2, 4)]
        self.types = types
        self.inputs = pick.sample(sorted(types), pick.randint(2, 3 if types is INPUTS else 2))
        self.optional = [name for name in self.inputs if pick.random() < 0.4]
        self.rules = {
            f"r{index}": [self.statement() for _ in range(pick.choice([1, 1, 2]))]
            for index in range(pick.randint(1, 5))
        }
        self.tests = [
            (pick.random() < 0.4, self.some_labels(), self.condition(1, with_label=False))
            for _ in range(2)
        ]
        domains = [[*types[name][1], *[None] * (name in self.optional)] for name in self.inputs]
        self.rows = [
            dict(zip(self.inputs, values, strict=True)) for values in itertools.product(*domains)
        ]

    def some_labels(self):
        return self.random.sample(self.labels, self.random.randint(1, len(self.labels) - 1))

    def number(self, depth, with_label):
        pick = self.random
        if depth > 0 and pick.random() < 0.6:
            a, b = self.number(depth - 1, with_label), self.number(depth - 1, with_label)
            name = pick.choice([*OPERATORS, *OPERATORS, *FUNCTIONS, "min", "max", "if"])
            if name in OPERATORS:
                return strict(f"({{}} {name} {{}})", OPERATORS[name], a, b)
            if name in FUNCTIONS:
                return strict(f"{name}({{}})", FUNCTIONS[name], a)
            if name != "if":
                return strict(f"{name}({{}}, {{}})", min if name == "min" else max, a, b)
            return self.choice(self.condition(0, with_label), a, b)
        leaves = [constant(pick.choice([0, 1, 2, 3, -1, 0.1, 0.5]))]
        leaves += [strict("{}", float, read(name)) for name in self.inputs if name in "mn"] * 3
        if "seen" in self.inputs:
            leaves.append(strict("month({})", lambda day: day.month, read("seen")))
            leaves.append(strict("weekday({})", datetime.date.isoweekday, read("seen")))
            leaves.append(strict("({} - 2024-02-27)", lambda d: (d - FIRST_DAY).days, read("seen")))
        if with_label:
            leaves.append(Expression("label.size", lambda row: float(SIZES[row["label"]])))
        return pick.choice(leaves)

    @staticmethod
    def choice(condition, a, b):
        def choose(truth, then, otherwise):
            return None if truth is None else then if truth else otherwise

        return loose("(if {} then {} else {})", choose, condition, a, b)

    def question(self, name, depth, with_label):
        """A condition on one input."""
        pick, value = self.random, read(name)
        sign, compare = pick.choice(list(COMPARISONS.items()))
        if name in self.optional and pick.random() < 0.25:
            word = pick.choice(["missing", "known"])
            return loose(f"({{}} is {word})", lambda v: (v is None) == (word == "missing"), value)
        if name == "flag":
            return value
        if name == "x":
            return strict(f"({{}} {sign} {{}})", compare, value, constant(pick.choice([0.5, 1.5])))
        if name == "site":
            site, others = pick.choice(SITES), pick.sample(SITES, 2)
            if pick.random() < 0.3:
                return strict(f"({{}} in {{{{{', '.join(others)}}}}})", others.__contains__, value)
            return strict(
                f"({{}} {sign} {site})", lambda v: compare(SITES.index(v), SITES.index(site)), value
            )
        if name == "word":
            template, test = pick.choice(
                [
                    ('({} == " OAK")', lambda word: word.lower() == "oak"),
                    ('({} != "elm")', lambda word: word.lower() != "elm"),
                    ('({} starts with "oak")', lambda word: word.lower().startswith("oak")),
                    ('({} in {{"oak", "elm"}})', lambda word: word.lower() in ("oak", "elm")),
                    ('({} not in {{"oak"}})', lambda word: word.lower() != "oak"),
                ]
            )
            return strict(template, test, value)
        if name == "tags":
            return self.list_question(with_label)
        a = self.number(depth + 1, with_label)
        if pick.random() < 0.2:
            return strict("({} in 0..1)", lambda v: 0 <= v <= 1, a)
        return strict(f"({{}} {sign} {{}})", compare, a, self.number(depth, with_label))

    def list_question(self, with_label):
        tag, tags = self.random.choice(TAGS), read("tags")
        questions = [
            strict(f'("{tag}" in {{}})', lambda items: tag in items, tags),
            strict(f'("{tag}" not in {{}})', lambda items: tag not in items, tags),
            strict(f'(all t in {{}}: t != "{tag}")', lambda items: tag not in items, tags),
            strict(f'(any t in {{}}: t != "{tag}")', lambda items: bool({*items} - {tag}), tags),
            strict("(length({}) > 0)", bool, tags),
        ]

        def interacts(row):
            return any_of(
                all_of([tree == row["label"], None if row["tags"] is None else t in row["tags"]])
                for tree, t, level in PAIRS
                if level > 0
            )

        text = "(any p in pairs: p.tree == label and p.tag in tags and p.level > 0)"
        return self.random.choice(questions + [Expression(text, interacts)] * with_label)

    def condition(self, depth, with_label=True):
        pick = self.random
        roll = pick.random()
        if depth > 0 and roll < 0.65:
            a, b, c = (self.condition(depth - 1, with_label) for _ in range(3))
            return pick.choice(
                [loose("({} and {})", lambda *both: all_of(both), a, b)] * 3
                + [loose("({} or {})", lambda *both: any_of(both), a, b)]
                + [loose("(not {})", negation, a), self.choice(a, b, c)]
            )
        if with_label and roll > 0.88:
            sign, compare = pick.choice(list(COMPARISONS.items()))
            other = pick.choice(self.labels)
            return Expression(
                f"(label {sign} {other})",
                lambda row: compare(LABELS.index(row["label"]), LABELS.index(other)),
            )
        return self.question(pick.choice(self.inputs), depth, with_label)

    def statement(self):
        """Its value is whether it holds."""
        pick, labels = self.random, self.some_labels()
        when, names = self.condition(2), ", ".join(labels)
        guard = Expression(f"when {when.text}", when.value)
        if pick.random() < 0.3:
            guard = loose(
                "{} unless {}", lambda c, d: all_of([c, negation(d)]), guard, self.condition(0)
            )
        claim = self.condition(1)
        head, holds = pick.choice(
            [(f"forbid {names}", lambda row: row["label"] not in labels)] * 6
            + [(f"allow only {names}", lambda row: row["label"] in labels)] * 2
            + [("forbid", lambda row: False), (f"require {claim.text}", claim.value)]
        )
        return Expression(
            f"{head} {guard.text}", lambda row: any_of([negation(guard.value(row)), holds(row)])
        )

    def allowed(self, row, rules=None):
        statements = [
            s for name in (self.rules if rules is None else rules) for s in self.rules[name]
        ]
        return [
            label
            for label in self.labels
            if all(statement.value({**row, "label": label}) is True for statement in statements)
        ]

    def source(self):
        lines = [*HEADING]
        for name in self.inputs:
            lines.append(
                f"input {name}: {self.types[name][0]}" + " optional" * (name in self.optional)
            )
        for name, statements in self.rules.items():
            lines += [f"rule {name}:", *(f"  {statement.text}" for statement in statements)]
        for index, (always, labels, when) in enumerate(self.tests):
            verb = "always" if always else "never"
            lines.append(f'test "t{index}": {verb} {", ".join(labels)} when {when.text}')
        return "\n".join(lines) + "\n"

    def write(self, proviso):
        rows = [
            ",".join(["1", *(cell(value, name == "tags") for name, value in row.items())])
            for row in self.rows
        ]
        write_files(proviso, self.labels, self.source(), [",".join(["one", *self.inputs]), *rows])

    def row_of(self, example):
        """A row that `check` or `diff` showed, as the oracle takes it."""
        row = dict(example)
        if row.get("seen") is not None:
            row["seen"] = datetime.date.fromisoformat(row["seen"])
        if "tags" in row:
            row["tags"] = None if row["tags"] == "NA" else re.findall(r"\w+", row["tags"].lower())
        return row


def write_bundle(proviso, programs):
    """One rule file that holds them all, so that the C compiler starts once. `which` picks one."""
    columns = [name + suffix for name in INPUTS for suffix in ("", "_or_not")]
    usual = {column: INPUTS[column.removesuffix("_or_not")][1][0] for column in columns}
    lines = [*HEADING, "input which: integer"]
    for name, (declared, _) in INPUTS.items():
        lines += [f"input {name}: {declared}", f"input {name}_or_not: {declared} optional"]
    rows = [",".join(["which", *columns])]
    for index, program in enumerate(programs):
        own = {name: name + "_or_not" * (name in program.optional) for name in program.inputs}
        lines.append(f"rule program_{index}:")
        for statement in itertools.chain(*program.rules.values()):
            text = re.sub(r"\w+", lambda word, own=own: own.get(word[0], word[0]), statement.text)
            lines.append(text.replace(" when ", f" when which == {index} and "))
        for row in program.rows:
            cells = usual | {own[name]: value for name, value in row.items()}
            rows.append(",".join([str(index), *(cell(cells[c], "tags" in c) for c in columns)]))
    write_files(proviso, LABELS, "\n".join(lines), rows)

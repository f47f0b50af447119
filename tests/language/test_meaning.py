"""Random expressions over every type, against a direct reading of the language's definition.

Each generator returns source text, and a function from a row to its value. None is unknown.
"""

import json
import math
import operator
import random

import pytest

SIZES = ["small", "medium", "large"]
WORDS = ["small", "Large ", "x", "Xy", "y"]
TABLE = [
    {"n": 1, "t": "x", "s": "small", "b": True},
    {"n": None, "t": "LARGE", "s": "large", "b": False},
    {"n": 2, "t": None, "s": None, "b": True},
]
HEAD = """
input x: number optional  input n: integer  input b: bool optional  input t: text optional
input s: one of small, medium, large optional  input u: one of large, tiny, small
input items: list optional
table things from "things.csv" (s: one of small, medium, large optional)
"""
ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
EQUALITIES = {"==": operator.eq, "!=": operator.ne}
ARITHMETIC = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": lambda a, b: a / b if b else None,
}


def fold(text):
    return text.strip().casefold()


def strict(function, *parts):
    def value(row):
        arguments = [part(row) for part in parts]
        return None if None in arguments else function(*arguments)

    return value


def negate(value):
    return None if value is None else not value


def some(values):
    values = list(values)
    return True if True in values else None if None in values else False


def every(values):
    return negate(some(map(negate, values)))


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.definitions = []
        self.scope = []  # (kind, source, value) for each variable's fields

    def pick(self, *options):
        return self.random.choice(options)

    def make(self, kind, depth):
        roll = self.random.random()
        if depth <= 0 or roll < 0.15:
            return self.leaf(kind)
        if roll < 0.25:
            (test, on), (first, yes), (second, no) = (
                self.make(k, depth - 1) for k in ("bool", kind, kind)
            )
            return (
                f"(if {test} then {first} else {second})",
                lambda row: None if on(row) is None else yes(row) if on(row) else no(row),
            )
        if roll < 0.33:
            return self.defined(kind, depth)
        return getattr(self, kind)(depth - 1) if kind != "size" else self.leaf(kind)

    def defined(self, kind, depth):
        outer, self.scope = self.scope, []
        source, value = self.make(kind, depth - 1)
        self.scope, name = outer, f"d{len(self.definitions)}"
        self.definitions.append(f"let {name} = {source}")
        return self.pick(name, f"same({name})"), value

    def leaf(self, kind):
        variables = [(source, value) for of, source, value in self.scope if of == kind]
        if variables and self.random.random() < 0.6:
            return self.pick(*variables)
        if self.random.random() < 0.65:
            name = self.pick(*{"number": "xn", "bool": "b", "text": "t", "size": "s"}[kind])
            return (
                name,
                lambda row: row[name].strip() if kind == "text" and row[name] else row[name],
            )
        constant = self.pick(
            *{"number": [0, 1, 2, 0.5], "bool": [True, False], "text": WORDS, "size": SIZES}[kind]
        )
        return constant if kind == "size" else json.dumps(constant), lambda _: constant

    def number(self, depth):
        (a, left), (b, right) = self.make("number", depth), self.make("number", depth)
        sign = self.pick(*ARITHMETIC)
        text, of = self.make("text", depth)
        return self.pick(
            (f"({a} {sign} {b})", strict(ARITHMETIC[sign], left, right)),
            (f"min({a}, {b})", strict(min, left, right)),
            (f"sqrt({a} - 1)", strict(lambda x: math.sqrt(x - 1) if x >= 1 else None, left)),
            (f"length({text})", strict(lambda t: len(t.strip()), of)),
        )

    def text(self, depth):
        (a, left), (b, right) = self.make("text", depth), self.make("text", depth)
        return f"join({a}, {b})", strict(operator.add, left, right)

    def bool(self, depth):
        return self.pick(self.logic, self.comparison, self.membership, self.search)(depth)

    def logic(self, depth):
        (a, left), (b, right) = self.make("bool", depth), self.make("bool", depth)
        c, any_kind = self.make(self.pick("bool", "number", "text"), depth)
        return self.pick(
            (f"({a} and {b})", lambda row: every([left(row), right(row)])),
            (f"({a} or {b})", lambda row: some([left(row), right(row)])),
            (f"(not {a})", lambda row: negate(left(row))),
            (f"({a} != {b})", strict(operator.ne, left, right)),
            (f"({c} is missing)", lambda row: any_kind(row) is None),
        )

    def comparison(self, depth):
        kind = self.pick("number", "text", "size", "mixed")
        if kind == "mixed":
            (a, left), (b, right) = (
                self.make("size", depth),
                self.pick(("u", lambda row: row["u"]), ("t", lambda row: row["t"])),
            )
            return f"(same({a}).name == {b})", strict(lambda a, b: a == fold(b), left, right)
        (a, left), (b, right) = self.make(kind, depth), self.make(kind, depth)
        if kind == "size":
            a, left = self.pick(
                ("s", lambda row: row["s"]), *[v[1:] for v in self.scope if v[0] == kind]
            )
        tests = EQUALITIES | (
            ORDERS if kind != "text" else {"starts with": str.startswith, "ends with": str.endswith}
        )
        sign, key = self.pick(*tests), {"number": float, "text": fold, "size": SIZES.index}[kind]
        return f"({a} {sign} {b})", strict(lambda a, b: tests[sign](key(a), key(b)), left, right)

    def collection(self, kind, depth):
        """Its source, and a function from a row and an item to whether it holds the item."""
        key = float if kind == "number" else fold
        roll = self.random.random()
        if roll < 0.25 and depth > 0:
            (a, left), (b, right) = (
                self.collection(kind, depth - 1),
                self.collection(kind, depth - 1),
            )
            if self.pick(True, False):
                return f"({{}} + {a} + {b})", lambda row, x: some([left(row, x), right(row, x)])
            return f"({{}} + {a} - {b})", lambda row, x: every(
                [left(row, x), negate(right(row, x))]
            )
        if roll < 0.45:
            column = self.pick(*{"number": "n", "text": "ts", "size": "ts"}[kind])
            source, members = f"things.{column}", lambda _: [thing[column] for thing in TABLE]
        elif roll < 0.6 and kind != "number":
            source, members = "items", lambda row: row["items"]
        else:
            parts = [self.make(kind, depth - 1) for _ in range(self.pick(0, 1, 2, 3, 10))]
            source = "{" + ", ".join(source for source, _ in parts) + "}"
            members = lambda row: [value(row) for _, value in parts]  # noqa: E731

        def holds(row, x):
            listed = members(row)
            return (
                None
                if listed is None
                else some(None if None in (x, m) else key(x) == key(m) for m in listed)
            )

        return source, holds

    def membership(self, depth):
        kind = self.pick("number", "text", "size")
        item, value = ("s", lambda row: row["s"]) if kind == "size" else self.make(kind, depth)
        if kind == "text":  # Quoted text by itself would have to be one of a category's values.
            item = f'join({item}, "")'
        source, holds = self.collection(kind, min(depth, 2))
        return f"({item} in {source})", lambda row: holds(row, value(row))

    def search(self, depth):
        name, outer = f"v{len(self.scope)}", self.scope

        def field(column):
            return lambda row: row[name][column]

        itself = lambda row: row[name]  # noqa: E731
        kinds = {"n": "number", "t": "text", "s": "size", "b": "bool"}
        subject, members, variables = self.pick(
            (
                "things",
                lambda _: TABLE,
                [(kind, f"{name}.{column}", field(column)) for column, kind in kinds.items()],
            ),
            ("things.n", lambda _: [thing["n"] for thing in TABLE], [("number", name, itself)]),
            ("items", lambda row: row["items"], [("text", name, itself)]),
            ("s", lambda _: SIZES, [("size", name, itself)]),
            ("0..2", lambda _: [0, 1, 2], [("number", name, itself)]),
        )
        self.scope = outer + variables
        source, body = self.make("bool", depth)
        self.scope = outer
        word, join = self.pick(("any", some), ("all", every))
        return (
            f"({word} {name} in {subject}: {source})",
            lambda row: (
                None if members(row) is None else join(body(row | {name: m}) for m in members(row))
            ),
        )

    def row(self):
        return {
            "x": self.pick(None, 0, 0.5, 1, 2),
            "n": self.pick(0, 1, 2),
            "b": self.pick(None, True, False),
            "t": self.pick(None, *WORDS),
            "s": self.pick(None, *SIZES),
            "u": self.pick("large", "tiny", "small"),
            "items": self.pick(None, [], ["x"], ["SMALL", "y"]),
        }


def cell(name, value):
    return value if name != "items" else "NA" if value is None else ";".join(value) or "[]"


@pytest.mark.parametrize("seed", range(12))
def test_known_true_and_known_false(proviso, seed):
    generator = Generator(seed)
    claims = [generator.bool(3) for _ in range(60)]
    rows = [generator.row() for _ in range(30)]
    lines = [f"labels y: 0..{2 * len(claims) - 1}", HEAD, "let same(v) = v", *generator.definitions]
    for i, (source, _) in enumerate(claims):
        lines.append(f"rule r{i}: forbid {2 * i} unless {source} forbid {2 * i + 1} when {source}")
    proviso.write("rules.req", "\n".join(lines))
    proviso.write(
        "things.csv",
        "n,t,s,b\n"
        + "".join(
            ",".join(str(v) if v is not None else "" for v in t.values()) + "\n" for t in TABLE
        ),
    )
    proviso.write(
        "rows.jsonl",
        "".join(json.dumps({k: cell(k, v) for k, v in row.items()}) + "\n" for row in rows),
    )

    masks = proviso.rows("mask", "rules.req", "rows.jsonl", "--engine", "interpret")
    assert len(masks) == len(rows)
    for row, mask in zip(rows, masks, strict=True):
        allowed = set(mask["allowed"].split("|"))
        for i, (source, value) in enumerate(claims):
            found = str(2 * i) in allowed, str(2 * i + 1) in allowed
            assert found == (value(row) is True, value(row) is False), (source, row)

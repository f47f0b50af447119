"""Each command on synthetic data, as rows, columns, labels, rules, groups and table rows
in turn grow tenfold. The command that grows most is shown."""

from dataclasses import asdict, dataclass, replace

import numpy as np
import polars as pl

from tests.bench.frame import Bench
from tests.bench.usage import Usage, measure


@dataclass(frozen=True)
class Sizes:
    rows: int = 5000
    columns: int = 10
    labels: int = 5
    rules: int = 5
    groups: int = 0
    table_rows: int = 0


USUAL = {
    "rows": Sizes(rows=20_000),
    "columns": Sizes(columns=50),
    "labels": Sizes(labels=30),
    "rules": Sizes(rules=200),
    "groups": Sizes(rows=20_000, groups=300),
    "table_rows": Sizes(table_rows=10_000),
}


def write_files(bench: Bench, sizes: Sizes) -> None:
    random = np.random.default_rng(0)
    x = random.normal(size=(sizes.columns, sizes.rows))
    share = 1 / (1 + np.exp(-x[0] - random.normal(size=sizes.rows)))
    data = {f"x{i}_x": column for i, column in enumerate(x)}
    lines = [f"labels y: 0..{sizes.labels - 1}", *(f"input {name}: number" for name in data)]
    for i in range(sizes.rules):
        label, column = 1 + i % (sizes.labels - 1), 1 + i % (sizes.columns - 1)
        lines.append(f"rule r{i}: forbid {label} when x{column}_x > {2 + i / sizes.rules}")
    if sizes.groups:
        data["team"] = random.integers(sizes.groups, size=sizes.rows)
        lines.append("input team: integer\nhide team")
        lines.append("rule quota per team: require share(label == 1) <= 10%")
    if sizes.table_rows:
        data["key"] = random.integers(sizes.table_rows, size=sizes.rows)
        barred = random.integers(1, sizes.labels, sizes.table_rows)
        table = pl.DataFrame({"key": np.arange(sizes.table_rows), "barred": barred})
        table.write_csv(bench.scratch / "t.csv")
        lines.append(
            'input key: integer\nhide key\ntable t from "t.csv" (key: integer, barred: label)'
        )
        lines.append("rule listed: forbid when any c in t: c.key == key and c.barred == label")
    bench.write("r.req", "\n".join(lines) + "\n")
    frame = pl.DataFrame({**data, "y": (share * sizes.labels).astype(int)})
    frame.write_csv(bench.scratch / "d.csv", float_precision=3)


def run_commands(bench: Bench, sizes: Sizes) -> dict[str, Usage]:
    write_files(bench, sizes)
    commands = [
        "init d.csv --label y",
        "check r.req d.csv",
        "diff r.req r.req d.csv",
        "mask r.req d.csv -o out.csv",
        "train r.req d.csv -o m.pvm",
        "predict m.pvm d.csv --proba --why --reasons 2 -o scores.csv",
        "enforce r.req d.csv --scores scores.csv -o out.csv",
        "verify r.req d.csv -o out.csv",
        f"explain m.pvm d.csv --row {sizes.rows}",
        "eval m.pvm d.csv",
        "certify m.pvm d.csv",
    ]
    return {command.split()[0]: measure(bench, *command.split()) for command in commands}


def run(bench: Bench) -> None:
    for name, usual in USUAL.items():
        size = asdict(usual)[name]
        small = run_commands(bench, usual)
        large = run_commands(bench, replace(usual, **{name: 10 * size}))
        worst = [max((large[each][at] / small[each][at], each) for each in small) for at in (0, 1)]
        title = f"{10 * size:,} {name.replace('_', ' ')} over {size:,}: "
        title += f"time of `{worst[0][1]}`; memory of `{worst[1][1]}`"
        for ratio, _ in worst:
            bench.at_most(title, ratio, 12, "×")

"""Masks for 4 million synthetic rows in memory, under 40 rules, beside Numba and Polars."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from operator import or_
from typing import Any

import numba
import numpy as np
import polars as pl
from numpy.typing import NDArray

from tests.bench import descriptor, rulebooks
from tests.bench.frame import Bench, clocked, in_turn

ROWS, LABELS, RULES = 4_000_000, 16, 40
ALL = (1 << LABELS) - 1

Data = dict[str, NDArray[Any]]
Masker = Callable[[], NDArray[Any]]


def with_proviso(bench: Bench, rules: descriptor.Descriptor, data: Data) -> Masker:
    columns = descriptor.Columns(*data.values())
    scratches = [descriptor.Scratch(rules) for _ in range(bench.threads)]
    masks, bad = np.zeros((ROWS, 1), np.uint32), np.zeros(ROWS, np.uint8)
    pool = ThreadPoolExecutor(bench.threads)

    def work(part: int) -> None:
        first, end = (ROWS * at // bench.threads for at in (part, part + 1))
        scratches[part].bind(columns)
        scratches[part].mask(first, masks[first:end], bad[first:end])

    def run_all() -> NDArray[Any]:
        list(pool.map(work, range(bench.threads)))
        return masks[:, 0]

    return run_all


def loop_over(data: Data, body: list[str]) -> Masker:
    """One parallel loop of Numba's, whose body makes a mask `m` of row `i`."""
    lines = [f"def masks(out, {', '.join(data)}):", "  for i in prange(len(out)):"]
    scope: dict[str, Any] = {"prange": numba.prange, "u32": np.uint32}
    exec("\n    ".join(["\n".join(lines), *body, "out[i] = m"]), scope)
    loop, out = numba.njit(parallel=True)(scope["masks"]), np.zeros(ROWS, np.uint32)

    def run_all() -> NDArray[Any]:
        loop(out, *data.values())
        return out

    return run_all


def with_numba(rules: list[rulebooks.Rule], data: Data) -> Masker:
    """It has no branch, and the rules are written into it as constants."""
    body = ["m = u32(0)"]
    for r in rules:
        values = sum(1 << value for value in r.values)
        fires = f"(x{r.low}[i] < {r.below}) & (x{r.high}[i] > {r.above})"
        member = f"u32(u32({values}) >> u32(c{r.category}[i] & 31))"
        body.append(f"m |= u32(u32(u32({fires}) & {member}) * u32({r.bits}))")
    return loop_over(data, [*body, f"m = u32({ALL}) & ~m"])


def plain_read(data: Data) -> Masker:
    words = {name: column.view(f"u{column.itemsize}") for name, column in data.items()}
    return loop_over(words, ["m = " + " | ".join(f"{name}[i]" for name in words)])


def with_polars(rules: list[rulebooks.Rule], data: Data) -> Masker:
    def forbidden(r: rulebooks.Rule) -> pl.Expr:
        member = reduce(or_, (pl.col(f"c{r.category}") == value for value in r.values))
        fires = (pl.col(f"x{r.low}") < r.below) & (pl.col(f"x{r.high}") > r.above) & member
        return fires.cast(pl.UInt16) * pl.lit(r.bits, pl.UInt16)

    query = pl.LazyFrame(data).select(~reduce(or_, map(forbidden, rules)))
    return lambda: query.collect(engine="streaming").to_series().to_numpy()


def run(bench: Bench) -> None:
    random = np.random.default_rng(1)
    data: Data = {f"x{i}": random.normal(size=ROWS) for i in range(rulebooks.NUMBERS)}
    for i in range(rulebooks.CATEGORIES):
        data[f"c{i}"] = random.integers(rulebooks.VALUES, size=ROWS, dtype=np.int32)
    rules = rulebooks.draw(RULES, LABELS)
    bench.proviso("compile", bench.write("rules.req", rulebooks.source(rules, LABELS)))
    compiled = descriptor.load(bench.scratch / "rules.so")
    sides = (
        with_proviso(bench, compiled, data),
        with_polars(rules, data),
        with_numba(rules, data),
        plain_read(data),
    )
    (ours, masks), *peers, (read, _) = in_turn(11, *map(clocked, sides))
    # No code can be much quicker than a plain read, so coming near that meets the target too.
    at_ceiling = read / ours >= 0.8
    what = f"4 million rows, 40 rules ({compiled.vector_code.decode()})"
    for (name, target), (theirs, answer) in zip(
        {"Polars": 10, "Numba": 2}.items(), peers, strict=True
    ):
        bench.agree(np.array_equal(answer, masks), f"masks from {name}")
        bench.race(what, ours, name, theirs, None if at_ceiling else target)
    bench.race(what, ours, "a plain read of the columns", read, 0.8 if at_ceiling else None)

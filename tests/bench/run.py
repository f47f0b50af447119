"""Runs the named workloads, or all of them, and writes a table of the results.

A whole run in which none failed or was skipped also puts the table in docs/benchmarks.md.
Ends with status 1 if a workload fails or its answers differ from a peer's. A missed target is
marked in the table and is no failure, since times vary from run to run.
"""

import importlib
import multiprocessing
import os
import sys
import tempfile
import traceback
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from tests.bench.frame import BUILD, Bench, Line, Skipped
from tests.bench.table import publish, table

WORKLOADS = sorted(path.stem for path in (Path(__file__).parent / "workloads").glob("[a-z]*.py"))
SKIPPED = "skipped"


def alone() -> ProcessPoolExecutor:
    """A process for each job, so that one peer's threads never linger into another's race."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def measure_machine(threads: int) -> tuple[float, float, str]:
    from tests.bench import machine

    bandwidth, rate = machine.memory_bandwidth(), machine.gemm_rate()
    return bandwidth, rate, machine.describe(threads, bandwidth, rate)


def run_workload(name: str, threads: int, bandwidth: float, rate: float) -> list[Line]:
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["PROVISO_CACHE"] = os.path.join(scratch, "cache")
        bench = Bench(name, Path(scratch), threads, bandwidth, rate)
        try:
            importlib.import_module(f"tests.bench.workloads.{name}").run(bench)
        except Skipped as reason:
            bench.note(SKIPPED, str(reason))
        return bench.lines


def main(names: list[str]) -> int:
    if unknown := set(names) - set(WORKLOADS):
        sys.exit(f"No workload {', '.join(unknown)}. There are: {', '.join(WORKLOADS)}")
    threads = len(os.sched_getaffinity(0))
    with alone() as process:
        bandwidth, rate, heading = process.submit(measure_machine, threads).result()
    limits = (threads, bandwidth, rate)
    print(heading, flush=True)
    lines: list[Line] = []
    failed = []
    for name in names or WORKLOADS:
        print(name, flush=True)
        with alone() as process:
            try:
                lines += process.submit(run_workload, name, *limits).result()
            except Exception:
                traceback.print_exc()
                failed.append(name)
    figures = f"{heading}\n\n{table(lines)}"
    (BUILD / "bench.md").write_text(figures)
    if not names and not failed and all(line.what != SKIPPED for line in lines):
        publish(figures)
    missed = sum(line.met is False for line in lines)
    print(f"\n{sum(line.met is True for line in lines)} targets met, {missed} missed.", end=" ")
    print(f"The table is in {os.path.relpath(BUILD / 'bench.md')}.")
    if failed:
        print("Failed:", ", ".join(failed))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

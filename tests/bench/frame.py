"""What a workload gets: ways to run Proviso, to time things, and to record what it found.

A workload is a file in workloads/ with a function `run(bench: Bench) -> None`.
"""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("BUILD", "build")
DATA = ROOT / os.environ.get("PROVISO_DATA", "data")

# One side of a race. Each call runs it once, and gives its seconds and its answer.
Side = Callable[[], tuple[float, Any]]


class Skipped(Exception):
    """The workload cannot run here, for the reason given."""


@dataclass
class Line:
    """One line of the final table. `met` is None where there is no target."""

    workload: str
    what: str
    ours: str
    peer: str = ""
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def show_seconds(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds / 1e-9:.3g} ns"


def clocked(work: Callable[[], object]) -> Side:
    """A side whose time is all of the call's."""

    def side() -> tuple[float, Any]:
        start = time.perf_counter()
        answer = work()
        return time.perf_counter() - start, answer

    return side


def wait_until_idle() -> None:
    """A library's threads spin for a while after its work, which would slow the next side."""
    for _ in range(50):
        start = time.process_time()
        time.sleep(0.01)
        if time.process_time() - start < 0.001:
            return


def in_turn(runs: int, *sides: Side) -> list[tuple[float, Any]]:
    """Each side's median seconds and last answer. They take turns, so all meet the same noise."""
    times: list[list[float]] = [[] for _ in sides]
    answers: list[Any] = [None] * len(sides)
    for _ in range(runs):
        for at, side in enumerate(sides):
            wait_until_idle()
            seconds, answers[at] = side()
            times[at].append(seconds)
    return list(zip(map(statistics.median, times), answers, strict=True))


def median_of(runs: int, work: Callable[[], object]) -> tuple[float, Any]:
    """For work that races nothing."""
    return in_turn(runs, clocked(work))[0]


@dataclass
class Bench:
    workload: str
    scratch: Path  # the working folder of each command; removed afterwards
    threads: int
    bandwidth: float = 0  # bytes a second that these threads read from memory
    gemm_rate: float = 0  # float32 operations a second
    lines: list[Line] = field(default_factory=list)

    def data(self, name: str) -> Path:
        path = DATA / name
        if not path.exists():
            raise Skipped(f"{name} is not in {DATA}; `make data` downloads it")
        return path.resolve()

    def write(self, name: str, text: str) -> Path:
        path = self.scratch / name
        path.write_text(text)
        return path

    def _start(self, command: list[object], statuses: tuple[int, ...] = (0,)) -> str:
        done = subprocess.run(
            [str(word) for word in command], cwd=self.scratch, capture_output=True, text=True
        )
        if done.returncode not in statuses:
            raise RuntimeError(f"{command} ended with status {done.returncode}\n{done.stderr}")
        return done.stdout

    def _command(self, arguments: tuple[object, ...]) -> list[object]:
        return [BUILD / "proviso", *arguments, "--threads", self.threads]

    def proviso(self, *arguments: object, statuses: tuple[int, ...] = (0,)) -> str:
        """Runs the command and returns its standard output."""
        return self._start(self._command(arguments), statuses)

    def json(self, *arguments: object, statuses: tuple[int, ...] = (0,)) -> Any:
        return json.loads(self.proviso(*arguments, "--json", statuses=statuses))

    def stage(self, name: str, *arguments: object) -> Side:
        """A side whose time is that of one stage in the command's report, which is its answer."""

        def side() -> tuple[float, Any]:
            report = self.json(*arguments)
            return report["seconds"][name], report

        return side

    def driver(self, name: str, *arguments: object) -> Any:
        """Runs the program built from drivers/NAME.c, which prints JSON."""
        return json.loads(self._start([BUILD / "bench" / name, *arguments]))

    def peak_megabytes(self, *arguments: object, statuses: tuple[int, ...] = (0,)) -> float:
        """Runs the command and returns the most memory that it held."""
        # GNU time starts it, since a child of Python would inherit Python's own peak.
        self._start(["time", "-f", "%M", "-o", "peak", *self._command(arguments)], statuses)
        return int((self.scratch / "peak").read_text().split()[-1]) * 1024 / 1e6

    def agree(self, agreed: object, what: str) -> None:
        """A race means nothing unless both sides gave the same answer."""
        if not agreed:
            raise RuntimeError(f"the answers differ: {what}")

    def race(
        self, what: str, ours: float, peer: str, theirs: float, target: float | None = None
    ) -> None:
        """Records our seconds beside a peer's. `target` is the least ratio wanted."""
        ratio = theirs / ours
        self._add(
            what,
            show_seconds(ours),
            peer=f"{peer} {show_seconds(theirs)}",
            ratio=f"{ratio:.1f}×" if ratio >= 10 else f"{ratio:.2f}×",
            target="" if target is None else f"{target:g}×",
            met=None if target is None else ratio >= target,
        )

    def at_most(self, what: str, value: float, limit: float, unit: str = "s") -> None:
        self._bound(what, value, "≤", limit, unit, value <= limit)

    def at_least(self, what: str, value: float, limit: float, unit: str = "") -> None:
        self._bound(what, value, "≥", limit, unit, value >= limit)

    def note(self, what: str, figure: str) -> None:
        self._add(what, figure)

    def aside(self, what: str, figure: str) -> None:
        """Prints a figure that helps to read the run, and is left out of the table."""
        print(f"  {what}:  {figure}", flush=True)

    def roofline(self, seconds: float, *, bytes_read: float = 0, operations: float = 0) -> None:
        """Prints how near a time comes to what memory, or float32 products, would allow."""
        floors = {
            "memory bandwidth": bytes_read / self.bandwidth,
            "GEMM rate": operations / self.gemm_rate,
        }
        name, floor = max(floors.items(), key=lambda item: item[1])
        self.agree(floor < 1.1 * seconds, f"the {name} was measured too low")
        self.aside(f"share of the {name}", f"{floor / seconds:.0%}")

    def _bound(
        self, what: str, value: float, sign: str, limit: float, unit: str, met: bool
    ) -> None:
        def show(number: float) -> str:
            if unit == "s":
                return show_seconds(number)
            return f"{number:.4g} {unit}" if unit.isalpha() else f"{number:.4g}{unit}"

        self._add(what, show(value), target=sign + show(limit), met=bool(met))

    def _add(self, what: str, ours: str, **rest: Any) -> None:
        line = Line(self.workload, what, ours, **rest)
        self.lines.append(line)
        words = (what + ":", ours, line.peer, line.ratio, "MISSED" if line.met is False else "")
        print(" ", "  ".join(word for word in words if word), flush=True)

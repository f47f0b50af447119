"""The processor time and memory of one run of the command, under a cap on both."""

import resource
import subprocess
from typing import NamedTuple

from tests.bench.frame import BUILD, Bench

MOST_SECONDS, MOST_BYTES = 120, 4 << 30


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def measure(bench: Bench, *arguments: object, runs: int = 1) -> Usage:
    """The median of the runs. Rules are interpreted, so that no time goes to the C compiler."""
    caps = ["prlimit", f"--cpu={MOST_SECONDS}", f"--as={MOST_BYTES}"]
    command = [BUILD / "proviso", *arguments, "--threads", bench.threads, "--engine", "interpret"]
    found = []
    for _ in range(runs):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        # GNU time starts it, since a child of Python would inherit Python's own peak.
        words = [*caps, "time", "-f", "%M", "-o", "peak", *map(str, command)]
        done = subprocess.run(words, cwd=bench.scratch, capture_output=True, text=True)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        if done.returncode > 1:
            raise RuntimeError(f"{command} ended with status {done.returncode}\n{done.stderr}")
        seconds = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
        peak = int((bench.scratch / "peak").read_text().split()[-1])
        found.append(Usage(seconds, peak * 1024 / 1e6))
    return sorted(found)[runs // 2]

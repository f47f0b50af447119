"""What this machine can do at best, and which peers and kernels are installed."""

import importlib.metadata
import platform
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

import numba
import numpy as np
from numpy.typing import NDArray

from tests.bench.frame import clocked

SYSTEM_BLAS = """
import ctypes
config = ctypes.CDLL("libopenblas.so.0").openblas_get_config
config.restype = ctypes.c_char_p
print(config().decode())
"""
NUMPY_BLAS = """
import numpy, threadpoolctl
(blas,) = threadpoolctl.threadpool_info()
print(blas["internal_api"], blas["version"], blas.get("architecture", ""))
"""


def printed_by(script: str) -> str:
    """In a process of its own, since the peers load other copies of a BLAS into this one."""
    return subprocess.check_output([sys.executable, "-c", script], text=True).strip()


def add_up(streams: NDArray[np.int64]) -> int:
    total = 0
    for i in numba.prange(streams.shape[1]):
        total += streams[0, i] + streams[1, i] + streams[2, i] + streams[3, i]
    return total


def quickest(work: Callable[[], object]) -> float:
    """A ceiling is the best that was seen, not the usual."""
    return min(clocked(work)()[0] for _ in range(7))


def memory_bandwidth() -> float:
    """On every core, with several streams each: one stream alone leaves memory idle."""
    streams = np.ones((4, 2**25 + 72), dtype=np.int64)
    compiled = numba.njit(parallel=True)(add_up)
    return streams.nbytes / quickest(lambda: compiled(streams))


def gemm_rate() -> float:
    size = 2048
    matrix = np.ones((size, size), dtype=np.float32)
    other = matrix.copy()
    return 2 * size**3 / quickest(lambda: matrix @ other)


def describe(threads: int, bandwidth: float, rate: float) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = re.findall(r"(?m)^[\w-]+", (Path(__file__).parent / "requirements.txt").read_text())
    installed = {each.name.lower(): each.version for each in importlib.metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in peers if name in installed)
    return (
        f"- Machine: {model[1] if model else platform.machine()}, {threads} threads, "
        f"{bandwidth / 1e9:.1f} GB/s from memory, {rate / 1e9:.0f} GFLOP/s in float32 products\n"
        f"- Peers: {versions}\n"
        f"- NumPy's BLAS: {printed_by(NUMPY_BLAS)}\n"
        f"- Proviso's BLAS: {printed_by(SYSTEM_BLAS)}"
    )

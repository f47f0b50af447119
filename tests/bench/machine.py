"""What this machine can do at best, and which peers and kernels are installed."""

import importlib.metadata
import platform
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import threadpoolctl

from tests.bench.frame import best_of

SYSTEM_BLAS = """
import ctypes
config = ctypes.CDLL("libopenblas.so.0").openblas_get_config
config.restype = ctypes.c_char_p
print(config().decode())
"""


def memory_bandwidth(threads: int) -> float:
    parts = np.array_split(np.ones(2**27, dtype=np.int64), threads)
    with ThreadPoolExecutor(threads) as pool:
        seconds, _ = best_of(3, lambda: list(pool.map(np.bitwise_or.reduce, parts)))
    return sum(part.nbytes for part in parts) / seconds


def gemm_rate() -> float:
    size = 2048
    matrix = np.ones((size, size), dtype=np.float32)
    other = matrix.copy()
    seconds, _ = best_of(3, lambda: matrix @ other)
    return 2 * size**3 / seconds


def describe(threads: int, bandwidth: float, rate: float) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    peers = (Path(__file__).parent / "requirements.txt").read_text().split()
    installed = {each.name.lower(): each.version for each in importlib.metadata.distributions()}
    versions = ", ".join(f"{name} {installed[name]}" for name in peers if name in installed)
    numpy_blas = threadpoolctl.threadpool_info()[0]
    ours = subprocess.run([sys.executable, "-c", SYSTEM_BLAS], capture_output=True, text=True)
    return (
        f"Machine: {model[1] if model else platform.machine()}, {threads} threads, "
        f"{bandwidth / 1e9:.1f} GB/s from memory, {rate / 1e9:.0f} GFLOP/s in float32 products\n"
        f"Peers: {versions}\n"
        f"NumPy's BLAS: {numpy_blas['internal_api']} {numpy_blas['version']} "
        f"{numpy_blas.get('architecture', '')}\n"
        f"Proviso's BLAS: {ours.stdout.strip()}"
    )

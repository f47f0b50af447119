"""Fails allocations in each batch solver. None may crash, leak or pass a wrong labelling."""

import itertools
import os
import subprocess

import numpy as np
import pytest
from harness import COMMAND

from tests.cli.test_batch_sizes import pose

ORDER = "rule r for rows a, b: require a.label >= b.label when a.g > b.g"
RULES = {
    "elimination": ORDER,
    "cut": f"{ORDER} - 2 and a.x > b.x",
    "knapsack": "rule r: require sum(x given label != k0) <= 300",
    "prices": f"{ORDER}\nrule few: require count(label == k2) <= 3",
    "windows": "rule r: require gap(share(label == k0) by g) <= 20%",
    "table": 'table t from "t.csv" (u: integer, v: integer)\nrule r for rows a, b:\n'
    "  require a.label != b.label when any e in t: e.u == a.x and e.v == b.x",
    "fallback": "fallback wait\nrule r for l in labels: require count(label == l) <= 1",
}


@pytest.mark.slow
@pytest.mark.parametrize("stride", [47, pytest.param(1, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("name", RULES)
def test_a_failed_allocation_gives_a_clean_error(proviso, name, stride):
    rng = np.random.default_rng(0)
    edges = rng.integers(60, size=(90, 2))
    proviso.write("t.csv", "u,v\n" + "".join(f"{u},{v}\n" for u, v in edges))
    earlier = ["k0" if name == "fallback" and row < 2 else "" for row in range(60)]
    columns = {"g": np.arange(60) // 5, "x": rng.permutation(60), "earlier": earlier}
    rules = f"input g: integer\ninput x: integer\n{RULES[name]}"
    command = pose(proviso, rules, rng.normal(size=(60, 3)), **columns)

    def run(fail_at):
        return subprocess.run(
            [f"{COMMAND}-failing", *command, "--fixed=earlier", "--why", "--threads=1"],
            cwd=proviso.folder,
            capture_output=True,
            env={**os.environ, "PROVISO_FAIL_ARENAS": "1", "PROVISO_FAIL_AT": str(fail_at)},
            text=True,
        )

    healthy = run(0)
    assert healthy.returncode == (name == "fallback"), healthy.stderr
    # A search repeats the same allocations, so later ones are sampled.
    for count in itertools.chain(range(1, 1500, stride), itertools.count(1500, 31 * stride)):
        done = run(count)
        story = f"allocation {count}:\n{done.stderr}"
        assert "leaked]" not in done.stderr, story
        if "[an allocation failed]" not in done.stderr:
            break
        if done.returncode == 2:
            assert "out of memory" in done.stderr, story
        else:
            assert (done.returncode, done.stdout) == (healthy.returncode, healthy.stdout), story

"""In 1,000 draws at a delta of 0.05, no bound is below the true value more than 73 times."""

from collections import Counter

import numpy as np
import proviso as pv
import pytest

from examples.theory import worlds

pytestmark = [pytest.mark.exhaustive, pytest.mark.filterwarnings("ignore::proviso.ProvisoWarning")]
DRAWS, MOST_MISSES = 1000, 73


def count_misses(world, rows, held_out, settings):
    """A miss is a true error above a bound. A bound that is vacuous fails the test."""
    random = np.random.default_rng(7)
    misses, given = Counter(), Counter()
    for _ in range(DRAWS):
        model = pv.train(world.rules, world.draw(rows, random), threads=1)
        table = world.draw(held_out, random)
        for options in settings:
            truth = world.error(model, threads=1, **options)
            for name, bound in worlds.bounds_of(model.certify(table, threads=1, **options)).items():
                given[name, options.get("repair")] += 1
                misses[name, options.get("repair")] += truth > bound
    print(dict(misses))
    assert max(misses.values()) <= MOST_MISSES
    return {name for (name, _), count in given.items() if count == DRAWS}, misses


def test_under_row_rules():
    given, misses = count_misses(worlds.separated(0.3), 1500, 1000, [{}])
    assert given == {"held_out", "margin", "determined", "inference"}
    assert misses["held_out", None] > 10  # It is no looser than it must be.


def test_under_batch_rules():
    settings = [{"batch_size": 2, "repair": repair} for repair in ("score", "changes")]
    given, _ = count_misses(worlds.pairs(), 2000, 4000, settings)
    assert given == {"held_out", "tuple_margin", "tuple_inference"}

"""Tests the papers' claims where the true error is known, and plots what it finds."""

import sys
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import proviso
from matplotlib.figure import Figure

from examples.theory import worlds
from examples.theory.worlds import World

Curves = dict[str, list[float]]
random = np.random.default_rng(1)


def add(curves: Curves, values: dict[str, float]) -> None:
    for name, value in values.items():
        curves.setdefault(name, []).append(value)


def show(axes: Any, title: str, x_title: str, x: Sequence[float], curves: Curves) -> None:
    print(f"\n{title}\n{x_title:>30}" + "".join(f"{each:>9g}" for each in x))
    for name, values in curves.items():
        print(f"{name:>30}" + "".join(f"{each:9.3f}" for each in values))
        axes.plot(x, values, marker="o", markersize=4, label=name)
    axes.set(title=title, xlabel=x_title, ylabel="error", ylim=0)
    axes.set_xscale("log" if min(x) > 0 else "linear")
    axes.legend(frameon=False)


def claim(words: str, holds: bool) -> None:
    print(f"  {'holds' if holds else 'FAILS'}: {words}")
    if not holds:
        sys.exit(1)


def learning_curves(axes: Any, title: str, world: World) -> Curves:
    sizes = [30, 100, 300, 1000, 3000]
    curves: Curves = {}
    for size in sizes:
        errors = []
        for _ in range(20):
            rows = world.draw(size, random)
            plain = proviso.train(world.no_rules, rows)
            models = plain, plain.with_rules(world.rules), proviso.train(world.rules, rows)
            errors.append([world.error(model) for model in models])
        names = "no rules", "rules at inference", "rules in learning"
        add(curves, dict(zip(names, np.mean(errors, axis=0), strict=True)))
    show(axes, title, "training rows", sizes, curves)
    return curves


def when_to_verify(first: Any, second: Any) -> None:
    none, inference, learning = learning_curves(
        first, "Rules save data", worlds.learnable()
    ).values()
    claim("right rules never raise the error", all(np.less_equal(inference, none)))
    claim("with enough rows, rules at inference are enough", inference[-1] < learning[-1] + 0.01)
    curves = learning_curves(second, "A task beyond a linear model", worlds.folded())
    _, inference, learning = curves.values()
    claim("here rules at inference stay clearly worse", inference[-1] > learning[-1] + 0.1)


def determined_rows(axes: Any) -> None:
    shares = [0, 0.2, 0.4, 0.6, 0.8, 0.95]
    curves: Curves = {}
    for share in shares:
        world = worlds.separated(share)
        model = proviso.train(world.rules, world.draw(5000, random))
        bounds = worlds.bounds_of(model.certify(world.draw(2000, random)))
        add(curves, {name: bounds[name] for name in ("margin", "determined")})
        add(curves, {"true error": world.error(model)})
    show(axes, "Determined rows shrink the bound", "share of rows determined", shares, curves)
    margin, determined, truth = curves.values()
    claim("both bounds cover the true error", all(np.less(truth, np.minimum(margin, determined))))
    claim("determined < margin < 0.5 once rules determine rows", determined[-1] < margin[-1] < 0.5)


def wrong_rule(axes: Any) -> None:
    shares = [0, 0.05, 0.1, 0.2, 0.3]
    curves: Curves = {}
    for share in shares:
        world = worlds.separated()
        world.points["lot"] = np.tile(np.arange(100), 4)
        wrong = f"input lot: integer\nrule wrong: forbid 1 when lot < {round(200 * share)}"
        rules = worlds.compile_rules(world.source + wrong)
        model = proviso.train(rules, world.draw(5000, random), verifier="inference")
        bounds = worlds.bounds_of(model.certify(world.draw(5000, random)))
        add(curves, {"inference": bounds["inference"], "held out": bounds["held_out"]})
        add(curves, {"true error": world.error(model)})
    show(
        axes,
        "A wrong rule costs what it contradicts",
        "share of rows it gets wrong",
        shares,
        curves,
    )
    bound, _, truth = curves.values()
    claim(
        "the error rises by that share",
        np.allclose(np.subtract(truth, truth[0]), shares, atol=0.02),
    )
    claim("the bound stands whatever the rules are", all(np.less(truth, bound)))


def tuples(axes: Any) -> None:
    world, counts = worlds.pairs(), [3000, 10_000, 30_000, 100_000]
    model = proviso.train(world.rules, world.draw(5000, random))
    curves: Curves = {}
    for count in counts:
        rows = world.draw(2 * count, random)
        for repair, name in ("score", "tuple_margin"), ("changes", "tuple_inference"):
            bounds = worlds.bounds_of(model.certify(rows, batch_size=2, repair=repair))
            add(curves, {name: bounds[name]})
        add(curves, {"true error": world.error(model, batch_size=2)})
    show(axes, "Bounds under a batch rule", "held-out batches of 2", counts, curves)
    margin, inference, truth = curves.values()
    claim("both bounds cover the true error", all(np.less(truth, np.minimum(margin, inference))))


def main(path: str) -> None:
    warnings.simplefilter("ignore", proviso.ProvisoWarning)  # Small draws lack some labels.
    figure = Figure(figsize=(14, 8), layout="constrained")
    figure.suptitle("The theory on synthetic data whose true error is known")
    axes = figure.subplots(2, 3).ravel()
    when_to_verify(axes[0], axes[1])
    determined_rows(axes[2])
    wrong_rule(axes[3])
    tuples(axes[4])
    axes[5].remove()
    figure.savefig(path)
    print(f"\nWrote {path}.")


if __name__ == "__main__":
    main(sys.argv[1])

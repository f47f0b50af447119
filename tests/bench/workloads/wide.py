"""Labels synthetic rows in memory, where a category allows 5% of 1,000 labels."""

from typing import Any

import numpy as np

from tests.bench.frame import Bench, clocked, in_turn

ROWS, FEATURES, LABELS, GROUPS, ALLOWED = 100_000, 256, 1000, 200, 50
TRAINING_ROWS = 2000  # The time does not depend on how good the weights are.


def write_rules(bench: Bench, allowed: Any) -> None:
    lines = [
        f"labels y: 0..{LABELS - 1}",
        f"input x: vector({FEATURES})",
        f"input kind: one of 0..{GROUPS - 1}",
        "hide kind",
        *(
            f"rule r{kind}: allow only {', '.join(map(str, labels))} when kind == {kind}"
            for kind, labels in enumerate(allowed)
        ),
    ]
    bench.write("wide.req", "\n".join(lines) + "\n")
    bench.proviso("compile", "wide.req", "-o", "wide.so")


def read_weights(model: bytes) -> Any:
    """A row for each feature, then the intercepts. They end just before the record's section."""
    count = (FEATURES + 1) * LABELS
    return np.frombuffer(model, "<f4", count, model.rindex(b"RECD") - 4 * count).reshape(-1, LABELS)


def run(bench: Bench) -> None:
    random = np.random.default_rng(0)
    x = random.standard_normal((ROWS, FEATURES), np.float32)
    kinds = random.integers(0, GROUPS, ROWS, np.int32)
    allowed = np.sort(random.random((GROUPS, LABELS)).argsort(axis=1)[:, :ALLOWED], axis=1)
    write_rules(bench, allowed)
    arrays = {"x": x, "kind": kinds, "y": allowed[kinds, random.integers(0, ALLOWED, ROWS)]}
    for name, array in arrays.items():
        np.save(bench.scratch / f"{name}.npy", array[:TRAINING_ROWS])
        array.tofile(bench.scratch / f"{name}.bin")
    named = [f"{name}={name}.npy" for name in arrays]
    bench.proviso("train", "wide.so", *named, "-o", "wide.pvm", "--no-scale", "--c", 0.01)
    matrix = read_weights((bench.scratch / "wide.pvm").read_bytes())
    weights, intercepts = matrix[:-1].copy(), matrix[-1].copy()
    by_label = weights.T.copy()

    def with_no_rules() -> Any:
        scores = x @ weights
        scores += intercepts
        return scores.argmax(axis=1)

    def grouped() -> Any:
        labels, order = np.empty(ROWS, np.int64), np.argsort(kinds.astype(np.uint8), kind="stable")
        ends = np.cumsum(np.bincount(kinds, minlength=GROUPS))
        for own, rows in zip(allowed, np.split(order, ends[:-1]), strict=True):
            labels[rows] = own[(x[rows] @ by_label[own].T + intercepts[own]).argmax(axis=1)]
        return labels

    arguments = ("wide.pvm", "./wide.so", "x.bin", "kind.bin", FEATURES, bench.threads)
    (seconds, ours), (plain, _), (skilled, expected) = in_turn(
        5,
        lambda: ((report := bench.driver("wide", *arguments))["seconds"], report),
        clocked(with_no_rules),
        clocked(grouped),
    )
    # Sums in another order may break a near tie the other way.
    bench.agree((np.array(ours["labels"]) != expected).sum() <= 5, "the labels")
    bench.race("label 100,000 rows", seconds, "NumPy with no rules", plain, 8)
    bench.race("label 100,000 rows", seconds, "NumPy, rows grouped by mask", skilled)
    bench.roofline(seconds, bytes_read=x.nbytes, operations=2 * x.size * ALLOWED)

"""One row's mask over GPT-2's vocabulary, as at each step of generating text.

Each time covers binding new text and making the mask, and includes two calls through ctypes.
"""

import csv
import re
import statistics
import time
from collections.abc import Callable

import numpy as np
from tokenizers import Tokenizer

from tests.bench import descriptor
from tests.bench.frame import ROOT, Bench, Skipped, show_seconds

WORDS = ["the", "never", "rule", "label", "model", "number", "password", "guarantee", "error"]

DECLARATIONS = """
labels token from "tokens.csv" (piece: exact text, size: integer)
input tail: exact text
input room: integer
rule fits: forbid when label.size > room
rule no_digits_after_stop: forbid when tail ends with "." and label.piece matches /^[0-9]/
"""

# A row for each way to cut a word in two. An empty head stands for a token that holds it all.
BY_TABLE = """
table cuts from "cuts.csv" (head: exact text, rest: exact text)
rule whole: forbid when label.piece matches /WORDS/
rule split:
  forbid when any cut in cuts: tail ends with cut.head and label.piece starts with cut.rest
"""
BY_PATTERN = "rule words: forbid when join(tail, label.piece) matches /WORDS/"


def vocabulary() -> tuple[list[str], Callable[[str], list[int]]]:
    try:
        tokenizer = Tokenizer.from_pretrained("distilbert/distilgpt2")
    except Exception as reason:
        raise Skipped(f"cannot download distilgpt2's tokenizer: {reason}") from reason
    ids = [[token] for token in range(tokenizer.get_vocab_size())]
    pieces = tokenizer.decode_batch(ids, skip_special_tokens=False)
    return [piece.replace("\0", "\ufffd") for piece in pieces], lambda x: tokenizer.encode(x).ids


def write_table(bench: Bench, name: str, rows: list[tuple[object, ...]]) -> None:
    with open(bench.scratch / name, "w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)


def time_steps(
    bench: Bench, name: str, rule: str, tails: list[str], pieces: list[str]
) -> list[float]:
    words = re.compile("|".join(WORDS))
    bench.proviso(
        "compile", bench.write(f"{name}.req", DECLARATIONS + rule.replace("WORDS", words.pattern))
    )
    rules = descriptor.load(bench.scratch / f"{name}.so")
    scratch = descriptor.Scratch(rules)
    mask, bad = np.zeros((1, rules.mask_words), np.uint32), np.zeros(1, np.uint8)
    steps = [descriptor.Columns([tail], np.array([4 + i % 40])) for i, tail in enumerate(tails)]
    # NumPy takes as long to give these two addresses as the mask takes.
    arguments = (scratch.handle, 0, 1, mask.ctypes.data, rules.mask_words, bad.ctypes.data, None)
    times, kept = [], {}
    for step, columns in enumerate(steps):
        start = time.perf_counter()
        scratch.bind(columns)
        status = rules.mask(*arguments)
        times.append(time.perf_counter() - start)
        bench.agree(not status and not bad[0], f"{name}: step {step} failed")
        if step % 100 == 0:
            kept[step] = descriptor.unpack(mask, len(pieces))[0].tolist()
    for step, allowed in kept.items():
        tail = tails[step]
        expected = [
            len(piece) <= 4 + step % 40
            and not (tail.endswith(".") and piece[0] in "0123456789")
            and not words.search(tail + piece)
            for piece in pieces
        ]
        bench.agree(allowed == expected, f"{name}: the mask after {tail!r}")
    return times


def run(bench: Bench) -> None:
    pieces, encode = vocabulary()
    rows: list[tuple[object, ...]] = [(i, piece, len(piece)) for i, piece in enumerate(pieces)]
    write_table(bench, "tokens.csv", [("token", "piece", "size"), *rows])
    cuts = [(word[:at], word[at:]) for word in WORDS for at in range(1, len(word))]
    write_table(bench, "cuts.csv", [("head", "rest"), *cuts])
    prose = re.sub("|".join(WORDS), "_", (ROOT / "docs/compiled-rules.md").read_text())
    tokens = [pieces[token] for token in encode(prose)[:2000]]
    tails = ["".join(tokens[max(0, end - 16) : end]) for end in range(len(tokens))]
    for name, rule in ("table", BY_TABLE), ("pattern", BY_PATTERN):
        times = time_steps(bench, name, rule, tails, pieces)
        what = f"{len(pieces):,} tokens, words forbidden by a {name}"
        bench.at_most(f"{what}: median step", statistics.median(times), 20e-6)
        bench.note(f"{what}: mean step", show_seconds(statistics.mean(times)))

"""What a data set is, and the helpers with which converters write one."""

import csv
import gzip
import io
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Row = Sequence[object]
Originals = Mapping[str, bytes]


@dataclass(frozen=True)
class DataSet:
    name: str
    credit: str
    urls: Sequence[str]
    convert: Callable[[Originals, Path], None]


def file_name(url: str) -> str:
    """A repository's archive is named after the repository, as browsers name it."""
    parts = url.split("/")
    return f"{parts[-3]}.tar.gz" if parts[-2] == "archive" else parts[-1]


def split_lines(content: bytes, separator: str | None = ",") -> list[list[str]]:
    lines = (line for line in content.decode().splitlines() if line.strip())
    return [[cell.strip() for cell in line.split(separator)] for line in lines]


def read_csv(content: bytes) -> list[list[str]]:
    return [row for row in csv.reader(io.StringIO(content.decode("utf-8-sig"), newline="")) if row]


def write_table(path: Path, header: str | Sequence[str], rows: Iterable[Row]) -> None:
    """A header given as one string is split at spaces. A name that ends in .gz is gzipped."""
    names = header.split() if isinstance(header, str) else header
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(names)
    for number, row in enumerate(rows, 1):
        if len(row) != len(names):
            raise ValueError(f"row {number} of {path.name} has {len(row)} cells, not {len(names)}")
        writer.writerow(row)
    content = text.getvalue().encode()
    path.write_bytes(gzip.compress(content, 6, mtime=0) if path.suffix == ".gz" else content)


def shuffle(rows: list[Row]) -> None:
    random.Random(1).shuffle(rows)


def shuffle_as_numpy(rows: list[Row]) -> None:
    """As `numpy.random.RandomState(0).shuffle`. Python has that generator, seeded otherwise."""
    state = [0]
    for at in range(1, 624):
        state.append((1812433253 * (state[-1] ^ state[-1] >> 30) + at) % 2**32)
    draws = random.Random()
    draws.setstate((3, (*state, len(state)), None))
    for last in range(len(rows) - 1, 0, -1):
        while (pick := draws.getrandbits(32) % 2 ** last.bit_length()) > last:
            pass
        rows[last], rows[pick] = rows[pick], rows[last]


def write_split(
    folder: Path,
    header: str | Sequence[str],
    rows: Sequence[Row],
    mix: Callable[[list[Row]], None] = shuffle,
) -> None:
    """For a set with no published split: one fixed shuffle, cut 70/30."""
    shuffled = list(rows)
    mix(shuffled)
    cut = round(0.7 * len(shuffled))
    write_table(folder / "train.csv", header, shuffled[:cut])
    write_table(folder / "test.csv", header, shuffled[cut:])


def spell_out(row: Sequence[str], codebook: Mapping[str, str]) -> list[str]:
    """`codebook` has "code=word code=word" for each column, or "" where cells stay as they are."""
    words = []
    for cell, codes in zip(row, codebook.values(), strict=True):
        words.append(dict(pair.split("=") for pair in codes.split())[cell] if codes else cell)
    return words

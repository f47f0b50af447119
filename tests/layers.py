"""Fails on an include that points up or across the layers. Run it from the repository's root."""

import re
import sys
from pathlib import Path

# From the top. A folder includes only its own headers and those of the lines below it.
LAYERS = [
    ["compiler", "grammar"],
    ["runtime/serve"],
    ["runtime/api"],
    ["runtime/certify"],
    ["runtime/train"],
    ["runtime/decide"],
    ["runtime/learn", "runtime/ledger"],
    ["runtime/objective"],
    ["runtime/batch"],
    ["runtime/limits"],
    ["runtime/rules", "runtime/data", "runtime/kernels", "runtime/report"],
    ["runtime/base"],
    ["runtime/include"],
]
# These stand above them all, and see only their own headers and <proviso/*.h>.
DOORS = ["cli", "examples"]
# The parser is generated from one and calls the other.
JOINED = {"compiler", "grammar"}

LEVEL = {folder: level for level, folders in enumerate(LAYERS) for folder in folders}
INCLUDE = re.compile(r'\s*#\s*include\s*["<]([^">]+)[">]')


def folder_of(path: str) -> str:
    return "/".join(path.split("/")[: 2 if path.startswith("runtime/") else 1])


def complaint(source: str, header: str) -> str | None:
    own, other = folder_of(source), folder_of(header)
    if ".." in header.split("/"):
        return "name a header by its path from the root"
    is_ours = other in LEVEL or other in DOORS or header.startswith("runtime/")
    if not is_ours or own == other or {own, other} == JOINED:
        return None
    if own in DOORS:
        return f"{own} may include only <proviso/*.h>"
    return None if LEVEL.get(other, -1) > LEVEL[own] else f"{other} is not below {own}"


def main() -> int:
    found = []
    for root in ["runtime", "compiler", "grammar", *DOORS]:
        for path in sorted(Path(root).rglob("*.[chyl]")):
            if folder_of(str(path)) not in [*LEVEL, *DOORS]:
                found.append(f"{path}: its folder is in no layer of tests/layers.py")
                continue
            for number, line in enumerate(path.read_text().splitlines(), 1):
                if (match := INCLUDE.match(line)) and (why := complaint(str(path), match[1])):
                    found.append(f"{path}:{number}: includes {match[1]}: {why}")
    print(*found, sep="\n", end="\n" if found else "")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())

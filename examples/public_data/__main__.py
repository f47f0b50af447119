"""Fetches each data set that is not there yet. A set's folder appears whole or not at all."""

import argparse
import csv
import http.client
import sys
import tarfile
import tempfile
import urllib.request
import zlib
from pathlib import Path

from . import acas_xu, orlib, repositories, uci
from .layout import DataSet, file_name

SETS = {data.name: data for data in uci.SETS + repositories.SETS + orlib.SETS + acas_xu.SETS}
MISREADINGS = (
    ValueError,
    LookupError,
    StopIteration,
    EOFError,
    zlib.error,
    csv.Error,
    tarfile.TarError,
    OSError,
)


class FetchError(Exception):
    """Its text says what the user can do."""


def download(url: str, source: str, path: Path) -> None:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            content = response.read()
    except (OSError, http.client.HTTPException) as error:
        raise FetchError(
            f"cannot download {url}: {error}\n"
            f"  Get {source} some other way, save it as {path.name} in the folder {path.parent}, "
            "and run `make data` again."
        ) from error
    partial = path.with_name(path.name + ".part")
    partial.write_bytes(content)
    partial.replace(path)


def fetch(data: DataSet, root: Path, mirror: str | None) -> None:
    originals = root / "downloads" / data.name
    originals.mkdir(parents=True, exist_ok=True)
    files = {}
    for source in data.urls:
        path = originals / file_name(source)
        if not path.exists():
            download(f"{mirror}/{data.name}/{path.name}" if mirror else source, source, path)
        files[path.name] = path.read_bytes()
    with tempfile.TemporaryDirectory(dir=originals) as scratch:
        folder = Path(scratch) / data.name
        folder.mkdir()
        try:
            data.convert(files, folder)
        except MISREADINGS as error:
            raise FetchError(
                f"cannot convert the files in {originals}: {error!r}\n"
                "  If one is damaged, remove it and run `make data` again."
            ) from error
        folder.rename(root / data.name)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python3 -m examples.public_data", description=__doc__)
    parser.add_argument("sets", nargs="*", metavar="SET", help=f"default: all of {', '.join(SETS)}")
    parser.add_argument("--into", type=Path, default=Path("data"), metavar="FOLDER")
    parser.add_argument(
        "--mirror", metavar="URL", help="a copy of another machine's downloads folder"
    )
    options = parser.parse_args()
    for name in set(options.sets) - set(SETS):
        parser.error(f"there is no set `{name}`; choose from {', '.join(SETS)}")

    failed = False
    for name in options.sets or SETS:
        if (options.into / name).exists():
            print(f"{name}: already in {options.into}")
            continue
        print(f"{name}: by {SETS[name].credit}", flush=True)
        try:
            fetch(SETS[name], options.into.resolve(), options.mirror)
        except (FetchError, OSError) as error:
            print(f"{name}: error: {error}", file=sys.stderr)
            failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())

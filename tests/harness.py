"""Runs the built command as a user would."""

import csv
import io
import json
import os
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
COMMAND = Path(os.environ.get("PROVISO", ROOT / "build/proviso")).resolve()
DEFAULT_DATA = "../shared/data" if (ROOT / "../shared/data").is_dir() else "data"
DATA = (ROOT / os.environ.get("PROVISO_DATA", DEFAULT_DATA)).resolve()

# A sanitizer's report must not pass for status 1, "a requirement is not met".
# GCC 12's leak checker now and then crashes on the thread-local blocks of a library such as Z3
# that was loaded late, unless it is told not to track them.
os.environ.setdefault("ASAN_OPTIONS", "exitcode=99:intercept_tls_get_addr=0")
os.environ.setdefault("UBSAN_OPTIONS", "exitcode=99:print_stacktrace=1")


def by_diagnostics(report):
    """The right status for `check` without --strict, on rules that compile."""
    return int(any(each["level"] == "error" for each in report["diagnostics"]))


def by_expectations(report):
    """The right status for `train` or `eval`."""
    return int(not all(each["met"] for each in report["expectations"]))


def by_empty_cells(printed):
    """The right status for masks or predictions, with no fallback and no bad row."""
    return int(",\n" in printed)


class Proviso:
    """The command, working in a scratch folder."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def __call__(self, *arguments, status=0, stdin=None, env=None):
        """`status` is the one right exit status, or a function that tells it from the output."""
        done = subprocess.run(
            [COMMAND, *map(str, arguments)],
            cwd=self.folder,
            input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
            capture_output=True,
            env={**os.environ, **(env or {})},
            timeout=600,
        )
        done.stdout = done.stdout.decode(errors="surrogateescape")
        done.stderr = done.stderr.decode(errors="surrogateescape")
        story = f"status {done.returncode}\n{done.stderr}"
        if callable(status):
            assert done.returncode in (0, 1), story
            status = status(done.stdout)
        assert done.returncode == status, story
        return done

    def json(self, *arguments, status=0, **options):
        """The report. A function for `status` is given that report."""
        right = (lambda printed: status(json.loads(printed))) if callable(status) else status
        return json.loads(self(*arguments, "--json", status=right, **options).stdout)

    def rows(self, *arguments, **options):
        """The CSV on standard output, as a dict for each row."""
        return list(csv.DictReader(io.StringIO(self(*arguments, **options).stdout, newline="")))

"""Fixtures for the tests that drive the built command."""

import os
import signal

import pytest
from harness import DATA, Proviso

# A run in the background starts with Ctrl-C ignored, and the commands would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Keeps compiled rules out of the user's own cache."""
    os.environ["PROVISO_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture
def proviso(tmp_path):
    return Proviso(tmp_path)


@pytest.fixture(scope="session")
def data():
    """Finds a file of a public data set, or skips the test if that set is absent."""

    def find(name):
        if not (DATA / name.split("/")[0]).exists():
            pytest.skip(f"{name} is not in PROVISO_DATA ({DATA}); `make data` downloads it")
        assert (DATA / name).exists(), f"the set is in {DATA}, but has no {name}"
        return DATA / name

    return find

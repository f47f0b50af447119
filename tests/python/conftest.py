import pandas as pd
import proviso as pv
import pytest

from tests.cli import clinic


@pytest.fixture(scope="session")
def rules():
    return pv.compile(text=clinic.RULES)


@pytest.fixture
def patients(proviso):
    """The clinic's files, and its rows as pandas reads them."""
    clinic.set_up(proviso)
    return pd.read_csv(proviso.folder / "clinic.csv")

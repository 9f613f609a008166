import pytest
from index_data import QUICK, awkward

import lacsh


@pytest.fixture(scope="session")
def data():
    return awkward()


@pytest.fixture(scope="session")
def fit(data):
    return lacsh.fit(data, **QUICK)

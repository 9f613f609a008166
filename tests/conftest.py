import os

import pytest

# Test processes already fill the cores, and idle BLAS threads spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def pytest_xdist_auto_num_workers(config):
    """The whole suite runs in parallel. Tests that are named on the command line start at once, unshared."""
    return 0 if config.args_source == pytest.Config.ArgsSource.ARGS else min(os.cpu_count() or 1, 4)

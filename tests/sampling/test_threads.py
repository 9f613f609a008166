"""BLAS has one thread wherever a chain runs, even if its limit is kept by thread, as MKL's is."""

import threading
from contextlib import ExitStack

import numpy as np
import pytest

from lacsh.sampling import workers


class LimitByThread(threading.local):
    """As with threadpoolctl, a limit holds from the call, and is lifted only by leaving its context."""

    threads = 8

    def limit(self, limits, user_api):
        undo = ExitStack()
        undo.callback(setattr, self, "threads", self.threads)
        self.threads = limits
        return undo

    def advance(self, rows, thin):
        """A chain whose draws are the limit that it finds."""
        rows[:] = self.threads


@pytest.mark.parametrize("jobs", [1, 2, 4])
def test_every_chain_finds_one_blas_thread(monkeypatch, jobs):
    blas, rows, pool = LimitByThread(), np.zeros((4, 1, 1)), workers.Workers(jobs)
    monkeypatch.setattr(workers, "blas_threads", lambda: blas)
    pool.open()
    pool.advance([blas] * 4, rows)
    pool.close()
    assert (rows == 1).all()
    assert blas.threads == 8

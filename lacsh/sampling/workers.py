"""Threads that advance chains side by side."""

from __future__ import annotations

import os
import time
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from lacsh._kernels.chain import Chain
from lacsh.errors import LacshError

SLICE_SECONDS = 0.1


@cache
def blas_threads() -> ThreadpoolController:
    """Looking for the libraries takes longer than a small fit, so it is done once."""
    return ThreadpoolController()


def one_blas_thread() -> AbstractContextManager:
    """More threads slow small factorisations, and would make results depend on the number of cores."""
    return blas_threads().limit(limits=1, user_api="blas")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Workers:
    """While open, BLAS is held at one thread: more would contend with the chains, and change the draws.

    MKL and OpenMP keep that limit by thread, so each worker sets it too, for as long as it lives.
    """

    def __init__(self, jobs: int | None) -> None:
        self.jobs = jobs or usable_cores()
        self._pool = ThreadPoolExecutor(self.jobs, initializer=one_blas_thread)
        self._slice = 1

    def open(self) -> None:
        self._limits = ExitStack()
        self._limits.enter_context(one_blas_thread())

    def close(self) -> None:
        self._pool.shutdown()
        self._limits.close()

    def advance(self, chains: Sequence[Chain], rows: np.ndarray, thin: int = 1) -> None:
        """Fill rows[c] from chains[c]."""
        apply = self._pool.map if min(self.jobs, len(chains)) > 1 else map
        try:
            list(apply(lambda chain, block: chain.advance(block, thin), chains, rows))
        except FloatingPointError as error:
            raise LacshError(
                f"Sampling failed: {error}. Check for metrics or terms that are nearly copies of each other, "
                "and standardise data on extreme scales."
            ) from error

    def trace(self, chains: Sequence[Chain], length: int, width: int) -> Generator[int, None, np.ndarray]:
        """`length` rows from each chain, in short slices. Yields the length of each, so that one can stop."""
        rows = np.empty((len(chains), length, width))
        done = 0
        while done < length:
            size, started = min(self._slice, length - done), time.perf_counter()
            self.advance(chains, rows[:, done : done + size])
            pace = (time.perf_counter() - started) / size
            self._slice = max(1, min(8 * self._slice, int(SLICE_SECONDS / max(pace, 1e-9))))
            done += size
            yield size
        return rows

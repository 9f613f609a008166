"""All the chains of one fit: warmed up together, advanced side by side, saved and restored."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np

from lacsh.model.field import SparseField
from lacsh.model.problem import Problem
from lacsh.sampling.collapsed import CollapsedMethod
from lacsh.sampling.gibbs import GibbsMethod
from lacsh.sampling.method import Method
from lacsh.sampling.modular import ModularMethod
from lacsh.sampling.sparse import SparseMethod
from lacsh.sampling.workers import Workers

METHODS: dict[str, Callable[[Problem], Method]] = {
    "modular": ModularMethod,
    "collapsed": CollapsedMethod,
    "gibbs": GibbsMethod,
}


class Sampler:
    """A context manager. The draws depend on the problem alone, not on `jobs` or how they are asked for."""

    def __init__(self, problem: Problem, jobs: int | None = None) -> None:
        self.problem = problem
        self.workers = Workers(jobs)
        self.tuning: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self.workers.open()
        try:
            sparse = isinstance(self.problem.field, SparseField)
            self.method = (SparseMethod if sparse else METHODS[self.problem.sampler])(self.problem)
        except BaseException:
            self.workers.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.close()

    def warm_up(self) -> Iterator[float]:
        """Tune, yielding the share done every tenth of a second or so. Abandon it to stop."""
        done = 0
        for iterations in self.method.tune(self.workers):
            done += iterations
            yield min(done / self.method.warmup, 1.0)
        self.tuning = {"warmup": done} | self.method.tuning()
        self._apply_tuning()

    def advance(self, rows: np.ndarray) -> None:
        """Fill rows[chain] with each chain's next kept draws."""
        self.workers.advance(self.method.chains, rows, self.problem.settings.thin)

    def state(self) -> dict[str, np.ndarray]:
        """All that is needed to go on, bit for bit."""
        chains = [chain.state() | chain.streams() for chain in self.method.chains]
        state = {f"chain.{name}": np.array([chain[name] for chain in chains]) for name in chains[0]}
        shared = self.method.shared_state() | {"tuning": json.dumps(self.tuning)}
        return state | {name: np.array(value) for name, value in shared.items()}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.tuning = json.loads(str(state["tuning"]))
        self.method.restore_shared(state)
        self._apply_tuning()
        for c, chain in enumerate(self.method.chains):
            own = {key.removeprefix("chain."): state[key][c] for key in state if key.startswith("chain.")}
            chain.restore_streams(own)
            chain.restore(own)

    def _apply_tuning(self) -> None:
        del self.method.chains[self.problem.settings.chains :]  # those that only served the warm-up
        self.method.apply(self.tuning)

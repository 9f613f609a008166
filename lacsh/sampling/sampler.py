"""All the chains of one fit: warmed up together, advanced side by side, saved and restored."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from lacsh.sampling.anchoring import settle_anchor
from lacsh.sampling.collapsed import CollapsedMethod
from lacsh.sampling.gibbs import GibbsMethod
from lacsh.sampling.proposals import autocorrelation
from lacsh.sampling.workers import Workers

if TYPE_CHECKING:
    from lacsh.sampling.problem import Problem

FEWEST_SWEEPS = 3
MOST_SWEEPS = {"collapsed": 16, "gibbs": 64}  # at 16 scans the paper's data were still 0.09 sd off the cut
MEMORY_LEFT = 0.1  # the autocorrelation that the sweeps after a propensity draw may leave
NEVER_ACCEPTED = 0.06  # and the chance that they leave the variances where they were


class Sampler:
    """A context manager. The draws depend on the problem alone, not on `jobs` or how they are asked for."""

    def __init__(self, problem: Problem, jobs: int | None = None) -> None:
        self.problem = problem
        self.workers = Workers(jobs)
        self.tuning: dict[str, Any] = {}

    def __enter__(self) -> Self:
        self.workers.open()
        try:
            method = GibbsMethod if self.problem.settings.sampler == "gibbs" else CollapsedMethod
            self.method = method(self.problem)
        except BaseException:
            self.workers.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.workers.close()

    def warm_up(self) -> Iterator[float]:
        """Tune, yielding the share done every tenth of a second or so. Abandon it to stop."""
        steps, done = self.method.tune(self.workers), 0
        try:
            while True:
                done += next(steps)
                yield min(done / self.method.warmup, 1.0)
        except StopIteration as finished:
            rows = finished.value
        H, a = (self.problem.layout.take(name, rows) for name in ("H", "a"))
        anchor, mirrored = settle_anchor(
            self.problem, np.concatenate(H), np.concatenate(a), self.method.mode_axes(a)
        )
        acceptance = self.method.acceptance()
        self.tuning = {
            "anchor": anchor,
            "mirrored": mirrored,
            "warmup": done,
            "sweeps": self._sweeps(rows, acceptance),
            "acceptance": acceptance,
            **self.method.describe(),
        }
        for chain in self.method.chains:  # the paper's sampler adapts for ever, ever more slowly
            chain.walk.learning = self.problem.settings.sampler == "gibbs"
        self._apply_tuning()

    def advance(self, rows: np.ndarray) -> None:
        """Fill rows[chain] with each chain's next kept draws."""
        self.workers.advance(self.method.chains, rows, self.problem.settings.thin)

    def state(self) -> dict[str, np.ndarray]:
        """All that is needed to go on, bit for bit."""
        chains = [chain.state() | {"stream": _position(chain.bit_generator)} for chain in self.method.chains]
        state = {f"chain.{name}": np.array([chain[name] for chain in chains]) for name in chains[0]}
        shared = self.method.shared_state() | {"tuning": json.dumps(self.tuning)}
        return state | {name: np.array(value) for name, value in shared.items()}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.tuning = json.loads(str(state["tuning"]))
        self.method.restore_shared(state)
        self._apply_tuning()
        for c, chain in enumerate(self.method.chains):
            own = {key.removeprefix("chain."): state[key][c] for key in state if key.startswith("chain.")}
            chain.bit_generator.state = chain.bit_generator.state | {"state": {"state": own["stream"]}}
            chain.restore(own)

    def _apply_tuning(self) -> None:
        anchor = self.problem.anchor
        del self.method.chains[self.problem.settings.chains :]  # those that only served the warm-up
        for chain in self.method.chains:
            chain.sweeps, chain.anchor = self.tuning["sweeps"], self.tuning["anchor"]
            chain.reflect_to = -1 if anchor is None else anchor.sign if anchor.kind == "sign" else 0

    def _sweeps(self, rows: np.ndarray, acceptance: float) -> int:
        """Enough for the chain to forget the last propensity score, judged by single sweeps' draws."""
        settings, take = self.problem.settings, self.problem.layout.take
        if settings.sweeps:
            return settings.sweeps
        if not (self.problem.design.propensity_terms and settings.repairs):
            return 1
        spread = take("H", rows).std(axis=-1, keepdims=True)
        a, sigma2, tau2 = take("a", rows), take("sigma2_H", rows), take("tau2", rows)
        sign = np.sign(a @ a[0, 0])[..., None]
        watched = [sign * a * spread, sign * take("w", rows) / spread]
        watched += [np.log(variance[..., None] / spread**2) for variance in (sigma2, tau2)]
        x = np.concatenate(watched, axis=-1)
        # Less two standard errors, since the largest of many estimates would otherwise be mostly noise.
        memory = autocorrelation(x, FEWEST_SWEEPS).max() - 2 / np.sqrt(x[..., 0].size)
        needed = FEWEST_SWEEPS * np.log(MEMORY_LEFT) / np.log(np.clip(memory, 1e-3, 0.99))
        # Where a new propensity score moves the posterior far, the variances' proposals are rejected more.
        needed = max(needed, np.log(NEVER_ACCEPTED) / np.log1p(-np.clip(acceptance, 0.01, 0.99)))
        # The fewer the units, the less certain their propensity scores, and the cheaper a sweep.
        needed = max(needed, min(8, 360 / len(self.problem.data.units)))
        if settings.sampler == "gibbs":  # its memory fades more slowly than the first lags suggest
            needed *= 2
        return int(np.clip(np.round(needed), FEWEST_SWEEPS, MOST_SWEEPS[settings.sampler]))


def _position(bit_generator: np.random.SFC64) -> np.ndarray:
    return np.array(bit_generator.state["state"]["state"])

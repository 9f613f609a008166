"""When a run is long enough."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

from lacsh.errors import InputError
from lacsh.sampling.settings import whole_number
from lacsh.summaries.sample import MOST_DRAWS

if TYPE_CHECKING:
    from lacsh.results import Fit
    from lacsh.sampling.draws import Draws

MAX_DRAWS = 1_000_000
_FIRST_CHECK = 100  # fewer draws per chain than this can pass by luck


@dataclass(frozen=True)
class Goal:
    """At least `draws` per chain; then more, up to `max_draws`, until every ESS and R-hat meets its bound."""

    draws: int
    until_ess: float | None = None
    until_rhat: float | None = None
    max_draws: int = MAX_DRAWS

    def __post_init__(self) -> None:
        object.__setattr__(self, "draws", whole_number("draws", self.draws, 0))
        object.__setattr__(self, "max_draws", whole_number("max_draws", self.max_draws, 1))
        object.__setattr__(self, "until_ess", number_above("until_ess", self.until_ess, 0))
        object.__setattr__(self, "until_rhat", number_above("until_rhat", self.until_rhat, 1))

    @property
    def open_ended(self) -> bool:
        return self.until_ess is not None or self.until_rhat is not None

    @property
    def limit(self) -> int:
        """The most draws per chain that this goal can call for."""
        return max(self.draws, self.max_draws) if self.open_ended else self.draws

    def wanted(self, draws: Draws, as_fit: Callable[[Draws], Fit]) -> int:
        """The length at which to look again, or the present one if the bounds are met.

        It depends on the draws alone, so an interrupted run ends where an unbroken one does.
        """
        if draws.length < _FIRST_CHECK:
            return _FIRST_CHECK
        ess, rhat = extremes(as_fit(draws))
        growth = 1.0
        if self.until_ess is not None:
            windows = math.ceil(draws.length / max(MOST_DRAWS // draws.chains, 1))
            if windows > 1 and MOST_DRAWS / 4 < ess < self.until_ess:
                # A subsample's ESS cannot pass its size. This one is nearly independent, so the chains
                # forget their past within a few strides, and the ESS of consecutive windows adds up.
                edges = [draws.length * i // windows for i in range(windows + 1)]
                ess = sum(extremes(as_fit(part))[0] for part in map(draws.window, edges, edges[1:]))
            growth = self.until_ess / ess if ess > 0 else math.inf
        if self.until_rhat is not None and not rhat <= self.until_rhat:
            growth = max(growth, 1.5)
        if growth <= 1:
            return draws.length
        # An early ESS is rough, so no step more than quadruples the run.
        return math.ceil(draws.length * min(1.1 * growth, 4))


def extremes(fit: Fit) -> tuple[float, float]:
    """The smallest bulk or tail ESS, and the largest R-hat. NaN if there are too few draws."""
    table = fit.diagnostics()
    return float(table[["ess_bulk", "ess_tail"]].min().min()), float(table["r_hat"].max())


def number_above(name: str, value: object, bound: float) -> float | None:
    if value is None:
        return None
    if isinstance(value, bool) or not isinstance(value, Real) or not bound < float(value) < math.inf:
        raise InputError(f"{name} must be a number above {bound}, not {value!r}.")
    return float(value)

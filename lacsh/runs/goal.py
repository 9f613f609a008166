"""When a run that waits for an ESS or an R-hat is long enough."""

from __future__ import annotations

import math

from lacsh.options import Goal
from lacsh.posterior import Posterior
from lacsh.summaries import parameters
from lacsh.summaries.convergence import extremes
from lacsh.summaries.sample import MOST_DRAWS, Sample

FIRST_CHECK = 100  # fewer draws per chain than this can pass by luck
RHAT_GROWTH = 1.5  # an R-hat does not say how much longer to run
MARGIN, MOST_GROWTH = 1.1, 4  # an ESS does, but an early one is rough


class _EveryDraw(Sample):
    """Slow for a long run, though it too reads only a few columns at a time."""

    def __init__(self, fit: Posterior) -> None:
        super().__init__(fit.problem, fit.draws, fit.tuning, MOST_DRAWS)
        self.most = self.size = fit.draws.chains * fit.draws.length


def needs_every_draw(goal: Goal, draws: int) -> bool:
    """Whether `diagnostics` may never show the ESS asked for, since a subsample's cannot pass its size."""
    return goal.until_ess is not None and goal.until_ess > MOST_DRAWS / 2 and draws > MOST_DRAWS


def wanted_length(goal: Goal, fit: Posterior) -> int:
    """The length at which to look again, or the present one if the bounds are met.

    It depends on the draws alone, so an interrupted run ends where an unbroken one does.
    """
    draws = fit.draws
    if draws.length < FIRST_CHECK:
        return FIRST_CHECK
    ess, rhat = extremes(fit.diagnostics())
    growth = 1.0
    if goal.until_ess is not None:
        # A subsample that is far from independent has all the ESS of the run, so the rest need not be read.
        if needs_every_draw(goal, draws.chains * draws.length) and MOST_DRAWS / 4 < ess < goal.until_ess:
            ess, _ = extremes(parameters.diagnostics(_EveryDraw(fit), fit.jobs))
        growth = goal.until_ess / ess if ess > 0 else math.inf
    if goal.until_rhat is not None and not rhat <= goal.until_rhat:
        growth = max(growth, RHAT_GROWTH)
    if growth <= 1:
        return draws.length
    return math.ceil(draws.length * min(MARGIN * growth, MOST_GROWTH))

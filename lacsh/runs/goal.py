"""When a run that waits for an ESS or an R-hat is long enough."""

from __future__ import annotations

import math
from collections.abc import Callable

import pandas as pd

from lacsh.options import Goal
from lacsh.sampling.draws import Draws
from lacsh.summaries.convergence import extremes
from lacsh.summaries.sample import MOST_DRAWS

FIRST_CHECK = 100  # fewer draws per chain than this can pass by luck
RHAT_GROWTH = 1.5  # an R-hat does not say how much longer to run
MARGIN, MOST_GROWTH = 1.1, 4  # an ESS does, but an early one is rough


def wanted_length(goal: Goal, draws: Draws, diagnose: Callable[[Draws], pd.DataFrame]) -> int:
    """The length at which to look again, or the present one if the bounds are met.

    It depends on the draws alone, so an interrupted run ends where an unbroken one does.
    """
    if draws.length < FIRST_CHECK:
        return FIRST_CHECK
    ess, rhat = extremes(diagnose(draws))
    growth = 1.0
    if goal.until_ess is not None:
        windows = math.ceil(draws.length / max(MOST_DRAWS // draws.chains, 1))
        if windows > 1 and MOST_DRAWS / 4 < ess < goal.until_ess:
            # A subsample's ESS cannot pass its size. This one is nearly independent, so the chains
            # forget their past within a few strides, and the ESS of consecutive windows adds up.
            edges = [draws.length * i // windows for i in range(windows + 1)]
            ess = sum(extremes(diagnose(part))[0] for part in map(draws.window, edges, edges[1:]))
        growth = goal.until_ess / ess if ess > 0 else math.inf
    if goal.until_rhat is not None and not rhat <= goal.until_rhat:
        growth = max(growth, RHAT_GROWTH)
    if growth <= 1:
        return draws.length
    return math.ceil(draws.length * min(MARGIN * growth, MOST_GROWTH))

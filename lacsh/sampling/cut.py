"""How many sweeps a chain needs to forget the last draw of a module that it may not inform."""

import numpy as np

from lacsh.sampling.proposals import autocorrelation

FEWEST_SWEEPS = 3
MEMORY_LEFT = 0.1  # the autocorrelation that the sweeps may leave
NEVER_ACCEPTED = 0.06  # and the chance that they leave the variances where they were
# The fewer the units, the less certain their propensity scores, and the cheaper a sweep. Three sweeps left a
# bias of several Monte Carlo errors at 40 units, so a small study gets this many over its units, up to a cap.
UNIT_SWEEPS, MOST_FOR_FEW_UNITS = 360, 8


def sweeps_needed(watched: np.ndarray, acceptance: float, units: int) -> float:
    """From single sweeps' draws of the slowest quantities, indexed (chain, draw, quantity)."""
    # Less two standard errors, since the largest of many estimates would otherwise be mostly noise.
    memory = autocorrelation(watched, FEWEST_SWEEPS).max() - 2 / np.sqrt(watched[..., 0].size)
    to_forget = FEWEST_SWEEPS * np.log(MEMORY_LEFT) / np.log(np.clip(memory, 1e-3, 0.99))
    to_move = np.log(NEVER_ACCEPTED) / np.log1p(-np.clip(acceptance, 0.01, 0.99))
    return max(to_forget, to_move, min(MOST_FOR_FEW_UNITS, UNIT_SWEEPS / units))

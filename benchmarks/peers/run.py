"""What every contender is given and what it hands back."""

import resource
from dataclasses import dataclass

import numpy as np

QUANTITIES = ("a", "H", "beta", "Sigma_Y", "sigma2_H", "phi")
OF_DEFAULT = ("H", "a", "sigma2_Y", "v", "beta", "sigma2_H", "sigma2_V", "phi")
Draws = dict[str, np.ndarray]  # each (chain, draw, ...)


@dataclass(frozen=True)
class Tuning:
    """How one contender is run. `warmup` and `draws` are per chain, and chains run one after another."""

    library: str
    form: str = "collapsed"
    metric: str = ""  # the mass matrix, by the library's name for it
    warmup: int = 400
    accept: float = 0.8  # the acceptance rate that the step size is tuned to
    depth: int = 10  # of the deepest tree
    draws: int = 1000
    chains: int = 4
    seed: int = 1
    cap: int = 0  # seconds after which a form that does not converge is stopped; 0 for never


@dataclass(frozen=True)
class Run:
    """The draws of QUANTITIES, and the CPU seconds that they took. `setup` is imports and compilation."""

    draws: Draws
    setup: float
    warmup: float
    sampling: float
    divergences: int = 0


def cpu_seconds() -> float:
    """User and system time of this process since it began, and of its finished children."""
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))

"""How a model is sampled."""

from dataclasses import dataclass
from numbers import Integral, Real

from lacsh.errors import InputError, unknown

SAMPLERS = ("collapsed", "gibbs")


@dataclass(frozen=True)
class Settings:
    """Everything but the data and the model that the draws depend on. None means chosen by the sampler.

    `warmup` counts iterations per chain, and one in `thin` of those after it is kept. `sweeps` is the number
    of sweeps per propensity draw, and `spacing` that of the lattice in log phi. `repairs=False` makes the
    Gibbs sampler the paper's own algorithm.
    """

    sampler: str = "collapsed"
    chains: int = 4
    seed: int = 1
    warmup: int | None = None
    thin: int = 1
    sweeps: int | None = None
    spacing: float | None = None
    repairs: bool = True

    def __post_init__(self) -> None:
        if self.sampler not in SAMPLERS:
            raise unknown("sampler", self.sampler, SAMPLERS)
        for name, least in (("chains", 1), ("seed", 0), ("thin", 1), ("warmup", 1), ("sweeps", 1)):
            if getattr(self, name) is not None or name not in ("warmup", "sweeps"):
                object.__setattr__(self, name, whole_number(name, getattr(self, name), least))
        if self.spacing is not None and not (isinstance(self.spacing, Real) and 0.01 <= self.spacing <= 2):
            raise InputError(f"spacing must be between 0.01 and 2, not {self.spacing!r}.")
        if not self.repairs and self.sampler != "gibbs":
            raise InputError("repairs=False applies to sampler='gibbs' only.")


def whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)

"""The options of a run, each defined once with its default, its bounds and its help.

`lacsh.fit`, the study file's [sampler] section and the command line all read these definitions.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

from lacsh.errors import InputError, unknown


def whole_number(name: str, value: object, least: int, most: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    if int(value) > most:
        raise InputError(f"{name} is {int(value):,}, and the limit is {most:,}.")
    return int(value)


@dataclass(frozen=True)
class Option:
    """A whole number may equal `low`; any other number must exceed it, unless there is a `high` too.

    `limit` is the most that may be asked of a whole number. A stored run may hold more.
    """

    kind: type
    default: Any
    help: str
    low: float = 0
    high: float = math.inf
    limit: float = math.inf
    choices: tuple[str, ...] = ()

    def checked(self, name: str, value: Any, limited: bool = True) -> Any:
        if value is None and self.default is None:
            return None
        if self.kind is int:
            return whole_number(name, value, int(self.low), self.limit if limited else math.inf)
        if self.kind is float:
            return self._number(name, value)
        if self.choices and value not in self.choices:
            raise unknown(name, value, self.choices)
        return self.kind(value)

    def _number(self, name: str, value: Any) -> float:
        number = float(value) if isinstance(value, Real) and not isinstance(value, bool) else math.nan
        if self.high < math.inf and not self.low <= number <= self.high:
            raise InputError(f"{name} must be between {self.low} and {self.high}, not {value!r}.")
        if self.high == math.inf and not self.low < number < math.inf:
            raise InputError(f"{name} must be a number above {self.low}, not {value!r}.")
        return number


def option(kind: type, default: Any, help: str, **bounds: Any) -> Any:
    return field(default=default, metadata={"option": Option(kind, default, help, **bounds)})


@dataclass(frozen=True)
class Options:
    """A group of options, checked when it is made. Only `among` applies the limits, so old runs open."""

    def __post_init__(self) -> None:
        for item in fields(self):
            value = item.metadata["option"].checked(item.name, getattr(self, item.name), limited=False)
            object.__setattr__(self, item.name, value)

    @classmethod
    def among(cls, given: Mapping[str, Any], limited: bool = True) -> Self:
        """This group, from those of a user's options that belong to it."""
        own = defined(cls)
        return cls(**{name: own[name].checked(name, given[name], limited) for name in own if name in given})


@dataclass(frozen=True)
class Settings(Options):
    """All but the data and the model that the draws depend on. The warm-up chooses what is None."""

    sampler: str | None = option(
        str,
        None,
        "collapsed, or the paper's gibbs; either selects the joint model",
        choices=("collapsed", "gibbs"),
    )
    chains: int = option(int, 4, "Number of chains", low=1, limit=128)
    seed: int = option(int, 1, "The same seed gives the same draws")
    warmup: int | None = option(int, None, "Iterations of warm-up per chain", low=1, limit=50_000)
    thin: int = option(int, 1, "Keep one draw in so many", low=1, limit=1_000_000)
    sweeps: int | None = option(int, None, "Sweeps per propensity draw", low=1, limit=1000)
    spacing: float | None = option(float, None, "The lattice's step in log phi", low=0.01, high=2)
    sparse: bool | None = option(bool, None, "Whether the field is Vecchia's; by default, above 1,000 units")
    repairs: bool = option(bool, True, "False leaves the Gibbs sampler as the paper printed it")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.repairs and self.sampler != "gibbs":
            raise InputError("repairs=False applies to sampler='gibbs' only.")


@dataclass(frozen=True)
class Goal(Options):
    """How long to sample: `draws` per chain, and then more until every ESS and R-hat meets its bound."""

    draws: int = option(
        int, 2500, "Draws to keep per chain; by default fewer above 10,000 units", limit=10**12
    )
    until_ess: float | None = option(float, None, "Go on until every bulk and tail ESS is at least this")
    until_rhat: float | None = option(float, None, "Go on until every R-hat is at most this", low=1)
    max_draws: int = option(int, 1_000_000, "Give up on an ESS or R-hat at so many draws per chain", low=1)

    @property
    def open_ended(self) -> bool:
        return self.until_ess is not None or self.until_rhat is not None

    @property
    def limit(self) -> int:
        """The most draws per chain that this goal can call for."""
        return max(self.draws, self.max_draws) if self.open_ended else self.draws


@dataclass(frozen=True)
class Controls(Options):
    """How a run is driven, which never changes its draws."""

    jobs: int | None = option(int, None, "Threads, by default one per core", low=1, limit=1024)
    time_limit: float | None = option(float, None, "Stop after so many seconds, and keep the draws")
    progress: bool | None = option(bool, None, "Whether to show progress; by default, once a run proves long")


def defined(*groups: type[Options]) -> dict[str, Option]:
    return {item.name: item.metadata["option"] for group in groups for item in fields(group)}


OPTIONS = defined(Settings, Goal, Controls)


def documented(options: Mapping[str, Option]) -> str:
    """The "Other Parameters" section of a docstring."""
    lines = ["Other Parameters", "----------------"]
    for name, item in options.items():
        default = "optional" if item.default is None else f"default {item.default!r}"
        limit = f" At most {item.limit:,}." if item.limit < math.inf else ""
        lines += [f"{name} : {item.kind.__name__}, {default}", f"    {item.help}.{limit}"]
    return "".join(f"\n    {line}" for line in lines)

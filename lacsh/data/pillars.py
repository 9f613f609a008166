"""The pillars that a user declares, and the weights that they may fix."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from lacsh.data import frames
from lacsh.errors import InputError, listing, refuse_unknown, unknown


def checked_pillars(given: Any, metrics: Sequence[str]) -> dict[str, list[str]] | None:
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise InputError(
            'pillars must be a dict of metrics by pillar, such as {"Health": ["life_expectancy"]}.'
        )
    pillars, home = {str(name): frames.names(members) for name, members in given.items()}, dict[str, str]()
    for name, members in pillars.items():
        refuse_unknown(f"metric in the pillar {name!r}:", members, metrics)
        if not members:
            raise InputError(f"The pillar {name!r} has no metrics.")
        for metric in members:
            if home.setdefault(metric, name) != name:
                raise InputError(f"{metric!r} is in two pillars, {home[metric]!r} and {name!r}. Choose one.")
    spellings: dict[str, str] = {}
    for name in [*pillars, *(metric for metric in metrics if metric not in home)]:
        key = " ".join(name.casefold().split())
        if key in spellings:
            raise InputError(
                f"{spellings[key]!r} and {name!r} would be two pillars, since a metric with no pillar "
                "is one by itself and case counts. Spell them alike and put them together, or rename one."
            )
        spellings[key] = name
    return {
        name: [metric for metric in metrics if metric in members] for name, members in pillars.items()
    } or None


def all_pillars(
    declared: dict[str, list[str]] | None, weights: Any, metrics: Sequence[str]
) -> dict[str, list[str]]:
    """The declared pillars, and one for each other metric. None at all, if nothing speaks of pillars."""
    if declared is None and weights is None:
        return {}
    placed = {metric for members in (declared or {}).values() for metric in members}
    return (declared or {}) | {metric: [metric] for metric in metrics if metric not in placed}


def checked_weights(given: Any, pillars: Sequence[str]) -> str | dict[str, float] | None:
    if given is None:
        return None
    if len(pillars) < 2:
        raise InputError("pillar_weights needs at least two pillars.")
    if isinstance(given, str):
        if given != "equal":
            raise unknown("pillar_weights", given, ["equal"])
        return given
    if not hasattr(given, "items"):
        raise InputError('pillar_weights must be "equal", or a dict with a weight for each pillar.')
    weights = {str(name): weight for name, weight in given.items()}
    refuse_unknown("pillar in pillar_weights:", weights, pillars)
    if lacking := [name for name in pillars if name not in weights]:
        raise InputError(f"pillar_weights gives no weight to {listing(lacking)}.")
    for name, weight in weights.items():
        if isinstance(weight, bool) or not isinstance(weight, Real) or not 0 < float(weight) < math.inf:
            raise InputError(f"The weight of {name!r} must be a positive number, not {weight!r}.")
    return {name: float(weights[name]) for name in pillars}


def shares_of(weights: str | dict[str, float] | None, pillars: Sequence[str]) -> dict[str, float] | None:
    """The weights by pillar, summing to one."""
    if weights is None:
        return None
    given = dict.fromkeys(pillars, 1.0) if isinstance(weights, str) else weights
    return {name: weight / sum(given.values()) for name, weight in given.items()}


def remaining(inputs: dict[str, Any], metrics: Sequence[str]) -> dict[str, Any]:
    """`pillars` and `pillar_weights`, less what concerns metrics that are gone."""
    kept = {name: [m for m in members if m in metrics] for name, members in (inputs["pillars"] or {}).items()}
    pillars = {name: members for name, members in kept.items() if members} or None
    weights = inputs["pillar_weights"]
    names = all_pillars(pillars, weights, metrics)
    if isinstance(weights, dict):
        weights = {name: weight for name, weight in weights.items() if name in names}
    return {"pillars": pillars, "pillar_weights": weights if len(names) > 1 else None}

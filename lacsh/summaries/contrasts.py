"""From one dose to another: as the user writes it, such as "+10%", or as the data contain it."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from lacsh.data.policies import Policy
from lacsh.effects.panel import FEWEST_CHANGED
from lacsh.errors import InputError, listing
from lacsh.options import whole_number

MOST_DOSES = 10_000
CHANGE = re.compile(r"\s*([-+\N{MINUS SIGN}])\s*(\d+\.?\d*|\.\d+)\s*(%?)\s*")


def is_change(dose: Any) -> bool:
    if isinstance(dose, str) and "%" in dose and not CHANGE.fullmatch(dose):
        raise InputError(f"Write a change with its sign, as in '+10%' or '-5%', not {dose!r}.")
    return isinstance(dose, str) and bool(CHANGE.fullmatch(dose))


def changed(start: np.ndarray, change: Any) -> Any:
    """Doses after a change such as "+10%" or "-2". Anything else is the new dose itself."""
    if not (is_change(change) and (match := CHANGE.fullmatch(change))):
        return change
    size = float(match[2]) * (1 if match[1] == "+" else -1)
    return start + (np.abs(start) * size / 100 if match[3] else size)


def checked(policy: Policy, doses: Any) -> np.ndarray:
    """Doses as numbers in the user's units."""
    doses = np.ravel(doses)
    if not len(doses):
        raise InputError("Give at least one dose.")
    whole_number("The number of doses", len(doses), 1, MOST_DOSES)
    given = policy.numbers(doses)
    if np.isnan(given).any():
        raise InputError(f"Doses must be numbers, not {listing(doses[np.isnan(given)])}.")
    if (pair := policy.two_values) is None:
        return given
    if (odd := ~np.isclose(given[:, None], pair).any(axis=1)).any():
        raise InputError(
            f"{policy.label!r} is only ever {pair[0]:g} or {pair[1]:g}, so it has one contrast and no curve "
            f"through {given[odd][0]:g}."
        )
    return given


def resolved(policy: Policy, start: Any, end: Any) -> tuple[np.ndarray, np.ndarray]:
    """The two ends, of one length. A change with nothing to start from starts from the median dose."""
    if end is None and is_change(start):
        start, end = None, start
    if start is None and is_change(end):
        start = policy.dose.median()
    if start is None or end is None:
        raise InputError("Give both from_dose and to_dose, or a change such as '+10%', or neither.")
    start = checked(policy, start)
    end = checked(policy, changed(start, end))
    if len(start) != len(end) and 1 not in (len(start), len(end)):
        raise InputError(f"There are {len(start)} doses to start from but {len(end)} to go to.")
    start, end = np.broadcast_arrays(start, end)
    return start, end


def quartiles(policy: Policy) -> np.ndarray:
    """Or the least and the greatest dose, if most units share one."""
    doses = policy.to_model(policy.dose.dropna())
    found = np.quantile(doses, [0.25, 0.75])
    if found[0] == found[1] or policy.two_values is not None:
        return np.array([policy.dose.min(), policy.dose.max()])
    return policy.from_model(found)


class Changes:
    """The changes of dose that an effect was learnt from, as (unit, change) on the model's scale."""

    def __init__(self, policy: Policy, before: np.ndarray, after: np.ndarray) -> None:
        self.policy, self._sizes = policy, np.nan_to_num(np.abs(after - before))
        moved = self._sizes > 1e-6 * np.nanstd(after)
        self._moved, self._ends = self._sizes[moved], (before[moved], after[moved])

    def rare(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Whether too few units ever changed their dose by as much."""
        largest = np.sort(self._sizes.reshape(len(self._sizes), -1).max(axis=1))
        steps = np.abs(self.policy.to_model(end) - self.policy.to_model(start))
        return steps > largest[-FEWEST_CHANGED] * (1 + 1e-9)

    def usual(self) -> np.ndarray:
        """The quartiles, if a quarter of the changes are as large. Or else a round rise that is."""
        policy, pair = self.policy, quartiles(self.policy)
        step = np.ptp(policy.to_model(pair))
        if policy.two_values is not None or (step <= np.quantile(self._moved, 0.75) and not self.rare(*pair)):
            return pair
        before, after = map(policy.from_model, self._ends)
        relative, start = policy.transform == "log", float(policy.dose.median())
        sizes = np.expm1(np.abs(np.log(after / before))) if relative else np.abs(after - before)
        place = min(3 * len(sizes) // 4, max(len(sizes) - FEWEST_CHANGED, 0))
        size = float(np.sort(sizes)[place]) * (1 + 1e-9)
        power = 10 ** np.floor(np.log10(size))
        size = power * max(digit for digit in (1, 2, 5) if digit * power <= size)
        if relative:
            return np.array([start, start * (1 + size)])
        highest = max(policy.dose.max(), before.max(), after.max())
        return np.array([0, size]) + min(start, highest - size)


def in_words(policy: Policy, start: float, end: float) -> str:
    """'+10%' for a dose on the log scale, '+2' for another, and 'no to yes'."""
    if policy.two_values is not None:
        names = {0: "no", 1: "yes"} if policy.two_values.tolist() == [0, 1] else {}
        return " to ".join(names.get(int(dose), f"{dose:g}") for dose in (start, end))
    size, unit = (100 * (end / start - 1), "%") if policy.transform == "log" else (end - start, "")
    return f"{float(f'{size:.3g}'):+,.12g}{unit}".replace("-", "\N{MINUS SIGN}")

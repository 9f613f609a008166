"""What to tell a reader of one policy: the best estimate, what it cannot rule out, and the words for it."""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lacsh.effects import sensitivity
from lacsh.effects.regression import Estimate
from lacsh.effects.sensitivity import Confounding
from lacsh.errors import InputError
from lacsh.options import whole_number
from lacsh.summaries import contrasts
from lacsh.summaries.dose import AdjustedCurves, band
from lacsh.summaries.over_time import MOST_HORIZONS, OverTime
from lacsh.summaries.past import BASELINE
from lacsh.summaries.table import Table

USUAL_YEARS = 5
FEWEST_EFFECTIVE = 5
MAIN, NOISY, SPILLING = "as estimated", "noisy past", "with spillovers"


class Check(NamedTuple):
    title: str
    passed: bool
    sentence: str


class Finding:
    """Of one change, from the panel at one horizon or else from the cross-section."""

    def __init__(
        self, source: OverTime | AdjustedCurves, from_dose: Any, to_dose: Any, years: int | None, level: float
    ) -> None:
        self.source, self.policy, self.level = source, source.policy, level
        self.start, self.end = source.ends(from_dose, to_dose)
        if len(self.start) > 1:
            raise InputError("Give one change: one from_dose and one to_dose.")
        self.basis = source if isinstance(source, OverTime) else source.adjusted
        if isinstance(source, OverTime):
            asked = USUAL_YEARS if years is None else whole_number("years", years, 1, MOST_HORIZONS)
            self._slopes = source.slopes(asked)
            self.years: int | None = len(self._slopes.value)
        else:
            self.years = source.adjusted.years_after
        if years is not None and years != self.years:
            most = "do not say how many years pass" if self.years is None else f"allow years={self.years}"
            raise InputError(f"The effect after {years} years is out of reach: these data {most}.")

    @property
    def over_time(self) -> bool:
        return isinstance(self.source, OverTime)

    def of_moves(self, start: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, Estimate]:
        """The effect of each of several moves, and their mean."""
        if isinstance(self.source, OverTime):
            steps = self.source.step(start, end)
            return steps * self._slopes.value[-1], self._slopes[[-1]] * steps.mean()
        each = self.source.adjusted.curve.sizes(self.policy.to_model(start), self.policy.to_model(end))
        return each, self.source.estimate(start, end, mean=True)

    @cached_property
    def estimate(self) -> Estimate:
        return self.of_moves(self.start, self.end)[1]

    @cached_property
    def variants(self) -> dict[str, Estimate]:
        """The estimate, and those of its variants that these data allow."""
        source, step = self.source, self.policy.to_model(self.end) - self.policy.to_model(self.start)
        if isinstance(source, OverTime):
            slope = source.with_neighbours(self.years or 1)
            return {MAIN: self.estimate} | ({} if slope is None else {SPILLING: slope * step})
        adjusted = source.adjusted
        shifts = {
            NOISY: adjusted.noise_shift(),
            SPILLING: sensitivity.through_neighbours(adjusted.section, adjusted.past.places(adjusted.units)),
        }
        moved = {name: self.estimate + shift * step for name, shift in shifts.items() if shift is not None}
        return {MAIN: self.estimate} | moved

    def sign(self, variant: str = MAIN) -> int:
        """What an interval claims: 1, -1 or nothing."""
        (low,), (high,) = self.variants[variant].interval(self.level)
        return int(low > 0) - int(high < 0)

    @property
    def claim(self) -> int:
        """The sign of the effect, if both ends of the bracket for a noisy past agree on it."""
        return self.sign() if NOISY not in self.variants or self.sign(NOISY) == self.sign() else 0

    @cached_property
    def confounding(self) -> dict[str, Any]:
        if isinstance(self.source, OverTime):
            found, columns = self.source.confounding(self.years or 1)
        else:
            section, table = self.source.adjusted.section, self.source.adjusted.table
            found = Confounding.of(section.regression(section.change))
            columns = {
                str(name): j for j, name in enumerate(table.columns.drop(BASELINE, errors="ignore"), 1)
            }
        facts: dict[str, Any] = {"robustness_value": found.robustness_value, "strongest_adjuster": None}
        if columns:
            j = found.strongest(np.array(list(columns.values())))
            facts["strongest_adjuster"] = next(name for name in columns if columns[name] == j)
            facts |= {
                "share_of_dose": float(found.of_dose[j]),
                "share_of_outcome": float(found.of_outcome[j]),
            }
        return facts

    @cached_property
    def checks(self) -> list[Check]:
        """Causal words need all of them."""
        source, units = self.source, float(self.estimate.units[0])
        found = [Check("Reverse causation", self.basis.holds_own_year, self.basis.on_the_year)]
        if isinstance(source, OverTime):
            found.append(Check("Earlier trends", bool(source.trends_pass), source.on_trends))
        elif source.adjusted.holds_metrics:
            agree = NOISY in self.variants and self.sign(NOISY) == self.sign()
            sentence = "Taking the noise out of the past metrics " + (
                "leaves the conclusion as it is." if agree else "changes the conclusion."
            )
            if NOISY not in self.variants:
                sentence = "The past metrics are too few or too noisy for their noise to be taken out."
            found.append(Check("Noisy past", agree, sentence))
        thin = bool(source.thin(self.start, self.end)[0])
        sentence = f"The estimate has the information of about {units:.0f} equally informative cases"
        sentence += ", and such a dose or change was rare." if thin else "."
        return [*found, Check("Support", units >= FEWEST_EFFECTIVE and not thin, sentence)]

    @property
    def causal(self) -> bool:
        return all(check.passed for check in self.checks)

    def _in_words(self, variant: str) -> str:
        estimate = self.variants[variant]
        low, high = estimate.interval(self.level)
        return in_index_units(estimate.value[0], low[0], high[0], self.level)

    @property
    def when(self) -> str:
        if self.years is None:
            return ""
        return {0: " in the same year", 1: " after one year"}.get(self.years, f" after {self.years} years")

    @property
    def change(self) -> str:
        """As the subject of a sentence."""
        policy, start, end = self.policy, float(self.start[0]), float(self.end[0])
        size, lasting = contrasts.in_words(policy, start, end), "lasting " * self.over_time
        if policy.two_values is not None:
            return f"A {lasting}switch of “{policy.label}” from {size}"
        origin = (
            ""
            if self.over_time and policy.transform in ("log", "none")
            else f" from {float(f'{start:.3g}'):,.12g}"
        )
        return f"A {lasting}change of {size} in “{policy.label}”{origin}"

    def headline(self) -> tuple[str, str]:
        """The finding, and then its figures."""
        claim, size = self.claim, self._in_words(MAIN)
        if self.causal:
            verb = {1: "raises", -1: "lowers", 0: "has no clear effect on"}[claim]
            rest = f"The effect is {size}, provided that nothing unmeasured drove both."
            return f"{self.change} {verb} the index{self.when}.", rest
        kind = {1: "a higher", -1: "a lower", 0: "no clear change in the"}[claim]
        doubts = " ".join(check.sentence for check in self.checks if not check.passed)
        rest = f"The difference is {size}, and may not be the policy's effect. {doubts}"
        return f"{self.change} goes with {kind} index{self.when}.", rest

    def doubts(self) -> list[str]:
        """What no adjustment can settle, a sentence each."""
        facts = self.confounding
        hidden = (
            f"A hidden confounder that explained {_share(facts['robustness_value'])} of what is left of both "
            "the dose and the outcome would bring the estimate to zero."
        )
        if facts["strongest_adjuster"] is not None:
            hidden += (
                f" The strongest measured adjuster, {self.basis.past.spelt(facts['strongest_adjuster'])}, "
                f"explains {_share(facts['share_of_dose'])} of the one and "
                f"{_share(facts['share_of_outcome'])} of the other."
            )
        found = [hidden]
        if NOISY in self.variants:
            found.append(
                f"If doses followed the true past and not its measured values, it is "
                f"{self._in_words(NOISY)}. The truth should lie between the two, so an effect is claimed "
                "only where both show it."
            )
        if SPILLING in self.variants:
            found.append(f"If the five nearest make the change too, it is {self._in_words(SPILLING)}.")
        return found

    def facts(self) -> dict[str, Any]:
        start, end = float(self.start[0]), float(self.end[0])
        change = contrasts.in_words(self.policy, start, end)
        return {
            "change": change,
            "from_dose": start,
            "to_dose": end,
            "years": self.years,
            "over_time": self.over_time,
        }

    def sensitivity(self) -> Table:
        rows = [{key: x[0] for key, x in band(each, self.level).items()} for each in self.variants.values()]
        table = Table(rows, pd.Index(list(self.variants), name="estimate"))
        return table.noted(
            " ".join(self.headline()),
            *self.doubts(),
            policy=self.policy.name,
            checks={check.title: check.passed for check in self.checks},
            **self.facts() | self.confounding,
        )

    def row(self) -> dict[str, Any]:
        """For the table of all the policies."""
        row = {"label": self.policy.label, **self.facts()}
        row |= {key: values[0] for key, values in band(self.estimate, self.level).items()}
        row |= {
            "claimed": bool(self.claim),
            "checks_pass": self.causal,
            "effective_units": self.estimate.units[0],
        }
        row["robustness_value"] = self.confounding["robustness_value"]
        for key, name in (("noisy_past", NOISY), ("with_spillovers", SPILLING)):
            row[key] = self.variants[name].value[0] if name in self.variants else np.nan
        return row


def decimals_for(low: float, high: float, least: int = 2) -> int:
    """Enough to show two digits of an interval's width, and that it leaves out zero if it does."""
    if low == high:
        return least
    shown = min(high - low, 10 * min(abs(low), abs(high))) if low * high > 0 else high - low
    return int(np.clip(1 - np.floor(np.log10(shown)), least, 6))


def in_index_units(value: float, low: float, high: float, level: float) -> str:
    value_text, low_text, high_text = (f"{x:+z.{decimals_for(low, high)}f}" for x in (value, low, high))
    text = f"{value_text} index units ({level:.0%} interval {low_text} to {high_text})"
    return text.replace("-", "\N{MINUS SIGN}")


def _share(share: float) -> str:
    return "under 0.1%" if share < 0.001 else f"{share:.{int(share < 0.1)}%}"

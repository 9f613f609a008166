"""The tables that the page, its script and the workbook all draw on. Each is worked out once."""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from lacsh.data import frames
from lacsh.errors import LacshError
from lacsh.posterior import Posterior
from lacsh.report import words
from lacsh.report.scale import Scale
from lacsh.study.imprint import Imprint
from lacsh.summaries.group_names import ordered_groups

MOST_PAIRED = 300  # units in the table of pairs, which grows as their square
MANY = 2000  # units, beyond which deciles say more than tiers


class Results:
    """Scores are in index units. `one` and `noun` are the words for one unit and for several."""

    def __init__(self, fit: Posterior, imprint: Imprint) -> None:
        self.fit, self.imprint = fit, imprint
        self.year = fit.data.year or imprint.options.year
        self.of_countries = words.of_countries(fit.data)
        self.one, self.noun = imprint.nouns("country" if self.of_countries else "unit")
        self.heading = words.capital(self.one)  # of a column of names

    @cached_property
    def ranking(self) -> pd.DataFrame:
        return self.fit.ranking()

    @cached_property
    def title(self) -> str:
        return self.imprint.options.title or f"Well-being index of {len(self.ranking):,} {self.noun}"

    @cached_property
    def deciles(self) -> pd.Series | None:
        return self.fit.quantiles(10)["quantile"] if len(self.ranking) > MANY else None

    @cached_property
    def pairs(self) -> pd.DataFrame:
        return self.fit.pairwise(
            None if len(self.ranking) <= MOST_PAIRED else self.ranking.index[:MOST_PAIRED]
        )

    @cached_property
    def pillars(self) -> dict[str, pd.DataFrame]:
        """Each one's ranking. Empty unless the index has several."""
        names = [] if self.fit.joint or len(self.fit.data.pillars) < 2 else self.fit.data.pillars
        return {name: pd.DataFrame(self.fit.ranking(pillar=name)) for name in names}

    @cached_property
    def change(self) -> pd.DataFrame | None:
        return self.fit.change() if self.fit._has_changes else None

    @cached_property
    def main_cause(self) -> pd.Series:
        """By unit, the metric that added most to its change."""
        parts = self.fit.change_breakdown()
        return parts.mul(np.sign(parts.sum(axis=1)), axis=0).idxmax(axis=1)

    @cached_property
    def paths(self) -> dict[str | None, pd.DataFrame]:
        """The index's under None, and those of the pillars that have other years."""
        found = {}
        for pillar in [None, *self.pillars] if self.change is not None else ():
            with suppress(LacshError):
                found[pillar] = pd.DataFrame(self.fit.paths(pillar=pillar))
        return found

    @cached_property
    def scale(self) -> Scale:
        """Goalposts that are not given hold the index in every year, and the pillars in the year ranked."""
        options = self.imprint.options
        if options.goalposts is not None or options.scale != "0-100":
            return Scale(options.goalposts)
        tables = [self.paths.get(None, self.ranking), *self.pillars.values()]
        return Scale.around(np.concatenate([table["score"] for table in tables]))

    @cached_property
    def groups(self) -> pd.DataFrame:
        """By ranked unit, as text."""
        data = self.fit.data
        return data.info.loc[self.ranking.index, ordered_groups(data)].fillna("").astype(str)

    @cached_property
    def values(self) -> pd.DataFrame:
        """By ranked unit, every variable as it was given: metrics, policies, covariates, other indices."""
        data, given = self.fit.data, self.fit.data.inputs
        roles = [role for role in ("treatment", "other_policies", "covariates") if given[role] is not None]
        tables = [given["metrics"], *(frames.as_frame(given[role], role) for role in roles)]
        signs = [-1 if name in self.imprint.negated else 1 for name in data.comparisons]
        tables.append(data.info[list(data.comparisons)] * signs)
        table = pd.concat([table.reindex(self.ranking.index) for table in tables], axis=1)
        return table.loc[:, ~table.columns.duplicated()]

    @cached_property
    def better(self) -> pd.Series:
        """By metric, 1 if higher is better and -1 if lower is. The joint model may have had to find out."""
        fit, signs = self.fit, self.fit.problem.measurement.signs
        found = fit.joint & (fit.data.directions == 0) & (fit.loadings()["loading"] < 0)
        return pd.Series(np.where(found, -signs, signs), fit.data.metrics.columns).astype(int)

    def named(self, name: object) -> str:
        """A unit's name for a sentence, where a bare number would be misread."""
        return f"{self.heading} {name}" if str(name).isdigit() else str(name)

    def labelled(self, variable: str) -> str:
        """With its unit, if it has one."""
        label, unit = self.fit.data.label(variable), self.imprint.units.get(variable)
        return f"{label} ({unit})" if unit else label

    def year_of(self, variable: str) -> str:
        data = self.fit.data
        if variable in self.imprint.years:
            return self.imprint.years[variable].replace("-", "\N{EN DASH}")
        if variable in data.policies:
            return str(data.policy(variable).year or "")
        if data.year is None or variable not in data.metrics:
            return ""
        first = (data.inputs["variable_years"] or {}).get(variable)
        return f"{first} or later" if first else str(data.year)

    @cached_property
    def variables(self) -> pd.DataFrame:
        """What a reader is told of each, as text."""
        data, part = self.fit.data, self.fit.problem.measurement
        roles = dict.fromkeys(data.metrics, "metric") | dict.fromkeys(data.policies, "policy")
        roles |= {name: "other index" for name in data.comparisons if name not in roles}
        roles = {name: roles.get(name, "covariate") for name in self.values}
        roles |= {name: "lagged metric" for name in data.lagged_metrics if name not in roles}
        pillars = {metric: name for name in self.pillars for metric in data.pillars[name]}
        transforms = (
            dict.fromkeys(data.comparisons, "") | data.transforms | dict.fromkeys(part.learnt, "learnt")
        )
        better = self.better.map({1: "higher", -1: "lower"})
        rows = {
            name: {
                "Variable": data.label(name),
                "Unit": self.imprint.units.get(str(name), ""),
                "Year": self.year_of(str(name)),
                "Role": role,
                "Pillar": pillars.get(str(name), ""),
                "Better when": better.get(name, ""),
                "Transform": transforms.get(str(name), "none"),
                "Source": self.imprint.source(str(name)),
            }
            for name, role in roles.items()
        }
        table = pd.DataFrame.from_dict(rows, orient="index")
        return table.loc[:, (table != "").any()]

    def published(self) -> pd.DataFrame:
        """The ranking with all that a spreadsheet's reader looks for beside it."""
        data = self.fit.data
        table = for_readers(self.scale.added_to(self.ranking))
        if self.year:
            table["year"] = self.year
        for other in (self.groups, self.values[data.metrics.columns]):
            taken = {name: f"{name} (given)" for name in other if name in (*table, "unit", "warning")}
            table = pd.concat([table, other.rename(columns=taken)], axis=1)
        return table.rename_axis("unit")


def for_readers(table: pd.DataFrame) -> pd.DataFrame:
    """A ranking that leads with the name, and calls a tier a tier."""
    return table[["name", *table.columns.drop("name")]].rename(columns={"group": "tier"})

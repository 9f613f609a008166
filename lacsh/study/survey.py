"""What some files hold, and first guesses at how to use it: the year, transforms and directions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data.collinearity import refuse_copies
from lacsh.data.frames import suspected_codes
from lacsh.data.scales import TRANSFORMS
from lacsh.errors import InputError
from lacsh.sources.cells import loose
from lacsh.sources.source import UNDATED, VALUE_HEADINGS, Source
from lacsh.study.periods import BASELINE_YEARS
from lacsh.study.spec import Variable

MOST_METRICS = 30
MOST_WITHIN = 5
CLEARLY = 0.5  # a metric that runs against the others by this correlation is guessed to be better when lower
ENOUGH = 0.7  # of the units that a variable, or the typical variable, has at its best
ABOUT_ANOTHER = re.compile(r"\b(rank|std|standard error|(lower|upper) (bound|ci)|number of sources)\b")
USUALLY_BAD = re.compile(
    r"mortality|death|poverty|unemploy|homicide|crime|gini|inequality|incidence|prevalence|undernourish"
    r"|stunting|pollution|tuberculosis|adolescent (fertility|birth)|illitera"
)


@dataclass
class Found:
    """One variable in one file. `keys` are its settings in the study file, and `doubt` why it is unused."""

    title: str
    keys: dict[str, Any]
    panel: pd.DataFrame = field(default_factory=pd.DataFrame)
    doubt: str = ""

    @property
    def coverage(self) -> pd.Series:
        return self.panel.count()

    def latest(self, outcome: int | None, within: int) -> pd.Series:
        years = (
            [UNDATED] if UNDATED in self.panel or outcome is None else range(outcome - within, outcome + 1)
        )
        return self.panel.reindex(columns=years).ffill(axis=1).iloc[:, -1].dropna()


def last_observed_year(last: int, today: int) -> int:
    """Files do not mark where projections start, so one that runs past today is trusted only well before.

    Gapminder projects 30 years or more from its last data, and the IMF about five.
    """
    if last < today:
        return last
    if last == today:
        return today - 1
    return min(last - 31, today - 10) if last > today + 10 else min(last - 7, today - 1)


def variables_in(file: str, table: Source) -> tuple[list[Found], int | None]:
    """Every variable of a table, and the last year to trust if the table runs into the future."""
    found = list(_candidates(file, table))
    for item in found:
        try:
            item.panel = table.panel(item.title, Variable(**item.keys))
        except InputError as error:
            item.doubt = str(error)
        values = item.panel.to_numpy(float).ravel()
        if codes := np.unique(values[suspected_codes(values)]).tolist():
            item.keys["missing"] = [int(code) for code in codes]
            item.panel = item.panel.mask(item.panel.isin(codes))
    if any(item.panel.size and UNDATED not in item.panel for item in found):
        for item in found:
            if UNDATED in item.panel:
                item.doubt = "It has no year, unlike other columns of its file."
    last = max((int(year) for item in found for year in item.panel.columns), default=UNDATED)
    trusted = last_observed_year(last, date.today().year)
    for item in found:
        item.panel = item.panel.drop(columns=range(trusted + 1, last + 1), errors="ignore")
    return found, trusted if trusted < last else None


def _candidates(file: str, table: Source) -> Iterator[Found]:
    for code in table.series:
        yield Found(table.series_name(code) or code, {"file": file, "series": code})
    for name in [] if table.series else table.numeric_measures:
        if loose(name) in VALUE_HEADINGS:
            yield Found(PurePath(file).stem, {"file": file})
        elif name not in table.coordinate_columns:
            yield Found(name, {"file": file, "column": name})


def outcome_year(found: list[Found]) -> int | None:
    """The latest year that is covered nearly as well as any. Each file has an equal say."""
    dated = [item for item in found if item.panel.size and UNDATED not in item.panel]
    if not dated:
        return None
    shares = pd.DataFrame([item.coverage / item.coverage.max() for item in dated]).fillna(0)
    total = shares.groupby(np.array([item.keys["file"] for item in dated])).mean().sum()
    return int(total.index[total >= 0.95 * total.max()].max())


def suggest(found: list[Found], outcome: int | None) -> None:
    """Give each variable its role and direction, so that the study can be fitted as it stands."""
    typical = np.median([item.coverage.max() for item in found if item.panel.size] or [0])
    chosen: dict[str, pd.Series] = {}
    for item in found:
        if not item.doubt:
            item.doubt = _consider(item, outcome, typical, chosen)
        item.keys["role"] = "unused" if item.doubt else "metric"
        if item.panel.size and item.doubt:  # a metric's is learnt; this is for use in another role
            item.keys["transform"] = suggested_transform(item, outcome)
        item.keys["direction"] = "lower" if USUALLY_BAD.search(loose(item.title)) else "higher"
    metrics = [item for item in found if not item.doubt]
    for item, agreement in zip(metrics, _agreements(metrics, chosen), strict=True):
        if agreement < -CLEARLY:
            item.keys["direction"] = "lower"


def _agreements(metrics: list[Found], values: dict[str, pd.Series]) -> np.ndarray:
    """Each metric's rank correlation with their common factor, turned the way that most guesses point.

    Names such as "mmr" or "gii" say nothing about their direction, but the other metrics do.
    """
    if len(metrics) < 3:
        return np.zeros(len(metrics))
    strengths, axes = np.linalg.eigh(pd.DataFrame(values).rank().corr(min_periods=10).fillna(0))
    loadings = np.sqrt(max(strengths[-1], 0)) * axes[:, -1]
    guesses = np.array([1 if item.keys["direction"] == "higher" else -1 for item in metrics])
    return loadings * np.sign(guesses @ loadings)


def _consider(item: Found, outcome: int | None, typical: float, chosen: dict[str, pd.Series]) -> str:
    """Why a variable would not do as a metric. If it would, it is added to `chosen`."""
    if not item.panel.size:
        return "It has no values."
    if ABOUT_ANOTHER.search(loose(item.title)):
        return "It seems to be the rank or the precision of another variable."
    needed = ENOUGH * max(typical, item.coverage.max())
    within = next((k for k in range(MOST_WITHIN + 1) if len(item.latest(outcome, k)) >= needed), None)
    if within is None:
        return "Too few units have it" + (
            f" in {outcome} or the {MOST_WITHIN} years before." if outcome else "."
        )
    if within:
        item.keys["within"] = within
    values = item.latest(outcome, within)
    if values.nunique() < 2:
        return "It is the same for all units."
    if len(chosen) == MOST_METRICS:
        return f"Only the first {MOST_METRICS} variables were made metrics."
    name = item.title if item.title not in chosen else f"{item.title} ({item.keys['file']})"
    try:
        refuse_copies(pd.DataFrame(chosen | {name: values}))
    except InputError as error:
        return str(error)
    chosen[name] = values
    return ""


def suggested_transform(item: Found, outcome: int | None) -> str:
    """The transform that leaves the least skew, among those that the baseline years allow too."""
    years = item.panel.columns.to_numpy(int)
    recent = (years == UNDATED) | (years >= (outcome or 0) - BASELINE_YEARS - MOST_WITHIN)
    values = item.latest(outcome, MOST_WITHIN).to_numpy()
    if len(np.unique(values)) < 3 or _skew(values) < 0.5:
        return "none"
    lowest = np.nanmin(item.panel.to_numpy()[:, recent])
    allowed = ["none", "sqrt", "cube"] if lowest >= 0 else ["none"]
    if lowest > 0:
        allowed.append("log")
    return min(allowed, key=lambda kind: _skew(TRANSFORMS[kind].forward(values)))


def _skew(values: np.ndarray) -> float:
    return abs(float(np.mean(((values - values.mean()) / values.std()) ** 3)))

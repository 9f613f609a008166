"""The values of what some files offer, and from them the year and the variables that could be metrics."""

from collections.abc import Sequence
from datetime import date
from itertools import groupby

import numpy as np
import pandas as pd

from lacsh.data.collinearity import refuse_copies
from lacsh.data.scales import TRANSFORMS
from lacsh.data.sentinels import suspected_codes
from lacsh.errors import InputError
from lacsh.sources.choices import YEARS
from lacsh.sources.source import UNDATED
from lacsh.study.drafting import suitability
from lacsh.study.drafting.candidates import Found
from lacsh.study.periods import BASELINE_YEARS
from lacsh.study.spec import Variable

MOST_WITHIN = 5
ENOUGH = 0.7  # of the units that a variable, or the typical variable, has at its best
REPEAT = "It repeats a column of an earlier sheet."


def last_observed_year(last: int, today: int) -> int:
    """Files do not mark where projections start, so one that runs past today is trusted only well before.

    Gapminder projects 30 years or more from its last data, and the IMF about five.
    """
    if last < today:
        return last
    if last == today:
        return today - 1
    return min(last - 31, today - 10) if last > today + 10 else min(last - 7, today - 1)


def _selection(item: Found) -> Variable:
    return Variable(**{key: item.keys[key] for key in ("column", "series", "where") if key in item.keys})


def read_values(found: Sequence[Found], units: pd.Index) -> int | None:
    """Read some variables of one table. Returns the last year to trust, if it runs into the future."""
    for item in found:
        faults: list[str] = []
        try:
            item.panel = item.table.panel(item.title, _selection(item), complain=faults.append, units=units)
        except InputError as error:
            item.doubt = str(error)
        item.is_read, item.has_faults = True, bool(faults)
        if faults and not item.panel.size:
            item.doubt = faults[0]
        values = item.panel.to_numpy(float).ravel()
        if codes := np.unique(values[suspected_codes(values)]).tolist():
            item.keys["missing"] = [int(x) if x.is_integer() and abs(x) < 1e15 else x for x in codes]
            item.panel = item.panel.mask(item.panel.isin(codes)).dropna(axis=1, how="all")
    if any(item.panel.shape[1] > 1 for item in found):
        for item in found:
            if UNDATED in item.panel:
                item.doubt = item.doubt or "It has no year, unlike other columns of its file."
    last = max((int(year) for item in found for year in item.panel.columns), default=UNDATED)
    trusted = last_observed_year(last, date.today().year)
    if trusted == last:
        return None
    for item in found:
        item.panel = item.panel.loc[:, item.panel.columns.isin(range(trusted + 1))]
    return trusted


def outcome_year(found: Sequence[Found]) -> int | None:
    """The latest year that is covered nearly as well as any. Each file has an equal say."""
    dated = [item for item in found if item.panel.size and UNDATED not in item.panel]
    # Among cross-sections, a heading that happens to end in a year dates only its own column.
    if all(item.panel.shape[1] == 1 for item in dated) and 2 * len(dated) <= len(found):
        return None
    shares = pd.DataFrame([item.coverage / item.coverage.max() for item in dated]).fillna(0)
    total = shares.groupby(np.array([item.keys["file"] for item in dated])).mean().sum()
    return int(total.index[total >= 0.95 * total.max()].max())


def judge(found: Sequence[Found], outcome: int | None) -> dict[Found, pd.Series]:
    """Give a doubt to each variable that would not do as a metric. Returns the values of the others."""
    typical = float(np.median([item.coverage.max() for item in found if item.panel.size] or [0]))
    chosen: dict[Found, pd.Series] = {}
    earlier: dict[tuple[str, str], Found] = {}
    for item in found:
        if _repeats(item, earlier.setdefault((item.keys["file"], item.keys.get("column", "")), item)):
            item.doubt = REPEAT
        item.doubt = item.doubt or _lacking(item, outcome, typical)
        if not item.doubt:
            values = item.latest(outcome, item.keys.get("within", 0))
            if not item.declared or values.nunique() < 2:
                item.doubt = suitability.by_values(item.title, values, item.table.roles.countries)
            if not item.doubt:
                chosen[item] = values
    for _, group in groupby(found, lambda item: item.table):
        items = list(group)
        own = {item.title: chosen[item] for item in items if item in chosen and not item.declared}
        sizes = [item.latest(outcome, MOST_WITHIN) for item in items if item.doubt == suitability.COUNT]
        doubts = suitability.made_of_others(own, sizes) if own else {}
        for item in items:
            item.doubt = item.doubt or doubts.get(item.title, "")
    return {item: values for item, values in chosen.items() if not item.doubt}


def _repeats(item: Found, first: Found) -> bool:
    """Workbooks often give one table again, sorted in another way or for each region."""
    if first.table is item.table or not item.panel.size:
        return False
    return item.panel.equals(first.panel.reindex_like(item.panel))


def _lacking(item: Found, outcome: int | None, typical: float) -> str:
    """Why a variable's values would not serve for the outcome year. It gets the `within` that it needs."""
    if not item.panel.size:
        return "It has no values."
    needed = ENOUGH * max(typical, item.coverage.max())
    within = next((k for k in range(MOST_WITHIN + 1) if len(item.latest(outcome, k)) >= needed), None)
    if within is None:
        return "Too few units have it" + (
            f" in {outcome} or the {MOST_WITHIN} years before." if outcome else "."
        )
    if within:
        item.keys["within"] = within
    if item.has_faults:
        window = range(outcome - within, outcome + 1) if outcome else YEARS
        try:
            item.table.panel(item.title, _selection(item), window)
        except InputError as error:
            return str(error)
    return ""


def without_copies(values: dict[Found, pd.Series]) -> dict[Found, pd.Series]:
    """Less the metrics that a fit would refuse as copies of earlier ones."""
    frame = pd.concat(values.values(), axis=1, ignore_index=True) if values else pd.DataFrame()
    frame = frame.iloc[:: len(frame) // suitability.MOST_ROWS + 1]
    kept: list[int] = []
    titles = [item.title for item in values]
    for j, item in enumerate(values):
        try:
            refuse_copies(frame[[*kept, j]].set_axis([titles[k] for k in (*kept, j)], axis=1))
            kept.append(j)
        except InputError as error:
            item.doubt = str(error)
    return {item: column for item, column in values.items() if not item.doubt}


@np.errstate(all="ignore")  # a skew that overflows is NaN, and suggests nothing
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

"""Evidence that a column of numbers is no metric: a code, a count, a margin of error or a total of others."""

import re
from collections.abc import Collection, Mapping

import numpy as np
import pandas as pd
import scipy  # loads scipy.optimize on first use

from lacsh.sources.columns import words
from lacsh.sources.source import Source

CODE, PLACE = "It is a code.", "It is a coordinate or describes a shape."
PRECISION, RANK = "It is the precision of another variable.", "It is a rank."
COUNT = "It is a count or a size, which would rank the units by how large they are."
NEVER_OF_USE = (CODE, PLACE, PRECISION, RANK)  # in any role
NAMED = {
    CODE: r"(.* )?(code|id|fips|iso ?\w*|m49|nr|order|zip|postcode)( m49| fao| iso\d?)?"
    r"|objectid|fid|no|is total",
    PLACE: r"shape .*|(.* )?(latitude|longitude|easting|northing)|lat|lon|lng",
    PRECISION: r"(.* )?(moe|margin of error|std ?(err(or)?|dev)|standard (error|deviation)|confidence"
    r"|precision|(lower|upper) (bound|ci|limit)|ci ?(low|high|lower|upper)"
    r"|num src|number of sources|sample size)( .*)?"
    r"|(.* )?(se|sd|ci|lci|uci|std|\w*whisker\w*|code(low|high))"
    r"|(.*, )?(low|high|lower|upper|min|max)",
    RANK: r"(.* )?(rank(ing)?|percentile|decile|quintile|quartile)( .*)?",
}
SIZE = re.compile(
    r"\b(number|count|numerator|denominator|anzahl|tonnes|in 1000|thousands|millions|fläche|sqmi|sq km)\b"
    r"|^(total |land |surface )?(population|pop|tot ?pop|area|households|gdp|gni|gross domestic product)"
    r"( total| size| current.*| constant.*| ppp.*| \d+)?$"
)
RATE = re.compile(
    r"%|\b(per|je|pro|par|por|rate|ratio|share|percent\w*|pct|pc|pp|mean|median|average|index|score|density)\b"
    r"|capita|\bhab\b|pc\b|mortality|incidence"
)
COUNTED = re.compile(r"\b(deaths|births|cases|people|persons|unemployed|homeless|homicides|total)\b")
MONEY = re.compile(r"income|wage|earning|wealth|price|\brent\b")
COMPOSITE = re.compile(r"\b(index|score|total|overall|composite|sum)\b")
MOST_ROWS = 2_000  # on which columns are compared


def by_name(title: str, siblings: Collection[str]) -> str:
    """Why its name rules a variable out, if it does. `siblings` are the other headings of its table."""
    said = " ".join(words(part) + "," for part in title.split(", ")).rstrip(",")
    for doubt, pattern in NAMED.items():
        if re.fullmatch(pattern, said) or re.fullmatch(pattern, words(title)):
            return doubt
    # An estimate and its margin often differ by one letter: E_POV and M_POV, or B01_001E and B01_001M.
    if (estimate := re.sub(r"^M(?=P?_)|(?<=\d)M$|(?<=\dP)M$", "E", title)) != title and estimate in siblings:
        return PRECISION
    return COUNT if SIZE.search(words(title)) and not RATE.search(words(title)) else ""


def by_column(table: Source) -> dict[str, str]:
    """By measure, why its column rules it out, whatever rows are chosen."""
    doubts, headings = {}, set(table.cells.headings)
    for name in table.numeric_measures:
        j = table.roles.measures[name][0][0]
        if name in table.coordinate_columns:
            doubts[name] = PLACE
        elif table.roles.is_place_code(j) or table.roles.is_padded(j):
            doubts[name] = CODE
        elif (doubt := by_name(name, headings)) in NEVER_OF_USE:
            doubts[name] = doubt
    return doubts


@np.errstate(over="ignore")
def by_values(title: str, values: pd.Series, of_countries: bool) -> str:
    """Why its values rule a variable out, if they do."""
    x = values.to_numpy()
    if (kinds := len(np.unique(x))) < 3:
        return "It is the same for all units." if kinds < 2 else "It has only two values."
    if x.min() < 0:
        return ""
    is_whole = bool((x == x.round()).all())
    if is_whole and x.min() >= 1900 and x.max() <= 2100:
        return "It holds years."
    if is_whole and x.min() <= 1 and kinds == len(x) and x.max() - x.min() < len(x):
        return RANK
    low, high = np.quantile(x, [0.1, 0.9])
    if RATE.search(words(title)) or (of_countries and MONEY.search(words(title))):
        return ""
    if (x.max() > 5000 and high > 50 * low) or (COUNTED.search(words(title)) and high > 10 * low):
        return COUNT
    # Within one country, few things but sizes are large and vary several times over.
    is_large = (is_whole and x.max() > 100) or (not of_countries and low > 1000)
    return COUNT if is_large and high > (5 if of_countries else 4) * low else ""


def made_of_others(values: Mapping[str, pd.Series], sizes: list[pd.Series]) -> dict[str, str]:
    """Of one table's variables, those that follow the units' size, repeat another, or sum up several."""
    frame = pd.concat([*values.values(), *sizes], axis=1, ignore_index=True)
    frame, names, doubts = frame.iloc[:: len(frame) // MOST_ROWS + 1], list(values), {}
    agreement = frame.rank().corr(min_periods=12).to_numpy()
    for j, name in enumerate(names):
        twins = [names[k] for k in range(j) if abs(agreement[j, k]) > 0.9995 and names[k] not in doubts]
        if twins:
            doubts[name] = f"It ranks the units as {twins[0]!r} does."
        elif (agreement[j, len(names) :] > 0.9).any() and not RATE.search(words(name)):
            doubts[name] = COUNT

    table = frame.iloc[:, : len(names)].set_axis(names, axis=1)
    table = table.loc[:, table.count() >= 0.8 * len(table)].dropna()
    table = table.loc[:, table.nunique() > 1]
    if len(table) < table.shape[1] + 10 or table.shape[1] < 3:
        return doubts
    exact, loosely = _unexplained(table), _unexplained(table.rank())
    for name, rest, rest_of_ranks in zip(table.columns, exact, loosely, strict=True):
        is_index = COMPOSITE.search(words(name)) and len(table) >= 5 * table.shape[1] and rest_of_ranks < 0.01
        subgroups = sum(words(other).startswith(f"{words(name)} ") for other in names)  # le, le_f and le_m
        if subgroups < 2 and (rest < 1e-4 or (is_index and rest_of_ranks == min(loosely))):
            doubts.setdefault(name, 'It sums up other columns. To rank beside it, give role = "comparison".')
    return doubts


def _unexplained(table: pd.DataFrame) -> list[float]:
    """The share of each column's variance that no positive mix of two or more of the others explains."""
    scaled = table.to_numpy() / np.abs(table.to_numpy()).max(axis=0)
    centred = scaled - scaled.mean(axis=0)
    factor = np.linalg.qr(centred / np.linalg.norm(centred, axis=0)).R
    shares = []
    for j in range(table.shape[1]):
        fitted = scipy.optimize.lsq_linear(np.delete(factor, j, axis=1), factor[:, j], (0, np.inf), "bvls")
        shares.append(2 * fitted.cost if (fitted.x > 0.05).sum() > 1 else 1.0)
    return shares

"""Which way is up, from the names that say so and from how the other metrics go with those."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from lacsh.data import countries
from lacsh.errors import listing
from lacsh.sources.columns import words
from lacsh.study.drafting.candidates import Found
from lacsh.study.drafting.suitability import MOST_ROWS

# A theme such as "income" or "health" is no evidence: an index of deprivation uses the same words. Nor are
# smoking, obesity and recorded theft, which rise with wealth in one set of places and fall in another.
LOWER = re.compile(
    r"mortality|\bmort\b|death|poverty|unemploy|homicide|\bgini|undernourish|stunting|pollution|tuberculosis"
    r"|(adolescent|teen\w*) (fertility|birth)|illitera|uninsured|hunger"
    r"|depriv(ation|ed)|overcrowd|homeless"
)
HIGHER = re.compile(
    r"life expectancy|\bliteracy|\b(gdp|gni|income) ?(pc|per (capita|person|head))|years of schooling"
    r"|(median|disposable|household) (\w+ )?income|life satisfaction|\bemployment rate|\bcollege\b"
    r"|immuni[sz]ation|educational attainment|internet|broadband"
    r"|access to (\w+ ){0,3}(water|sanitation|electricity)"
)
# With one of these words, a name may mean the opposite of its subject, or nothing.
TURNED = re.compile(
    r"\b(score|index|rank|no|not|non|without|free|lack\w*|less|low|below|above|out|control|reduc\w+|avert\w+"
    r"|avoid\w+|prevent\w+|gap|loss|change|growth|difference|inequality|regist\w+|report\w+|benefits?|spending"
    r"|expenditure|treat\w+|detect\w+|coverage|line|threshold|age at|dropout)\b"
)
CLEAR, VERY_CLEAR = 0.4, 0.6  # a metric's correlation with the rest; one name alone needs the second
SCALES = (1, 10, 100)
INCOME_GROUPS = {"Low income": 0, "Lower middle income": 1, "Upper middle income": 2, "High income": 3}
WAYS = {1: "higher", -1: "lower"}


def by_name(title: str) -> int:
    """1 if higher is better, -1 if lower is, and 0 if the name does not say."""
    said = words(title)
    return 0 if TURNED.search(said) else bool(HIGHER.search(said)) - bool(LOWER.search(said))


def _vote(title: str, values: pd.Series) -> int:
    """Mortality that peaks at exactly 100 has been made into a score, which may run either way."""
    vote = by_name(title)
    return 0 if vote < 0 and values.min() >= 0 and values.max() in SCALES else vote


def _against_wealth(values: Sequence[pd.Series], signs: np.ndarray) -> bool:
    """Whether metrics so directed would put rich countries last, as scores under their sources' names do."""
    index = pd.concat(
        [sign * (x.rank(pct=True) - 0.5) for sign, x in zip(signs, values, strict=True)], axis=1
    )
    wealth = countries.table()["income_group"].map(INCOME_GROUPS).reindex(index.index)
    return bool(
        pd.DataFrame({"index": index.mean(axis=1), "wealth": wealth}).corr().to_numpy()[0, 1] < -CLEAR
    )


def settle(metrics: Sequence[Found], values: Sequence[pd.Series], of_countries: bool) -> None:
    """Give directions only if they can be trusted to turn the whole index the right way up."""
    votes = np.array([_vote(item.title, x) for item, x in zip(metrics, values, strict=True)])
    agreement = _with_the_rest(values)
    sides = votes * agreement * (np.abs(agreement) >= CLEAR)
    up = int(np.sign(sides.sum()))
    backing, dissent = (up * sides > 0), (up * sides < 0)
    enough = backing.sum() > 1 or (up * sides).max(initial=0) >= VERY_CLEAR
    trusted = enough and 3 * dissent.sum() < backing.sum()
    is_refuted = of_countries and votes.any() and _against_wealth(values, votes)
    backers = listing((repr(item.title) for item, backs in zip(metrics, backing, strict=True) if backs), 2)
    for item, vote, own in zip(metrics, votes, up * agreement, strict=True):
        if vote and (trusted or votes.all()) and not is_refuted:
            item.keys["direction"], item.reason = WAYS[vote], "from its name"
        elif named := by_name(item.title):
            item.hint = WAYS[named]
        elif trusted and not is_refuted and abs(own) >= CLEAR:
            item.keys["direction"], item.reason = WAYS[int(np.sign(own))], f"from how it goes with {backers}"


def _with_the_rest(values: Sequence[pd.Series]) -> np.ndarray:
    """Each metric's rank correlation with the others' common factor, or 0 if it could be chance."""
    if len(values) < 2:
        return np.zeros(len(values))
    frame = pd.concat(values, axis=1, ignore_index=True)
    frame = frame.iloc[:: len(frame) // MOST_ROWS + 1]
    correlations = frame.rank().corr(min_periods=5).fillna(0).to_numpy()
    weights = np.linalg.eigh(correlations)[1][:, -1]
    others = weights * (1 - np.eye(len(weights)))
    variances = np.einsum("ij,jk,ik->i", others, correlations, others)
    found = (others * correlations).sum(axis=1) / np.sqrt(np.maximum(variances, 1e-12))
    return found * (np.abs(found) * np.sqrt(frame.count().to_numpy()) > 2.33)

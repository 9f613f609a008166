"""What the default index is made of: who carries the weight, a short list, and the cells to look at again.

These need only a share for each metric and a score for each unit, so `lacsh check` has them without sampling.
"""

from __future__ import annotations

import numpy as np
import pandas as pd

from lacsh._kernels.index import Index
from lacsh.errors import listing
from lacsh.model.index.directions import CONTRARY, Directions
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.model.problem import Problem
from lacsh.summaries.table import Table

ENOUGH = 0.98  # of the scores' variance, at which the short list ends
LEADING = 0.5  # of the weight: the metrics that carry this much are named


def before_sampling(problem: Problem, part: IndexMeasurement) -> tuple[np.ndarray, np.ndarray]:
    """The shares and the composite at the ruler's point, which is near the posterior's mode."""
    kernel, column = Index(np.random.SFC64(0), part, problem.priors.a_variance), part.ruler.column
    found = kernel.reported()
    by_metric = {
        "a": found["a"][column],
        "w": found["w"][column] / part.repeats,
        "l": part.ruler.point.l[column],
    }
    return part.shares(by_metric.__getitem__), found["composite"]


def short_list(part: IndexMeasurement, score: np.ndarray) -> Table:
    """Metrics in turn, each the one that adds most to a regression of the score with no negative slope."""
    z = part.all_metrics.fillna(0).to_numpy()
    z, score = z - z.mean(axis=0), (score - score.mean()) / np.linalg.norm(score - score.mean())
    gram, target = z.T @ z + 1e-9 * len(z) * np.eye(z.shape[1]), score @ z
    chosen: list[int] = []
    explained = [0.0]
    while explained[-1] < ENOUGH and len(chosen) < len(gram):
        sets = np.array([[*chosen, j] for j in range(len(gram)) if j not in chosen])
        slopes = np.linalg.solve(gram[sets[:, :, None], sets[:, None]], target[sets][..., None])[..., 0]
        fits = np.where((slopes >= 0).all(axis=1), (slopes * target[sets]).sum(axis=1), 0)
        if fits.max() <= explained[-1]:
            break
        chosen, explained = sets[fits.argmax()].tolist(), [*explained, fits.max()]
    metrics = part.metrics.columns[chosen].rename("metric")
    return Table({"r_squared": explained[1:], "label": list(map(part.data.label, metrics))}, metrics)


def suspect_cells(part: IndexMeasurement) -> Table:
    data, (units, metrics) = part.data, part.ruler.suspects.T
    index = pd.MultiIndex.from_arrays(
        [part.units[units], part.metrics.columns[metrics]], names=["unit", "metric"]
    )
    columns = {
        "value": data.given_metrics.to_numpy()[units, metrics],
        "median": data.given_metrics.median().to_numpy()[metrics],
        "name": data.info["name"].reindex(part.units[units]).to_numpy(),
        "label": [data.label(name) for name in part.metrics.columns[metrics]],
    }
    return Table(columns, index).assign(dropped=part.ruler.drops_suspects)


def remarks(part: IndexMeasurement, shares: np.ndarray, score: np.ndarray) -> list[str]:
    labels = np.array([f"“{part.data.label(name)}”" for name in part.metrics])
    return [
        _on_shares(part, shares, labels),
        _on_short_list(short_list(part, score), len(labels)),
        *_on_merges(part, labels),
        *_on_directions(part, labels),
    ]


def _on_shares(part: IndexMeasurement, shares: np.ndarray, labels: np.ndarray) -> str:
    if part.has_pillars:
        named = zip(part.pillar_names, shares @ part.membership, strict=True)
        how = "learnt from the data" if part.fixed_weights is None else "fixed"
        return f"The pillars' shares of the weight are {how}: {listing(f'{n} {s:.0%}' for n, s in named)}."
    order = np.argsort(-shares, kind="stable")
    leading = order[: np.searchsorted(shares[order].cumsum(), LEADING) + 1]
    names = listing(f"{labels[j]} ({shares[j]:.0%})" for j in leading)
    return (
        f"At least half of the weight is on {names}. The theme with the most metrics sets an index without "
        "pillars; declaring pillars would balance the themes."
    )


def _on_short_list(table: pd.DataFrame, metrics: int) -> str:
    names = listing(f"“{label}”" for label in table["label"])
    explained = table["r_squared"].max()
    return f"{len(table)} of the {metrics} metrics give {explained:.0%} of the scores' variance: {names}."


def _on_merges(part: IndexMeasurement, labels: np.ndarray) -> list[str]:
    def sets(number: np.ndarray, merged: np.ndarray) -> str:
        return "; ".join(" and ".join(labels[number == k]) for k in np.flatnonzero(merged))

    column, found = part.ruler.column, []
    if repeats := sets(column, np.bincount(column) > 1):
        found.append(f"Averaged, because they all but repeat each other: {repeats}.")
    if not part.has_pillars and (clusters := sets(part.pillar[column], np.bincount(part.pillar) > 1)):
        found.append(f"These overlap beyond the index, so each set shares one vote: {clusters}.")
    return found


def _on_directions(part: IndexMeasurement, labels: np.ndarray) -> list[str]:
    ruler, declared, found = part.ruler, part.data.directions.to_numpy() != 0, []
    if (turned := ~declared & (ruler.signs < 0)).any():
        found.append(
            f"With no direction declared, lower was found to be better for {listing(labels[turned])}."
        )
    weak = declared & (ruler.agreement < 0) & (ruler.agreement > -CONTRARY)
    if weak.any() and part.fixed_weights is None:
        found.append(
            f"These run slightly against the rest, and get almost no weight: {listing(labels[weak])}."
        )
    return found


def in_words(cells: pd.DataFrame) -> list[str]:
    return [f"“{cell.label}” is {cell.value:,.6g} for {cell.name}" for cell in cells.itertuples()]


def fate_of_suspects(part: IndexMeasurement) -> str:
    return "treated as missing" if part.ruler.drops_suspects else "kept unless drop_suspects is set"


def remarks_on_suspects(part: IndexMeasurement) -> list[str]:
    cells = listing(in_words(suspect_cells(part)), most=3)
    return (
        [f"Suspect values, which are {fate_of_suspects(part)}: {cells}."] if len(part.ruler.suspects) else []
    )


def contradicted_directions(problem: Problem) -> list[str]:
    """For either model: the declared directions that the other metrics clearly go against."""
    data = problem.data
    agreement = (
        Directions.of(data, problem.anchor).loadings if problem.ruler is None else problem.ruler.agreement
    )
    contrary = data.metrics.columns[(data.directions != 0) & (agreement <= -CONTRARY)]
    if contrary.empty:
        return []
    if problem.joint:
        outcome = "so doing better there can lower a score"
    else:
        outcome = (
            "so it gets almost no weight" if data.pillar_weights is None else "which the fixed weights allow"
        )
    names = listing(f"“{data.label(name)}”" for name in contrary)
    return [
        f"Check the direction declared for {names}: units that do well there do badly on the rest, {outcome}."
    ]

"""The adjusted curve's regression: of the composite on X and on what came before the treatment."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import chain, combinations

import numpy as np

from lacsh._kernels.dose import Varying, coefficients
from lacsh.data import Data
from lacsh.errors import InputError, LacshError, listing, unknown
from lacsh.model.problem import Problem
from lacsh.model.spec import TREATMENT_TERMS
from lacsh.notes import Kind, Note
from lacsh.sampling.workers import one_blas_thread
from lacsh.summaries.sample import Sample
from lacsh.summaries.spatial import Nodes

PROPENSITY_SCORE = "the propensity score"
BASELINE = "lagged_treatment"
POWERS = ("expected dose squared", "expected dose cubed")
FEWEST_SPARE_UNITS = 5
ROOM = {"squares": 1 / 2, "products": 1 / 3, "bends": 1 / 3}  # the most columns per unit with each added
_DEPENDENT = 1e-4  # a column is dropped if the earlier ones leave less than this share of its length
LIMITS = Note(
    "It assumes no unmeasured confounding, no effect of one unit's policy on another, and that a dose means "
    "the same everywhere. Its interval is too narrow if a confounder is seen only through noisy proxies, or "
    "if the policy acts on one metric directly.",
    Kind.ASSUMPTION,
)


def adjusted(
    sample: Sample, names: Sequence[str] | None
) -> tuple[np.ndarray, tuple[str, ...], tuple[str, ...]]:
    """Draws of the coefficients of X's columns, the names of what was adjusted for, and notes."""
    data, design, units = sample.data, sample.problem.design, len(sample.data.units)
    adjusters = _chosen(sample.problem, names)
    gamma, sigma2 = _propensity(sample)
    varying, terms = Varying(design), len(design.propensity_terms)
    typical = varying.at(gamma.mean(axis=0), sigma2.mean())

    # The order decides which of two dependent columns is dropped: never a plain adjuster for a term of X.
    plain, own = _centred(list(adjusters.values()), units), _centred(design.fixed[1:], units)
    shapes = _shapes(list(adjusters), plain, units)
    bent = [row for shape in shapes.values() for row in shape.values()]
    rows = np.vstack([np.ones(units), plain, own, _centred(bent, units), typical])
    labels = ["intercept", *adjusters, *design.names[1 : len(own) + 1]]
    labels += [*chain(*shapes.values()), *design.names[len(own) + 1 :], *POWERS]
    first_own, first_varying = 1 + len(plain), len(rows) - len(typical)
    of_X = np.r_[first_own : first_own + len(own), first_varying : first_varying + terms]
    kept = _independent(rows, np.r_[:first_own, of_X])
    _check(sample, [labels[k] for k in kept if k in of_X], len(kept))
    # The powers of the expected dose would bring back any adjusters that were not chosen.
    complete = data.covariates.shape[1] + data.lagged_metrics.shape[1] <= len(adjusters.keys() - {BASELINE})
    start = first_own + len(own)
    included: list[str] = []
    for name, shape in shapes.items():
        extra, start = np.r_[start : start + len(shape)], start + len(shape)
        if name == "squares" and complete:
            extra = np.r_[extra, len(rows) - len(POWERS) : len(rows)]
        richer = _independent(rows, np.r_[kept, extra])
        if len(richer) <= ROOM[name] * units:
            kept, included = richer, [*included, name]
    kept = np.sort(kept)

    drawn = np.zeros((sample.size, len(rows)))
    fixed, chosen = rows[kept[kept < first_varying]], kept[kept >= first_varying] - first_varying
    drawn[:, kept] = _draw(sample, fixed, varying, chosen, gamma, sigma2)
    used = tuple(labels[k] for k in kept[1:] if k not in of_X or labels[k] not in TREATMENT_TERMS)
    if terms:
        used += (PROPENSITY_SCORE,)
    return np.insert(drawn[:, of_X], 0, 0, axis=1), used, _notes(data, list(adjusters), included)


def _shapes(names: list[str], rows: np.ndarray, units: int) -> dict[str, dict[str, np.ndarray]]:
    """Columns that let confounders act other than linearly: a square, products, and bends at the tertiles."""
    plain = dict(zip(names, rows, strict=True))
    shapes = {"squares": {f"{name} squared": x * x for name, x in plain.items()}}
    if 0 < math.comb(len(names), 2) <= ROOM["products"] * units:
        shapes["products"] = {f"{u} times {v}": plain[u] * plain[v] for u, v in combinations(names, 2)}
    shapes["bends"] = {
        f"{name} above its {end} tertile": np.maximum(x - np.quantile(x, share), 0)
        for name, x in plain.items()
        for end, share in (("lower", 1 / 3), ("upper", 2 / 3))
    }
    return shapes


def _chosen(problem: Problem, names: Sequence[str] | None) -> dict[str, np.ndarray]:
    """The adjusters by name. `names` may also hold the groups "covariates" and "lagged_metrics"."""
    data = problem.data
    columns = {str(name): values for name, values in data.covariates.items()}
    lags = {f"{name} (lagged)": values for name, values in problem.fitted.lagged_metrics.items()}
    groups = {"covariates": list(columns), "lagged_metrics": list(lags)}
    groups |= {str(name): [lag] for name, lag in zip(data.lagged_metrics, lags, strict=True)}
    columns |= lags
    if data.lagged_treatment is not None:
        columns[BASELINE] = data.lagged_treatment
    elif names is None and lags:
        raise InputError(
            "With lagged metrics but no baseline dose, the adjusted curve would miss the effect of a "
            "standing policy. Give lagged_treatment (a constant, for a new policy), or choose the adjusters, "
            "as in adjusters=['covariates']."
        )
    groups |= {name: [name] for name in columns}
    for name in names or ():
        if name not in groups:
            raise unknown("adjuster", name, groups)
    wanted = columns if names is None else {column for name in names for column in groups[name]}
    return {name: values.to_numpy() for name, values in columns.items() if name in wanted}


def _propensity(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """Draws of gamma and sigma2_T. A model without them needs only the least-squares gamma."""
    if "gamma" in sample.draws:
        return sample["gamma"], sample["sigma2_T"][:, 0]
    return np.tile(sample.problem.design.treatment.gamma, (sample.size, 1)), np.ones(sample.size)


def _centred(rows: Sequence[np.ndarray] | np.ndarray, units: int) -> np.ndarray:
    """Each row less its mean. What is constant but for rounding becomes exactly zero."""
    values = np.reshape(rows, (-1, units))
    varies = np.ptp(values, axis=1) > 1e-12 * np.abs(values).max(axis=1)
    return (values - values.mean(axis=1, keepdims=True)) * varies[:, None]


def _independent(rows: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Those of `order` whose rows are not determined by the rows before them."""
    basis = np.empty((len(order), rows.shape[1]))
    kept: list[int] = []
    for k in order:
        rest, earlier = rows[k], basis[: len(kept)]
        for _ in range(2):  # twice keeps the basis orthogonal to rounding
            rest = rest - (earlier @ rest) @ earlier
        if (length := np.linalg.norm(rest)) > _DEPENDENT * np.linalg.norm(rows[k]):
            basis[len(kept)] = rest / length
            kept.append(k)
    return np.array(kept, np.intp)


def _check(sample: Sample, terms_kept: list[str], columns: int) -> None:
    units = len(sample.data.units)
    if units - columns < FEWEST_SPARE_UNITS:
        raise InputError(
            f"{units} units are too few for the adjusted curve, which needs {FEWEST_SPARE_UNITS} more than "
            f"its {columns} columns. Choose fewer adjusters, or use adjust='gps'."
        )
    if sample.problem.model.uses("T") and "T" not in terms_kept:
        raise InputError(
            "The dose is determined by the adjusters: no unit changed its dose since the baseline, or all "
            "changed it alike. Leave lagged_treatment and the lagged metrics out, with "
            "adjusters=['covariates']."
        )


def _draw(
    sample: Sample,
    fixed: np.ndarray,
    varying: Varying,
    chosen: np.ndarray,
    gamma: np.ndarray,
    sigma2: np.ndarray,
) -> np.ndarray:
    nodes, rng = Nodes(sample, coarse=True), sample.generator("adjusted curve")
    columns = len(fixed) + len(chosen)
    response = sample.composite() / sample.scale
    response -= response.mean(axis=1, keepdims=True)
    noise = rng.standard_normal((sample.size, columns))
    noise /= np.sqrt(rng.chisquare(response.shape[1] - columns, (sample.size, 1)))
    ratio = sample["sigma2_H"] / (sample["tau2"] + sample.nugget)
    by_draw = (gamma, sigma2, nodes.log_phi, ratio[:, 0], response, noise)
    drawn = np.empty_like(noise)
    with one_blas_thread():
        for node, draws in nodes:
            drawn[draws] = coefficients(
                nodes.lattice, node, fixed, varying, chosen, *(x[draws] for x in by_draw)
            )
    if not np.isfinite(drawn).all():
        raise LacshError("The adjusters are too nearly dependent to tell apart. Choose fewer of them.")
    return drawn


def _notes(data: Data, adjusters: list[str], shapes: list[str]) -> tuple[str, ...]:
    if not adjusters:
        return ("Nothing was adjusted for, so this is an association, not an effect.",)
    names = ["the baseline dose" if name == BASELINE else name for name in adjusters]
    how = "; only linearly, since there are too few units for squares"
    how = f", and non-linear terms in them ({listing(shapes)})" if shapes else how
    notes = [f"The effect of the dose on the index, adjusted for {listing(names, len(names))}{how}."]
    lagged = any(f"{name} (lagged)" in adjusters for name in data.lagged_metrics)
    if lagged or BASELINE in adjusters:
        notes.append(
            "With the past held fixed, this is the one-year effect of changing the dose, not the effect of "
            "having long had the policy."
        )
    if lagged and BASELINE not in adjusters:
        notes.append("Without the baseline dose, the lagged metrics hide the effect of a standing policy.")
    if BASELINE in adjusters and data.treatment is not None and data.lagged_treatment is not None:
        T = data.treatment.to_numpy()
        changed = np.count_nonzero(np.abs(T - data.lagged_treatment.to_numpy()) > 1e-6 * T.std())
        if changed < len(T) / 2:
            notes.append(f"Only {changed} of {len(T)} units changed dose, and the curve rests on them.")
    return (*notes, LIMITS)

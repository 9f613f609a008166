"""Several fits side by side."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from lacsh.errors import InputError, listing
from lacsh.posterior import Posterior
from lacsh.summaries.scoring import total_error
from lacsh.summaries.table import Table


def compare(*fits: Posterior | Iterable[Posterior] | Mapping[str, Posterior], **named: Posterior) -> Table:
    """Compare how well fits of the same metrics predict a left-out unit.

    Parameters
    ----------
    *fits, **named : Fit
        Given one by one, by keyword, or as one list or dict. Fits of different units are compared on those
        that they share.

    Returns
    -------
    DataFrame
        By fit, the best first: elpd_loo, elpd_se, elpd_diff (from the best), elpd_diff_se, unreliable
        (units), waic, waic_se, waic_diff, waic_diff_se, and spearman (with the best fit's ranking).
    """
    by_name = _named(fits, named)
    first = next(iter(by_name.values()))
    fitted = [fit.data.units for fit in by_name.values()]
    units = reduce(lambda left, right: left.intersection(right, sort=False), fitted)
    if len(units) < 3:
        raise InputError("These fits share fewer than three units.")
    if any(fit.data.pillar_weights != first.data.pillar_weights for fit in by_name.values()):
        raise InputError(  # fixed weights take the metrics' covariance from the sample, which flatters them
            "Scores cannot choose between pillar weights, in which these fits differ. Compare the rankings."
        )
    terms = {}
    for name, fit in by_name.items():
        shift = _log_jacobian(first, fit, name, units)
        loo, waic = fit.loo(pointwise=True).loc[units], fit.waic(pointwise=True).loc[units, "waic"]
        terms[name] = {"elpd": loo["elpd_loo"] + shift, "waic": waic - 2 * shift, "bad": loo["unreliable"]}
    order = sorted(terms, key=lambda name: -terms[name]["elpd"].sum())
    rows = []
    for name in order:
        row: dict[str, float] = {}
        for score, column in (("elpd", "elpd_loo"), ("waic", "waic")):
            values, gap = terms[name][score], terms[name][score] - terms[order[0]][score]
            row |= {column: values.sum(), f"{score}_se": total_error(values)}
            row |= {f"{score}_diff": gap.sum(), f"{score}_diff_se": total_error(gap)}
        spearman = by_name[name].beside(by_name[order[0]]).attrs["spearman"]
        rows.append(row | {"unreliable": terms[name]["bad"].sum(), "spearman": spearman})
    notes = [f"{name}: {caveat}" for name, fit in by_name.items() for caveat in fit.caveats]
    if any(len(own) > len(units) for own in fitted):
        notes.append(f"Compared on the {len(units)} units that all of the fits have.")
    notes.append("A difference under twice its standard error is weak evidence.")
    return Table(rows, pd.Index(order, name="fit")).noted(*notes)


def _named(fits: tuple[Any, ...], named: dict[str, Posterior]) -> dict[str, Posterior]:
    given = fits[0] if len(fits) == 1 and isinstance(fits[0], Iterable) else fits
    if not isinstance(given, Mapping):
        given = {f"fit {number}": fit for number, fit in enumerate(given, 1)}
    by_name = {**given, **named}
    if len(by_name) < 2 or not all(isinstance(fit, Posterior) for fit in by_name.values()):
        raise InputError("compare needs two or more fits. Open a stored one with lacsh.load.")
    return by_name


def _log_jacobian(first: Posterior, fit: Posterior, name: str, units: pd.Index) -> np.ndarray:
    """What puts each unit's log density on the first fit's scale, since each fit standardises afresh."""
    ours, theirs = first.data.metrics.loc[units], fit.data.metrics.loc[units]
    if len(odd := ours.columns.symmetric_difference(theirs.columns)):
        raise InputError(f"Scores compare fits of the same metrics, but {name} differs in {listing(odd)}.")
    theirs = theirs[ours.columns]
    ours, theirs = ours - ours.mean(), theirs - theirs.mean()
    slopes = (ours * theirs).sum() / (ours**2).sum()
    same = np.isclose(theirs, ours * slopes, rtol=0, atol=1e-6 * theirs.std().to_numpy(), equal_nan=True)
    if not same.all():
        differing = listing(ours.columns[np.flatnonzero(~same.all(axis=0))])
        raise InputError(
            f"Scores compare fits of the same values, but those of {differing} differ in {name}."
        )
    return ours.notna().to_numpy() @ np.log(np.abs(slopes.to_numpy()))

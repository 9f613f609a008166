"""Reasons to doubt a fit, as plain sentences. Each function returns none or one."""

from __future__ import annotations

import numpy as np
import pandas as pd

from lacsh.data.components import leading_axis, z_scores
from lacsh.errors import listing
from lacsh.model.field import SpatialField
from lacsh.model.spec import Model
from lacsh.sampling.anchoring import MOST_MIRRORED
from lacsh.sampling.modes import find_modes
from lacsh.summaries.sample import Sample
from lacsh.summaries.table import interval

MOST_RHAT, LEAST_ESS = 1.01, 400
LEAST_AGREEMENT = 0.8  # between the index and the first principal component
MODES_APART, LEAST_MODE_SHARE = np.radians(30), 0.02  # of a second mode in the loadings' direction


def not_converged(diagnostics: pd.DataFrame) -> list[str]:
    rhat, ess = diagnostics["r_hat"].to_numpy(), diagnostics[["ess_bulk", "ess_tail"]].to_numpy().min(axis=1)
    names, faults = diagnostics.index, []
    if (unjudged := np.isnan(rhat) | np.isnan(ess)).all():
        faults.append("there are too few distinct draws to judge by")
    elif unjudged.any():
        faults.append(f"the draws of {listing(names[unjudged], most=3)} never move or are not finite")
    if (rhat >= MOST_RHAT).any():
        worst = int(np.nanargmax(rhat))
        faults.append(f"R-hat is {rhat[worst]:.3f} for {names[worst]} (it should be under {MOST_RHAT})")
    if (ess < LEAST_ESS).any():
        worst = int(np.nanargmin(ess))
        faults.append(f"{names[worst]} has an ESS of {int(ess[worst])} (it should be {LEAST_ESS} or more)")
    if not faults:
        return []
    return [f"This fit has not converged: {', and '.join(faults)}. Sample more before relying on it."]


def blurred_by_anchor(mirrored: float) -> list[str]:
    if mirrored <= MOST_MIRRORED:
        return []
    return [
        f"No unit is clearly low or high, so the anchor turned {mirrored:.1%} of the draws upside down. "
        "That widens the intervals: the metrics say little about a common index."
    ]


def lagged_metrics_in_model(model: Model) -> list[str]:
    if not model.uses("lagged_metrics"):
        return []
    return [
        "With lagged metrics among its terms (an LHFI model), the index is little more than their "
        "regression, and its intervals are too narrow. Use it to check for spatial dependence, not to rank."
    ]


def unidentified_range(sample: Sample) -> list[str]:
    """Whether phi's interval reaches a plateau, where every correlation is near one or near zero."""
    field = sample.problem.field
    if not isinstance(field, SpatialField):
        return []
    _, low, high = interval(sample["phi"], 0.9)[:, 0]
    nearest, longest = field.extent
    causes = []
    if low < nearest / 3:
        causes.append("no correlation even between neighbours")
    if high > 10 * longest:
        causes.append("a range far beyond the longest distance")
    if not causes:
        return []
    low_km, high_km = (f"{float(f'{1000 * end:.2g}'):,.9g}" for end in (low, high))
    return [
        f"The spatial range is not identified: the data allow {' and also '.join(causes)} (90% interval "
        f"{low_km} to {high_km} km). Do not interpret phi or sigma2_H. The results allow for this."
    ]


def far_from_common_factor(sample: Sample) -> list[str]:
    metrics = z_scores(sample.data.metrics.to_numpy())
    index = sample.identified("score").mean(axis=0)
    agreement = abs(np.corrcoef(index, metrics @ leading_axis(metrics))[0, 1])
    if agreement >= LEAST_AGREEMENT:
        return []
    return [
        f"The index correlates only {np.floor(100 * agreement) / 100:.2f} with the metrics' first principal "
        "component, so it may follow whichever metrics the treatment or the map predicts, not what they "
        "have in common. Check the loadings. The default model's index sees the metrics alone."
    ]


def competing_factors(sample: Sample) -> list[str]:
    """A second mode in the loadings' direction, or else a factor of like strength left in the residuals."""
    values = sample.problem.measurement.all_metrics.to_numpy()
    metrics, sd = z_scores(values), np.nanstd(values, axis=0, ddof=1)
    loadings = sample.identified("loading") / sd

    def named(axis: np.ndarray) -> str:
        size = np.abs(axis)
        strong = np.argsort(-size)[: np.count_nonzero(size >= 0.6 * size.max())]
        return listing(map(sample.data.label, sample.data.metrics.columns[strong]), most=5)

    advice = (
        "Consider a separate index for each." if sample.problem.joint else "Consider making each a pillar."
    )
    if sample.problem.joint and (modes := _two_modes(loadings)):
        main, second, share = modes
        return [
            f"The metrics hold two competing factors: {1 - share:.0%} of the draws follow {named(main)}; "
            f"{share:.0%} follow {named(second)}. The ranking mixes the two. {advice}"
        ]
    (units, size), typical = metrics.shape, loadings.mean(axis=0)
    residuals = metrics - np.outer(sample.identified("score").mean(axis=0), typical)
    rival = leading_axis(residuals)
    strength, noise = np.var(residuals @ rival, ddof=1), (1 + np.sqrt(size / units)) ** 2
    if strength > max(1.1 * noise, 2 / 3 * typical @ typical):
        one, other = _varimax(typical, np.sqrt(strength) * rival)
        return [
            "The metrics hold two competing factors of like strength, which one index cannot both follow: "
            f"{named(one)}; and {named(other)}. {advice}"
        ]
    return []


def _varimax(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two factors turned so that each has its own metrics: a blend and a contrast become two groups."""
    pair = first + 1j * second
    turned = pair * np.exp(-0.25j * np.angle(np.mean((pair**2 - np.mean(pair**2)) ** 2)))
    return turned.real, turned.imag


def _two_modes(loadings: np.ndarray) -> tuple[np.ndarray, np.ndarray, float] | None:
    """The two commonest axes of the loadings, if a valley parts them, and the share of the second."""
    axes, mode = find_modes(loadings[None], window=1, same=np.cos(MODES_APART))
    shares = np.bincount(mode[0]) / len(loadings)
    if len(axes) < 2 or shares[1] < LEAST_MODE_SHARE:
        return None
    directions = loadings / np.linalg.norm(loadings, axis=1, keepdims=True)
    main, second = axes[0], axes[1] * np.copysign(1, axes[0] @ axes[1])
    apart = np.arccos(min(main @ second, 1))
    # One diffuse mode also splits in two, but has no valley between the halves.
    across = (second - np.cos(apart) * main) / np.sin(apart)
    angle = np.arctan2(directions @ across, directions @ main)

    def count_near(centre: float) -> int:
        return int(np.count_nonzero(np.abs(np.cos(angle - centre)) > np.cos(apart / 6)))

    if count_near(apart) < 10 + 2 * count_near(apart / 2):
        return None
    return main, second, float(shares[1])

"""Reading the folders that lacsh 0.1 wrote. Its runs, of format 1, are all of the joint model."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from lacsh.data import Data
from lacsh.model.shrinkage import noise_share, usual_weight
from lacsh.model.spec import Model, Priors

NOTICE = (
    "This run was stored by lacsh 0.1, so it stays the paper's joint model. For today's default, fit into "
    "another folder, or with overwrite=True (--overwrite)."
)
_LISTED = re.compile(rb'<a class="file" href="((?:tables/|figures/)?[a-z0-9_]+\.[a-z]+)"')
_RANKING = b"unit,name,position,score,score_low,score_high,rank_median,rank_low,rank_high,group,outside"
_REPORTED = re.compile(
    r"(tables|figures)/(balance|breakdown|comparison_\d|covariate_balance|diagnostics|dose_response_covariates"
    r"|dose_response_gps|effect|index_map|latent_health|left_out|loading_probabilities|loadings"
    r"|metric_strongest|metric_weakest|missing_values|morans_i|notes|overlap|pairwise|parameters|policy_shift"
    r"|predictive_checks|predictive_scores|ranking|residual_covariances|residual_map|residuals"
    r"|spatial_correlation|top_probability|traces|uncertainty_map|weights"
    r"|validation_(holdout|numerics|placebo|robustness))\.(csv|svg|pdf|png)"
)
_HEADINGS = (
    b"fit,elpd_loo,elpd_se,elpd_diff,",
    b"unit,position,rank_median,rank_low,rank_high,other_position,",
)


def asked_priors(priors: Priors, data: Data, model: Model) -> Priors | None:
    """Only the filled-in priors were stored. What their family could have filled in counts as not given."""
    metrics, family = data.metrics.to_numpy(), replace(priors, nu=None, Psi=None)
    (units, size), variances = metrics.shape, np.nanvar(metrics, axis=0, ddof=1)
    usual = family.resolved(units, variances, noise_share(metrics))
    filled = [(usual.nu, np.array(usual.Psi))]
    if priors.family == "default":  # its weight could be doubled, up to three times
        filled += [(size + 1 + k * usual_weight(units, size), k * np.array(usual.Psi)) for k in (2, 4, 8)]
    asked = replace(
        priors,
        nu=None if any(nu == priors.nu for nu, _ in filled) else priors.nu,
        Psi=None if any(np.allclose(Psi, priors.Psi, rtol=1e-12) for _, Psi in filled) else priors.Psi,
    )
    return None if asked == Priors.usual(model) else asked


def comparable(inputs: dict[str, Any]) -> dict[str, Any]:
    """The inputs of a `Data`, less what format 1 did not tell apart, and names, which followed the files."""
    transforms = {name: kind for name, kind in inputs["transforms"].items() if kind != "none"}
    described = inputs["units"]
    if described is not None:  # it ignored the direction of an index to compare with
        described = described.assign(**described.select_dtypes(float).abs())
        described = described.drop(columns="name", errors="ignore")
    return (
        inputs
        | {"transforms": transforms, "notes": (), "left_out": (), "units": described}
        | dict.fromkeys(("higher_is_better", "history", "year", "variable_years"))
    )


def report_files(folder: Path) -> list[str]:
    """The page was then the only list of them. If it has been moved, the ranking shows that there was one."""
    page, ranking = folder / "report.html", folder / "ranking.csv"
    listed = _LISTED.findall(page.read_bytes()) if page.is_file() else []
    if b"ranking.csv" in listed:
        return [page.name, *map(bytes.decode, listed)]
    if not (ranking.is_file() and ranking.read_bytes().startswith(_RANKING) and (folder / "run").is_dir()):
        return []
    names = (path.relative_to(folder).as_posix() for path in folder.glob("*/*"))
    return [ranking.name, *filter(_REPORTED.fullmatch, names)]


def comparison_files(folder: Path) -> list[str]:
    """They had no list, so the tables are known by their headings, and each ladder by its table."""
    tables = [path for path in (folder / "comparison.csv", *folder.glob("ladder-1-*.csv")) if path.is_file()]
    names = [path.name for path in tables if path.read_bytes().startswith(_HEADINGS)]
    return names + [name.replace(".csv", ".svg") for name in names if name.startswith("ladder")]

"""A fit in a few lines, for a terminal or a notebook."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pandas as pd

from lacsh.errors import listing
from lacsh.summaries.table import paragraphs, wrapped

if TYPE_CHECKING:
    from lacsh.results import Fit
    from lacsh.summaries.sample import Sample


def notes(fit: Fit) -> tuple[str, ...]:
    data, found = fit.data, []
    if fit.problem.anchor is None and fit.anchor is not None:
        name = data.info["name"].to_dict()[fit.anchor.unit]
        found.append(f"{name} was picked as the low anchor, from the declared directions of the metrics.")
    if len(data.outside):
        names = listing(data.info["name"][data.outside.units])
        found.append(f"Scored after the fit, for lack of the treatment or a pre-treatment variable: {names}.")
    return tuple(found)


def subset_warning(sample: Sample, ranked: Sample) -> list[str]:
    total = sample.draws.chains * sample.draws.length
    if ranked.size == total:
        return []
    if sample.size == total:
        return [f"To bound memory, the ranking uses {ranked.size:,} evenly spaced draws of the {total:,}."]
    fewer = f" (the ranking {ranked.size:,})" if ranked.size < sample.size else ""
    return [
        f"To bound memory, summaries use at most {sample.size:,} evenly spaced draws of the {total:,}"
        f"{fewer}. The ESS shown is that of those draws."
    ]


def moved_by_policy(table: pd.DataFrame) -> str:
    moved = table[table["moved"]].sort_values("change", key=abs, ascending=False, kind="stable")
    if moved.empty:
        return "With no treatment in the model, every unit's rank stays inside its interval."
    rows = zip(moved["name"], moved["position"], moved["other_position"], strict=True)
    names = listing(f"{name} ({here:.0f} with it, {there:.0f} without)" for name, here, there in rows)
    return f"The policy in the model moves {len(moved)} of {len(table)} units beyond their interval: {names}."


def _lines(fit: Fit) -> list[str]:
    data, model = fit.data, fit.model
    treatment = "no treatment" if data.treatment is None else f"treatment {data.label('treatment')}"
    anchor = "" if fit.anchor is None else f", {fit.anchor.side} anchor {fit.anchor.unit}"
    lines = [
        f"LACSH fit of {len(data.units):,} units, {data.metrics.shape[1]} metrics, {treatment}",
        f"Terms: {listing(model.terms or ['intercept only'])}; spatial correlation: {model.correlation}; "
        f"{fit.priors.family} priors{anchor}",
        f"{fit.draws.chains} x {fit.draws.length:,} draws, {fit.settings.sampler} sampler, "
        f"seed {fit.settings.seed}",
    ]
    if fit.converged:
        table = fit.diagnostics()
        ess = table[["ess_bulk", "ess_tail"]].to_numpy().min()
        lines.append(f"Converged: largest R-hat {table['r_hat'].max():.3f}, smallest ESS {ess:,.0f}")
    return [*lines, *(f"Warning: {text}" for text in fit.warnings), *(f"Note: {text}" for text in fit.notes)]


def text(fit: Fit) -> str:
    return "\n".join(wrapped(_lines(fit)))


def page(fit: Fit) -> str:
    table = ""
    if fit.draws.length:
        shown = ["position", "name", "score", "score_low", "score_high", "rank_low", "rank_high"]
        classes = ["tex2jax_ignore", "mathjax_ignore"]
        table = fit.ranking()[shown].round(2).to_html(max_rows=10, classes=classes)
    return f"<div>{paragraphs(_lines(fit))}{table}</div>"

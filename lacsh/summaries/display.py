"""A fit in a few lines, for a terminal or a notebook."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from lacsh.errors import listing
from lacsh.model.problem import Problem
from lacsh.model.spec import Anchor
from lacsh.sampling.draws import Draws
from lacsh.summaries.sample import Sample
from lacsh.summaries.table import paragraphs


def model_name(problem: Problem) -> str:
    if problem.joint:
        return "the paper's joint model, whose scores also follow the dose and the neighbours"
    return "the default model, which ranks by the metrics alone"


def joint_remarks(problem: Problem, anchor: Anchor | None) -> list[str]:
    data, found = problem.data, []
    if problem.anchor is None and anchor is not None:
        name = data.info["name"].to_dict()[anchor.unit]
        found.append(f"{name} was picked as the low anchor, from the declared directions of the metrics.")
    if len(data.outside):
        names = listing(data.info["name"][data.outside.units])
        found.append(f"Scored after the fit, for lack of the treatment or a pre-treatment variable: {names}.")
    if data.pillars:
        found.append("The joint model has no pillars, so those that were declared are not used.")
    return found


def outside_remarks(problem: Problem) -> list[str]:
    """For the default model."""
    data = problem.data
    if names := listing(data.info["name"][~data.indexed.isin(data.units)]):
        return [f"Ranked like the rest, but without the data for the fit of policy and place: {names}."]
    return []


def starred(ranking: pd.DataFrame, joint: bool) -> tuple[pd.Series, str]:
    """The units whose scores rest on less than the others', and the footnote that says so."""
    if joint:
        why = "Scored after the fit, since it lacks the treatment or a pre-treatment variable."
        return ranking["outside"], why
    return ranking["observed"] < 0.9, "It lacks metrics that carry over a tenth of the weight."


def subset_warning(sample: Sample, ranked: Sample) -> list[str]:
    total = sample.draws.chains * sample.draws.length
    if ranked.size == total or sample.compact:
        return []
    if sample.size == total:
        return [f"To bound memory, the ranking uses {ranked.size:,} evenly spaced draws of the {total:,}."]
    fewer = f" (the ranking {ranked.size:,})" if ranked.size < sample.size else ""
    return [
        f"To bound memory, summaries use at most {sample.size:,} evenly spaced draws of the {total:,}"
        f"{fewer}. The ESS shown is that of those draws."
    ]


def moved_by_policy(table: pd.DataFrame, joint: bool) -> str:
    what, them = ("The policy in the model moves", "it") if joint else ("Policy and place move", "them")
    moved = table[table["moved"]].sort_values("change", key=abs, ascending=False, kind="stable")
    if moved.empty:
        return f"{what} no unit beyond its interval."
    rows = zip(moved["name"], moved["position"], moved["other_position"], strict=True)
    names = listing(f"{name} ({here:.0f} with {them}, {there:.0f} without)" for name, here, there in rows)
    return f"{what} {len(moved)} of {len(table)} units beyond their interval: {names}."


def heading(problem: Problem, anchor: Anchor | None, draws: Draws) -> list[str]:
    """What was fitted, and how."""
    data, model, settings = problem.data, problem.model, problem.settings
    treatment = "no treatment" if data.treatment is None else f"treatment {data.label('treatment')}"
    anchored = "" if anchor is None else f", {anchor.side} anchor {anchor.unit}"
    return [
        f"LACSH fit of {len(problem.measurement.units):,} units, {len(data.metrics.T)} metrics, {treatment}",
        f"Model: {model_name(problem)}",
        f"Terms: {listing(model.terms or ['intercept only'])}; spatial correlation: {model.correlation}; "
        f"{problem.priors.family} priors{anchored}",
        f"{draws.chains} x {draws.length:,} draws, {problem.sampler} sampler, seed {settings.seed}",
    ]


def page(lines: Sequence[str], ranking: pd.DataFrame | None) -> str:
    table = ""
    if ranking is not None:
        shown = ["name", "position", "score", "score_low", "score_high", "rank_low", "rank_high"]
        table = ranking[shown].round(2).to_html(max_rows=10, classes=["tex2jax_ignore", "mathjax_ignore"])
    return f"<div>{paragraphs(lines)}{table}</div>"

"""The ranking and the effect under each of the choices that a critic might have made differently."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lacsh.errors import InputError, listing
from lacsh.fitting import Fit
from lacsh.model.spec import CORRELATIONS, Anchor, Model, Priors
from lacsh.report.findings import Findings
from lacsh.summaries.adjustment import Adjusted
from lacsh.summaries.convergence import diagnose
from lacsh.summaries.dose import AdjustedCurves
from lacsh.summaries.past import Choices, Measured, Past
from lacsh.summaries.sample import COSTLY_DRAWS
from lacsh.validation.refits import LEVEL, Refit, refusals, without_effect
from lacsh.validation.replications import Outcome, Runner

Doses = tuple[float, float] | None  # the ends of the effect, if there is one
TITLE = "Robustness of the ranking and the effect"
MOST_MOVED = 0.1  # of the units, which is as many as their 90% intervals allow for
MOST_RHAT, TOP = 1.1, 10
CORRELATION_NAMES = {
    "none": "No spatial correlation",
    "exponential": "The exponential correlation",
    "matern32": "The Matérn 3/2 correlation",
    "matern52": "The Matérn 5/2 correlation",
}


@dataclass(frozen=True)
class Variant:
    name: str
    arguments: dict[str, Any] = field(default_factory=dict)
    metric: str | None = None  # to leave out
    units: list[Hashable] | None = None  # to keep
    inputs: dict[str, Any] = field(default_factory=dict)  # of the data, to change


def _other_data(fit: Fit, priors: Priors | None) -> Iterator[Variant]:
    data = fit.data
    for j, metric in enumerate(data.metrics.columns if data.metrics.shape[1] > 2 else ()):
        label = data.label(metric)
        shared = sum(data.label(other) == label for other in data.metrics.columns) > 1
        name = f"Without the metric {metric if shared else label}"
        yield Variant(name, {"priors": _without_metric(priors, j)}, metric=metric)
    regions = data.info["region"].dropna() if "region" in data.info else pd.Series()
    for region in sorted(set(regions.reindex(data.units).dropna())) if regions.nunique() > 1 else ():
        kept = data.info.index[data.info["region"] != region].tolist()
        yield Variant(f"Without the region {region}", units=kept)


def _other_indices(fit: Fit) -> Iterator[Variant]:
    data = fit.data
    if len(data.pillars) > 1 and len(set((data.pillar_weights or {}).values())) != 1:
        yield Variant("Equal weights for the pillars", {"pillar_weights": "equal"})
    if data.pillar_weights is not None:
        yield Variant("Learnt weights for the pillars", inputs={"pillar_weights": None})
    if len(suspects := fit.suspect_cells()):
        dropped = bool(suspects["dropped"].all())
        yield Variant(
            f"{'With' if dropped else 'Without'} the suspect values", {"drop_suspects": not dropped}
        )


def _other_joint_models(fit: Fit, priors: Priors | None) -> Iterator[Variant]:
    data, ranking = fit.data, fit.ranking().index
    if fit.model.treated:
        yield Variant("Without the treatment", {"model": fit.model.without_treatment()})
    assert fit.anchor is not None
    worst_first = ranking[ranking.isin(data.units)][::-1].tolist()
    for side, ends in (("low", worst_first), ("high", worst_first[::-1])):
        unit = next(unit for unit in ends if unit != fit.anchor.unit)
        yield Variant(f"{side.capitalize()} anchor {data.info['name'][unit]}", {"anchor": Anchor(unit, side)})
    for family, name in (("default", "The default priors"), ("paper", "The paper's priors")):
        if Priors(family) != (priors or Priors(fit.priors.family)):
            yield Variant(name, {"priors": family})
    tighter = replace(priors or Priors(fit.priors.family), log_phi_variance=4, log_sigma2_H_variance=4)
    yield Variant("Tighter priors on the variance and range", {"priors": tighter})
    for correlation in CORRELATIONS if fit.data.located else ():
        if correlation != fit.model.correlation:
            yield Variant(CORRELATION_NAMES[correlation], {"model": Model(fit.model.terms, correlation)})


def _without_metric(priors: Priors | None, j: int) -> Priors | None:
    if priors is None or np.ndim(priors.Psi) == 0:
        return priors
    Psi = np.delete(priors.Psi, j, 0)
    return replace(priors, Psi=Psi if Psi.ndim == 1 else np.delete(Psi, j, 1))


def replicate(refit: Refit, variant: Variant, doses: Doses, spatial: bool, seed: int) -> Outcome:
    data = refit.data.replace(**variant.inputs) if variant.inputs else refit.data
    if variant.metric is not None:
        data = data.replace(metrics=data.inputs["metrics"].drop(columns=variant.metric))
    if variant.units is not None:
        data = data.subset(variant.units)
    fit = refit.run(seed, data, **variant.arguments)
    if fit.joint:
        doses, spatial = doses if fit.model.treated else None, fit.problem.field.spatial
    # The default's scores are a formula in its loadings.
    watched = fit._sample.identified("score" if fit.joint else "loading")
    r_hat = diagnose(watched.reshape(fit.draws.chains, fit.draws.length, -1), ["r_hat"])
    return _outcome(fit, refit.data.indexed, doses, spatial) | {"r_hat": pd.Series(r_hat[:, 0]).max()}


def _outcome(fit: Fit, units: pd.Index, doses: Doses, spatial: bool) -> Outcome:
    """These units' scores, and the adjusted effect of moving between the doses."""
    scores = pd.Series(fit._scores.point, fit._scores.units) if fit.joint else fit._own.points(None)
    outcome = {"scores": scores.reindex(units).to_numpy()}
    if doses:
        with suppress(InputError):  # too few units are left to adjust
            past = Past(fit._sample.fewer(COSTLY_DRAWS), Measured.of(fit.problem), spatial)
            effect = AdjustedCurves(Adjusted(past, Choices())).effect(*doses, LEVEL).iloc[0]
            outcome |= {key: effect[key] for key in ("effect", "low", "high")}
    return outcome


def _outcomes(fit: Fit, runner: Runner, doses: Doses) -> dict[str, Outcome]:
    refit, spatial = Refit.short(fit).of_the_index(), fit.problem.field.spatial
    priors = refit.arguments["priors"]
    changes = [Variant("Nothing but the seed"), *_other_data(fit, priors)]
    changes += _other_joint_models(fit, priors) if fit.joint else _other_indices(fit)
    outcomes = runner.run(
        "Robustness", {change.name: partial(replicate, refit, change, doses, spatial) for change in changes}
    )
    if not fit.joint and doses and fit.data.located:
        # The default's index cannot feel the field, and its effect feels only whether there is one.
        name = CORRELATION_NAMES["none" if spatial else "exponential"]
        outcomes[name] = _outcome(fit, fit.data.indexed, doses, not spatial)
    return outcomes


def examine(fit: Fit, runner: Runner, replications: int | None = None) -> Findings:
    own = None if without_effect(fit) else fit.effect().iloc[0]
    outcomes = _outcomes(fit, runner, None if own is None else (own["from_dose"], own["to_dose"]))
    refused = refusals(outcomes)
    if not outcomes:
        return Findings("robustness", TITLE, tuple(refused), passed=False)

    top = min(TOP, len(fit.data.info) // 4)
    rows, movers, best = {}, Counter[str](), fit.ranking().head(top)["name"]
    for name, outcome in outcomes.items():
        both = fit.beside(pd.Series(outcome["scores"], fit.data.info.index, float), LEVEL)
        both = both[both["only_in"] == ""]
        furthest = both.iloc[both["change"].abs().argmax()]
        rows[name] = {
            "spearman": both.attrs["spearman"],
            "units": len(both),
            "moved": int(both["moved"].sum()),
            "furthest": furthest["name"],
            "places": -int(furthest["change"]),
        } | ({} if own is None else {key: outcome.get(key, np.nan) for key in ("effect", "low", "high")})
        movers.update(both["name"][both["moved"]])
        best = best.drop(both.index[both["other_position"] > top], errors="ignore")
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("change")

    shaken = table.index[table["moved"] > MOST_MOVED * table["units"]]
    sentences, flipped = _on_ranks(table, shaken, movers), []
    if len(best):
        sentences.append(f"In the top {top} in every refit that has them: {listing(best, top)}.")
    if own is not None:
        flipped = _flipped(table, own)
        table["flipped"] = table.index.isin(flipped)
        sentences.insert(0 if flipped and not len(shaken) else 1, _on_effect(table, own, flipped))
    if unsettled := [name for name, outcome in outcomes.items() if not outcome.get("r_hat", 1) < MOST_RHAT]:
        sentences.append(f"These short refits did not converge, so their rows are rough: {_list(unsettled)}.")
    details = {"most_moved": MOST_MOVED} | ({} if own is None else {"effect": own["effect"]})
    return Findings(
        "robustness", TITLE, (*sentences, *refused), table, not len(shaken) and not flipped, details
    )


def _list(names: Any) -> str:
    """Changes in mid-sentence. They may hold commas of their own."""
    texts = [name[0].lower() + name[1:] for name in names]
    return "; ".join(texts[:6]) + (f"; and {len(texts) - 6} more" if len(texts) > 6 else "")


def _on_ranks(table: pd.DataFrame, shaken: pd.Index, movers: Counter[str]) -> list[str]:
    verdict = (
        f"The ranking holds: none of {len(table)} changes moves more than a tenth of the units outside their "
        f"{LEVEL:.0%} rank intervals."
    )
    if len(shaken):
        worst_first = (table["moved"] / table["units"])[shaken].sort_values(ascending=False).index
        verdict = (
            f"{len(shaken)} of {len(table)} changes move more than a tenth of the units outside their "
            f"{LEVEL:.0%} rank intervals: {_list(worst_first)}."
        )
    least = table["spearman"].idxmin()
    sentences = [verdict, f"The lowest rank correlation is {table['spearman'].min():.3f} ({_list([least])})."]
    if movers:
        counts = (f"{name} ({count})" for name, count in movers.most_common(5))
        sentences.append(f"Moved most often, with the number of changes: {listing(counts)}.")
    return sentences


def _claim(effect: pd.Series) -> str:
    if effect["low"] > 0 or effect["high"] < 0:
        return "clearly positive" if effect["low"] > 0 else "clearly negative"
    return "not clearly different from zero"


def _flipped(table: pd.DataFrame, own: pd.Series) -> list[str]:
    """The changes under which the effect's interval makes another claim."""
    return [str(name) for name, row in table.dropna().iterrows() if _claim(row) != _claim(own)]


def _on_effect(table: pd.DataFrame, own: pd.Series, flipped: list[str]) -> str:
    outcome = f"That conclusion changes with: {_list(flipped)}." if flipped else "No change alters that."
    return (
        f"The effect of moving the dose from {own['from_dose']:.4g} to {own['to_dose']:.4g} is "
        f"{own['effect']:z.2g} index units, and is {_claim(own)}. {outcome} "
        f"Across the refits it runs from {table['effect'].min():z.2g} to {table['effect'].max():z.2g}."
    )

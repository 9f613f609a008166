"""The chapters on the metrics: their weights, and how each is tied to the index."""

from __future__ import annotations

import numpy as np

from lacsh import plots
from lacsh.plots.metrics import REVERSED
from lacsh.report import makeup, words
from lacsh.report.page import DRIVES, Page
from lacsh.report.words import chance, column, spans


def metrics_chapter(page: Page) -> None:
    fit, loadings, weights = page.fit, page.fit.loadings(), page.fit.weights()
    page.chapter("metrics", "What drives the index")
    order = weights["share"].sort_values(ascending=False, kind="stable").index
    loadings, weights, leading = loadings.loc[order], weights.loc[order], min(3, len(order) - 1)
    makeup.pillars(page)
    against = loadings["label"][loadings["high"] < 0]
    backwards = f"{words.quoted(against)} {'runs' if len(against) == 1 else 'run'} against the index"
    page.finding(
        DRIVES,
        f"{words.count(leading, 'metric carries', 'metrics carry')} "
        f"{weights['share'].iloc[:leading].sum():.0%} of the weight:",
        f"{words.quoted(weights['label'].iloc[:leading])}.",
        f"{backwards}: {page.noun} that score higher do worse there." if len(against) else "",
    )
    page.say(
        "The pillars' weights were fixed, and those within each pillar were learnt."
        if fit.data.pillar_weights
        else f"Nobody chose the weights. The index is what the {len(order)} metrics have in common.",
        "A metric's weight is how much it tells about the index, given the others, so metrics that repeat",
        "each other share their weight. Its loading is how far it rises, in its own standard deviations,",
        "when the index rises by one.",
    )
    labels = [page.results.labelled(name) for name in order]
    table = {
        "Metric": np.char.add(labels, np.where(loadings["reversed"], REVERSED, "")),
        "Share": column(weights["share"], words.percent),
        "Of the weight": words.bars(np.minimum(weights["share"], 0), None, np.maximum(weights["share"], 0)),
        "Loading": column(loadings["loading"]),
        "Its 90% interval": spans(loadings["low"], loadings["high"]),
    }
    if fit.joint:  # the default's loadings cannot be negative
        table["Chance above 0"] = column(loadings["p_positive"], chance)
    note = "An arrow marks a metric that is better when lower." if loadings["reversed"].any() else ""
    page.table("The metrics", table, note, folded=False)
    if not fit.joint:
        makeup.short_list(page)
    page.save("loadings", fit.loadings())
    page.save("weights", fit.weights())
    page.save("loading_probabilities", fit.loading_probabilities())


def measurement_chapter(page: Page) -> None:
    fit = page.fit
    page.chapter("measurement", "From the metrics to the index")
    if not fit.joint:
        page.add("list", items=fit.notes)
        makeup.transforms(page)
    strength = fit.loadings()["loading"].abs() / fit.problem.measurement.metrics.std()
    for name, metric in (("strongest", strength.idxmax()), ("weakest", strength.idxmin())):
        ax = plots.metric(fit, metric)  # type: ignore[arg-type]
        page.figure(f"metric_{name}", ax, f"The metric with the {name} tie to the index.")

"""The chapters on the index: the ranking, the map, the metrics, and other rankings beside it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from lacsh import plots
from lacsh.notes import Kind, of_kind
from lacsh.plots import groups
from lacsh.plots.atlas import can_place
from lacsh.plots.metrics import REVERSED, arrow, model_parts
from lacsh.plots.style import number
from lacsh.report import areas, makeup, words, years
from lacsh.report.page import Page
from lacsh.report.words import chance, column, fixed, spans
from lacsh.summaries.display import starred

MOST_PAIRED = 300  # units in the table of pairs, which grows as their square
MOST_LISTED, AT_EACH_END = 2000, 100  # units in the table. The rest of a longer ranking are found by a search
MOST_COMPARISONS = 6


def ranking_chapter(page: Page) -> None:
    fit, table = page.fit, page.fit.ranking()
    page.chapter("ranking", "The ranking")
    _findings(page, table)
    page.say(
        f"A score of 0 is the average of the fitted {page.noun}, and one index unit is their standard",
        "deviation. Each interval holds the true value with probability 90%, if the model is right.",
        "A new tier starts at the first place that is almost surely (95%) behind the last tier's first.",
    )
    page.say(*of_kind(table.attrs["notes"], Kind.WARNING))
    page.save("ranking", table[["name", *table.columns.drop("name")]], folder="")
    top = 10 if len(table) > 30 else 3
    pairs, best = fit.pairwise(table.index[:MOST_PAIRED]), fit.probability_top(top)
    page.save("pairwise", pairs)
    page.save("top_probability", best.rename(columns={"probability": f"p_top_{top}"}))
    page.save("breakdown", fit.breakdown())
    labels = groups.columns(fit.data)
    about, everyone = fit.data.info.loc[table.index, labels].fillna("").astype(str), None
    if len(table) > MOST_LISTED:
        everyone = areas.directory(table, fit.quantiles(10)["quantile"], about)
        table = pd.concat([table.head(AT_EACH_END), table.tail(AT_EACH_END)])
        pairs = pairs.iloc[:AT_EACH_END, :AT_EACH_END]
    stars, footnote = starred(table, fit.joint)
    rows = _rows(table.assign(star=stars), best["probability"][table.index], about.loc[table.index])
    shown = {"rows": rows, "group": labels[:1], "top": top, "trends": years.trends(fit, table.index)}
    details = _details(page, table, pairs)
    page.add("ranking", details=details, footnote=footnote * bool(stars.any()), everyone=everyone, **shown)
    page.figure("ranking", plots.ranking(fit), "Scores and their 90% intervals.")
    if can_place(fit.data):
        caption = "Borders imply no view on any territory's status." if page.noun == "countries" else ""
        page.figure("index_map", plots.index_map(fit), "The index.", caption)
        caption = "Darker is less certain."
        page.figure("uncertainty_map", plots.uncertainty_map(fit), "How uncertain each score is.", caption)


def _findings(page: Page, table: pd.DataFrame) -> None:
    names, tiers = table["name"].map(words.unit), table["group"].max()
    rivals = int((table["group"] == 1).sum()) - 1
    first = chance(page.fit.probability_top(1)["probability"].iloc[0])
    leaders = names[table["position"] == 1]
    verb, next_two = "ranks" if len(leaders) == 1 else "tie for", names.iloc[len(leaders) :][:2]
    leads, order = ("is lowest", ", from the lowest score") if page.fit.data.worst_first else ("leads", "")
    page.finding(
        f"{words.series(leaders)} {verb} first of {len(table):,} {page.noun}{order}.",
        f"The chance that {'it' if len(leaders) == 1 else leaders.iloc[0]} truly {leads} is {first}"
        + (f", and the data cannot tell it from the next {rivals:,}." if rivals > 1 else "."),
        f"{words.series(next_two)} come next, and {names.iloc[-1]} comes last.",
    )
    width = (table["rank_high"] - table["rank_low"] + 1).median()
    page.finding(
        f"The data separate {tiers:,} tiers." if tiers > 1 else "The data cannot separate them into tiers.",
        f"A typical rank's 90% interval spans {words.count(round(width), 'place')}"
        + (", so smaller differences in rank mean little." if width > 2 else "."),
    )


def _rows(table: pd.DataFrame, top: pd.Series, groups: pd.DataFrame) -> list[dict[Any, Any]]:
    about = groups.to_numpy().tolist()
    ends = table[["score_low", "score", "score_high"]].to_numpy()
    bars = (100 * (ends - ends.min()) / (np.ptp(ends) or 1)).round(1).tolist()
    written = {
        "score_text": column(table["score"]),
        "interval": spans(table["score_low"], table["score_high"]),
        "ranks": spans(table["rank_low"], table["rank_high"], "{:,}".format),
        "top_text": [text.replace("over ", ">").replace("under ", "<") for text in map(chance, top)],
    }
    return [
        {**row, "about": about[i], "bar": bars[i], **{key: texts[i] for key, texts in written.items()}}
        for i, row in enumerate(table.assign(unit=table.index, top=top).to_dict("records"))
    ]


def _details(page: Page, table: pd.DataFrame, pairs: pd.DataFrame) -> dict[str, Any]:
    """What the page's script needs to open a row. Every list is in the order of the ranking."""
    fit, data = page.fit, page.fit.data
    metrics = data.metrics.columns
    given = data.inputs
    values = given["metrics"].loc[table.index, metrics].to_numpy(float)
    doses = np.full(len(table), np.nan) if data.treatment is None else given["treatment"].loc[table.index]
    return {
        "metrics": len(metrics),
        "labels": [*(data.label(name) + arrow(fit, name) for name in metrics), *model_parts(fit)],
        "values": [[*column(row, number), ""] for row in np.column_stack([values, doses]).tolist()],
        "parts": fit.breakdown().loc[table.index].to_numpy().round(3).tolist(),
        "above": (100 * pairs.to_numpy()).round().astype(int).tolist(),
    }


def metrics_chapter(page: Page) -> None:
    fit, loadings, weights = page.fit, page.fit.loadings(), page.fit.weights()
    page.chapter("metrics", "What the index measures")
    order = weights["share"].sort_values(ascending=False, kind="stable").index
    loadings, weights, leading = loadings.loc[order], weights.loc[order], min(3, len(order) - 1)
    against = loadings["label"][loadings["high"] < 0]
    backwards = f"{words.quoted(against)} {'runs' if len(against) == 1 else 'run'} against the index"
    page.finding(
        f"{words.count(leading, 'metric carries', 'metrics carry')} "
        f"{weights['share'].iloc[:leading].sum():.0%} of the metrics' weight:",
        f"{words.quoted(weights['label'].iloc[:leading])}.",
        f"{backwards}: {page.noun} that score higher do worse there." if len(against) else "",
    )
    page.say(
        "The pillars' weights were fixed, and those within each pillar were learnt."
        if fit.data.pillar_weights
        else f"Nobody chose the weights. The index is what the {len(order)} metrics have in common.",
        "A metric's loading is how far it rises when the index rises by one unit.",
        "Its weight is how much it tells about the index, given the others, so metrics that repeat each",
        "other share their weight.",
        "An arrow marks a metric that was reversed, because lower is better."
        if loadings["reversed"].any()
        else "",
    )
    if not fit.joint:
        page.add("list", items=fit.notes)
    page.figure("loadings", plots.loadings(fit), "How closely each metric follows the index.")
    page.figure("weights", plots.weights(fit), "The weights that the index implies.")
    table = {
        "Metric": loadings["label"] + np.where(loadings["reversed"], REVERSED, ""),
        "Loading": column(loadings["loading"]),
        "Its 90% interval": spans(loadings["low"], loadings["high"]),
        "Chance above 0": column(loadings["p_positive"], chance),
        "Weight": column(weights["weight"]),
        "Share": column(weights["share"], words.percent),
    }
    if not fit.joint:  # whose loadings cannot be negative
        del table["Chance above 0"]
    page.table("Loadings and weights", table, "The shares are of the weight in all, and sum to 100%.")
    if not fit.joint:
        makeup.short_list(page)
        makeup.transforms(page)
    strength = loadings["loading"].abs() / fit.problem.measurement.metrics.std()[order]
    for name, metric in (("strongest", strength.idxmax()), ("weakest", strength.idxmin())):
        ax = plots.metric(fit, metric)  # type: ignore[arg-type]
        page.figure(f"metric_{name}", ax, f"The metric with the {name} tie to the index.")
    page.save("loadings", fit.loadings())
    page.save("weights", fit.weights())
    page.save("loading_probabilities", fit.loading_probabilities())


def comparisons_chapter(page: Page) -> None:
    fit, names = page.fit, page.fit.data.comparisons
    if not names:
        return
    page.chapter("comparisons", "Beside other indices")
    page.say(
        "Each pair is ranked over the units that both have.",
        "A higher value of the other index is taken as better.",
    )
    for place, name in enumerate(names[:MOST_COMPARISONS], 1):
        label = fit.data.label(name)
        page.heading(label)
        with page.unless_refused("The comparison is"):
            table = fit.beside(name)
            shared = table[table["only_in"] == ""]
            lead = f"The rank correlation with “{label}” is {fixed(table.attrs['spearman'])}."
            moved = f"{shared['moved'].sum():,} of {len(shared):,} {page.noun}"
            apart = f"It ranks {moved} outside their interval on this index."
            page.finding(lead, apart)
            page.say(lead, apart)
            page.figure(f"comparison_{place}", plots.ladder(fit, name), f"This index beside “{label}”.")
            page.save(f"comparison_{place}", table.assign(compared_with=label))
    if rest := names[MOST_COMPARISONS:]:
        page.say(f"For {words.quoted(rest)}, call fit.beside(name) in Python.")

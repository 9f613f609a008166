"""The chapters on what the default index is made of: its pillars, its short list and its transforms."""

from __future__ import annotations

import pandas as pd

from lacsh import plots
from lacsh.plots.style import number
from lacsh.report import words
from lacsh.report.page import Page
from lacsh.report.words import column, percent, whole

MOST_PILLARS = 12  # that get a column on the page; the file has them all
MOST_PANELS = 40  # of transforms: those of the metrics with most weight


def pillars_chapter(page: Page) -> None:
    fit = page.fit
    if fit.joint or len(fit.data.pillars) < 2:
        return
    page.chapter("pillars", "The pillars")
    pillars, overall = fit.pillars(), fit.ranking()
    rankings = {name: fit.ranking(pillar=name) for name in fit.data.pillars}
    how = "fixed in advance" if fit.data.pillar_weights else "learnt from how closely each follows the others"
    shares = [f"{name} {percent(share)}" for name, share in pillars["share"].items()]
    page.finding(
        f"The index has {len(pillars)} pillars.", f"Their weights were {how}: {words.series(shares, 8)}."
    )
    page.say(
        f"A pillar's score comes from its own metrics alone. The pillars' weights in the index were {how}.",
        "A pillar of one metric is that metric, so its score has no interval.",
    )
    shown = {
        "Pillar": pillars.index,
        "Share": column(pillars["share"], percent),
        "Metrics": [words.quoted(map(fit.data.label, members), 8) for members in pillars["metrics"]],
        "First": [words.series(table["name"][table["position"] == 1], 3) for table in rankings.values()],
    }
    page.table("What is in each", shown)
    page.figure(
        "pillars", plots.pillars(fit), "Each pillar against the index.", f"A dot for each of the {page.noun}."
    )
    places = {
        f"On {name}": whole(table["position"].reindex(overall.index))
        for name, table in list(rankings.items())[:MOST_PILLARS]
    }
    page.table("Places by pillar", {"#": whole(overall["position"]), "Name": overall["name"], **places})
    page.save("pillars", pillars.assign(metrics=pillars["metrics"].map(", ".join)))
    page.save(
        "pillar_rankings", pd.concat(map(pd.DataFrame, rankings.values()), keys=rankings, names=["pillar"])
    )
    page.save("pillar_breakdown", fit.breakdown(by="pillar"))


def short_list(page: Page) -> None:
    table = page.fit.short_list()
    shown = {
        "Metric": table["label"],
        "Variance explained, with those above": column(table["r_squared"], percent),
    }
    page.table("The short list", shown, "These few metrics would give nearly the same scores.")
    page.save("short_list", table)


def transforms(page: Page) -> None:
    fit = page.fit
    heaviest = fit.weights()["share"].nlargest(MOST_PANELS).index
    names = fit.data.metrics.columns.intersection(heaviest, sort=False)
    caption = (
        "A transform is learnt to be straight in what the other metrics predict, and never changes an order."
    )
    page.figure(
        "transforms", plots.transforms(fit, metrics=names), "How each metric was transformed.", caption
    )
    page.save("transformed_metrics", fit.transformed())


def suspect_cells(page: Page) -> None:
    table = page.fit.suspect_cells()
    if table.empty:
        return
    fate = "treated as missing" if table["dropped"].all() else "kept"
    page.check(
        "note",
        "Suspect values",
        f"{words.count(len(table), 'value is', 'values are')} worth checking, and {fate}.",
    )
    shown = {
        "Name": table["name"],
        "Metric": table["label"],
        "Value": column(table["value"], number),
        "Median of all": column(table["median"], number),
    }
    page.table(
        "Suspect values",
        shown,
        f"Each is far from what the other metrics or {page.noun} suggest. They are {fate}.",
    )
    page.save("suspect_cells", table)

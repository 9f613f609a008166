"""What the default index is made of: its pillars, its short list, its transforms and its suspect values."""

from __future__ import annotations

import pandas as pd

from lacsh import plots
from lacsh.plots.style import number
from lacsh.report import words
from lacsh.report.page import DRIVES, Page
from lacsh.report.results import for_readers
from lacsh.report.words import column, percent

MOST_PANELS = 40  # of transforms: those of the metrics with most weight


def pillars(page: Page) -> None:
    fit, rankings = page.fit, page.results.pillars
    if not rankings:
        return
    table = fit.pillars()
    how = "fixed in advance" if fit.data.pillar_weights else "learnt from how closely each follows the others"
    shares = [f"{name} {percent(share)}" for name, share in table["share"].items()]
    page.finding(
        DRIVES,
        f"The index has {len(table)} pillars.",
        f"Their weights were {how}: {words.series(shares, 8)}.",
    )
    page.say(
        f"A pillar's score comes from its own metrics alone. The pillars' weights in the index were {how}."
    )
    shown = {
        "Pillar": table.index,
        "Share": column(table["share"], percent),
        "Metrics": ["; ".join(map(fit.data.label, members)) for members in table["metrics"]],
        "First": [words.series(own["name"][own["position"] == 1], 3) for own in rankings.values()],
    }
    page.table("The pillars", shown, folded=False)
    caption = f"A dot for each of the {page.noun}, in index units."
    page.figure("pillars", plots.pillars(fit), "Each pillar against the index.", caption)
    page.save("pillars", table.assign(metrics=table["metrics"].map(", ".join)))
    page.save(
        "pillar_rankings", for_readers(page.results.scale.added_to(pd.concat(rankings, names=["pillar"])))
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
    page.save("transformed_metrics", fit.transformed())
    learnt = fit._part.learnt  # a declared one is a formula, which the table of variables names
    if len(learnt):
        names = learnt.intersection(fit.weights()["share"][learnt].nlargest(MOST_PANELS).index, sort=False)
        caption = "Each is straight in what the other metrics predict, and never changes an order."
        page.figure("transforms", plots.transforms(fit, metrics=names), "The learnt transforms.", caption)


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
        "Name": words.links(table.droplevel("metric")),
        "Metric": map(page.results.labelled, table.index.get_level_values("metric")),
        "Value": column(table["value"], number),
        "Median of all": column(table["median"], number),
    }
    page.table(
        "Suspect values",
        shown,
        f"Each is far from what the other metrics or {page.noun} suggest. They are {fate}.",
    )
    page.save("suspect_cells", table, given=["value"])

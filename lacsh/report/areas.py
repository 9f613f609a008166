"""What a report of many units adds: their deciles, and the larger areas."""

from __future__ import annotations

from lacsh.data.inputs import POPULATION
from lacsh.report.page import Page
from lacsh.report.words import capital, spans, whole

FEWEST_FOR_DECILES = 100  # units
MOST_KINDS = 4  # of area


def areas_chapter(page: Page) -> None:
    """For each group of the table of units, if they have populations."""
    fit, info, scale = page.fit, page.fit.data.info, page.results.scale
    if len(info) >= FEWEST_FOR_DECILES:
        page.save("deciles", fit.quantiles(10))
    if fit.joint or POPULATION not in info:
        return
    sizes = info.select_dtypes(exclude="number").drop(columns="name").nunique()
    kinds = sizes.index[sizes.between(2, len(info) // 2)][:MOST_KINDS]
    if kinds.empty:
        return
    page.chapter("areas", "Larger areas")
    page.say(
        f"An area's score is the mean over its {page.noun}, weighted by their populations. Its interval",
        "comes from how far its own metrics disagree, since an error that neighbours share does not",
        "average away.",
    )
    for place, name in enumerate(kinds, 1):
        with page.unless_refused(f"The areas of “{name}” are"):
            table = fit.aggregate(name)
            shown = {
                "#": whole(table["position"]),
                "Name": table["name"],
                "Score": scale.scores(table["score"]),
                "90% interval": spans(table["score_low"], table["score_high"], scale.score),
                "90% of ranks": spans(table["rank_low"], table["rank_high"], "{:,}".format),
                capital(page.noun): whole(table["units"]),
                "Population": whole(table[POPULATION]),
            }
            shown |= {"Change": scale.changes(table["change"])} if "change" in table else {}
            page.table(f"By {name}".replace("_", " "), shown, " ".join(page.notes(table)))
            page.save(f"areas_{place}", table)

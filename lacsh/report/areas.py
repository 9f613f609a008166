"""What a report of many units adds: their deciles, the larger areas, and a list in which to find any one."""

from __future__ import annotations

import base64
import gzip
import json

import pandas as pd

from lacsh.data.inputs import POPULATION
from lacsh.report import words
from lacsh.report.page import Page
from lacsh.report.words import column, signed, spans, whole

FEWEST_FOR_DECILES = 100  # units
MOST_KINDS = 4  # of area


def areas_chapter(page: Page) -> None:
    """For each group of the table of units, if they have populations."""
    fit, info = page.fit, page.fit.data.info
    if len(info) >= FEWEST_FOR_DECILES:
        page.save("deciles", fit.quantiles(10))
    if fit.joint or POPULATION not in info:
        return
    page.chapter("areas", "Larger areas")
    page.say(
        "An area's score is the mean of its units', weighted by their populations. Its interval comes from",
        "how far its own metrics disagree, since an error that neighbours share does not average away.",
    )
    groups = info.select_dtypes(exclude="number").drop(columns="name").nunique()
    for place, name in enumerate(groups.index[groups.between(2, len(info) // 2)][:MOST_KINDS], 1):
        with page.unless_refused(f"The areas of “{name}” are"):
            table = fit.aggregate(name)
            shown = {
                "#": whole(table["position"]),
                "Name": table["name"],
                "Score": column(table["score"]),
                "90% interval": spans(table["score_low"], table["score_high"]),
                "90% of ranks": spans(table["rank_low"], table["rank_high"], "{:,}".format),
                page.noun.capitalize(): whole(table["units"]),
                "Population": whole(table[POPULATION]),
            }
            shown |= {"Change": column(table["change"], signed)} if "change" in table else {}
            page.table(f"By {name}".replace("_", " "), shown, " ".join(page.notes(table)))
            page.save(f"areas_{place}", table)


def directory(table: pd.DataFrame, deciles: pd.Series, about: pd.DataFrame) -> str:
    """Every unit's line of the ranking, as columns of JSON, compressed to some 25 bytes a unit."""
    columns = {
        "unit": table.index.map(str).tolist(),
        "name": table["name"].tolist(),
        "decile": deciles.tolist(),
    }
    columns |= {name: table[name].tolist() for name in ("position", "rank_low", "rank_high")}
    columns |= {name: table[name].round(2).tolist() for name in ("score", "score_low", "score_high")}
    columns["about"] = [words.series(filter(None, row)) for row in about.to_numpy().tolist()]
    packed = gzip.compress(json.dumps(columns, separators=(",", ":")).encode(), 6, mtime=0)
    return base64.b64encode(packed).decode()

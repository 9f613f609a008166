"""The chapter on the years, and each unit's change and sparkline for the ranking."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from lacsh import plots
from lacsh.notes import Kind, of_kind
from lacsh.plots.atlas import can_place
from lacsh.posterior import Posterior
from lacsh.report import words
from lacsh.report.page import Page
from lacsh.report.words import chance, column, fixed, signed, spans, whole

SPARK_WIDTH, SPARK_HEIGHT = 100, 30  # of its own coordinates


def movers(change: pd.DataFrame, noun: str) -> tuple[str, str]:
    """A finding's lead, and the rest."""
    names, sizes = change["name"].map(words.unit), change["change"]
    first = f"{names.iloc[0]} {'rose most' if sizes.iloc[0] > 0 else 'fell least'}"
    last = f"{names.iloc[-1]} {'fell most' if sizes.iloc[-1] < 0 else 'rose least'}"
    rose, fell = (
        f"{n:,}" if (n := sure.sum()) else "none"
        for sure in (change["change_low"] > 0, change["change_high"] < 0)
    )
    return (
        f"From {change.attrs['from_year']} to {change.attrs['to_year']}, {first}.",
        f"Its score changed by {signed(sizes.iloc[0])}, and the average by {signed(sizes.mean())}. "
        f"{last} ({signed(sizes.iloc[-1])}). Of {len(change):,} {noun}, {rose} clearly rose and {fell} "
        "clearly fell.",
    )


def years_chapter(page: Page) -> None:
    fit = page.fit
    if fit.joint or not fit.data.years:
        return
    page.chapter("years", "Over the years")
    with page.unless_refused("The changes are"):
        change = fit.change()
        page.finding(*movers(change, page.noun))
        page.say(
            f"Every year is measured with the transforms, weights and scale of {fit.data.year}, so adding a",
            "year never revises that one. A change's interval says how far the metrics disagree about it. A",
            "change is clear if that leaves out zero. The relative change is the change less the average.",
            *page.notes(change),
        )
        _figures(page)
        _tables(page, change)
        _ruler(page)


def _figures(page: Page) -> None:
    fit = page.fit
    page.figure("movers", plots.movers(fit), "The largest and the smallest changes.")
    caption = (
        "A band is the doubt about the level, most of which lasts, so changes are surer than it suggests."
    )
    page.figure("paths", plots.paths(fit), "The paths of those at each end.", caption)
    if can_place(fit.data):
        page.figure("change_map", plots.change_map(fit), "The change in each score.")


def _tables(page: Page, change: pd.DataFrame) -> None:
    fit, parts = page.fit, page.fit.change_breakdown()
    leading = parts.mul(np.sign(change["change"]), axis=0).idxmax(axis=1)
    shown = {
        "Name": change["name"],
        "Change": column(change["change"], signed),
        "Its 90% interval": spans(change["change_low"], change["change_high"]),
        "Chance of a rise": column(change["p_rise"], chance),
        "Relative change": column(change["relative"], signed),
        "Place before": whole(change["position_from"]),
        "Place after": whole(change["position_to"]),
        "Most from": leading.map(fit.data.label),
    }
    page.table("Every change", shown, f"Places are among the {page.noun} that have both years.")
    page.save("change", change.assign(from_year=change.attrs["from_year"], to_year=change.attrs["to_year"]))
    page.save("change_breakdown", parts)
    page.save("paths", fit.paths())
    if len(fit.data.pillars) > 1:
        page.save("pillar_change_breakdown", fit.change_breakdown(by="pillar"))
        _pillar_paths(page)


def _pillar_paths(page: Page) -> None:
    found = {}
    for name in page.fit.data.pillars:
        with page.unless_refused(f"The paths of “{name}” are"):
            found[name] = pd.DataFrame(page.fit.paths(pillar=name))
    if found:
        table = pd.concat(found, names=["pillar"])
        world = table["world"].groupby(["year", "pillar"]).first().unstack()
        shown = {f"On {name}": column(world[name], fixed) for name in found}
        page.table("The average on each pillar", {"Year": world.index, **shown})
        page.save("pillar_paths", table)


def _ruler(page: Page) -> None:
    table = page.fit.drift()
    page.save("drift", table)
    if doubts := of_kind(table.attrs["notes"], Kind.WARNING):
        page.check("caution", "The other years", "The index may not suit every year.", doubts[0])
        page.heading("Where the index may not suit")
        page.add("list", items=doubts)
    else:
        page.check("pass", "The other years", "Each metric keeps its link to the index, and its range.")


def trends(fit: Posterior, units: pd.Index) -> dict[str, Any] | None:
    """For the ranking's rows. Sparklines share one scale, so a steeper one is a larger change."""
    if not fit._has_changes:
        return None
    change = fit.change()
    scores = fit.paths()["score"].unstack().reindex(units)
    top, bottom, years = scores.max(axis=1), scores.min(axis=1), scores.columns.to_numpy()
    x = (SPARK_WIDTH * (years - years[0]) / np.ptp(years)).round()
    y = SPARK_HEIGHT * (0.5 - scores.sub((top + bottom) / 2, axis=0) / ((top - bottom).max() or 1))
    sizes = change["change"].reindex(units)
    return {
        "span": change.attrs["span"],
        "years": f"{years[0]}\N{EN DASH}{years[-1]}",
        "box": f"-2 -2 {SPARK_WIDTH + 4} {SPARK_HEIGHT + 4}",
        "points": [
            " ".join(f"{a:.0f},{b:.1f}" for a, b in zip(x, row, strict=True) if b == b)
            for row in y.to_numpy()
        ],
        "texts": column(sizes, signed),
        "order": sizes.fillna(sizes.min() - 1).round(5).tolist(),
        "sure": ((change["change_low"] > 0) | (change["change_high"] < 0))
        .reindex(units, fill_value=False)
        .tolist(),
    }

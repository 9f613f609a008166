"""The chapter on the years."""

from __future__ import annotations

import pandas as pd

from lacsh.notes import Kind, of_kind
from lacsh.report import words
from lacsh.report.movers import movers
from lacsh.report.page import MOVED, Page
from lacsh.report.words import spans

AT_EACH_END = 8  # of the table of movers


def years_chapter(page: Page) -> None:
    fit = page.fit
    if fit.joint or not fit.data.years:
        return
    page.chapter("years", "Over the years")
    with page.unless_refused("The changes are"):
        change = fit.change()
        page.finding(MOVED, *movers(change, page.results))
        page.say(
            f"Every year is measured with the transforms, weights and scale of {fit.data.year}, so a rise",
            "means that the metrics improved. A change's interval says how far the metrics disagree about",
            "it, and the change is clear if that leaves out zero.",
        )
        page.add("trend")
        _movers(page, change)
        _save(page, change)
        _ruler(page, change)


def _movers(page: Page, change: pd.DataFrame) -> None:
    scale, notes = page.results.scale, page.notes(change)
    if len(change) > 2 * AT_EACH_END:
        change = change.iloc[[*range(AT_EACH_END), *range(-AT_EACH_END, 0)]]
    ranks = change[["position_from", "position_to"]].to_numpy().tolist()
    shown = {
        "Name": words.links(change),
        "Change": scale.changes(change["change"]),
        "": words.bars(change["change_low"], change["change"], change["change_high"], zero=True),
        "90% interval": spans(change["change_low"], change["change_high"], scale.change),
        "Rank": words.Figures(f"{then:,} \N{RIGHTWARDS ARROW} {now:,}" for then, now in ranks),
        "Most from": words.Asides(page.results.main_cause[change.index].map(page.fit.data.label)),
    }
    note = " ".join([f"Ranks are among the {page.noun} that have both years.", *notes])
    page.table(f"The largest and the smallest changes {change.attrs['span']}", shown, note)


def _save(page: Page, change: pd.DataFrame) -> None:
    fit, paths = page.fit, dict(page.results.paths)
    page.save("change", change.assign(from_year=change.attrs["from_year"], to_year=change.attrs["to_year"]))
    page.save("change_breakdown", fit.change_breakdown())
    page.save("paths", page.results.scale.added_to(paths.pop(None)))
    if paths:
        page.save("pillar_change_breakdown", fit.change_breakdown(by="pillar"))
        page.save("pillar_paths", page.results.scale.added_to(pd.concat(paths, names=["pillar"])))


def _ruler(page: Page, change: pd.DataFrame) -> None:
    """A shift that all units share moves no rank, and a fault in another year moves no change."""
    table = page.fit.drift()
    page.save("drift", table)
    doubts = of_kind(table.attrs["notes"], Kind.WARNING)
    if not doubts:
        page.check("pass", "The other years", "Each metric keeps its link to the index, and its range.")
        return
    page.table("Where the index may not suit other years", {"What was found": doubts}, folded=True)
    ends = table.index.isin([change.attrs["from_year"], change.attrs["to_year"]], level="year")
    if len(grave := table.index[ends & (table["turned"] | table["beyond"])].unique("metric")):
        page.check(
            "caution",
            "The other years",
            f"The changes {change.attrs['span']} lean on {words.quoted(map(page.fit.data.label, grave))},",
            "whose range or tie to the index differs between those years.",
            "See whether they hold over a shorter span, or without that.",
        )
    else:
        page.check("note", "The other years", doubts[0])

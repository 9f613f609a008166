"""The chapters on who stands where: the ranking, its groups, and the map."""

from __future__ import annotations

import pandas as pd

from lacsh.notes import Kind, of_kind
from lacsh.plots.atlas import can_place
from lacsh.report import words
from lacsh.report.page import LEADS, TRUST, Page
from lacsh.report.words import chance, spans, whole
from lacsh.summaries.group_names import group_title

MOST_GROUPS = 15  # in a table of averages
MOST_UNSCRIPTED = 300  # rows for a reader whose viewer runs no script


def ranking_chapter(page: Page) -> None:
    fit, table, scale = page.fit, page.results.ranking, page.results.scale
    page.chapter("ranking", "The ranking")
    _findings(page, table)
    page.say(
        scale.meaning(page.noun, page.results.year),
        "Each interval holds the true value with probability 90%, if the model is right.",
        "A new tier starts at the first place that is almost surely (95%) behind the last tier's first."
        if page.results.deciles is None
        else "Decile 1 holds the first tenth of the ranking.",
    )
    page.say(*of_kind(table.attrs["notes"], Kind.WARNING))
    first = table.head(MOST_UNSCRIPTED)
    shown = {
        "#": whole(first["position"]),
        "Name": first["name"],
        "Score": scale.scores(first["score"]),
        "90% of ranks": spans(first["rank_low"], first["rank_high"], "{:,}".format),
    }
    page.add("ranking", plain=page.laid_out("The ranking", shown, folded=False))
    for name in page.results.groups.columns:
        _averages(page, name)
    top = 10 if len(table) > 30 else 3
    published = page.results.published()
    page.save("ranking", published, folder="", given=published.columns[-fit.data.metrics.shape[1] :].tolist())
    page.save("pairwise", page.results.pairs)
    page.save("top_probability", fit.probability_top(top).rename(columns={"probability": f"p_top_{top}"}))
    page.save("breakdown", fit.breakdown())


def _findings(page: Page, table: pd.DataFrame) -> None:
    data, names, tiers = page.fit.data, table["name"].map(page.results.named), table["group"].max()
    rivals = int((table["group"] == 1).sum()) - 1
    first = chance(page.fit.probability_top(1)["probability"].iloc[0])
    leaders = names[table["position"] == 1]
    verb, next_two = "ranks" if len(leaders) == 1 else "tie for", names.iloc[len(leaders) :][:2]
    leads, order = ("is lowest", ", counting from the lowest score") if data.worst_first else ("leads", "")
    when = f" in {page.results.year}" if page.results.year else ""
    page.finding(
        LEADS,
        f"{words.series(leaders)} {verb} first of {len(table):,} {page.noun}{when}{order}.",
        f"{words.series(next_two)} come next, and {names.iloc[-1]} comes last.",
        f"The chance that {leaders.iloc[0]} truly {leads} is {first}"
        + (f", and the data cannot tell it from the next {rivals:,}." if rivals > 1 else "."),
    )
    width = (table["rank_high"] - table["rank_low"] + 1).median()
    page.finding(
        TRUST,
        f"The data separate {tiers:,} tiers." if tiers > 1 else "The data cannot separate them into tiers.",
        f"A typical rank's 90% interval spans {words.count(round(width), 'place')}"
        + (", so smaller differences in rank mean little." if width > 2 else "."),
    )


def _averages(page: Page, name: str) -> None:
    results, members = page.results, page.results.groups[name]
    by_group = results.ranking[members != ""].reset_index().groupby(members[members != ""].to_numpy())
    if by_group.ngroups > MOST_GROUPS:
        return
    means = by_group["score"].mean().sort_values(ascending=page.fit.data.worst_first, kind="stable")
    low, high = (by_group["score"].agg(end)[means.index] for end in ("min", "max"))
    title, note = group_title(page.fit.data, name), f"Every {results.one} counts equally."
    shown = {
        title: means.index,
        "Count": whole(by_group.size()[means.index]),
        "Average score": results.scale.scores(means),
        "Lowest to highest": words.bars(low, means, high),
        "First": words.links(by_group.first().loc[means.index].set_index("unit")),
    }
    if results.change is not None:
        changes = results.change["change"].groupby(members).mean().reindex(means.index)
        shown["Change"] = results.scale.changes(changes)
        note += f" The change is {results.change.attrs['span']}."
    page.table(f"By {title[:1].lower()}{title[1:]}", shown, note)


def map_chapter(page: Page) -> None:
    if can_place(page.fit.data):
        page.chapter("map", "The map")
        borders = "Borders imply no view on any territory's status." if page.results.of_countries else ""
        page.add("map", note=borders)

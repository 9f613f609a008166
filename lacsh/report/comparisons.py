"""The chapter that sets the ranking beside other indices."""

from __future__ import annotations

from functools import partial

from lacsh import plots
from lacsh.plots.scatter import biggest_gaps
from lacsh.report import words
from lacsh.report.page import TRUST, Page
from lacsh.report.words import fixed, spans, whole

MOST_COMPARISONS = 6
MOST_ON_A_LADDER = 40  # units
GAPS = 8  # each way


def comparisons_chapter(page: Page) -> None:
    fit, names = page.fit, page.fit.data.comparisons
    if not names:
        return
    page.chapter("comparisons", "Beside other indices")
    page.say(f"Each pair is ranked over the {page.noun} that both have.")
    for place, name in enumerate(names[:MOST_COMPARISONS], 1):
        page.heading(fit.data.label(name))
        with page.unless_refused("The comparison is"):
            _comparison(page, name, f"comparison_{place}")
    if rest := names[MOST_COMPARISONS:]:
        page.say(f"For {words.quoted(rest)}, call fit.beside(name) in Python.")


def _comparison(page: Page, name: str, file: str) -> None:
    fit, label = page.fit, page.fit.data.label(name)
    table = fit.beside(name)
    shared, gaps = table[table["only_in"] == ""], biggest_gaps(table, GAPS)
    lead = f"The rank correlation with “{label}” is {fixed(table.attrs['spearman'])}."
    apart = f"It ranks {shared['moved'].sum():,} of {len(shared):,} {page.noun} outside their interval here."
    page.finding(TRUST, lead, apart)
    page.say(lead, apart)
    plot = plots.ladder if len(shared) <= MOST_ON_A_LADDER else plots.beside
    page.figure(file, plot(fit, name), f"This index beside “{label}”.")
    page.save(file, table.assign(compared_with=label))
    if len(gaps):
        shown = {
            "Name": words.links(gaps),
            "Rank here": whole(gaps["position"]),
            "Its 90% interval": spans(gaps["rank_low"], gaps["rank_high"], "{:,.0f}".format),
            "Rank there": whole(there := gaps["other_position"] // 1),  # where ties share a mean rank
            "Places nearer first here": words.column(
                there - gaps["position"], partial(words.signed, decimals=0)
            ),
        }
        page.table("The biggest gaps", shown)

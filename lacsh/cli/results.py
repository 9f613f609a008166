"""What every command shows once it has a fit."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import pandas as pd
from typer import Exit

from lacsh.cli.terminal import say, show_table
from lacsh.errors import LacshError
from lacsh.fitting import Fit
from lacsh.report import effects, years
from lacsh.runs.stopping import Ending
from lacsh.summaries.display import model_name, starred

SHOWN = 10  # units at each end of the ranking
HEADINGS = ("#", "Unit", "Score", "90% interval", "Rank", "90% of ranks")


def present(fit: Fit, out: Path) -> None:
    """Print both ends of the ranking and the fit's warnings, and write the report into `out`."""
    if fit.partial and fit.history[-1]["ended"] == Ending.CTRL_C:
        raise Exit(130)
    if not fit.draws.length:
        raise LacshError("The run stopped before its first draw. Run the same command again to continue it.")
    show_ranking(fit.ranking(), fit.joint)
    say(f"This is {model_name(fit.problem)}. Scores are in standard deviations of the units.", "dim")
    if fit.data.worst_first:
        say("Rank 1 has the lowest score.", "dim")
    if fit._has_changes:
        say(" ".join(years.movers(fit.change(), "units")))
    for line in effects.headlines(fit):
        say(line)
    for note in fit.notes:
        say(f"Note: {note}")
    for warning in (*fit.warnings, *(fit._doubts() if fit._has_changes else ())):
        say(f"Warning: {warning}", "yellow")
    fit.report(out)
    say(f"Wrote {out / 'ranking.csv'} and {out / 'report.html'}.", "bold")


def show_ranking(ranking: pd.DataFrame, joint: bool) -> None:
    stars, footnote = starred(ranking, joint)
    ranking = ranking.assign(star=stars)
    ends = ranking if len(ranking) <= 2 * SHOWN + 1 else ranking.iloc[[*range(SHOWN), *range(-SHOWN, 0)]]
    rows = [_row(unit) for unit in ends.itertuples()]
    if len(ends) < len(ranking):
        rows.insert(SHOWN, ("", f"... {len(ranking) - len(ends):,} more", "", "", "", ""))
    say()
    show_table(HEADINGS, rows, right=[heading for heading in HEADINGS if heading != "Unit"])
    say()
    if ends["star"].any():
        say(f"* {footnote}", "dim")


def _row(unit: Any) -> tuple[str, ...]:
    return (
        str(unit.position),
        f"{unit.name}{' *' if unit.star else ''}",
        f"{unit.score:z.2f}",
        f"{unit.score_low:z.2f} to {unit.score_high:z5.2f}",
        f"{unit.rank_median:.0f}",
        f"{unit.rank_low:.0f} to {unit.rank_high:3.0f}",
    )

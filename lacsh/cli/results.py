"""What every command shows once it has a fit."""

from __future__ import annotations

from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
from typer import Exit

from lacsh.cli.terminal import say, show_table
from lacsh.errors import LacshError
from lacsh.fitting import Fit
from lacsh.report import compose, publish
from lacsh.report.results import Results
from lacsh.report.scale import Scale
from lacsh.runs.stopping import Ending
from lacsh.summaries.display import model_name, starred

SHOWN = 10  # units at each end of the ranking


def present(fit: Fit, out: Path) -> None:
    """Print both ends of the ranking and the report's findings, and write the report into `out`."""
    if fit.partial and fit.history[-1]["ended"] == Ending.CTRL_C:
        raise Exit(130)
    if not fit.draws.length:
        raise LacshError("The run stopped before its first draw. Run the same command again to continue it.")
    page = compose(fit, out)
    results = page.results
    show_ranking(results.ranking, results)
    say(f"This is {model_name(fit.problem)}. {results.scale.meaning(results.noun, results.year)}", "dim")
    if fit.data.worst_first:
        say("Rank 1 has the lowest score.", "dim")
    for note in fit.notes:
        say(f"Note: {note}", "dim")
    for question, answers in groupby(page.ordered_findings(), lambda answer: answer.question):
        say()
        say(question, "bold")
        for answer in answers:
            say(f"{answer.lead} {answer.text}".strip(), "yellow" if answer.doubt else "")
    say()
    for warning in fit.warnings:
        if not any(warning in answer.text for answer in page.findings):
            say(f"Warning: {warning}", "yellow")
    publish(page, out)
    say(f"Wrote {out / 'ranking.csv'}, {out / 'results.xlsx'} and {out / 'report.html'}.", "bold")


def show_ranking(ranking: pd.DataFrame, results: Results) -> None:
    stars, footnote = starred(ranking, results.fit.joint)
    ranking = ranking.assign(star=stars)
    ends = ranking if len(ranking) <= 2 * SHOWN + 1 else ranking.iloc[[*range(SHOWN), *range(-SHOWN, 0)]]
    rows = [_row(unit, results.scale) for unit in ends.itertuples()]
    if len(ends) < len(ranking):
        rows.insert(SHOWN, ("", f"... {len(ranking) - len(ends):,} more", "", "", ""))
    figures = ("Score", "90% interval", "90% of ranks")
    say()
    show_table(("#", results.heading, *figures), rows, right=("#", *figures))
    say()
    if ends["star"].any():
        say(f"* {footnote}", "dim")


def _row(unit: Any, scale: Scale) -> tuple[str, ...]:
    score, low, high = (
        f"{scale.level(value):z.{scale.decimals}f}" for value in (unit.score, unit.score_low, unit.score_high)
    )
    return (
        str(unit.position),
        f"{unit.name}{' *' if unit.star else ''}",
        score,
        f"{low} to {high:>5}",
        f"{unit.rank_low:.0f} to {unit.rank_high:3.0f}",
    )

"""What results.xlsx holds."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

import pandas as pd

from lacsh.report.files import WORKBOOK
from lacsh.report.page import MARKS, Page
from lacsh.report.results import Results
from lacsh.report.workbook import Sheet, format_for, workbook_bytes
from lacsh.summaries.group_names import group_title

MOST_CELLS = 1_000_000  # of a sheet other than the ranking: each takes some microseconds to write
KEPT = 5  # decimals of a score
MOST_NOTES = 2000  # of one kind
INTERVAL = "Low and high bound a 90% interval."


def add_workbook(page: Page) -> None:
    page.files[WORKBOOK] = results_workbook(page)


def results_workbook(page: Page) -> bytes:
    results, fit = page.results, page.fit
    sheets = [_ranking(results), *_pillars(results), *_years(results), _weights(results)]
    sheets += [*_effects(page), *_data(results), _notes(page)]
    warning = f"Do not rely on these results yet ({fit._faults}). " if fit.caveats else ""
    dated = results.title + (f" ({results.year})" if results.year else "")
    sheets = [replace(x, title=f"{dated}: {x.title}", note=warning + x.note) for x in map(_bounded, sheets)]
    created = datetime.fromisoformat(fit.history[-1]["started"][:10] if fit.history else "2000-01-01")
    return workbook_bytes(sheets, results.title, results.imprint.options.organisation or "", created)


def _bounded(sheet: Sheet) -> Sheet:
    if sheet.name == "Ranking" or sheet.table.size <= MOST_CELLS:
        return sheet
    note = f"Its {sheet.table.size:,} cells are too many for a workbook. See the CSV files, or use Python."
    return replace(sheet, note=note, table=sheet.table.iloc[:0])


def _by_unit(results: Results, columns: list[tuple[str, Any]], units: pd.Index | None = None) -> pd.DataFrame:
    """Headings come from the user too, so two may be the same."""
    units = results.ranking.index if units is None else units
    names = results.fit.data.tracked["name"].reindex(units)
    lead = [(results.heading, names), ("Code", pd.Series(units.map(str), units))]
    table = pd.concat([values.reindex(units) for _, values in lead + columns], axis=1, ignore_index=True)
    return table.set_axis([heading for heading, _ in lead + columns], axis=1)


def _as_scores(results: Results, *headings: str) -> dict[str, str]:
    return dict.fromkeys(headings, f"0.{'0' * results.scale.decimals}")


def _ranking(results: Results) -> Sheet:
    table, scale, data = results.ranking, results.scale, results.fit.data
    scores = {"Score": "score", "Score, low": "score_low", "Score, high": "score_high"}
    columns = [
        ("Rank", table["position"]),
        *((x, scale.level(table[name]).round(KEPT)) for x, name in scores.items()),
    ]
    columns += [("Rank, from", table["rank_low"]), ("Rank, to", table["rank_high"])]
    columns += [("Tier", table["group"])] if results.deciles is None else [("Decile", results.deciles)]
    columns += [(group_title(data, name), results.groups[name]) for name in results.groups.columns]
    note = f"{scale.meaning(results.noun, results.year)} Intervals are of 90%."
    return Sheet("Ranking", "the ranking", note, _by_unit(results, columns), _as_scores(results, *scores))


def _pillars(results: Results) -> Iterator[Sheet]:
    columns = []
    for name, table in results.pillars.items():
        columns += [
            (f"{name}: score", results.scale.level(table["score"]).round(KEPT)),
            (f"{name}: rank", table["position"]),
        ]
    if columns:
        formats = _as_scores(results, *(heading for heading, _ in columns[::2]))
        note = "A pillar's score comes from its own metrics alone."
        yield Sheet("Pillars", "the pillars", note, _by_unit(results, columns), formats)


def _years(results: Results) -> Iterator[Sheet]:
    if (change := results.change) is None:
        return
    scores = results.scale.level(results.paths[None]["score"].unstack("year")).round(KEPT)
    columns = [(str(year), scores[year]) for year in scores]
    note = f"Every year is measured with the transforms, weights and scale of {results.fit.data.year}."
    formats = _as_scores(results, *map(str, scores))
    yield Sheet("Years", "scores by year", note, _by_unit(results, columns), formats)
    sizes = {"Change": "change", "Low": "change_low", "High": "change_high"}
    columns = [(heading, results.scale.size(change[name])) for heading, name in sizes.items()]
    columns += [
        ("Chance of a rise", change["p_rise"]),
        (f"Rank in {change.attrs['from_year']}", change["position_from"]),
        (f"Rank in {change.attrs['to_year']}", change["position_to"]),
        ("Most from", results.main_cause.map(results.fit.data.label)),
    ]
    note = f"{INTERVAL} Ranks are among the {results.noun} that have both years."
    formats = _as_scores(results, *sizes) | {"Chance of a rise": "0%"}
    table = _by_unit(results, columns, change.index)
    yield Sheet("Changes", f"changes {change.attrs['span']}", note, table, formats)


def _weights(results: Results) -> Sheet:
    weights, loadings = results.fit.weights(), results.fit.loadings()
    table = results.variables.loc[weights.index].filter(["Variable", "Pillar", "Better when"])
    table["Share of the weight"], table["Weight"] = weights["share"], weights["weight"]
    table[["Loading", "Loading, low", "Loading, high"]] = loadings[["loading", "low", "high"]].to_numpy()
    note = f"A loading is how far a metric rises per index unit, after its transform. {INTERVAL}"
    table = table.sort_values("Share of the weight", ascending=False, kind="stable")
    return Sheet("Weights", "the weights", note, table, {"Share of the weight": "0.0%"})


def _effects(page: Page) -> Iterator[Sheet]:
    rows, scale = [], page.results.scale
    for finding in page.effects:
        headline = pd.DataFrame([finding.row()], [finding.years])
        table = page.fit.effect_over_time(policy=finding.policy.name) if finding.over_time else headline
        for years, row in table.iterrows():
            rows.append(
                {
                    "Policy": finding.policy.label,
                    "Change": finding.facts()["change"],
                    "After years": years,
                    **{name.capitalize(): scale.size(row[name]) for name in ("effect", "low", "high")},
                    "Chance above 0": row["p_positive"],
                    "Headline": " ".join(finding.headline()) if years == finding.years else "",
                }
            )
    if rows:
        note = f"Effects are on the score, in {'points' if scale.goalposts else 'index units'}. {INTERVAL}"
        table = pd.DataFrame(rows)
        formats = dict.fromkeys(
            ("Effect", "Low", "High"), format_for((table["High"] - table["Low"]).to_numpy())
        )
        yield Sheet("Effects", "what the policy does", note, table, formats | {"Chance above 0": "0%"})


def _data(results: Results) -> Iterator[Sheet]:
    columns = [(results.labelled(str(name)), values) for name, values in results.values.items()]
    note = "As given, before any transform. An empty cell is missing. The sheet Variables has the years."
    yield Sheet("Data", "the data used", note, _by_unit(results, columns))
    if (history := results.fit.data.history) is not None:
        history = history.dropna(how="all")
        table = _by_unit(results, [], history.index.unique("unit")).loc[
            history.index.get_level_values("unit")
        ]
        table.insert(2, "Year", history.index.get_level_values("year"), allow_duplicates=True)
        table = pd.concat([table.set_axis(history.index), history.rename(columns=results.labelled)], axis=1)
        yield Sheet("Data by year", "the data of every year", "As given.", table, {"Year": "0"})
    yield Sheet("Variables", "the variables", "Where each came from, and how it is used.", results.variables)


def _notes(page: Page) -> Sheet:
    fit, left_out = page.fit, page.fit.problem.left_out
    left_out = left_out[left_out["kind"] != "column"]
    kinds: list[list[tuple[str, str]]] = [
        [(x.question, f"{x.lead} {x.text}") for x in page.ordered_findings()],
        [(f"{x.title}: {MARKS[x.status].lower()}", x.text) for x in page.checks],
        [("The index", note) for note in fit.notes],
        [("The data", note) for note in fit.data.notes],
        [("Left out", f"{name}: {why}.") for name, why in left_out[["name", "reason"]].to_numpy()],
    ]
    table = pd.DataFrame([row for rows in kinds for row in rows[:MOST_NOTES]], columns=["On", "Note"])
    return Sheet("Notes", "findings and notes", page.citation, table, frozen=0)

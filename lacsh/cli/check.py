"""`lacsh check`."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lacsh.cli import options
from lacsh.cli.terminal import say, show_table
from lacsh.errors import listing, spans

if TYPE_CHECKING:
    import pandas as pd

    from lacsh.data import Data
    from lacsh.model.problem import Problem
    from lacsh.study.preparation import Preparation
    from lacsh.study.spec import Spec

KINDS = {
    "unit": "Units left out",
    "unmatched": "Rows that match no unit",
    "aggregate": "Aggregates left out",
    "column": "Columns left out",
}
BRIEF = 12  # lines in a section, and names in a line, without --all


def check(
    study: options.StudyFile,
    everything: Annotated[bool, Option("--all", help="Shorten no list.")] = False,
) -> None:
    """Show what a study would fit and what it leaves out.

    Whatever `lacsh fit` would refuse in the files or the settings is refused here too. Nothing is sampled,
    so the shares of the weight are estimates, and only a fit can judge the joint model's anchor.
    """
    from lacsh.fitting import Study
    from lacsh.summaries.display import model_name

    read, most = Study.read(study), None if everything else BRIEF
    prepared = read._preparation()
    try:
        data = introduced(prepared)
    finally:  # how the files were read may explain a refusal
        _show_section("Files", prepared.accounts(), None)
    say()
    _show_variables(read.spec, data)
    sections = {}
    for kind, title in KINDS.items():
        rows = data.left_out[data.left_out["kind"] == kind]
        if kind == "unit" and len(data.unplaced):
            sections["Units with no place, which only the joint model leaves out"] = [
                listing(data.unplaced, most or len(rows))
            ]
            rows = rows[~rows["name"].isin(data.unplaced)]
        reasons = rows["reason"] if everything else rows["reason"].map(lambda why: why.gist)
        groups = rows["name"].groupby(reasons, sort=False)
        lines = [f"{listing(names, len(names) if everything else BRIEF)}: {why}" for why, names in groups]
        sections[f"{title} ({len(rows)})"] = lines
    notes = [note for note in data.notes if note not in prepared.warnings]
    notes = [note if everything else textwrap.shorten(note, 200, placeholder=" ...") for note in notes]
    for title, lines in (sections | {f"Gaps and corrections ({len(notes)})": notes}).items():
        _show_section(title, lines, most)

    problem = read.problem(data)  # last, so that the lists above can explain a refusal
    _show_index(problem, most)
    anchor = "picked from the directions" if problem.anchor is None else problem.anchor.unit
    terms = listing(problem.model.terms or ["intercept only"])
    say()
    say(
        f"Ready to fit {model_name(problem)}. Terms: {terms}; spatial correlation: "
        f"{problem.model.correlation}; {problem.priors.family} priors; anchor {anchor}.",
        "bold",
    )


def introduced(prepared: Preparation) -> Data:
    """The data, once the user has been told what they hold and what is doubtful."""
    data = prepared.data()
    say(_headline(data), "bold")
    for warning in prepared.warnings:
        say(f"Warning: {warning}", "yellow")
    return data


def _headline(data: Data) -> str:
    from lacsh.data.roster import count_left_out

    kinds = data.left_out["kind"]
    treatment = "no treatment" if data.treatment is None else f"the treatment {data.label('treatment')!r}"
    if len(data.policies) > 1:
        treatment = f"the policies {listing(repr(data.label(name)) for name in data.policies)}"
    unmatched = data.left_out["name"][kinds == "unmatched"]
    sentences = [f"{len(data.indexed):,} units, {data.metrics.shape[1]} metrics and {treatment}."]
    if data.years:
        sentences.append(f"Years: {spans(data.years)}.")
    if len(data.outside):
        sentences.append(f"Lacking the treatment or a pre-treatment variable: {len(data.outside):,} of them.")
    if len(data.unplaced):
        sentences.append(f"Lacking a place: {len(data.unplaced):,} of them.")
    if dropped := count_left_out(data.left_out, data.unplaced):
        sentences.append(f"Left out: {dropped:,}.")
    if len(unmatched):
        sentences.append(f"Not matched to any unit: {listing(unmatched)}.")
    return " ".join(sentences)


def _show_index(problem: Problem, most: int | None) -> None:
    """What the default model will make of the metrics, as far as that can be known without sampling."""
    from lacsh.model.index.measurement import IndexMeasurement
    from lacsh.summaries import makeup

    part = problem.measurement
    if isinstance(part, IndexMeasurement):
        shares, composite = makeup.before_sampling(problem, part)
        pillar = {metric: name for name, members in problem.data.pillars.items() for metric in members}
        rows = [
            (x, f"{share:.0%}", pillar.get(str(x), "")) for x, share in zip(part.metrics, shares, strict=True)
        ]
        say()
        show_table(("Metric", "Likely share", "Pillar" if pillar else ""), rows, right=["Likely share"])
        _show_section("The index", makeup.remarks(part, shares, composite), None)
        cells = makeup.in_words(makeup.suspect_cells(part))
        _show_section(
            f"Suspect values, which are {makeup.fate_of_suspects(part)} ({len(cells)})", cells, most
        )
    for warning in makeup.contradicted_directions(problem):
        say(f"Warning: {warning}", "yellow")


def _show_variables(spec: Spec, data: Data) -> None:
    from lacsh.study.periods import Timeline

    inputs, timeline = data.inputs, Timeline(spec)
    lagged = {
        *data.lagged_metrics,
        *(name for name in data.policies if data.policy(name).baseline is not None),
    }
    rows: list[tuple[object, ...]] = []
    for role, key in (("treatment", "treatment"), ("metric", "metrics"), ("covariate", "covariates")):
        if spec.named(role):
            rows.append((f"{key.capitalize()}:", "", "", "", ""))
        for name in spec.named(role):
            values = data.policy(name).dose if role == "treatment" else inputs[key][name]
            values = values.loc[data.indexed if role == "metric" else data.units].dropna()
            period, transform = timeline.period(name), spec.variables[name].transform
            years = [spans(period.years)] if period else []
            if name in lagged:
                years.append("lag")
            steps = [] if transform in (None, "none") else [str(transform)]
            if name in (data.lower_is_better or ()):
                steps.append("reversed")
            rows.append((f"  {name}", ", ".join(years), ", ".join(steps), len(values), _extent(values)))
    show_table(("Variable", "Years", "Transform", "Units", "Range"), rows, right=["Units"])


def _extent(values: pd.Series) -> str:
    if values.dtype.kind == "O":
        return f"{values.nunique()} categories"
    low, high = _short(values.min()), _short(values.max())
    return f"two values: {low}, {high}" if values.nunique() == 2 else f"{low} to {high}"


def _short(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1e12:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def _show_section(title: str, lines: list[str], most: int | None) -> None:
    if lines:
        say()
        say(title, "bold")
        for line in lines[:most]:
            say(f"- {line}")
        if most and len(lines) > most:
            say(f"- and {len(lines) - most} more; --all shows them", "dim")

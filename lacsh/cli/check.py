"""`lacsh check`."""

from __future__ import annotations

import textwrap
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lacsh.cli import options
from lacsh.cli.terminal import say, show_table
from lacsh.errors import listing

if TYPE_CHECKING:
    from lacsh.data import Data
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
    so only the fit can tell whether the anchor is clearly low.
    """
    from lacsh.fitting import Study

    read = Study.read(study)
    data = read.data()
    say(headline(data), "bold")
    say()
    _show_variables(read.spec, data)
    sections = {}
    for kind, title in KINDS.items():
        rows = data.left_out[data.left_out["kind"] == kind]
        reasons = rows["reason"] if everything else rows["reason"].map(lambda why: why.gist)
        groups = rows["name"].groupby(reasons, sort=False)
        lines = [f"{listing(names, len(names) if everything else BRIEF)}: {why}" for why, names in groups]
        sections[f"{title} ({len(rows)})"] = lines
    notes = [note if everything else textwrap.shorten(note, 200, placeholder=" ...") for note in data.notes]
    for title, lines in (sections | {f"Gaps and corrections ({len(notes)})": notes}).items():
        _show_section(title, lines, len(lines) if everything else BRIEF)

    problem = read.problem(data)  # last, so that the lists above can explain a refusal
    anchor = "picked from the directions" if problem.anchor is None else problem.anchor.unit
    say()
    say(
        f"Ready to fit. Terms: {listing(problem.model.terms or ['intercept only'])}; spatial correlation: "
        f"{problem.model.correlation}; {problem.priors.family} priors; anchor {anchor}.",
        "bold",
    )


def headline(data: Data) -> str:
    kinds = data.left_out["kind"]
    treatment = "no treatment" if data.treatment is None else f"the treatment {data.label('treatment')!r}"
    unmatched = data.left_out["name"][kinds == "unmatched"]
    scored, dropped = len(data.outside), (kinds == "unit").sum()
    sentences = [f"{len(data.units):,} units, {data.metrics.shape[1]} metrics and {treatment}."]
    if scored:
        sentences.append(f"Scored after the fit: {scored:,} more.")
    if dropped:
        sentences.append(f"Left out: {dropped:,}.")
    if len(unmatched):
        sentences.append(f"Not matched to any unit: {listing(unmatched)}.")
    return " ".join(sentences)


def _show_variables(spec: Spec, data: Data) -> None:
    from lacsh.study.periods import Timeline, spans

    inputs, timeline = data.inputs, Timeline(spec)
    lagged = {*data.lagged_metrics, *([] if data.lagged_treatment is None else spec.named("treatment"))}
    rows: list[tuple[object, ...]] = []
    for role, key in (("treatment", "treatment"), ("metric", "metrics"), ("covariate", "covariates")):
        if spec.named(role):
            rows.append((f"{key.capitalize()}:", "", "", "", ""))
        for name in spec.named(role):
            values = (inputs[key] if role == "treatment" else inputs[key][name]).loc[data.units].dropna()
            period, transform = timeline.period(name), spec.variables[name].transform
            years = [spans(period.years)] if period else []
            if name in lagged:
                years.append("lag")
            steps = [] if transform == "none" else [transform]
            if name in (data.lower_is_better or ()):
                steps.append("reversed")
            extent = f"{_short(values.min())} to {_short(values.max())}"
            rows.append((f"  {name}", ", ".join(years), ", ".join(steps), len(values), extent))
    show_table(("Variable", "Years", "Transform", "Units", "Range"), rows, right=["Units"])


def _short(value: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if size <= abs(value) < 1e12:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def _show_section(title: str, lines: list[str], most: int) -> None:
    if lines:
        say()
        say(title, "bold")
        for line in lines[:most]:
            say(f"- {line}")
        if len(lines) > most:
            say(f"- and {len(lines) - most} more; --all shows them", "dim")

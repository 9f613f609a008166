"""The chapters on what went in: the data, what was left out, and how to get the same draws again."""

from __future__ import annotations

import hashlib
import platform

import matplotlib
import pandas as pd

from lacsh import refitting
from lacsh.data import countries
from lacsh.data.roster import count_left_out
from lacsh.plots.style import number
from lacsh.posterior import Posterior
from lacsh.report import makeup, words
from lacsh.report.page import Page
from lacsh.summaries.display import model_name
from lacsh.summaries.group_names import INCOME, has_built_in_incomes
from lacsh.version import __version__

LONGEST_NOTE = 2000  # characters. One may name every unit that lacks a metric


def data_chapter(page: Page) -> None:
    fit, data = page.fit, page.fit.data
    page.chapter("data", "The data and their sources")
    left_out, missing = fit.problem.left_out, fit.missing_values()
    dropped = count_left_out(left_out)
    fitted = fit.problem.measurement.all_metrics
    fates = {
        "were fitted": len(fitted),
        "scored after the fit": len(fit.ranking()) - len(fitted),
        "left out": dropped,
    }
    counts = [f"{count:,} {fate}" for fate, count in fates.items() if count]
    summary = f"Of the {page.noun}, {words.series(counts)}. "
    gaps = f"The fit estimated {words.count(len(missing), 'missing metric value')} of {fitted.size:,}."
    summary += gaps if len(missing) else "No metric value in the fit is missing."
    page.check("note", "Data", summary)
    page.say(summary, *(fit.notes if fit.joint else ()))  # the default's are with its weights
    note = "All are standardised after their transform." if data.standardize else ""
    if INCOME in page.results.groups and has_built_in_incomes(data):
        note += f" Income groups are the World Bank's of July {countries.INCOME_YEAR}."
    variables = page.results.variables.drop(columns=["Unit", "Pillar"], errors="ignore")
    variables["Variable"] = variables.index.map(page.results.labelled)
    columns = {
        name: variables[name] if name in ("Variable", "Year", "Source") else words.Asides(variables[name])
        for name in variables.columns
    }
    page.table("Variables", columns, note, folded=False)
    if len(left_out):
        shown = {
            "Name": [_spelt_out(page, *row) for row in left_out[["kind", "name"]].to_numpy()],
            "Kind": [page.results.one if kind == "unit" else kind for kind in left_out["kind"]],
            "Why": left_out["reason"],
        }
        page.table("Left out", shown, folded=True)
        page.save("left_out", left_out)
    if not fit.joint:
        makeup.suspect_cells(page)
    if len(missing):
        names = data.info["name"].to_dict()
        estimates = {
            "Name": [names[unit] for unit, _ in missing.index],
            "Metric": [page.results.labelled(metric) for _, metric in missing.index],
            "Estimate": words.column(missing["value"], number),
            "90% interval": words.spans(missing["low"], missing["high"], number),
        }
        page.table("Missing values, as estimated", estimates, folded=True)
        page.save("missing_values", missing)
    if data.notes:
        notes = [x if len(x) <= LONGEST_NOTE else f"{x[:LONGEST_NOTE]}… (see notes.csv)" for x in data.notes]
        page.table("Gaps and corrections", {"Note": notes}, folded=True)
        page.save("notes", pd.DataFrame({"note": data.notes}))


def _spelt_out(page: Page, kind: str, name: object) -> str:
    coded = page.results.of_countries and kind == "unit" and countries.is_code(name)
    iso3 = countries.identify(name) if coded else None
    return f"{countries.table()['name'][iso3]} ({name})" if iso3 else str(name)


def settings_chapter(page: Page) -> None:
    fit, settings, tuning = page.fit, page.fit.settings, page.fit.tuning
    page.chapter("settings", "How to reproduce this")
    anchor = fit.anchor
    facts = {
        "Model": model_name(fit.problem),
        "Terms of the regression": ", ".join(["intercept", *(fit.model.terms or ())]),
        "Spatial correlation": fit.model.correlation,
        "Priors": f"{fit.priors.family} family",
        "Anchor": anchor and f"{fit.data.info['name'].to_dict()[anchor.unit]} ({anchor.side}, {anchor.kind})",
        "Sampler": fit.problem.sampler if settings.repairs else f"{settings.sampler}, unrepaired",
        "Draws": f"{settings.chains} \N{MULTIPLICATION SIGN} {fit.draws.length:,}",
        "Thinning": f"one draw kept in {settings.thin:,}" if settings.thin > 1 else None,
        "Seed": settings.seed,
        "Warm-up iterations": tuning.get("warmup"),
        "Sweeps per draw": tuning.get("sweeps"),
        "Lattice spacing": tuning.get("spacing"),
        "SHA-256 of the data": hashlib.sha256(fit.data.to_bytes()).hexdigest(),
    }
    builds = dict.fromkeys(f"lacsh {run['version']}, {run['build']}; {run['cpu']}" for run in fit.history)
    facts["Sampled with"] = ". Then ".join(builds) or None
    facts["Report drawn with"] = (
        f"lacsh {__version__}, Python {platform.python_version()}, pandas {pd.__version__}, "
        f"matplotlib {matplotlib.__version__}"
    )
    page.add("facts", facts=[(name, value) for name, value in facts.items() if value is not None])
    exact = all(run["exact"] for run in fit.history)
    page.say(
        "With the same data, build and kind of processor, this gives the same draws."
        if exact
        else "This run changed build or machine midway, so a repeat agrees only to sampling error.",
        "The data of a stored run are lacsh.load(folder).data.",
    )
    page.add("code", text=code(fit))
    page.say("Summaries that solve equations for every draw use an evenly spaced subset of the draws.")
    page.add("files")


def code(fit: Posterior) -> str:
    """Python that repeats the fit, given `data`."""
    arguments = refitting.arguments(fit, fit.data, {"draws": fit.draws.length, "jobs": None})
    lines = "".join(f"    {name}={value!r},\n" for name, value in arguments.items() if value is not None)
    return f"import lacsh\nfrom lacsh import Anchor, Model, Priors\n\nfit = lacsh.fit(\n    data,\n{lines})"

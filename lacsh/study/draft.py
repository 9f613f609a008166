"""A first study file, with comments, written from what some files hold."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lacsh.errors import InputError, listing, spans
from lacsh.paths import relative
from lacsh.sources.files import read_cells
from lacsh.sources.source import UNDATED
from lacsh.study import survey
from lacsh.study.periods import BASELINE_YEARS
from lacsh.study.sources import Sources
from lacsh.study.spec import Units

YEARS_SHOWN = 10
OPENING = """\
# A study for lacsh. The roles and directions below are guesses: check each one.
#
#   role       metric, covariate, treatment (a policy), comparison (an index to rank beside) or unused
#   direction  whether higher or lower values are better
#   pillar     a theme such as "Health", so that no theme wins by having the most metrics
#   transform  log, log1p, logit, sqrt, cube or none; a metric that gives none has its own learnt
#
# Then run `lacsh check` and `lacsh fit` on this file. Paths are relative to it.
"""
SETTINGS = """\
[model]
# anchor = "..."            # a unit known to rank low; without one, the directions decide which way is up
# pillar_weights = "equal"  # or { Health = 2, Income = 1 }; without it the weights are learnt
# joint = true              # the paper's model, whose scores also follow the policy and the neighbours

[sampler]
# chains = 4
# draws = 2500              # per chain
# seed = 1
"""


@dataclass(frozen=True)
class Draft:
    text: str
    metrics: int
    variables: int
    outcome: int | None


def draft(paths: Sequence[Path], folder: Path) -> Draft:
    """A study of these files, to be saved in `folder`."""
    files = {relative(path, folder): path for path in paths}
    if odd := [ascii(file) for file in files if re.search("[\ud800-\udfff]", file)]:
        raise InputError(
            f"A study file cannot name {listing(odd)}, since that name is not in UTF-8. Rename it."
        )
    sources = Sources(lambda file, *_: read_cells(files[file]), [(file, None) for file in files], {}, Units())
    found: list[survey.Found] = []
    remarks, unit_file = [], None
    for (file, _), table in sources.tables.items():
        variables, trusted = survey.variables_in(file, table)
        found += variables
        if trusted is not None:
            remarks.append(
                _comment(f"{file} runs into the future. Its years after {trusted} may be projections.")
            )
        if unit_file is None and table.coordinate_columns:
            unit_file = file
    if not found:
        raise InputError(f"There is no column of numbers in {listing(path.name for path in paths)}.")
    outcome = survey.outcome_year(found)
    for item in found:
        if outcome and item.keys["file"] == unit_file and UNDATED in item.panel:
            item.doubt = "It is in the table of units."
    survey.suggest(found, outcome)

    sections = [
        OPENING,
        *([_years(outcome, remarks)] if outcome else []),
        SETTINGS,
        _units(unit_file, sources),
    ]
    names: set[str] = set()
    sections += [_variable(item, _new_name(item.title, names), outcome) for item in found]
    return Draft("\n".join(sections), sum(not item.doubt for item in found), len(found), outcome)


def _toml(value: object) -> str:
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _comment(text: str) -> str:
    return "# " + "".join(c if c.isprintable() else " " for c in text) + "\n"


def _years(outcome: int, remarks: list[str]) -> str:
    return (
        f"[years]\n{''.join(remarks)}"
        f"outcome = {outcome}              # the latest year that is well covered\n"
        f"# treatment = {outcome - 1}\n"
        f"# baseline = [{outcome - 1 - BASELINE_YEARS}, {outcome - 2}]   # for covariates and lags\n"
    )


def _units(file: str | None, sources: Sources) -> str:
    lines = ["[units]\n"]
    if file is not None:
        lines.append(f"file = {_toml(file)}   # its coordinates place the units\n")
    elif not sources.identities.are_countries:
        lines.append(
            '# file = "units.csv"        # with latitude and longitude; without it the model is not spatial\n'
        )
    lines.append('# exclude = ["..."]\n\n[units.aliases]\n')
    for label, (kind, why) in sources.identities.left_out.items():
        if kind == "unmatched":
            lines.append(_comment(f'{_toml(label)} = "..."   # left out: {why}'))
    for label, (_, codes) in sources.identities.ambiguous.items():
        lines.append(_comment(f'{_toml(label)} = "..."   # needed: choose {" or ".join(codes)}'))
    return "".join(lines)


def _new_name(title: str, taken: set[str]) -> str:
    words = re.findall(r"[^\W_]+", re.sub(r"(?<=.)\(.*?\)", "", title).casefold())
    words = [word for word in words if word not in ("the", "of", "for", "and")] or words
    name = stem = "_".join(words[:6]) or "variable"
    count = 1
    while name in taken or name == "intercept":
        count += 1
        name = f"{stem}_{count}"
    taken.add(name)
    return name


def _variable(item: survey.Found, name: str, outcome: int | None) -> str:
    lines = [f"[variables.{name if name.isascii() else _toml(name)}]\n"]
    coverage = item.coverage
    if UNDATED in coverage:
        lines.append(_comment(f"{coverage[UNDATED]} units, with no year"))
    elif len(coverage):
        shown = coverage[coverage.index <= (outcome or 0) + 3].tail(YEARS_SHOWN)
        shown = shown if len(shown) else coverage.head(YEARS_SHOWN)
        lines.append(_comment(f"Years: {spans(coverage.index)}"))
        lines.append(_comment("Units: " + ", ".join(f"{count} in {year}" for year, count in shown.items())))
    if item.doubt:
        lines.append(_comment(f"Unused. {item.doubt}"))
    keys = {"role": item.keys["role"], "label": item.title} | item.keys
    return "".join(lines) + "".join(f"{key} = {_toml(value)}\n" for key, value in keys.items())

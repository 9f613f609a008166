"""A proposal as a study file, with comments."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lacsh.errors import InputError, listing, spans
from lacsh.paths import relative
from lacsh.sources.source import UNDATED
from lacsh.study.drafting import survey
from lacsh.study.drafting.candidates import Found
from lacsh.study.drafting.proposal import MOST_METRICS, Proposal, propose
from lacsh.study.periods import BASELINE_YEARS

YEARS_SHOWN = 10
MOST_UNUSED = 10  # variables that get a section each; more are only named
CHOICES, FEWEST_CHOICES = 120, 15  # lines to choose from: in all, and at least for each file
MOST_ALIASES = 12
OPENING = """\
# A study for lacsh. Only what the files give evidence for is filled in: check it.
#
#   role       metric, covariate, treatment (a policy), comparison (an index to rank beside) or unused
#   direction  whether "higher" or "lower" values are better; a metric that does not say follows the others
#   pillar     a theme such as "Health", so that no theme wins by having the most metrics
#   transform  log, log1p, logit, sqrt, cube or none; a metric that gives none has its own learnt
#
# Then run `lacsh check` and `lacsh fit` on this file. Paths are relative to it.
"""
WEIGHTS = (
    """# pillar_weights = "equal"  # or { Health = 2, Income = 1 }; without it the weights are learnt\n"""
)
SETTINGS = """\
[model]
{}# anchor = "..."            # a unit known to rank low; without one, the directions decide which way is up
# joint = true              # the paper's model, whose scores also follow the policy and the neighbours

[sampler]
# chains = 4
# draws = 2500              # per chain
# seed = 1
"""


@dataclass(frozen=True)
class Draft:
    text: str
    variables: int
    candidates: int  # the variables that could be metrics
    asks: bool  # whether the user must choose among them
    has_direction: bool
    outcome: int | None
    remarks: Sequence[str]


def draft(paths: Sequence[Path], folder: Path, match: Sequence[str] = (), everything: bool = False) -> Draft:
    """A study of these files, to be saved in `folder`."""
    files = {relative(path, folder): path for path in paths}
    if odd := [ascii(file) for file in files if re.search("[\ud800-\udfff]", file)]:
        raise InputError(
            f"A study file cannot name {listing(odd)}, since that name is not in UTF-8. Rename it."
        )
    proposal = propose(files, match, everything)
    names, metrics = _names(proposal), proposal.candidates
    sections = [OPENING, "".join(map(_comment, proposal.remarks))]
    if len(files) == 1:
        sections.append(f"file = {_toml(next(iter(files)))}\n")
    sections += [_years(proposal.outcome), SETTINGS.format(_weights(proposal, names)), _units(proposal)]
    sections += [f"[files.{_key(file)}]\n{_lines(keys)}" for file, keys in proposal.options.items()]
    shared = {"file"} if len(files) == 1 else set()
    unused = [item for item in proposal.found if item.doubt]
    if proposal.asks:
        sections.append(_choices(metrics, names, shared, everything))
    else:
        useful = [item for item in unused if item.is_read and item.doubt != survey.REPEAT]
        written = {*metrics, *(useful if everything or len(useful) <= MOST_UNUSED else ())}
        sections += [_variable(x, names[x], shared, proposal.outcome) for x in proposal.found if x in written]
        unused = [item for item in unused if item not in written]
    sections.append(_unused(unused, everything))
    return Draft(
        "\n".join(filter(None, sections)),
        len(proposal.found),
        len(metrics),
        proposal.asks,
        any("direction" in item.keys for item in metrics),
        proposal.outcome,
        proposal.remarks,
    )


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{_key(key)} = {_toml(inner)}" for key, inner in value.items()) + " }"
    # Editors and `str.splitlines` end a line at more characters than TOML does.
    quoted = json.dumps(value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in quoted)


def _key(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z0-9_-]+", name) else _toml(name)


def _lines(keys: Mapping[str, object]) -> str:
    return "".join(f"{key} = {_toml(value)}\n" for key, value in keys.items())


def _comment(text: str) -> str:
    return "# " + "".join(c if c.isprintable() else " " for c in text) + "\n"


def _years(outcome: int | None) -> str:
    if outcome is None:
        return ""
    return (
        f"[years]\noutcome = {outcome}              # the latest year that is well covered\n"
        f"# treatment = {outcome - 1}\n"
        f"# baseline = [{outcome - 1 - BASELINE_YEARS}, {outcome - 2}]   # for covariates and lags\n"
    )


def _weights(proposal: Proposal, names: Mapping[Found, str]) -> str:
    weights = {
        item.keys.get("pillar", names[item]): float(f"{weight:.6g}")
        for item, weight in proposal.weights.items()
        if not item.doubt
    }
    if not weights:
        return WEIGHTS
    note = _comment("The index's own weights. Within a pillar they are learnt; without this line all are.")
    return note + _lines({"pillar_weights": weights})


def _units(proposal: Proposal) -> str:
    identities, lines = proposal.sources.identities, ["[units]\n"]
    if proposal.unit_table is not None:
        file, sheet = proposal.unit_table
        lines.append(f"file = {_toml(file)}   # its coordinates place the units\n")
        lines.append(_lines({"sheet": sheet} if sheet else {}))
        if "x" in proposal.sources.tables[proposal.unit_table].coordinate_columns.values():
            lines.append('# xy = "km"                 # what x and y are in: "km", "m" or "degrees"\n')
    elif not identities.are_countries:
        lines.append(
            '# file = "units.csv"        # with latitude and longitude; without it the model is not spatial\n'
        )
    lines.append('# exclude = ["..."]\n\n[units.aliases]\n')
    for label, (_, codes) in identities.ambiguous.items():
        lines.append(_comment(f'{_toml(label)} = "..."   # needed: choose {" or ".join(codes)}'))
    unmatched = [(label, why) for label, (kind, why) in identities.left_out.items() if kind == "unmatched"]
    lines += [
        _comment(f'{_toml(label)} = "..."   # left out: {why}') for label, why in unmatched[:MOST_ALIASES]
    ]
    if len(unmatched) > MOST_ALIASES:
        lines.append(
            _comment(f"{len(unmatched) - MOST_ALIASES:,} more are left out: `lacsh check` lists them.")
        )
    return "".join(lines)


def _names(proposal: Proposal) -> dict[Found, str]:
    names, taken, counts = {}, {"intercept"}, defaultdict[str, int](lambda: 1)
    for item in sorted(proposal.found, key=lambda item: bool(item.doubt)):
        words = re.findall(r"[^\W_]+", re.sub(r"(?<=.)\([^(]*?\)", "", item.title).casefold())
        words = [word for word in words if word not in ("the", "of", "for", "and")] or words
        name = stem = "_".join(words[:6]) or "variable"
        while name in taken:
            counts[stem] += 1
            name = f"{stem}_{counts[stem]}"
        taken.add(name)
        names[item] = name
    return names


def _keys(item: Found, shared: set[str]) -> dict[str, object]:
    hidden = shared | ({"column"} if "ratio" in item.keys else set())
    return {key: value for key, value in item.keys.items() if key not in hidden}


def _variable(item: Found, name: str, shared: set[str], outcome: int | None) -> str:
    lines = [f"[variables.{_key(name)}]\n"]
    coverage = item.coverage
    if UNDATED in coverage:
        lines.append(_comment(f"{coverage[UNDATED]} units, with no year"))
    elif len(coverage):
        shown = coverage[coverage.index <= (outcome or 0) + 3].tail(YEARS_SHOWN)
        shown = shown if len(shown) else coverage.head(YEARS_SHOWN)
        lines.append(_comment(f"Years: {spans(coverage.index)}"))
        lines.append(_comment("Units: " + ", ".join(f"{count} in {year}" for year, count in shown.items())))
    keys = {"role": "unused" if item.doubt else "metric", "label": item.title} | _keys(item, shared)
    direction = keys.pop("direction", None)
    if item.doubt:
        lines.append(_comment(f"Unused. {item.doubt}"))
        if item.panel.size:  # a metric's is learnt; this is for use in another role
            keys["transform"] = survey.suggested_transform(item, outcome)
    lines.append(_lines(keys))
    if direction:
        lines.append(f"direction = {_toml(direction)}   {_comment(item.reason)}")
    elif item.hint:
        lines.append(f'# direction = "{item.hint}"   # its name says so, but the values do not confirm it\n')
    elif not item.doubt:
        lines.append('# direction = "..."   # "higher" or "lower"\n')
    return "".join(lines)


def _choices(found: Sequence[Found], names: Mapping[Found, str], shared: set[str], everything: bool) -> str:
    """A line for each candidate, which is a metric once its # is removed."""
    by_file = defaultdict(list)
    for item in found:
        by_file[item.keys["file"]].append(item)
    most = None if everything else max(FEWEST_CHOICES, CHOICES // len(by_file))
    lines = [
        _comment(f"There are {len(found):,} candidates, and an index seldom needs over {MOST_METRICS}."),
        _comment(
            "Choose: remove the # before each metric, and give a direction to those that you are sure of."
        ),
        "[variables]\n",
    ]
    for file, items in by_file.items():
        shown = [item for item in items if item.is_read][:most]
        for item in shown:
            keys = _keys(item, shared)
            keys |= {} if item.title in (keys.get("column"), keys.get("series")) else {"label": item.title}
            years = item.coverage.index
            dated = "" if UNDATED in years else f", {spans(range(int(years.min()), int(years.max()) + 1))}"
            lines.append(f"# {_key(names[item])} = {_toml(keys)}   # {item.coverage.max()} units{dated}\n")
        if rest := len(items) - len(shown):
            lines.append(
                _comment(f"({Path(file).name} has {rest:,} more: `lacsh init` takes --match WORD and --all.)")
            )
    return "".join(lines)


def _unused(found: Sequence[Found], everything: bool) -> str:
    titles: dict[str, dict[str, None]] = defaultdict(dict)
    for item in found:
        titles[item.doubt][repr(item.title)] = None
    reasons = sorted(titles, key=lambda doubt: -len(titles[doubt]))
    shown = reasons if everything else reasons[:MOST_UNUSED]
    lines = [f"{listing(titles[doubt], len(found) if everything else 4)}: {doubt}" for doubt in shown]
    if rest := sum(len(titles[doubt]) for doubt in reasons[len(shown) :]):
        lines.append(f"And {rest:,} more, which `lacsh init --all` lists.")
    return "".join(map(_comment, ["Not proposed as metrics:", *lines])) if lines else ""

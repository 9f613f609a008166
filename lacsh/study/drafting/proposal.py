"""From some files to a proposal: the year, the metrics and their directions, or a list to choose from."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from lacsh.errors import InputError, listing
from lacsh.sources.cells import Cells, loose
from lacsh.sources.choices import FileOptions
from lacsh.sources.dates import span_of
from lacsh.sources.files import open_tables
from lacsh.sources.source import UNDATED, Source
from lacsh.study import levels
from lacsh.study.drafting import coinr, directions, suitability, survey
from lacsh.study.drafting.candidates import Found, candidates
from lacsh.study.sources import Address, Sources
from lacsh.study.spec import Units

MOST_METRICS = 30  # beyond which the user is asked to choose
MOST_READ = 60  # variables of one table, unless all are asked for
MOST_SHEETS, MOST_VARIABLES = 200, 100_000


@dataclass
class Proposal:
    sources: Sources
    found: list[Found]
    options: Mapping[str, Mapping[str, str]]  # the keys under [files]
    remarks: list[str]
    outcome: int | None = None
    unit_table: Address | None = None
    weights: dict[Found, float] = field(default_factory=dict)  # of each metric's pillar
    asks: bool = False  # whether there are too many candidates to use them all

    @property
    def candidates(self) -> list[Found]:
        return [item for item in self.found if not item.doubt]


def propose(files: Mapping[str, Path], match: Sequence[str] = (), everything: bool = False) -> Proposal:
    """`files` are by the names that the study will use. A variable must hold a text of `match`."""
    remarks: list[str] = []
    tables = {
        address: cells for file, path in files.items() for address, cells in _tables(file, path, remarks)
    }
    structures = [coinr.Structure(tables.pop(at)) for at in list(tables) if coinr.is_structure(tables[at])]
    options = {file: keys for (file, _), cells in tables.items() if (keys := coinr.unit_options(cells))}
    # What is given under [files] holds for all the sheets of a file.
    tables = {at: cells for at, cells in tables.items() if at[0] not in options or coinr.unit_options(cells)}
    named = {file: options.get(file, {}) for file in files}
    chosen = {file: FileOptions(x.get("unit"), x.get("name"), spans="middle") for file, x in named.items()}
    sources = Sources(lambda file, sheet, _: tables[file, sheet], tables, chosen, Units())
    for (file, _), table in sources.tables.items():
        if spans := [label for label in table.roles.texts(table.roles.year)[1] if span_of(label)]:
            options.setdefault(file, {})["spans"] = "middle"
            remarks.append(f"In {table.source}, a span such as {spans[0]} is taken for its middle year.")
    found = _offered(sources, match)
    if not found:
        sought = f"variable that matches {listing(match)}" if match else "column of numbers"
        raise InputError(f"There is no {sought} in {listing(path.name for path in files.values())}.")
    proposal = Proposal(sources, found, options, remarks)
    for structure in structures:
        proposal.weights |= structure.apply(found)
    _read(proposal, everything)
    _decide(proposal)
    return proposal


def _tables(file: str, path: Path, remarks: list[str]) -> list[tuple[Address, Cells]]:
    """Every sheet that holds a table of the same kind of units as the largest."""
    with open_tables(path) as opened:
        if len(opened.sheets) < 2:
            return [((file, None), opened.read(None))]
        if len(opened.sheets) > MOST_SHEETS:
            raise InputError(f"{file} has {len(opened.sheets):,} sheets, and the limit is {MOST_SHEETS}.")
        kept, found, problems = [], {}, {}
        for sheet in opened.sheets:
            try:
                cells = opened.read(sheet)
                if coinr.is_structure(cells) or coinr.unit_options(cells):
                    kept.append(((file, sheet), cells))
                elif (table := Source(cells, FileOptions())).numeric_measures:
                    found[sheet] = (cells, table.roles.countries)
                else:
                    problems[sheet] = f"{cells.source} has no column of numbers."
            except InputError as error:
                problems[sheet] = str(error)
    if not (kept or found):
        raise InputError(f"No sheet of {file} holds a table. {' '.join(list(problems.values())[:3])}")
    of_countries = max(found.values(), key=lambda pair: pair[0].values.size)[1] if found else None
    for sheet, (cells, countries) in found.items():
        if countries == of_countries:
            kept.append(((file, sheet), cells))
        else:
            problems[sheet] = f"{cells.source} has another kind of unit than the largest sheet."
    remarks += [f"Skipped: {problem}" for problem in problems.values()]
    return list(kept)


def _offered(sources: Sources, match: Sequence[str]) -> list[Found]:
    found: list[Found] = []
    for address, table in sources.tables.items():
        headings, doubts = set(table.cells.headings), suitability.by_column(table)
        for item in candidates(address, table):
            item.doubt = doubts.get(item.keys.get("column", "")) or suitability.by_name(item.title, headings)
            found.append(item)
            if len(found) > MOST_VARIABLES:
                raise InputError(
                    f"The files offer more variables than the limit, which is {MOST_VARIABLES:,}."
                )
    wanted = re.compile("|".join(re.escape(loose(text)) for text in match))
    named = ((item, (item.title, *map(item.keys.get, ("series", "column", "sheet")))) for item in found)
    return [item for item, names in named if any(wanted.search(loose(name)) for name in names)]


def _read(proposal: Proposal, everything: bool) -> None:
    """Only as many variables as can be shown are read, so a file of thousands takes little longer."""
    sources = proposal.sources
    totals = levels.totals(sources, sources.tables.values(), sources.units)
    units = pd.Index(sorted(sources.units - totals.keys()), dtype=object)
    largest = max(sources.tables.values(), key=lambda table: len(table.unit_set))
    for address, table in sources.tables.items():
        own = [item for item in proposal.found if item.table is table]
        if proposal.unit_table is None and table.coordinate_columns:
            proposal.unit_table = address
        if problem := sources.unjoined([table], [largest]):
            proposal.remarks.append(problem)
            for item in own:
                item.doubt = "Its table shares no unit with the largest."
            continue
        own = [item for item in own if item.doubt not in suitability.NEVER_OF_USE]
        own.sort(key=lambda item: not item.declared and bool(item.doubt))
        most = None if everything or any(item.declared for item in own) else MOST_READ
        if (trusted := survey.read_values(own[:most], units)) is not None:
            proposal.remarks.append(
                f"{table.source} runs into the future. Its years after {trusted} may be projections."
            )


def _decide(proposal: Proposal) -> None:
    read = [item for item in proposal.found if item.is_read]
    proposal.outcome = survey.outcome_year([item for item in read if not item.doubt] or read)
    for item in read:
        is_own = (item.keys["file"], item.keys.get("sheet")) == proposal.unit_table
        if proposal.outcome and is_own and UNDATED in item.panel:
            item.doubt = "It is in the table of units."
        if proposal.weights and not item.declared:
            item.doubt = item.doubt or "The index's own structure does not list it."
    values = survey.judge(read, proposal.outcome)
    counts = Counter(item.title for item in values)
    for item in values:
        if counts[item.title] > 1 and "sheet" in item.keys:
            item.title = f"{item.keys['sheet']}, {item.title}"
    unread = any(not item.is_read for item in proposal.candidates)
    proposal.asks = not proposal.weights and (unread or len(values) > MOST_METRICS)
    if proposal.asks:
        for item in values:
            if vote := directions.by_name(item.title):
                item.keys["direction"] = directions.WAYS[vote]
        return
    values = survey.without_copies(values)
    if not proposal.weights:
        directions.settle(list(values), list(values.values()), proposal.sources.identities.are_countries)

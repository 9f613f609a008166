"""What a study says about its units: which to include, and their names, groups and indices."""

import pandas as pd

from lacsh.data import countries
from lacsh.errors import unknown
from lacsh.sources.cells import loose
from lacsh.sources.columns import matching
from lacsh.study.sources import Sources
from lacsh.study.spec import Units

USUAL_GROUPS = {"income group": "income_group", "incomegroup": "income_group", "region": "region"}


def attribute(sources: Sources, heading: str, numeric: bool, units: pd.Index | None = None) -> pd.Series:
    """From the table of units, or else from any table with this column, or else from the built-in groups."""
    tables = sorted(sources.tables.values(), key=lambda table: table is not sources.unit_table)
    for table in tables:
        if matching(heading, table.cells.headings):
            return table.attribute(heading, numeric, units)
    if sources.identities.are_countries and loose(heading) in USUAL_GROUPS and not numeric:
        return countries.table()[USUAL_GROUPS[loose(heading)]].dropna()
    raise unknown(
        "column under [units]:", heading, [name for table in tables for name in table.cells.headings]
    )


def excluded(options: Units, sources: Sources) -> dict[str, str]:
    """The units that the study leaves out by name or by a column's value, each with its reason."""
    named = [label for label in options.exclude if not sources.identities.is_aside(label)]
    reasons = {sources.find(label, "units.exclude"): "the study excludes it" for label in named}
    if options.include is not None:
        included = {sources.find(label, "units.include") for label in options.include}
        reasons = dict.fromkeys(sources.units - included, "the study does not include it") | reasons
        reasons |= dict.fromkeys(included - sources.units, "no file has it")
    for heading, values in options.where.items():
        wanted = values if isinstance(values, list) else [values]
        column = attribute(sources, heading, numeric=False)
        keys = column.map(_comparable)
        for value in wanted:
            if not (keys == _comparable(value)).any():
                raise unknown(f"value of {heading!r}:", value, column.unique())
        chosen = keys.index[keys.isin([_comparable(value) for value in wanted])]
        why = f"its {heading} is not {' or '.join(map(str, wanted))}"
        reasons = dict.fromkeys(sources.units.difference(chosen), why) | reasons
    return reasons


def _comparable(value: object) -> str:
    """1, 1.0, "1,0" and TRUE are one value."""
    key = loose(value)
    return {"true": "1", "false": "0"}.get(key, key.removesuffix(".0").removesuffix(",0"))


def description(options: Units, sources: Sources, units: pd.Index) -> pd.DataFrame:
    """Names, groups and indices to compare with."""
    columns = {"name": pd.Series(sources.identities.names, dtype=object)}
    if sources.identities.are_countries and options.file is None:  # so that no file's spelling decides
        columns["name"] = countries.table()["name"].astype(object).combine_first(columns["name"])
    groups = list(options.groups)
    if options.file is not None and (table := sources.unit_table) is not None:
        groups += [
            table.cells.headings[j]
            for j in table.roles.others
            if loose(table.cells.headings[j]) in USUAL_GROUPS
        ]
    for heading in groups:
        columns[USUAL_GROUPS.get(loose(heading), heading)] = attribute(sources, heading, False, units)
    for heading in options.compare:
        columns[heading] = attribute(sources, heading, True, units)
    return pd.DataFrame({name: column.reindex(units) for name, column in columns.items()}, units)

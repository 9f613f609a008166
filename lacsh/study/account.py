"""How each of a study's tables was read, in words, so that a misreading can be seen."""

from collections.abc import Mapping

from lacsh.errors import listing, spans
from lacsh.sources.source import Source

SAMPLES = 3


def account(table: Source, names: Mapping[str, str]) -> str:
    """Its encoding, the columns of its key, and some of its units."""
    cells, roles = table.cells, table.roles
    encoding = f" ({cells.encoding})" if cells.encoding else ""
    columns = [roles.code, roles.name, *(roles.within if roles.compound else ())]
    origin = " and ".join(
        repr(cells.headings[j]) if cells.headings[j] else f"column {j + 1}" for j in columns if j is not None
    )
    parts = [
        f"{len(table.unit_set):,} units from {'the headings' if cells.across else origin}, "
        f"such as {listing(_samples(table, names))}",
        _years(table),
    ]
    if roles.series:
        parts.append(f"series from {cells.headings[roles.series[0]]!r}")
    if roles.dimensions:
        parts.append(f"several rows by {listing(repr(cells.headings[j]) for j in roles.dimensions)}")
    return f"{table.source}{encoding}: {'; '.join(parts)}."


def _samples(table: Source, names: Mapping[str, str]) -> list[str]:
    """Names with accents go first, since they show whether the encoding is right."""
    units = list(dict.fromkeys(table.units[table.known_rows]))
    units.sort(key=lambda unit: (unit + names.get(unit, "")).isascii())
    shown = {unit: f'"{unit}"' if "," in unit else unit for unit in units[:SAMPLES]}
    return [x if names.get(unit, unit) == unit else f"{x} ({names[unit]})" for unit, x in shown.items()]


def _years(table: Source) -> str:
    if table.roles.year is not None:
        return f"years from {table.cells.headings[table.roles.year]!r}"
    years = {year for columns in table.roles.measures.values() for _, year in columns if year}
    return f"years from the headings, {spans(years)}" if years else "no years"

"""The totals and larger areas among a study's units, which would be ranked beside their own parts."""

from collections.abc import Callable, Iterable

from lacsh.data import countries
from lacsh.sources.source import Source
from lacsh.sources.totals import larger_areas
from lacsh.study.sources import Sources


def totals(
    sources: Sources, tables: Iterable[Source], kept: set[str], measured: Callable[[], set[str]] | None = None
) -> dict[str, str]:
    """Those of the `kept` units that sum up others in these tables, each with the evidence.

    `measured` gives the units that have values: a finer level that has none displaces nothing.
    """
    if sources.identities.are_countries:
        return {}
    tables = list(dict.fromkeys(tables))
    units = {unit for table in tables for unit in table.unit_set & kept}
    found = _among(units, tables, sources)
    if found and measured is not None:
        found = _among(measured() | found.keys(), tables, sources)
    return {unit: why for unit, why in found.items() if unit in kept and not sources.identities.alias(unit)}


def _among(units: set[str], tables: list[Source], sources: Sources) -> dict[str, str]:
    found = {unit: why for table in tables for unit, why in table.wholes(units).items()}
    groups = [unit for unit in units if countries.GROUPS.fullmatch(unit)]
    if 5 * len(groups) < len(units):  # or else EA19 is one of many that are merely numbered so
        found |= dict.fromkeys(groups, countries.AGGREGATE)
    larger = larger_areas(units.difference(found), sources.identities.names)
    return found | dict.fromkeys(larger, "its code shows that it contains other units")

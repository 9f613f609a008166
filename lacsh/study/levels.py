"""The totals and larger areas among a study's units, which would be ranked beside their own parts."""

from collections.abc import Callable, Iterable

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
    found, units = dict[str, str](), set[str]()
    for table in dict.fromkeys(tables):
        units |= table.unit_set & kept
        found |= {
            unit: f"its {heading!r} is the sum of the other rows'" for unit, heading in table.sums().items()
        }
    larger = larger_areas(units, sources.identities.names)
    if larger and measured is not None:
        larger = larger_areas(measured() | larger.keys(), sources.identities.names)
    found |= dict.fromkeys(larger, "its code shows that it contains other units")
    return {unit: why for unit, why in found.items() if unit in kept and not sources.identities.alias(unit)}

"""The tables that a study reads, each read once, with their rows joined into one set of units."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from lacsh.errors import listing
from lacsh.sources.cells import Cells
from lacsh.sources.choices import FileOptions
from lacsh.sources.identities import Identities
from lacsh.sources.source import Source
from lacsh.study.spec import Units

Reader = Callable[[str, str | None, str | None], Cells]  # from a file's name, sheet and encoding
Address = tuple[str, str | None]  # a file and a sheet


class Sources:
    def __init__(
        self,
        read: Reader,
        addresses: Iterable[Address],
        options: Mapping[str, FileOptions],
        units: Units,
        filtered: Collection[str] = (),
    ) -> None:
        self.read = read
        own = [(units.file, units.sheet)] if units.file is not None else []
        self.tables: dict[Address, Source] = {}
        for file, sheet in dict.fromkeys([*own, *addresses]):
            chosen = options.get(file, FileOptions())
            self.tables[file, sheet] = Source(read(file, sheet, chosen.encoding), chosen, filtered)
        tables = list(self.tables.values())
        # Without a table of units, latitudes and longitudes among the data serve.
        with_places = (table for table in tables if "latitude" in table.coordinate_columns.values())
        self.unit_table = tables[0] if own else next(with_places, None)

        of_countries = (
            any(table.roles.countries for table in tables) if units.countries is None else units.countries
        )
        self.identities = Identities(of_countries, units.aliases)
        if not of_countries:
            qualified = [table for table in tables if _needs_parent(table, tables)]
            # Tables with codes, names and parents go first: they link the tables that have fewer of those.
            tables.sort(key=lambda x: (None in (x.roles.code, x.roles.name), x not in qualified))
        for table in tables:
            with_parent = not of_countries and table in qualified
            table.identify(self.identities, table is self.unit_table, with_parent)
        self.units = {unit for table in tables for unit in table.unit_set}

    def unjoined(self, some: Sequence[Source], others: Sequence[Source]) -> str:
        """A message with examples from each, if these tables and those have no unit in common."""
        if any(
            one is other or not one.unit_set.isdisjoint(other.unit_set) for one in some for other in others
        ):
            return ""
        first, second = (
            f"{table.source} has {listing(sorted(table.unit_set), 3)}" for table in (some[0], others[0])
        )
        return (
            f"Two tables share no unit: {first}, but {second}. Name the column that they have in common with "
            'unit = "..." under [files], or write their codes alike.'
        )

    def find(self, label: object, where: str) -> str:
        return self.identities.find(label, self.units, where)


def _needs_parent(table: Source, tables: Sequence[Source]) -> bool:
    """Whether a name alone could join places that lie in different states, in this table or across two."""
    if table.roles.compound or not table.roles.within:
        return table.roles.compound
    if table.roles.code is not None:  # it only serves to link the tables that have no codes
        return any(other.roles.code is None or other.roles.compound for other in tables)
    own = table.roles.parents
    for other in (other.roles.parents for other in tables):
        spelt_alike = {parent for _, parent in own} & {parent for _, parent in other}
        if spelt_alike and len(dict(own | other)) < len(own | other):
            return True
    return False


def locate(folder: Path, file: str) -> Path:
    """A file that a study in this folder names, on any platform."""
    return folder / Path(file.replace("\\", "/")).expanduser()

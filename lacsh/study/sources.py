"""The tables that a study reads, each read once, with their rows joined into one set of units."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from lacsh.errors import InputError, refuse_unknown
from lacsh.sources.cells import Cells
from lacsh.sources.choices import FileOptions
from lacsh.sources.identities import Identities
from lacsh.sources.source import Source
from lacsh.study.spec import Units

Reader = Callable[[str, str | None, str | None], Cells]  # from a file's name, sheet and encoding
Address = tuple[str, str | None]  # a file and a sheet


class Sources:
    def __init__(
        self, read: Reader, addresses: Iterable[Address], options: Mapping[str, FileOptions], units: Units
    ) -> None:
        self.read = read
        own = [(units.file, units.sheet)] if units.file is not None else []
        self.tables: dict[Address, Source] = {}
        for file, sheet in dict.fromkeys([*own, *addresses]):
            chosen = options.get(file, FileOptions())
            self.tables[file, sheet] = Source(read(file, sheet, chosen.encoding), chosen)
        tables = list(self.tables.values())
        # Without a table of units, latitudes and longitudes among the data serve.
        with_places = (table for table in tables if "latitude" in table.coordinate_columns.values())
        self.unit_table = tables[0] if own else next(with_places, None)

        of_countries = (
            any(table.roles.countries for table in tables) if units.countries is None else units.countries
        )
        self.identities = Identities(of_countries, units.aliases)
        # Tables with both codes and names go first: they link the tables that have only one of the two.
        for table in sorted(
            tables, key=lambda table: None in (table.roles.code, table.roles.name) and not of_countries
        ):
            table.identify(self.identities, places=table is self.unit_table)
        self.units = {unit for table in tables for unit in set(table.units) if unit is not None}

    def find(self, label: object, where: str) -> str:
        return self.identities.find(label, self.units, where)


def check_options(options: Mapping[str, FileOptions], files: Iterable[str | None]) -> None:
    known = [file for file in files if file is not None]
    refuse_unknown("file under [files]:", options, dict.fromkeys(known))


def need_file(file: str | None, name: str) -> str:
    if file is None:
        raise InputError(f"The variable {name!r} names no file. Give it one, or give `file` at the top.")
    return file


def locate(folder: Path, file: str) -> Path:
    """A file that a study in this folder names, on any platform."""
    return folder / Path(file.replace("\\", "/")).expanduser()

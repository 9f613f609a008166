"""The files of a later edition."""

from lacsh.posterior.edition import Edition
from lacsh.report.files import csv_bytes, warned


def edition_files(edition: Edition) -> dict[str, bytes]:
    tables = {"ranking": edition.ranking(), "movements": edition.movements(), "paths": edition.paths()}
    tables = {name: table[["name", *table.columns.drop("name")]] for name, table in tables.items()}
    tables["revisions"] = edition.revisions()
    return {f"{name}.csv": csv_bytes(warned(table, {"": edition})) for name, table in tables.items()}

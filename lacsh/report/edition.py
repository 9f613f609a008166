"""The files of a later edition."""

from lacsh.posterior.edition import Edition
from lacsh.report.files import GIVEN_DIGITS, csv_bytes, warned
from lacsh.report.results import for_readers
from lacsh.report.scale import Scale


def edition_files(edition: Edition, scale: Scale) -> dict[str, bytes]:
    """They keep more digits than a report's, since the next edition measures revisions from them."""
    tables = {
        "ranking": for_readers(scale.added_to(edition.ranking())),
        "movements": for_readers(edition.movements()),
        "paths": for_readers(scale.added_to(edition.paths())),
        "revisions": edition.revisions(),
    }
    return {
        f"{name}.csv": csv_bytes(warned(table, {"": edition}), GIVEN_DIGITS) for name, table in tables.items()
    }

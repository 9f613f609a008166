"""How far a sheet reaches, found before it is loaded.

calamine allocates the whole rectangle round a sheet's values, and ends the process if it cannot. It has no
call that gives the size first, so the cells' addresses are read here.
"""

from functools import cache
from pathlib import PurePosixPath
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

WORKBOOK, LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"


def extent(archive: ZipFile, sheet: str) -> tuple[int, int]:
    """The last row and the last column with a value, counted from 1. Zeros unless the workbook is Excel XML.

    The size that a sheet declares will not do: it may be absent, and it counts cells that are only styled.
    """
    row = column = last_row = last_column = 0

    def start(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, last_row, last_column
        tag = tag.rpartition(":")[2]
        if tag == "c" and (address := attributes.get("r")):
            letters = address.rstrip("0123456789")
            row, column = int(address[len(letters) :]), _column_number(letters)
        elif tag == "c":
            column += 1
        elif tag == "row":
            row, column = int(attributes.get("r", row + 1)), 0
        elif tag in ("v", "is"):
            last_row, last_column = max(last_row, row), max(last_column, column)

    parser = expat.ParserCreate()
    parser.StartElementHandler = start
    for part in _parts(archive, sheet):
        with archive.open(part) as content:
            parser.ParseFile(content)
    return last_row, last_column


def _parts(archive: ZipFile, sheet: str) -> list[str]:
    """Where the archive keeps this sheet."""
    names = archive.namelist()
    if WORKBOOK not in names or LINKS not in names:
        return []
    book, links = (ElementTree.fromstring(archive.read(name)) for name in (WORKBOOK, LINKS))
    entries = [entry for entry in book.iterfind(".//{*}sheet") if entry.get("name") == sheet]
    ids = [value for entry in entries for key, value in entry.items() if key.endswith("}id")]
    targets = [PurePosixPath(link.attrib["Target"]).name for link in links if link.get("Id") in ids]
    return [name for name in names if PurePosixPath(name).name in targets]


@cache
def _column_number(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**k for k, letter in enumerate(reversed(letters.upper())))

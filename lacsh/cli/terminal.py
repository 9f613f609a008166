"""Printing. Whatever is passed here is shown as text, never read as markup or as terminal codes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

WIDTH_OF_A_FILE = 120
CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(value: object, style: str = "") -> Text:
    return Text(CONTROL.sub(" ", str(value)), style)


def console(stderr: bool = False) -> Console:
    made = Console(stderr=stderr, markup=False, highlight=False, emoji=False)
    if not made.is_terminal:
        made.width = max(made.width, WIDTH_OF_A_FILE)
    return made


def say(text: object = "", style: str = "") -> None:
    """One paragraph. It is wrapped for a terminal, and stays one line in a file or a pipe."""
    out = console()
    out.print(plain(text, style), soft_wrap=not out.is_terminal)


def complain(text: str) -> None:
    console(stderr=True).print(plain("Error: ", "bold red") + plain(text), soft_wrap=True)


def show_table(headings: Sequence[str], rows: Iterable[Sequence[object]], right: Sequence[str] = ()) -> None:
    """A table, with the columns named in `right` aligned to the right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(plain(heading), justify="right" if heading in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    console().print(table)

"""The report as it is put together: chapters of blocks, and the files that go beside them."""

from __future__ import annotations

import base64
import hashlib
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any

import jinja2
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from lacsh.errors import LacshError
from lacsh.notes import Kind, Note, of_kind
from lacsh.plots import style
from lacsh.posterior import Posterior
from lacsh.report import words
from lacsh.report.files import NAMES, csv_bytes, warned

MOST_ROWS = 400  # of a table on the page; its file has them all
OPEN_ROWS = 16  # a longer table is folded away
PNG_DPI = 300
TEMPLATES = files("lacsh.report") / "templates"


@dataclass
class Chapter:
    anchor: str
    title: str
    blocks: list[dict[str, Any]] = field(default_factory=list)


class Page:
    """Everything that is added is plain text, which the template escapes."""

    def __init__(self, fit: Posterior, formats: Sequence[str]) -> None:
        self.fit, self.formats = fit, formats
        self.noun = "countries" if words.of_countries(fit.data) else "units"
        self.chapters: list[Chapter] = []
        self.findings: list[tuple[str, str, str]] = []
        self.checks: list[tuple[str, str, str, str]] = []
        self.files: dict[str, bytes] = {}
        self._figures = 0

    def chapter(self, anchor: str, title: str) -> None:
        self.chapters.append(Chapter(anchor, title))

    def add(self, kind: str, **content: Any) -> None:
        self.chapters[-1].blocks.append({"kind": kind, **content})

    def heading(self, text: str) -> None:
        self.add("heading", text=text)

    def say(self, *sentences: str) -> None:
        if text := " ".join(filter(None, sentences)):
            self.add("paragraph", text=text)

    def finding(self, lead: str, *sentences: str) -> None:
        """A result for the top of the page, which links to the current chapter."""
        self.findings.append((self.chapters[-1].anchor, lead, " ".join(filter(None, sentences))))

    def check(self, status: str, title: str, *sentences: str) -> None:
        """A line of the verdict on whether to trust the run. The status is pass, note, caution or fail."""
        self.checks.append((self.chapters[-1].anchor, status, title, " ".join(filter(None, sentences))))
        self.checks.sort(key=lambda line: (line[0] != "diagnostics", line[1] == "note"))  # the gravest first

    def notes(self, table: pd.DataFrame) -> list[Note]:
        """A summary's own notes, without those that the page gives once for all."""
        return of_kind(table.attrs.get("notes", ()), Kind.REMARK)

    @contextmanager
    def unless_refused(self, what: str) -> Iterator[None]:
        """If a summary refuses these data, the page gives its reason instead."""
        try:
            yield
        except LacshError as refusal:
            self.add("refusal", what=what, text=str(refusal))

    def figure(self, name: str, ax: Axes, title: str, *caption: str) -> None:
        """A figure on the page and in figures/. Half-width figures that follow each other share a row."""
        figure: Any = ax.figure
        drawing = style.svg(figure)
        self._keep(f"figures/{name}.svg", drawing.encode())
        for kind in self.formats:
            buffer = io.BytesIO()
            figure.savefig(
                buffer, format=kind, dpi=PNG_DPI, metadata={"CreationDate": None} if kind == "pdf" else {}
            )
            self.files[f"figures/{name}.{kind}"] = buffer.getvalue()
        self._figures += 1
        shown = {
            "svg": _inline(drawing),
            "number": self._figures,
            "title": title,
            "caption": " ".join(caption),
        }
        half, blocks = figure.get_figwidth() <= style.HALF, self.chapters[-1].blocks
        if half and blocks and blocks[-1].get("half") and len(blocks[-1]["figures"]) == 1:
            blocks[-1]["figures"].append(shown)
        else:
            self.add("figures", figures=[shown], half=half)

    def save(self, name: str, table: pd.DataFrame, folder: str = "tables/") -> None:
        self._keep(f"{folder}{name}.csv", csv_bytes(warned(table, {"": self.fit})))

    def _keep(self, name: str, content: bytes) -> None:
        assert name in NAMES, f"{name} must be among the names in lacsh.report.files"
        self.files[name] = content

    def table(self, title: str, columns: Mapping[str, Any], note: str = "") -> None:
        """A table on the page, from headings and their cells. Text goes left and `words.Figures` right."""
        cells = [column if isinstance(column, list) else list(column) for column in columns.values()]
        rows = [list(map(str, row)) for row in zip(*(column[:MOST_ROWS] for column in cells), strict=True)]
        if len(cells[0]) > MOST_ROWS:
            note = f"The first {MOST_ROWS} of {len(cells[0]):,} rows: the CSV file has them all. {note}"
        numeric = [isinstance(column, words.Figures) for column in cells]
        shape = {"numeric": numeric, "count": len(cells[0]), "folded": len(rows) > OPEN_ROWS}
        self.add("table", title=title, headings=list(columns), rows=rows, note=note, **shape)

    def html(self, **context: Any) -> str:
        css, script, template = (
            (TEMPLATES / f"page.{kind}").read_text("utf-8") for kind in ("css", "js", "html")
        )
        environment = jinja2.Environment(
            autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
        )
        environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
        digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
        parts = {"css": Markup(css), "script": Markup(script), "digest": digest}
        return environment.from_string(template).render(page=self, **parts, **context)


def _inline(drawing: str) -> Markup:
    """An SVG file as part of a page: without its prologue, its global style and ids that would repeat.

    Matplotlib has escaped all text, so every < here opens a tag of its own.
    """
    drawing = re.sub(r"<style.*?</style>|<!--.*?-->", "", drawing[drawing.index("<svg") :], flags=re.DOTALL)
    return Markup(re.sub(r'<g id="[^"]*"', "<g", drawing))

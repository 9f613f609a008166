"""The report as it is put together: chapters of blocks, and the files that go beside them."""

from __future__ import annotations

import base64
import hashlib
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import pandas as pd
from markupsafe import Markup
from matplotlib.axes import Axes

from lacsh.errors import LacshError
from lacsh.notes import Kind, Note, of_kind
from lacsh.plots import style
from lacsh.report import words
from lacsh.report.explorer import Explorer
from lacsh.report.files import NAMES, csv_bytes, warned
from lacsh.report.results import Results
from lacsh.summaries.display import model_name
from lacsh.summaries.findings import Finding

MOST_ROWS = 400  # of a table on the page; its file has them all
OPEN_ROWS = 16  # a longer table is folded away
PNG_DPI = 300
TEMPLATES = files("lacsh.report") / "templates"
SCRIPTS = ("data", "search", "charts", "ranking", "profile", "map", "start")
QUESTIONS = LEADS, MOVED, DRIVES, POLICY, TRUST = (
    "Who comes first",
    "Who moved",
    "What drives it",
    "What the policy does",
    "How far to trust it",
)
MARKS = {"fail": "Fails", "caution": "Caution", "pass": "Passes", "note": "Note"}  # the gravest first


@dataclass
class Chapter:
    anchor: str
    title: str
    blocks: list[dict[str, Any]] = field(default_factory=list)


class Answer(NamedTuple):
    question: str
    anchor: str
    lead: str
    text: str
    doubt: bool = False


class Verdict(NamedTuple):
    anchor: str
    status: str
    title: str
    text: str


class Page:
    """Everything that is added is plain text, which the template escapes."""

    def __init__(self, results: Results, formats: Sequence[str]) -> None:
        self.results, self.fit, self.noun, self.formats = results, results.fit, results.noun, formats
        self.chapters: list[Chapter] = []
        self.findings: list[Answer] = []
        self.checks: list[Verdict] = []
        self.effects: list[Finding] = []
        self.files: dict[str, bytes] = {}
        self._figures = 0

    @property
    def citation(self) -> str:
        year, organisation = self.results.year, self.results.imprint.options.organisation
        title = self.results.title + ("" if self.results.title.endswith(("?", "!", ".")) else ".")
        return f"{f'{organisation}. ' if organisation else ''}{title}{f' Data for {year}.' if year else ''}"

    def chapter(self, anchor: str, title: str) -> None:
        self.chapters.append(Chapter(anchor, title))

    def add(self, kind: str, **content: Any) -> None:
        self.chapters[-1].blocks.append({"kind": kind, **content})

    def heading(self, text: str) -> None:
        self.add("heading", text=text)

    def say(self, *sentences: str) -> None:
        if text := " ".join(filter(None, sentences)):
            self.add("paragraph", text=text)

    def finding(self, question: str, lead: str, *sentences: str) -> None:
        """An answer to one of QUESTIONS, for the top of the page. It links to the current chapter."""
        text = " ".join(filter(None, sentences))
        self.findings.append(Answer(question, self.chapters[-1].anchor, lead, text))

    def ordered_findings(self) -> list[Answer]:
        return sorted(self.findings, key=lambda answer: QUESTIONS.index(answer.question))

    def check(self, status: str, title: str, *sentences: str) -> None:
        """A line on whether to trust the run. A caution is of what could change a rank or an effect."""
        self.checks.append(
            Verdict(self.chapters[-1].anchor, status, title, " ".join(filter(None, sentences)))
        )
        self.checks.sort(key=lambda verdict: list(MARKS).index(verdict.status))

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

    def draw(self, name: str, ax: Axes) -> str:
        """A figure in figures/. Returns its SVG."""
        figure: Any = ax.figure
        drawing = style.svg(figure)
        self._keep(f"figures/{name}.svg", drawing.encode())
        for kind in self.formats:
            buffer = io.BytesIO()
            figure.savefig(
                buffer, format=kind, dpi=PNG_DPI, metadata={"CreationDate": None} if kind == "pdf" else {}
            )
            self.files[f"figures/{name}.{kind}"] = buffer.getvalue()
        return drawing

    def figure(self, name: str, ax: Axes, title: str, *caption: str) -> None:
        """A figure on the page too. Half-width figures that follow each other share a row."""
        figure: Any = ax.figure
        self._figures += 1
        shown = {
            "svg": _inline(self.draw(name, ax)),
            "number": self._figures,
            "title": title,
            "caption": " ".join(caption),
        }
        half, blocks = figure.get_figwidth() <= style.HALF, self.chapters[-1].blocks
        if half and blocks and blocks[-1].get("half") and len(blocks[-1]["figures"]) == 1:
            blocks[-1]["figures"].append(shown)
        else:
            self.add("figures", figures=[shown], half=half)

    def save(
        self, name: str, table: pd.DataFrame, folder: str = "tables/", given: Sequence[Any] = ()
    ) -> None:
        """`given` names the columns that are the user's own values, and not estimates."""
        self._keep(f"{folder}{name}.csv", csv_bytes(warned(table, {"": self.fit}), given=given))

    def _keep(self, name: str, content: bytes) -> None:
        assert name in NAMES, f"{name} must be among the names in lacsh.report.files"
        self.files[name] = content

    def table(
        self, title: str, columns: Mapping[str, Any], note: str = "", folded: bool | None = None
    ) -> None:
        self.add("table", **self.laid_out(title, columns, note, folded))

    def laid_out(
        self, title: str, columns: Mapping[str, Any], note: str = "", folded: bool | None = None
    ) -> dict[str, Any]:
        """A table from headings and their cells: text, or `words.Figures`, `Links` or `Bars`."""
        cells = [column if isinstance(column, list) else list(column) for column in columns.values()]
        rows, count = list(zip(*(column[:MOST_ROWS] for column in cells), strict=True)), len(cells[0])
        if count > MOST_ROWS:
            note = f"The first {MOST_ROWS} of {count:,} rows: the CSV file has them all. {note}"
        return {
            "title": title,
            "headings": list(columns),
            "rows": rows,
            "note": note,
            "styles": [getattr(column, "style", "") for column in cells],
            "count": count,
            "folded": count > OPEN_ROWS if folded is None else folded,
        }

    def html(self) -> str:
        fit, explorer = self.fit, Explorer(self.results)
        script = '"use strict";\n' + "".join(_template(f"{name}.js") for name in SCRIPTS)
        return _layout().render(
            page=self,
            fit=fit,
            results=self.results,
            imprint=self.results.imprint,
            marks=MARKS,
            model=model_name(fit.problem),
            explorer=explorer.content(),
            omitted=words.series(explorer.omitted, 10),
            css=Markup(_template("page.css")),
            script=Markup(script),
            digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )


def _template(name: str) -> str:
    return (TEMPLATES / name).read_text("utf-8")


@cache
def _layout() -> jinja2.Template:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    return environment.from_string(_template("page.html"))


def _inline(drawing: str) -> Markup:
    """An SVG file as part of a page: without its prologue, its global style and ids that would repeat.

    Matplotlib has escaped all text, so every < here opens a tag of its own.
    """
    drawing = re.sub(r"<style.*?</style>|<!--.*?-->", "", drawing[drawing.index("<svg") :], flags=re.DOTALL)
    return Markup(re.sub(r'<g id="[^"]*"', "<g", drawing))

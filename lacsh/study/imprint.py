"""Whose report it is, and where its variables came from: all that a report says beyond the run."""

from __future__ import annotations

import base64
import io
import json
import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from lacsh import disk
from lacsh.data import Data
from lacsh.data.inputs import variable_names
from lacsh.errors import InputError, refuse_unknown, spans
from lacsh.study.periods import Timeline
from lacsh.study.report_options import ReportOptions
from lacsh.study.sources import locate
from lacsh.study.spec import Spec

MOST_LOGO_BYTES, MOST_LOGO_PIXELS = 500_000, 16_000_000
PICTURES = ("PNG", "JPEG", "GIF", "WEBP")


@dataclass(frozen=True)
class Imprint:
    """`logo` is a data URI. The dicts are by variable, and `files` stand in for missing sources."""

    options: ReportOptions = field(default_factory=ReportOptions)
    logo: str | None = None
    sources: dict[str, str] = field(default_factory=dict)
    units: dict[str, str] = field(default_factory=dict)
    years: dict[str, str] = field(default_factory=dict)
    files: dict[str, str] = field(default_factory=dict)
    negated: list[str] = field(default_factory=list)  # other indices that `Data` holds with the sign turned

    @classmethod
    def of_study(cls, spec: Spec, folder: Path, data: Data) -> Imprint:
        """The study may have moved on to another year than the data's, and then it cannot date them."""
        timeline, found = Timeline(spec), cls(replace(spec.report, logo=None))
        for name, variable in spec.variables.items():
            key = (variable.label or name) if variable.role == "comparison" else name
            if variable.role == "comparison" and variable.direction == "lower":
                found.negated.append(key)
            files = variable.file if isinstance(variable.file, list) else [variable.file or spec.file or ""]
            period = timeline.period(name) if spec.years.outcome == data.year else None
            for known, text in (
                (found.sources, variable.source),
                (found.units, variable.unit),
                (found.files, ", ".join(locate(folder, file).name for file in files if file)),
                (found.years, period and spans(period.years)),
            ):
                if text:
                    known[key] = text
        logo = None if spec.report.logo is None else picture(locate(folder, spec.report.logo))
        return replace(found, logo=logo).fitting(data)

    def changed(self, data: Data, **settings: Any) -> Imprint:
        """With keys of [report], and with `sources` and `units` by variable. None changes nothing."""
        settings = {key: value for key, value in settings.items() if value is not None}
        if not settings:
            return self.fitting(data)
        from lacsh.study.schema import validated  # which loads pydantic

        changes: dict[str, Any] = {}
        for key in ("sources", "units"):
            if not isinstance(texts := settings.pop(key, {}), Mapping):
                raise InputError(f"{key} must be a dict with the names of variables as its keys.")
            known = [*variable_names(data.inputs), *data.comparisons]
            refuse_unknown(f"variable in {key}:", map(str, texts), known)
            changes[key] = getattr(self, key) | {str(name): str(text) for name, text in texts.items()}
        if "logo" in settings:
            changes["logo"] = picture(Path(str(settings.pop("logo"))).expanduser())
        kept = asdict(self.options) | ({"goalposts": None} if settings.get("scale") == "index" else {})
        if "goalposts" in settings:
            kept["scale"] = None
        options = validated({"variables": {"one": {}, "other": {}}, "report": kept | settings}).report
        return replace(self, options=options, **changes).fitting(data)

    def fitting(self, data: Data) -> Imprint:
        """Itself, unless it names what these data lack."""
        if self.options.peers is not None:
            refuse_unknown("group for peers:", [self.options.peers], data.groups)
        if data.year and self.options.year not in (None, data.year):
            raise InputError(f"The report's year is {self.options.year}, but the data are of {data.year}.")
        return self

    def source(self, variable: str) -> str:
        return self.sources.get(variable) or self.options.source or self.files.get(variable, "")

    def nouns(self, usual: str) -> tuple[str, str]:
        """For one unit, and for several."""
        noun = self.options.noun or usual
        if not isinstance(noun, str):
            return noun[0], noun[1]
        if re.search("[^aeiou]y$", noun):
            return noun, f"{noun[:-1]}ies"
        return noun, noun + ("es" if noun.endswith(("s", "x", "ch", "sh")) else "s")

    def to_bytes(self) -> bytes:
        return json.dumps(asdict(self), indent=1).encode()

    @classmethod
    def from_bytes(cls, text: bytes) -> Imprint:
        plain = json.loads(text)
        return cls(**plain | {"options": ReportOptions(**plain["options"])})


def picture(path: Path) -> str:
    """A logo as a data URI. A page shows it as an image, so an SVG can run nothing and fetch nothing."""
    if not path.is_file():
        raise InputError(f"The logo {path} {'is not a file' if path.exists() else 'does not exist'}.")
    with disk.reporting(path):
        if (size := path.stat().st_size) > MOST_LOGO_BYTES:
            raise InputError(
                f"The logo {path} has {size / 1000:,.0f} kB, and the limit is {MOST_LOGO_BYTES // 1000} kB. "
                "It is shown 60 pixels high, so a smaller copy will do."
            )
        content = path.read_bytes()
    if (kind := _drawing(content) or _bitmap(content, path)) is None:
        raise InputError(f"The logo {path} is not a whole PNG, JPEG, GIF, WebP or SVG image.")
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _drawing(content: bytes) -> str | None:
    try:
        return "svg+xml" if ElementTree.fromstring(content).tag == "{http://www.w3.org/2000/svg}svg" else None
    except (ElementTree.ParseError, LookupError, ValueError):  # the last two are of its declared encoding
        return None


def _bitmap(content: bytes, path: Path) -> str | None:
    from PIL import Image

    huge = InputError(f"The logo {path} has over {MOST_LOGO_PIXELS:,} pixels. Give a smaller copy.")
    try:
        with Image.open(io.BytesIO(content), formats=PICTURES) as image:
            if image.width * image.height > MOST_LOGO_PIXELS:
                raise huge
            image.load()
            return "jpeg" if image.format == "MPO" else str(image.format).lower()
    except Image.DecompressionBombError:
        raise huge from None
    except (OSError, SyntaxError):
        return None

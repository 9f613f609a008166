"""What a user may say about a file, where its contents leave something open."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Protocol

from lacsh.errors import InputError, unknown

YEARS = range(1500, 2201)
SPAN_YEARS = ("first", "middle", "last")

Value = str | int | float


class Keys:
    """A table of a study file. These are plain dataclasses, so that pydantic loads only when needed."""

    __pydantic_config__: ClassVar = {"extra": "forbid", "str_strip_whitespace": True}


@dataclass(frozen=True)
class FileOptions(Keys):
    unit: str | list[str] | None = None
    name: str | None = None
    year: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    across: bool | None = None
    spans: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise InputError(f'decimal must be "." or ",", not {self.decimal!r}.')
        if self.spans not in (None, *SPAN_YEARS):
            raise unknown("year of a span:", self.spans, SPAN_YEARS)


class Selection(Protocol):
    """Where in a file a variable is."""

    @property
    def column(self) -> str | None: ...
    @property
    def series(self) -> str | None: ...
    @property
    def where(self) -> Mapping[str, Value]: ...
    @property
    def missing(self) -> Sequence[Value] | None: ...
    @property
    def yes(self) -> str | None: ...
    @property
    def takes_words(self) -> bool: ...

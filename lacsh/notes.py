"""Sentences for people, each with a kind, so that no code has to read their words."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto


class Kind(Enum):
    REMARK = auto()  # worth knowing, and no cause for doubt
    CAVEAT = auto()  # the run is partial or has not converged, so this goes with every table
    OTHER_FIT = auto()  # a caveat of the fit that this one is set beside
    WARNING = auto()  # a reason to doubt the model
    SUBSET = auto()  # only some of the draws were used
    ASSUMPTION = auto()  # what an effect rests on


class Note(str):
    """Text to the user. It reads "gist: detail", and `gist` alone serves where room is short."""

    kind: Kind
    gist: str

    def __new__(cls, gist: str, kind: Kind = Kind.REMARK, detail: str = "") -> Note:
        note = super().__new__(cls, f"{gist}: {detail}" if detail else gist)
        note.kind, note.gist = kind, str(gist)
        return note

    @classmethod
    def of(cls, text: str) -> Note:
        """Plain text becomes a remark."""
        return text if isinstance(text, Note) else cls(text)


def of_kind(notes: Iterable[Note], *kinds: Kind) -> list[Note]:
    return [note for note in notes if note.kind in kinds]

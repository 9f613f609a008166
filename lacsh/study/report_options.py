"""The [report] section of a study file. No draw depends on it."""

import math
from dataclasses import dataclass

from lacsh.errors import InputError, refuse_unknown
from lacsh.sources.choices import Keys

LONGEST = {"title": 200, "subtitle": 1000, "organisation": 200, "source": 500}  # characters
LONGEST_NOUN = 40


@dataclass(frozen=True)
class ReportOptions(Keys):
    title: str | None = None
    subtitle: str | None = None
    organisation: str | None = None
    logo: str | None = None
    year: int | None = None
    noun: str | list[str] | None = None
    scale: str | None = None
    goalposts: tuple[float, float] | None = None
    peers: str | None = None
    source: str | None = None

    def __post_init__(self) -> None:
        for key, most in LONGEST.items():
            if len(text := getattr(self, key) or "") > most:
                raise InputError(f"{key} has {len(text):,} characters, and the limit is {most:,}.")
        nouns = [self.noun] * 2 if isinstance(self.noun, str) else self.noun
        if nouns is not None and (len(nouns) != 2 or not all(0 < len(x) <= LONGEST_NOUN for x in nouns)):
            raise InputError(
                'noun is a word such as "county", or its singular and plural: ["Kreis", "Kreise"].'
            )
        refuse_unknown("scale", [] if self.scale is None else [self.scale], ("index", "0-100"))
        if self.goalposts is not None:
            if self.scale == "index":
                raise InputError('goalposts belong to scale = "0-100".')
            if not -math.inf < self.goalposts[0] < self.goalposts[1] < math.inf:
                raise InputError("goalposts are the index's scores at 0 and at 100, such as [-4, 2.5].")

"""One label for each unit, however the files spell it."""

from collections.abc import Mapping

from lacsh.data import countries
from lacsh.errors import InputError, listing, unknown
from lacsh.sources.cells import loose, text
from lacsh.sources.totals import CENSUS_PREFIX, is_total

ALIAS_ADVICE = "Or say which is meant under [units.aliases]."


def _key(label: object) -> str:
    """A spreadsheet turns the code 01001 into 1001."""
    key = loose(label)
    key = CENSUS_PREFIX.sub("", key) or key
    return key.lstrip("0") or "0" if key.isdecimal() else key


class Identities:
    """Countries get their ISO3 code. Other units get their code, or else their name, as first spelt."""

    def __init__(self, are_countries: bool, aliases: Mapping[str, str]) -> None:
        self.are_countries = are_countries
        self.names: dict[str, str] = {}
        self.left_out: dict[str, tuple[str, str]] = {}  # by label: the kind and the reason
        self.ambiguous: dict[str, tuple[str, tuple[str, ...]]] = {}  # by name: its file and its candidates
        self._aliases = {_key(alias): target for alias, target in aliases.items()}
        self._by_code: dict[str, str] = {}
        self._by_name: dict[str, dict[str, None]] = {}
        self._aside: dict[str, str] = {}

    def resolve(
        self, code: str, name: str, source: str, placed: bool = False, parent: str = ""
    ) -> str | None:
        """A row's unit, or None if it is left out. `placed` admits a non-country that has coordinates.

        With a `parent`, such as a county's state, the name alone joins no row to another.
        """
        bare, name = name, f"{name}, {parent}" if name and parent else name
        if alias := self.alias(code, name):
            unit = (
                self._country(alias, "", source) if self.are_countries else self._own("", alias, source, True)
            )
            if unit is None and (unit := self._own("", alias, source, placed)) is None:
                raise InputError(
                    f"The alias of {name or code!r} is {alias!r}, but {countries.why_unmatched(alias)}."
                )
        elif self._is_aggregate(code, bare, source):
            self.set_aside(code, name)
            return None
        else:
            unit = self._country(code, name, source) if self.are_countries else None
            unit = unit or self._own(code, name, source, placed or not self.are_countries)
        if unit is None and (name or code) not in self.ambiguous:
            self.left_out[name or code] = ("unmatched", countries.why_unmatched(name or code))
        elif unit and name:
            self.names.setdefault(unit, bare if code else name)
            if parent:
                self._by_name.setdefault(_key(bare), {})[unit] = None
        return unit

    def set_aside(self, code: str, name: str, why: str = "it is a group of places") -> None:
        """List a row as no unit. The study may still name it, to exclude it."""
        label = name or code
        if code and self._aside.get(_key(label), code) != code:  # as with a total for each state
            label = f"{name} ({code})"
        self.left_out[label] = ("aggregate", why)
        for key in filter(None, (code, name)):
            self._aside.setdefault(_key(key), code or name)

    def alias(self, *labels: str) -> str | None:
        found = (self._aliases.get(_key(label)) for label in labels)
        return next(filter(None, found), None) if self._aliases else None

    def is_aside(self, label: object) -> bool:
        key = _key(label)
        return key in self._aside and key not in self._by_code and key not in self._by_name

    def known(self, label: object, source: str) -> str | None:
        """The unit with this label, if any table has it."""
        name = text(self._aliases.get(_key(label), label))
        unit = self._country("", name, source) if self.are_countries else None
        return unit or self._own("", name, source, admit=False)

    def _is_aggregate(self, code: str, name: str, source: str) -> bool:
        if not self.are_countries:
            return is_total(name or code)
        if countries.identify(code) or countries.identify(name):
            if countries.is_aggregate(code) or countries.is_aggregate(name):
                raise _conflict(code, name, source)
            return False
        return any(countries.is_aggregate(label) or is_total(label) for label in (code, name))

    def _country(self, code: str, name: str, source: str) -> str | None:
        """A known code wins over an ambiguous name, and an unknown code falls back on an exact name."""
        by_code, by_name = countries.identify(code), countries.identify(name)
        if by_code and countries.candidates(name) and by_code not in countries.candidates(name):
            raise _conflict(code, name, source)
        if not (by_code or by_name) and countries.candidates(name or code):
            self.ambiguous.setdefault(name or code, (source, countries.candidates(name or code)))
        return by_code or by_name

    def _own(self, code: str, name: str, source: str, admit: bool) -> str | None:
        """A unit that is known only from the user's files. Where a row has a code, the code decides."""
        key = _key(code or name)
        if key in self._by_code:
            return self._by_code[key]
        if not (code and name) and key in self._by_name:
            if len(self._by_name[key]) > 1:
                raise InputError(
                    f"{source}: {code or name!r} could be any of {listing(self._by_name[key])}. "
                    "Use codes, or add a column for the larger place that it lies in."
                )
            return next(iter(self._by_name[key]))
        if not admit:
            return None
        self._by_code[key] = code or name
        if code and name:
            self._by_name.setdefault(_key(name), {})[code] = None
        return code or name

    def refuse_ambiguous(self) -> None:
        for label, (source, _) in self.ambiguous.items():
            try:
                countries.refuse_ambiguous(label)
            except InputError as error:
                raise InputError(f"{source}: {error} {ALIAS_ADVICE}") from None

    def find(self, label: object, known: set[str], where: str) -> str:
        """The unit that the study file means by `label`."""
        if (unit := self.known(label, where)) is None:
            self.refuse_ambiguous()
            if self.is_aside(label):
                raise InputError(
                    f"In {where}, {label!r} is set aside as a total. To keep it as a unit, give it itself "
                    "as its alias under [units.aliases]."
                )
            raise unknown(f"unit in {where}:", label, [*sorted(known), *self.names.values()])
        return unit


def _conflict(code: str, name: str, source: str) -> InputError:
    return InputError(
        f"{source}: the code {code!r} and the name {name!r} on one row are different places. "
        f"Correct one. {ALIAS_ADVICE}"
    )

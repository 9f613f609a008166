"""One label for each unit, however the files spell it."""

from collections.abc import Mapping

from lacsh.data import countries
from lacsh.errors import InputError, listing, unknown
from lacsh.sources.cells import loose, text

TOTALS = frozenset({"total", "totals", "grand total", "all", "sum", "average", "mean"})
ALIAS_ADVICE = "Or say which is meant under [units.aliases]."


def _key(label: object) -> str:
    """A spreadsheet turns the code 01001 into 1001."""
    key = loose(label)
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

    def resolve(self, code: str, name: str, source: str, placed: bool = False) -> str | None:
        """A row's unit, or None if it is left out. `placed` admits a non-country that has coordinates."""
        if alias := self._aliases.get(_key(code)) or self._aliases.get(_key(name)):
            unit = (
                self._country(alias, "", source) if self.are_countries else self._own("", alias, source, True)
            )
            if unit is None and (unit := self._own("", alias, source, placed)) is None:
                raise InputError(
                    f"The alias of {name or code!r} is {alias!r}, but {countries.why_unmatched(alias)}."
                )
        elif self._is_aggregate(code, name, source):
            self.left_out[name or code] = ("aggregate", "it is a group of units")
            return None
        else:
            unit = self._country(code, name, source) if self.are_countries else None
            unit = unit or self._own(code, name, source, placed or not self.are_countries)
        if unit is None and (name or code) not in self.ambiguous:
            self.left_out[name or code] = ("unmatched", countries.why_unmatched(name or code))
        elif unit and name:
            self.names.setdefault(unit, name)
        return unit

    def _is_aggregate(self, code: str, name: str, source: str) -> bool:
        if not self.are_countries:
            return _key(name or code) in TOTALS
        if countries.identify(code) or countries.identify(name):
            if countries.is_aggregate(code) or countries.is_aggregate(name):
                raise _conflict(code, name, source)
            return False
        return any(countries.is_aggregate(label) or _key(label) in TOTALS for label in (code, name))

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
                    f"{source}: {code or name!r} could be any of {listing(self._by_name[key])}. Use codes."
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
        name = text(self._aliases.get(_key(label), label))
        unit = self._country("", name, where) if self.are_countries else None
        unit = unit or self._own("", name, where, admit=False)
        if unit is None:
            self.refuse_ambiguous()
            raise unknown(f"unit in {where}:", label, [*sorted(known), *self.names.values()])
        return unit


def _conflict(code: str, name: str, source: str) -> InputError:
    return InputError(
        f"{source}: the code {code!r} and the name {name!r} on one row are different places. "
        f"Correct one. {ALIAS_ADVICE}"
    )

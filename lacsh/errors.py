"""The errors that users see, and the wording that they share."""

import difflib
import functools
import inspect
from collections.abc import Callable, Collection, Iterable
from importlib.util import find_spec
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class LacshError(Exception):
    """A problem that the user can mend. The command line prints it without a traceback."""


class InputError(LacshError, ValueError):
    """Data or settings that cannot be fitted."""


def require(extra: str, *packages: str) -> None:
    for package in packages:
        if find_spec(package) is None:
            raise LacshError(f"This needs {package}. Install lacsh with its [{extra}] extra.")


def refuse(message: str) -> None:
    """The usual answer to a bad cell, where a reader can also be told to list it and go on."""
    raise InputError(message)


def listing(names: Iterable[object], most: int = 8) -> str:
    """'A, B, C and 4 more'."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def spans(years: Iterable[Any]) -> str:
    """'2005, 2010-2014'."""
    runs: list[list[int]] = []
    for year in sorted(years):
        if runs and runs[-1][1] == year - 1:
            runs[-1][1] = year
        else:
            runs.append([year, year])
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in runs)


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest match."""
    texts = [str(option) for option in known]
    folded = {text.casefold(): text for text in texts}
    near = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f"Did you mean {folded[near[0]]!r}?" if near else f"Choose from {listing(texts)}."
    hint = hint if texts else "There is none to choose from."
    return InputError(f"Unknown {kind} {name!r}. {hint}")


def refuse_unknown(kind: str, names: Iterable[object], known: Collection[object]) -> None:
    for name in names:
        if name not in known:
            raise unknown(kind, name, known)


def checks_keywords(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Make a function name the nearest match to a misspelt keyword, as Python itself does from 3.13."""
    known = [name for name in inspect.signature(function).parameters if name != "self"]

    @functools.wraps(function)
    def checked(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        refuse_unknown("argument", keywords, known)
        return function(*arguments, **keywords)

    return checked

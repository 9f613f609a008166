"""The errors that users see, and the wording that they share."""

import difflib
import functools
import inspect
from collections.abc import Callable, Iterable
from typing import Any, TypeVar, cast

Checked = TypeVar("Checked", bound=Callable[..., Any])


class LacshError(Exception):
    """A problem that the user can mend. The command line prints it without a traceback."""


class InputError(LacshError, ValueError):
    """Data or settings that cannot be fitted."""


def listing(names: Iterable[object], most: int = 8) -> str:
    """'A, B, C and 4 more'."""
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among `known`, with the nearest match."""
    texts = [str(option) for option in known]
    folded = {text.casefold(): text for text in texts}
    near = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    hint = f"Did you mean {folded[near[0]]!r}?" if near else f"Choose from {listing(texts)}."
    hint = hint if texts else "There is none to choose from."
    return InputError(f"Unknown {kind} {name!r}. {hint}")


def checks_keywords(target: Checked) -> Checked:
    """Make a function, or a class's constructor and public methods, name the nearest to a wrong keyword."""
    if inspect.isclass(target):
        for name, member in list(vars(target).items()):
            if inspect.isfunction(member) and (name == "__init__" or not name.startswith("_")):
                setattr(target, name, checks_keywords(member))
        return target
    if target.__code__.co_flags & inspect.CO_VARKEYWORDS:  # it passes them on
        return target

    @functools.wraps(target)
    def checked(*arguments: Any, **keywords: Any) -> Any:
        known = [name for name in inspect.signature(target).parameters if name != "self"] if keywords else []
        for keyword in keywords:
            if keyword not in known:
                raise unknown("argument", keyword, known)
        return target(*arguments, **keywords)

    return cast("Checked", checked)

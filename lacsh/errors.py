"""The errors that users see, and the wording that they share."""

import difflib
from collections.abc import Iterable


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
    return InputError(f"Unknown {kind} {name!r}. {hint}")

"""A fit that answers each question once, however many figures, tables and sentences ask it."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any, cast

from lacsh.errors import LacshError

if TYPE_CHECKING:
    from lacsh.results import Fit


def remembering(fit: Fit) -> Fit:
    """A stand-in for `fit`. Its tables are shared, so they must not be changed."""
    return cast("Fit", _Answers(fit))


class _Answers:
    def __init__(self, fit: Fit) -> None:
        self._fit = fit
        self._known: dict[str, Any] = {}

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._fit, name)
        if not inspect.ismethod(method):
            return method

        def answer(*arguments: Any, **options: Any) -> Any:
            call = inspect.signature(method).bind(*arguments, **options)
            call.apply_defaults()
            question = f"{name}{call.arguments!r}"
            if question not in self._known:
                try:
                    self._known[question] = method(*arguments, **options)
                except LacshError as refusal:
                    self._known[question] = refusal
            if isinstance(self._known[question], LacshError):
                raise self._known[question]
            return self._known[question]

        return answer

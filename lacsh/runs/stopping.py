"""Stopping a run early and in good order: on Ctrl-C, on SIGTERM, or at a time limit."""

import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import StrEnum
from types import FrameType
from typing import Any, Self


class Ending(StrEnum):
    """Why a stretch of sampling ended. The values are stored in a run's history."""

    FINISHED = "finished"
    CTRL_C = "Ctrl-C"
    SIGTERM = "SIGTERM"
    TIME_LIMIT = "time limit"
    MAX_DRAWS = "max_draws"
    NO_ROOM = "no room"


_REASONS = {signal.SIGINT: Ending.CTRL_C, signal.SIGTERM: Ending.SIGTERM}


class Stop:
    """While entered, a signal only sets `reason`, so that it cannot land between a draw and its being kept.

    A second Ctrl-C raises KeyboardInterrupt. SIGTERM is held back only for a run on disk, and is passed on
    at exit: whoever sent it wants the process to end. Process 1, as in a container, would ignore it.
    """

    def __init__(self, time_limit: float | None, hold_sigterm: bool) -> None:
        self._deadline = time.monotonic() + (time_limit or math.inf)
        hold_sigterm |= os.getpid() == 1
        self._signals = [signal.SIGINT, signal.SIGTERM] if hold_sigterm else [signal.SIGINT]
        self._previous: dict[signal.Signals, Any] = {}
        self._received: list[signal.Signals] = []
        self._abrupt = False

    @property
    def reason(self) -> Ending | None:
        if self._received:
            return _REASONS[self._received[-1]]
        return Ending.TIME_LIMIT if time.monotonic() >= self._deadline else None

    @contextmanager
    def abruptly(self) -> Iterator[None]:
        """A signal abandons this block at once. It is for long work that changes nothing."""
        with suppress(_Abandoned):
            self._abrupt = True
            try:
                yield
            finally:
                self._abrupt = False

    def _handle(self, number: int, frame: FrameType | None) -> None:
        if number == signal.SIGINT and signal.SIGINT in self._received:
            raise KeyboardInterrupt
        self._received.append(signal.Signals(number))
        if self._abrupt:
            self._abrupt = False
            raise _Abandoned

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():  # no other thread receives signals
            for number in self._signals:
                if signal.getsignal(number) not in (signal.SIG_IGN, None):
                    self._previous[number] = signal.signal(number, self._handle)
        return self

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._previous.items():
            signal.signal(number, handler)
        if signal.SIGTERM in self._received:
            signal.raise_signal(signal.SIGTERM)
            if self._previous[signal.SIGTERM] == signal.SIG_DFL:
                raise SystemExit(128 + signal.SIGTERM)


class _Abandoned(BaseException):
    pass

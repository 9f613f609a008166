"""Progress on standard error: a bar on a terminal or in a notebook, and occasional lines in a log."""

import shutil
import sys
import time
from contextlib import suppress
from datetime import timedelta

_BAR_DELAY, _BAR_GAP = 0.5, 0.1  # seconds
_LOG_DELAY, _LOG_LONGEST_GAP = 10.0, 600.0


class Progress:
    """`show=None` stays silent unless the run turns out to be long."""

    def __init__(self, show: bool | None) -> None:
        self._silent = (show is not None and not show) or sys.stderr is None
        self._live = not self._silent and (sys.stderr.isatty() or "ipykernel" in type(sys.stderr).__module__)
        self._started = time.monotonic()
        self._due = self._started + (0 if show else _BAR_DELAY if self._live else _LOG_DELAY)
        self._stage, self._since, self._first = "", self._started, 0.0
        self._drawn = 0

    def update(self, stage: str, fraction: float, detail: str = "") -> None:
        now = time.monotonic()
        if stage != self._stage or fraction < self._first:
            self._stage, self._since, self._first = stage, now, fraction
        if self._silent or now < self._due:
            return
        parts = [f"{int(100 * fraction)}%", detail]
        if self._first < fraction < 1:
            left = (now - self._since) * (1 - fraction) / (fraction - self._first)
            parts.append(f"{duration(left)} left")
        text = ", ".join(filter(None, parts))
        if self._live:
            filled = int(20 * fraction)
            self._draw(f"{stage} {'█' * filled}{'░' * (20 - filled)} {text}")
            self._due = now + _BAR_GAP
        else:
            self.say(f"{stage}: {text}")
            self._due = now + min(max(now - self._started, _LOG_DELAY), _LOG_LONGEST_GAP)

    def say(self, sentence: str) -> None:
        """A line that stays."""
        self.clear()
        self._write(f"lacsh: {sentence}\n")

    def clear(self) -> None:
        if self._drawn:
            self._write(f"\r{' ' * self._drawn}\r")
            self._drawn = 0

    def _draw(self, line: str) -> None:
        line = line.ljust(self._drawn)[: shutil.get_terminal_size().columns - 1]
        self._write(f"\r{line}")
        self._drawn = len(line)

    def _write(self, text: str) -> None:
        if not self._silent:
            with suppress(OSError):  # a closed terminal or a full log must not end the run
                print(text, end="", file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e12))))


def size(count: float) -> str:
    """A number of bytes, for people."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"

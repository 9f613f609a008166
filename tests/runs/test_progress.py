import io
import sys
from types import SimpleNamespace

import pytest

from lacsh.runs import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Notebook(io.StringIO):
    __module__ = "ipykernel.iostream"


class FullLog(io.StringIO):
    def write(self, text):
        raise OSError("No space left on device")


def shown(monkeypatch, stream, seconds, show=None):
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    monkeypatch.setattr(progress, "time", clock)
    monkeypatch.setattr(sys, "stderr", stream)
    display = progress.Progress(show)
    for step in range(1001):
        clock.now = seconds * step / 1000
        display.update("Sampling", step / 1000)
    display.clear()
    return stream.getvalue()


@pytest.mark.parametrize("stream", [Terminal, Notebook])
def test_a_bar_is_redrawn_in_place_and_cleared(monkeypatch, stream):
    text = shown(monkeypatch, stream(), 1000)
    assert f"\rSampling {'█' * 5}{'░' * 15} 25%, 0:12:30 left" in text
    assert "\n" not in text
    assert not text.split("\r")[-2].strip()


def test_a_log_gets_occasional_plain_lines(monkeypatch):
    text = shown(monkeypatch, io.StringIO(), 3600)
    assert 5 < len(text.splitlines()) < 20
    assert text.isascii()
    assert "\r" not in text


@pytest.mark.parametrize("stream", [Terminal, io.StringIO])
def test_short_runs_are_silent_unless_asked(monkeypatch, stream):
    assert not shown(monkeypatch, stream(), 0.3)
    assert shown(monkeypatch, stream(), 0.3, show=True)
    assert not shown(monkeypatch, stream(), 3600, show=False)


def test_a_log_that_cannot_be_written_does_not_end_the_run(monkeypatch):
    assert shown(monkeypatch, FullLog(), 3600) == ""

import pytest


@pytest.fixture
def compact(monkeypatch):
    """From here on, every study counts as one of many units."""

    def switch():
        for module in ("problem", "field"):
            monkeypatch.setattr(f"lacsh.model.{module}.COMPACT_ABOVE", 0)

    return switch

"""Numbers and text for the page's script, compressed and held to a budget. templates/data.js reads them."""

from __future__ import annotations

import base64
import gzip
import json
from typing import Any

import numpy as np

BUDGET = 11_000_000  # characters of the page
MOST_DIGITS = 14  # that a script's numbers hold exactly


class Pack:
    """Columns by name. Whatever is added first has first call on the room."""

    def __init__(self) -> None:
        self.columns: dict[str, dict[str, Any]] = {}
        self.room = BUDGET

    def require(self, decimals: int, /, **columns: Any) -> None:
        self._keep({name: _packed(values, decimals) for name, values in columns.items()})

    def offer(self, decimals: int, /, **columns: Any) -> bool:
        """Add all of these if there is room, or else none."""
        if sum(map(np.size, columns.values())) > self.room:  # few columns take under a character a number
            return False
        packed = {name: _packed(values, decimals) for name, values in columns.items()}
        if fits := sum(len(column["bytes"]) for column in packed.values()) <= self.room:
            self._keep(packed)
        return fits

    def text(self, name: str, content: Any) -> None:
        self._keep({name: {"bytes": _encoded(json.dumps(content, separators=(",", ":")).encode())}})

    def _keep(self, packed: dict[str, dict[str, Any]]) -> None:
        self.columns |= packed
        self.room -= sum(len(column["bytes"]) for column in packed.values())


def _packed(values: Any, decimals: int) -> dict[str, Any]:
    """Whole numbers 0, -1, 1, ... become the codes 1, 2, 3, ..., and a gap 0.

    All the codes' first bytes come before all their second ones, which compresses far better.
    """
    values = np.asarray(values, float).ravel()
    known = np.isfinite(values)
    largest = np.abs(values[known]).max(initial=1e-200)
    decimals = min(decimals, MOST_DIGITS - int(np.ceil(np.log10(largest))))
    whole = np.round(np.where(known, values, 0) * 10.0**decimals).astype("<i8")
    codes = np.where(known, 2 * np.abs(whole) + (whole >= 0), 0).astype("<u8")
    width = max(1, (int(codes.max(initial=0)).bit_length() + 7) // 8)
    planes = codes.view(np.uint8).reshape(-1, 8)[:, :width].T
    return {"decimals": decimals, "width": width, "bytes": _encoded(planes.tobytes())}


def _encoded(content: bytes) -> str:
    return base64.b64encode(gzip.compress(content, 5, mtime=0)).decode()

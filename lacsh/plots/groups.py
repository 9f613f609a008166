"""Units as markers, coloured by a group such as income."""

from __future__ import annotations

from functools import cached_property

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from lacsh.data import Data
from lacsh.errors import InputError, unknown
from lacsh.plots import style
from lacsh.summaries.group_names import group_year, ordered_groups

INCOME = ("High income", "Upper middle income", "Lower middle income", "Low income")
AUTOMATIC = "auto"


class Groups:
    """A colour and a marker for each unit. Those that were scored `outside` the fit are hollow."""

    def __init__(self, data: Data, by: str | None, outside: pd.Series) -> None:
        units = outside.index
        info, known, most = data.info.loc[units], ordered_groups(data), len(style.COLOURS)
        if by == AUTOMATIC:
            by = next((name for name in known if info[name].nunique() <= most), None)
        elif by is not None and by not in known:
            raise unknown("group", by, known or ["none"])
        member = pd.Series("", units) if by is None else info[by]
        names = sorted(member.dropna().unique(), key=lambda name: ((*INCOME, name).index(name), str(name)))
        if len(names) > most:
            raise InputError(f"{by} has {len(names)} groups, and no more than {most} can be told apart.")
        year = "" if by is None else group_year(data, by)
        self._looks = [
            (f"{name}{year}", member.isin([name]).to_numpy(), colour, marker)
            for name, colour, marker in zip(names, style.COLOURS, style.MARKERS, strict=False)
        ]
        if member.isna().any():
            self._looks.append(("Not classified", member.isna().to_numpy(), style.GREY, "p"))
        self._outside = outside.to_numpy(bool)
        self.colours = np.empty(len(units), object)
        for _, members, colour, _ in self._looks:
            self.colours[members] = colour

    def draw(self, ax: Axes, x: np.ndarray, y: np.ndarray, size: float, rows: slice = slice(None)) -> None:
        """Mark the units in `rows`, whose places are x and y."""
        for _, members, colour, marker in self._looks:
            for outside, face in ((False, colour), (True, "white")):
                if (chosen := (members & (self._outside == outside))[rows]).any():
                    scaled = size * (0.85 if marker in "sD" else 1)
                    style.dots(ax, x[chosen], y[chosen], colour, scaled, marker=marker, markerfacecolor=face)

    def legend(self, ax: Axes, width: float) -> None:
        """Above the axes, in as many columns as `width` inches hold."""
        if self._entries:
            style.legend(ax, self._entries, self._columns(width))

    def legend_room(self, width: float) -> float:
        """The top margin, in inches, for `legend`."""
        rows = -(-len(self._entries) // self._columns(width)) if self._entries else 1
        return 0.13 + 0.15 * rows

    @cached_property
    def _entries(self) -> list[tuple[str, Line2D]]:
        point = {"linestyle": "none", "markersize": 4}
        looks = self._looks if len(self._looks) > 1 else []
        entries = [(name, style.key(colour, marker=marker, **point)) for name, _, colour, marker in looks]
        if self._outside.any():
            hollow = style.key(style.INK, marker="o", markerfacecolor="white", markeredgewidth=0.7, **point)
            entries.append(("Scored after the fit", hollow))
        return entries

    def _columns(self, width: float) -> int:
        widths = [style.room_for([name]) + 0.1 for name, _ in self._entries]
        return len(widths) if sum(widths) < width else int(width / max(widths)) or 1

"""Units as markers, coloured by a group such as income."""

from __future__ import annotations

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from lacsh.data import Data, countries
from lacsh.errors import InputError, unknown
from lacsh.plots import style

INCOME = ("High income", "Upper middle income", "Lower middle income", "Low income")
AUTOMATIC = "auto"


def columns(data: Data) -> list[str]:
    """The columns of `data.info` that sort units into groups: income first, if it is known."""
    return sorted(data.groups, key=lambda name: name != "income_group")


def title(data: Data, name: str) -> str:
    """A group's heading. The built-in income groups are of one year, whichever the data describe."""
    heading = name.replace("_", " ")
    if name == "income_group" and "iso3" in data.info:
        built_in = data.info["iso3"].map(countries.table()[name])
        if (built_in.fillna("") == data.info[name].fillna("")).all():
            heading += f" ({countries.INCOME_YEAR})"
    return heading[:1].upper() + heading[1:]


class Groups:
    """A colour and a marker for each unit. Those that were scored `outside` the fit are hollow."""

    def __init__(self, data: Data, by: str | None, outside: pd.Series) -> None:
        units = outside.index
        info, most = data.info.loc[units], len(style.COLOURS)
        if by == AUTOMATIC:
            by = next((name for name in columns(data) if info[name].nunique() <= most), None)
        elif by is not None and by not in columns(data):
            raise unknown("group", by, columns(data) or ["none"])
        member = pd.Series("", units) if by is None else info[by]
        names = sorted(member.dropna().unique(), key=lambda name: ((*INCOME, name).index(name), str(name)))
        if len(names) > most:
            raise InputError(f"{by} has {len(names)} groups, and no more than {most} can be told apart.")
        year = title(data, by).removeprefix("Income group") if by == "income_group" else ""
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
        point = {"linestyle": "none", "markersize": 4}
        entries = [
            (name, style.key(colour, marker=marker, **point)) for name, _, colour, marker in self._looks
        ]
        entries = entries if len(entries) > 1 else []
        if self._outside.any():
            hollow = style.key(style.INK, marker="o", markerfacecolor="white", markeredgewidth=0.7, **point)
            entries.append(("Scored after the fit", hollow))
        if entries:
            widths = [style.room_for([name]) + 0.1 for name, _ in entries]
            style.legend(ax, entries, len(entries) if sum(widths) < width else int(width / max(widths)) or 1)

    def legend_room(self, width: float) -> float:
        """The top margin, in inches, for `legend`."""
        widths = [style.room_for([name]) + 0.1 for name, *_ in self._looks]
        if self._outside.any():
            widths.append(1.4)  # the key to hollow markers
        rows = 1 if sum(widths) < width else -(-len(widths) // (int(width / max(widths)) or 1))
        return 0.13 + 0.15 * rows

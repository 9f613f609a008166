"""The look that all figures share, and the few helpers that keep users' text as text."""

from __future__ import annotations

import io
import re
import threading
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from lacsh.errors import InputError
from lacsh.posterior import Posterior

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, SKY, PINK = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#56b4e9", "#cc79a7"
INK, GREY, PALE = "#22272e", "#78818c", "#e4e7eb"
COLOURS = (BLUE, GREEN, ORANGE, RED, PINK, SKY, INK)
MARKERS = ("o", "s", "D", "^", "v", "P", "X")  # so that groups also survive a black and white printer

WIDE, HALF = 7.2, 3.6  # inches: a journal's page, and one of its two columns
FONT, SMALL = 8.0, 6.5  # points
MOST_VECTORS = 2000  # shapes of one artist. More are drawn as an image, which keeps the file small
LONGEST_LABEL = 40  # characters
CHARACTER = 0.58 / 72  # inches of width per character and point of size, on the generous side

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
STYLE: dict[Any, Any] = {
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans"],
    "font.size": FONT,
    "text.color": INK,
    "text.parse_math": False,
    "text.usetex": False,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.prop_cycle": matplotlib.rcsetup.cycler(color=COLOURS),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlesize": FONT,
    "axes.titley": 1.0,  # a fixed place, which spares measuring every tick label again
    "axes.formatter.use_mathtext": False,
    "legend.fontsize": FONT - 1,
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "svg.fonttype": "none",
    "svg.hashsalt": "lacsh",
    "pdf.fonttype": 42,
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in (("color", GREY), ("labelcolor", INK))},
    **{f"{axis}tick.major.{key}": value for axis in "xy" for key, value in (("size", 2.5), ("width", 0.6))},
    **{f"{axis}tick.labelsize": FONT - 1 for axis in "xy"},
}
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_STYLING = threading.RLock()  # matplotlib has one set of settings for all threads

Plot = TypeVar("Plot", bound=Callable[..., Axes])


class ShownFigure(Figure):
    """One that a notebook shows, although pyplot does not know it."""

    def _repr_svg_(self) -> str:
        return svg(self)


@contextmanager
def context(after_reset: bool = False) -> Iterator[None]:
    """Draw and save in this style, over the user's settings or after resetting them. They come back."""
    with _STYLING, matplotlib.style.context(STYLE, after_reset):
        yield


def of_fit(plot: Plot) -> Plot:
    """Draw a plot of a fit in this style, and mark it if the run is partial or has not converged."""

    @wraps(plot)
    def styled(fit: Posterior, *arguments: Any, **options: Any) -> Axes:
        if not hasattr(fit, "problem"):
            raise InputError(f"{plot.__name__} takes a fit first, not a {type(fit).__name__}.")
        with context():
            ax = plot(fit, *arguments, **options)
            fits = [fit, *(item for item in (*arguments, *options.values()) if isinstance(item, Posterior))]
            if faults := max((item._faults for item in fits), key=len):
                box = {"facecolor": "white", "edgecolor": RED, "linewidth": 0.6, "alpha": 0.85, "pad": 2}
                look: dict[str, Any] = {
                    "ha": "right",
                    "va": "bottom",
                    "color": RED,
                    "size": SMALL,
                    "bbox": box,
                }
                ax.text(0.99, 0.02, faults.capitalize(), transform=ax.transAxes, zorder=9, **look)
        return ax

    return cast(Plot, styled)


def axes(
    ax: Axes | None = None,
    width: float = HALF,
    height: float = 2.9,
    *,
    left: float = 0.55,
    right: float = 0.12,
    bottom: float = 0.42,
    top: float = 0.28,
) -> Axes:
    """The axes given, or new ones on a figure of their own, with this size and these margins in inches.

    Fixed margins need no layout pass. pyplot does not know the figure, so it needs no closing.
    """
    if ax is not None:
        return ax
    figure = ShownFigure((width, height), dpi=200)
    inner = (1 - (left + right) / width, 1 - (bottom + top) / height)
    ax = figure.add_axes((left / width, bottom / height, *inner))
    ax._repr_svg_ = figure._repr_svg_  # type: ignore[attr-defined]
    return ax


def svg(figure: Figure) -> str:
    """The figure as SVG, its text kept as text. The same figure always gives the same characters."""
    buffer = io.StringIO()
    with context(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure.savefig(buffer, format="svg", metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    # Hundredths of a point are finer than any printer, and halve the size of a map.
    return re.sub(r'<path d="[^"]*', _rounded, buffer.getvalue())


def _rounded(path: re.Match[str]) -> str:
    return re.sub(r"(?<=\.\d\d)\d+| \n", "", path[0])


def label(text: object, most: int = LONGEST_LABEL) -> str:
    """A user's text on one line, of at most this many characters."""
    line = _UNPRINTABLE.sub(" ", str(text))
    return line if len(line) <= most else f"{line[: most - 1].rstrip()}…"


def room_for(names: Iterable[object], size: float = FONT - 1, most: int = LONGEST_LABEL) -> float:
    """The margin, in inches, that `name_rows` needs."""
    return 0.12 + CHARACTER * size * max((sum(map(_width, label(name, most))) for name in names), default=0)


def _width(character: str) -> float:
    """Roughly, against a usual letter. Measuring every name would cost as much as drawing it."""
    if character in " ijltfrI.,:;'()-·":
        return 0.6
    wide = character in "mwMW…%@" or unicodedata.east_asian_width(character) in "WF"
    return 1.7 if wide else 1.2 if character.isupper() else 1.07


def name_rows(ax: Axes, names: Sequence[object], size: float = FONT - 1, most: int = LONGEST_LABEL) -> None:
    """Name the rows y = 0, 1, ... from the top down. Plain text costs a third of what ticks do."""
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.yaxis.set_major_locator(NullLocator())
    ax.spines["left"].set_visible(False)
    place = shifted(ax, ax.get_yaxis_transform(), -4, 0)
    for row, name in enumerate(names):
        write(ax, 0, row, label(name, most), transform=place, ha="right", size=size)


def rows(
    ax: Axes | None, names: Sequence[object], width: float = WIDE, top: float = 0.28
) -> tuple[Axes, np.ndarray]:
    """Axes with a named row for each of `names`, and the rows' heights."""
    ax = axes(ax, width, max(0.165 * len(names), 0.6) + top + 0.42, left=room_for(names, most=50), top=top)
    name_rows(ax, names, most=50)
    ax.grid(axis="x", color=PALE, linewidth=0.5)
    ax.set_axisbelow(True)
    return ax, np.arange(len(names))


def shifted(ax: Axes, transform: Any, right: float, up: float) -> Any:
    """A transform moved by so many points."""
    return matplotlib.transforms.offset_copy(transform, cast(Figure, ax.figure), right, up, units="points")


def write(ax: Axes, x: float, y: float, text: str, **look: Any) -> None:
    ax.text(x, y, text, **{"size": SMALL, "va": "center_baseline", **LITERAL, **look})


def name_axes(ax: Axes, x: object = "", y: object = "") -> None:
    """Label both axes, each cut to what fits along it."""
    inches = np.array(ax.bbox.size) / ax.figure.dpi + 0.8
    across, up = (max(20, int(length / (CHARACTER * FONT))) for length in inches)
    ax.set_xlabel(label(x, across), **LITERAL)
    ax.set_ylabel(label(y, up), **LITERAL)


def segments(ax: Axes, x0: Any, y0: Any, x1: Any, y1: Any, **look: Any) -> None:
    """Many straight lines as one artist."""
    ends = np.column_stack(np.broadcast_arrays(*np.atleast_1d(x0, y0, x1, y1))).astype(float)
    ax.add_collection(LineCollection(ends.reshape(-1, 2, 2), rasterized=len(ends) > MOST_VECTORS, **look))  # type: ignore[arg-type]
    ax.autoscale_view()


def dots(ax: Axes, x: Any, y: Any, colour: str = BLUE, size: float = 3.6, **look: Any) -> Line2D:
    defaults: dict[str, Any] = {
        "marker": "o",
        "markersize": size,
        "markeredgewidth": 0.7,
        "linestyle": "none",
        "rasterized": np.size(x) > MOST_VECTORS,
    }
    return ax.plot(np.asarray(x, float), np.asarray(y, float), color=colour, **defaults | look)[0]


def key(colour: str, **look: Any) -> Line2D:
    """A line or marker that exists only in a legend."""
    return Line2D([], [], color=colour, solid_capstyle="butt", **look)


def legend(ax: Axes, entries: Sequence[tuple[object, Artist]], columns: int = 5, **place: Any) -> None:
    """A legend above the axes."""
    look: dict[str, Any] = {
        "handlelength": 1.3,
        "handletextpad": 0.4,
        "columnspacing": 1.1,
        "borderpad": 0,
        "loc": "lower left",
        "bbox_to_anchor": (0, 1),
        "borderaxespad": 0.5,
        **place,
    }
    handles = [handle for _, handle in entries]
    made = ax.legend(handles, [" "] * len(handles), ncols=columns, **look)
    for text, (name, _) in zip(made.get_texts(), entries, strict=True):
        text.set(text=label(name), **LITERAL)  # set afterwards: a legend hides labels that start with _


def number(value: float, digits: int = 3) -> str:
    """A number in the user's units, to about this many digits, with no exponent unless it is extreme."""
    if value and not 1e-4 <= abs(value) < 1e12:
        return f"{value:.{digits}g}".replace("-", "\N{MINUS SIGN}")
    rounded = round(value) if abs(value) >= 10**digits else float(f"{value:.{digits}g}")
    return f"{rounded:z,.12g}".replace("-", "\N{MINUS SIGN}")


def user_scale(ax: Axes, which: str, values: Any, logarithmic: bool) -> None:
    """Make the x or y axis fit values in a user's units, with a few plainly written ticks."""
    axis = ax.xaxis if which == "x" else ax.yaxis
    decades = np.ptp(np.log10(np.asarray(values, float))) if logarithmic else 0
    if logarithmic:
        ax.set(**{f"{which}scale": "log"})
    steps = (1, 2, 5) if decades < 1.8 else (1, 3) if decades < 3.2 else (1,)
    axis.set_major_locator(LogLocator(subs=steps) if decades > 0.8 else MaxNLocator(5, steps=[1, 2, 5, 10]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(tick))


def tick(value: float, position: int | None = None) -> str:
    """A tick's label. matplotlib also passes its position."""
    for size, suffix in ((1e9, "bn"), (1e6, "m")):
        if size <= abs(value) < 1000 * size:
            return number(value / size, 10) + suffix
    return number(value, 10)

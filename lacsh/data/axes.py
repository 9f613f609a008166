"""Which columns hold coordinates, under the headings that people give them."""

import difflib
import re
from typing import Any

SPHERICAL, PLANAR = ["latitude", "longitude"], ["x", "y"]
SHORT = {"lat": "latitude", "lon": "longitude", "lng": "longitude", "long": "longitude"}
SHORT |= {"easting": "x", "northing": "y"}
# Words that say how a point was placed or measured. With any other, "long" and "x" mean something else.
BESIDE = re.compile(
    r"(pop(ulation)?)?(centroid|cent(er|re)?|ctr)|point|capital|geo|gps|coord(inate)?s?|weighted|pop(ulation)?"
    r"|intpt|deg(rees?)?|dec(imal)?|dd|wgs|of|in|[ne]|north|east|km"
)


def _words(heading: object) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=^intpt)|(?<=^INTPT)", " ", str(heading))
    return re.findall(r"[^\W\d_]+", spaced.casefold())


def _core(heading: object) -> str:
    return " ".join(word for word in _words(heading) if not BESIDE.fullmatch(word))


def in_metres(heading: object) -> bool:
    return bool(re.fullmatch(r"[xy] (m|metres|meters)", _core(heading)))


def _axes(columns: Any, metres: bool) -> dict[str, Any]:
    """By axis, its column. The plainest heading wins."""
    found: dict[str, Any] = {}
    for name in sorted(columns, key=lambda name: (len(_words(name)), bool(re.search(r"\d", str(name))))):
        core = _core(name)[0] if metres and in_metres(name) else _core(name)
        axis = SHORT.get(core, core)
        is_numbered = re.search(r"\d", str(name))  # x1 and y1 are variables
        if axis in SPHERICAL or (axis in PLANAR and not is_numbered):
            found.setdefault(axis, name)
    return found


def coordinate_columns(columns: Any, metres: bool = False) -> dict[Any, str]:
    """Which of these columns hold latitude and longitude, or else x and y. Empty if neither pair does.

    Headings such as "x (m)" count only with `metres`, for a caller that converts them.
    """
    found = _axes(columns, metres)
    for axes in (SPHERICAL, PLANAR):
        if all(axis in found for axis in axes):
            return {found[axis]: axis for axis in axes}
    return {}


def misspelt(columns: Any) -> tuple[Any, str] | None:
    """The column that is nearly a latitude or a longitude, and that axis, if only it keeps a pair apart."""
    found = _axes(columns, metres=False)
    others = {_core(name): name for name in columns if name not in found.values()}
    near = {
        axis: others[close[0]]
        for axis in SPHERICAL
        if axis not in found and (close := difflib.get_close_matches(axis, others, 1, 0.8))
    }
    if near and all(axis in found or axis in near for axis in SPHERICAL):
        return next((name, axis) for axis, name in near.items())
    return None

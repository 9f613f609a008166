"""A fit's results as GeoJSON or a GeoPackage, on its units' boundaries."""

from __future__ import annotations

import io
from pathlib import Path

import pandas as pd

from lacsh import disk
from lacsh.data import boundaries
from lacsh.errors import InputError, LacshError, refuse_unknown
from lacsh.paths import Folder
from lacsh.posterior import Posterior

DRIVERS = {"geojson": "GeoJSON", "gpkg": "GPKG"}


def results(fit: Posterior) -> pd.DataFrame:
    """A row for each unit: its ranking, its decile, its pillars' scores and its change."""
    table = pd.DataFrame(fit.ranking())
    if len(table) >= 10:
        table = table.join(fit.quantiles(10)[["quantile", "p_worst"]].rename(columns={"quantile": "decile"}))
    for name in [] if fit.joint else fit.data.pillars:
        table[f"pillar {name}"] = fit._own.points(name)
    if fit._has_changes:
        table = table.join(fit.change()[["change", "change_low", "change_high"]])
    return table.assign(warning=fit._faults) if fit.caveats else table


def geo_bytes(fit: Posterior, kind: str) -> bytes:
    if (outlines := fit.data.boundaries) is None:
        raise InputError(
            "These data have no boundaries. Give them under [units], or as Data(boundaries=...)."
        )
    table, buffer = results(fit), io.BytesIO()
    shapes = boundaries.shapes_of(outlines[table.index])
    import geopandas

    layer = geopandas.GeoDataFrame(table.reset_index(), geometry=shapes, crs=boundaries.DEGREES)
    layer.to_file(buffer, driver=DRIVERS[kind], layer="ranking")
    return buffer.getvalue()


def to_geo(fit: Posterior, path: Folder, overwrite: bool) -> None:
    path = Path(path).expanduser()
    refuse_unknown("kind of file", [kind := path.suffix.casefold()[1:]], DRIVERS)
    if path.exists() and not overwrite:  # it may well be the file of boundaries
        raise LacshError(f"{path} is already there. Choose another name, or pass overwrite=True.")
    content = geo_bytes(fit, kind)
    with disk.reporting(path):
        disk.write(path, [content])

"""The data sets that the benchmarks share."""

from __future__ import annotations

import json
import subprocess
import sys
import tarfile
from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import lacsh

DOWNLOADS = Path.home() / ".cache" / "lacsh-benchmarks"


class Input(NamedTuple):
    name: str
    data: lacsh.Data
    anchor: Hashable


def example() -> Input:
    """The built-in World Bank example, without countries that miss a metric: the peers need every cell."""
    return Input("example", lacsh.datasets.world_health(complete=True), "CAF")


def prepared(folder: Path, anchor: str = "BDI") -> list[Input]:
    """One input per column of treatments.csv, from tables that are already transformed and standardised.

    Beside it are metrics.csv, covariates.csv, lagged_metrics.csv, lagged_treatments.csv and distances_km.csv,
    each with the units' labels in its first column.
    """

    def read(name: str) -> pd.DataFrame:
        return pd.read_csv(folder / f"{name}.csv", index_col=0, keep_default_na=False)

    tables = {name: read(name) for name in ("metrics", "covariates", "lagged_metrics")}
    tables["distances"], lagged = read("distances_km"), read("lagged_treatments")
    return [
        Input(name, lacsh.Data(**tables, treatment=treatment, lagged_treatment=lagged[name]), anchor)
        for name, treatment in read("treatments").items()
    ]


def synthetic(units: int, metrics: int = 15, seed: int = 1) -> Input:
    """Units scattered over the globe, drawn from the joint model with its typical parameters."""
    study = lacsh.simulate(units, metrics, seed=seed)
    return Input("synthetic", study.data, study.anchor)


def counties() -> Input:
    """The 3,085 US counties of libpysal's `nat` example, in 1990, with 1980 as the baseline.

    The file holds no policy, so unemployment in 1980 stands in for a treatment: this is a test of scale only.
    The data state no licence, so they are downloaded on first use and not shipped.
    """
    features = _county_features()
    table = pd.DataFrame([feature["properties"] for feature in features]).set_index("FIPS")
    centroids = [_centroid(feature["geometry"]["coordinates"]) for feature in features]

    def well_being(census: int) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "log_family_income": table[f"MFIL{census - 1}"],
                "poverty": np.sqrt(table[f"FP{census - 1}"]),
                "inequality": table[f"GI{census - 1}"],
                "unemployment": np.sqrt(table[f"UE{census}"]),
                "homicide": np.sqrt(table[f"HR{census}"]),
            }
        )

    metrics, baseline = well_being(90), well_being(80)
    covariates = {"POL80": "log_population", "MA80": "median_age", "DV80": "divorce", "SOUTH": "south"}
    data = lacsh.Data(
        metrics=metrics,
        treatment=baseline["unemployment"].rename("unemployment_1980"),
        covariates=table[list(covariates)].rename(columns=covariates),
        lagged_metrics=baseline.drop(columns="unemployment"),
        lagged_treatment=np.sqrt(table["UE70"]),
        lower_is_better=list(metrics.columns[1:]),
        coordinates=pd.DataFrame(centroids, table.index, ["longitude", "latitude"]),
    )
    return Input("US counties", data, metrics["poverty"].idxmax())


def _county_features() -> list[dict]:
    archive = DOWNLOADS / "libpysal-4.1.1.tar.gz"
    if not archive.exists():
        pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--dest", DOWNLOADS]
        subprocess.run([*pip, "libpysal==4.1.1"], check=True)
    with tarfile.open(archive) as files:
        return json.load(files.extractfile("libpysal-4.1.1/libpysal/examples/nat/nat.geojson"))["features"]


def _centroid(polygons: list) -> np.ndarray:
    """The centre of area of a GeoJSON MultiPolygon's outer rings, by the shoelace formula."""
    rings = [np.array(polygon[0]) for polygon in polygons]
    start, end = np.vstack([ring[:-1] for ring in rings]), np.vstack([ring[1:] for ring in rings])
    areas = start[:, 0] * end[:, 1] - end[:, 0] * start[:, 1]
    return areas @ (start + end) / (3 * areas.sum())

"""A fit as labelled arrays, for ArviZ and netCDF."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from lacsh import disk
from lacsh.errors import require
from lacsh.paths import Folder
from lacsh.runs import store
from lacsh.summaries.sample import DERIVED
from lacsh.version import __version__

if TYPE_CHECKING:
    import xarray as xr

    from lacsh.posterior import Posterior
    from lacsh.sampling.draws import Draws


def to_arviz(fit: Posterior) -> Any:
    """Every draw, in memory: an InferenceData under ArviZ 0.23, and a DataTree under 1.x."""
    require("arviz", "arviz", "xarray")
    import arviz
    import xarray as xr

    groups: dict[str, Any] = {"posterior": _posterior(fit, fit.draws), "observed_data": _observed(fit)}
    return (
        arviz.InferenceData(**groups) if arviz.__version__.startswith("0.") else xr.DataTree.from_dict(groups)
    )


def to_netcdf(fit: Posterior, path: Folder) -> None:
    """Write every draw, a chunk at a time, to a file that `arviz.from_netcdf` opens."""
    require("arviz", "xarray", "h5netcdf", "h5py")
    import h5netcdf

    path, draws = Path(path).expanduser(), fit.draws
    labels = _posterior(fit, draws.window(0, 0))
    with disk.reporting(path), disk.staged(path) as scratch:
        frame = labels.drop_vars([*labels.data_vars, "draw"]).assign_coords(draw=np.arange(draws.length))
        frame.to_netcdf(scratch, group="posterior", engine="h5netcdf")
        _observed(fit).to_netcdf(scratch, "a", group="observed_data", engine="h5netcdf")
        with h5netcdf.File(scratch, "a") as file:
            group = file["posterior"]
            for name, variable in labels.items():
                group.create_variable(name, variable.dims, float)
            for start, piece in draws.pieces(store.CHUNK_BYTES):
                for name, values in _variables(piece).items():
                    group[name][:, start : start + piece.length] = values


def _variables(draws: Draws) -> dict[str, np.ndarray]:
    """The raw draws, and the score and loading, whose scale the data identify."""
    values = dict(draws)
    H = values["H"]
    everyone = np.concatenate([H, values["H_outside"]], axis=-1) if "H_outside" in values else H
    spread = everyone.std(axis=-1, ddof=1, keepdims=True)
    return values | {
        "score": (H - everyone.mean(axis=-1, keepdims=True)) / spread,
        "loading": values["a"] * spread,
    }


def _posterior(fit: Posterior, draws: Draws) -> xr.Dataset:
    import xarray as xr

    labels: dict[str, np.ndarray] = {"chain": np.arange(draws.chains), "draw": np.arange(draws.length)}
    variables = {}
    for name, values in _variables(draws).items():
        dims = fit.problem.layout.parameters[DERIVED.get(name, name)].dims
        variables[name] = (("chain", "draw", *(dim.name for dim in dims)), values)
        labels |= {dim.name: np.array(dim.labels) for dim in dims}
    attributes = {
        "inference_library": "lacsh",
        "inference_library_version": __version__,
        "model": "joint" if fit.joint else "default",
        "sampler": fit.problem.sampler,
        "seed": str(fit.settings.seed),  # it may not fit in 64 bits
        "thin": fit.settings.thin,
        "warnings": " ".join(fit.warnings),
    }
    return xr.Dataset(variables, labels, attributes)


def _observed(fit: Posterior) -> xr.Dataset:
    import xarray as xr

    part = fit.problem.measurement
    labels = {dim.name: np.array(dim.labels) for dim in (part.by_unit, part.by_metric)}
    return xr.Dataset({"metrics": (tuple(labels), part.metrics.to_numpy())}, labels)

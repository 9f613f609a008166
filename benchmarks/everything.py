"""CPU seconds of every public function and command, on a small, a wide and a large study.

    python benchmarks/everything.py [--shape UNITS METRICS]... [--only GROUP]...

Each study is simulated, written as a CSV file with a study file, and taken from there to its report, with one
job and one BLAS thread. Work that summaries share is charged to the first that needs it, and the figures find
it done. A short fit is 2 x 250 draws. A command's time is that of its whole process. Only
`lacsh download`, which waits on the network, is left out.
"""

from __future__ import annotations

import argparse
import inspect
import io
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import lacsh

SHAPES = ((45, 3), (210, 60), (850, 9))  # units, metrics
OUTCOME, TREATMENT, BASELINE = 2020, 2019, range(2014, 2019)
SHORT = {"chains": 2, "draws": 250, "jobs": 1}  # for each variation on the default fit
FEW_UNITS = 300  # above this, tasks that take minutes are left blank
FEW_CELLS = 1000  # of a small study
ONCE = {"report", "resume", "example", "validate"}  # commands that are timed beside the small study alone
ELSEWHERE = {"predict", "refit", "refit_without_doses", "report", "save", "to_arviz", "to_geo", "to_netcdf"}

Tasks = Iterator[tuple[str, Callable[[], Any] | None]]


class Case:
    """A simulated study in the working folder, and its default fit in `results`."""

    def __init__(self, units: int, metrics: int) -> None:
        inputs = lacsh.simulate(units, metrics, seed=units).data.inputs
        covariates, places = inputs["covariates"], inputs["coordinates"]
        rng, years = np.random.default_rng(1), {}
        for year in range(BASELINE.start, OUTCOME + 2):
            moves = rng.normal(0.02 * (year - OUTCOME), 0.1 * (year != OUTCOME), (units, metrics))
            dose = inputs["treatment"].rename("dose") + rng.normal(0, 0.2 * (year != TREATMENT), units)
            tables = [inputs["metrics"] + moves, dose, covariates if year in BASELINE else None]
            years[year] = pd.concat(tables, axis=1)
        self.panel = pd.concat(years, names=["year", "region"]).join(places, on="region").reset_index()
        self.panel["region"] = "R" + self.panel["region"].astype(str)
        self.panel.to_csv("panel.csv", index=False)
        self.variables: dict[str, dict[str, Any]] = {
            **{name: {"direction": "higher", "lag": False} for name in inputs["metrics"]},
            **{name: {"role": "covariate"} for name in covariates},
            "dose": {"role": "treatment", "lag": False},
        }
        lines = ['file = "panel.csv"', f"years.outcome = {OUTCOME}"]
        for name, keys in self.variables.items():
            lines += [f"variables.{name}.{key} = {value!r}" for key, value in keys.items()]
        Path("study.toml").write_text("\n".join(lines).replace("False", "false"))
        self.data = lacsh.Study.read("study.toml").data()
        self.has_few_units, self.is_small = units <= FEW_UNITS, units * metrics <= FEW_CELLS
        self.fives = pd.Series(np.arange(units) // 5, self.data.units)
        names = self.data.metrics.columns
        self.pillared = self.data.replace(pillars={"one": names[::2], "other": names[1::2]})
        self.gappy = lacsh.simulate(units, metrics, missing=0.1, seed=units).data.replace(lower_is_better=[])

    def fit_by_default(self) -> None:
        self.fit = lacsh.fit(self.data, jobs=1, progress=False)

    def short_fit(self, data: lacsh.Data) -> lacsh.Fit:
        return lacsh.fit(data, model=lacsh.Model((), "none"), progress=False, **SHORT)


def preparing(case: Case) -> Tasks:
    yield "Study.read(...).data()", lambda: lacsh.Study.read("study.toml").data()
    yield "prepare", partial(lacsh.prepare, case.panel, years={"outcome": OUTCOME}, variables=case.variables)
    yield "Data", partial(lacsh.Data, **case.data.inputs)
    yield "simulate", partial(lacsh.simulate, *case.data.metrics.shape)
    yield "datasets.world_health", lacsh.datasets.world_health


def fitting(case: Case) -> Tasks:
    fit = partial(lacsh.fit, progress=False, **SHORT)
    for name in ("quadratic", "linear", "base_lhfi", "spatial_lhfi", "index"):
        yield f"short fit, {name}", partial(fit, case.data, model=name)
    for name in ("matern32", "matern52"):
        yield f"short fit, {name}", partial(fit, case.data, model=lacsh.Model(correlation=name))
    yield "short fit, 10% missing", partial(fit, case.gappy)
    yield "short fit, sparse", partial(fit, case.data, sparse=True)
    yield "short fit, pillars", partial(fit, case.pillared)
    yield "short fit, joint", partial(fit, case.data, joint=True)
    gibbs = partial(fit, case.data, sampler="gibbs", warmup=500)
    yield "short fit, gibbs", gibbs if case.has_few_units else None
    yield "refit_without_doses, short", partial(case.fit.refit_without_doses, 2, progress=False, **SHORT)


def summaries(case: Case) -> Tasks:
    """Every method of Fit, so that a new one cannot be forgotten."""
    fit, inputs = case.fit, case.data.inputs
    arguments = {
        "probability_above": fit.data.units[:2],
        "beside": [inputs["metrics"].iloc[:, 0]],
        "update": [case.data],
        "aggregate": [case.fives],
    }
    for name, member in inspect.getmembers(lacsh.Fit, inspect.isfunction):
        if name[0] != "_" and name not in ELSEWHERE:
            yield name, partial(member, fit, *arguments.get(name, ()))
    yield "ranking, smoothed", partial(fit.ranking, smoothed=True)
    yield "breakdown, smoothed", partial(fit.breakdown, smoothed=True)
    yield "ranking, another year", partial(fit.ranking, year=BASELINE.start)
    yield "ranking, a pillar", partial(case.short_fit(case.pillared).ranking, pillar="one")
    yield "change, denoised", partial(fit.change, denoise=True)
    yield "dose_response, the paper's", partial(fit.dose_response, adjust="gps")
    yield "loo, by groups of five", partial(fit.loo, by=case.fives)
    edition = fit.update(case.data)
    for name in ("ranking", "movements", "revisions"):
        yield f"an edition's {name}", getattr(edition, name)
    new, places = (inputs[key].iloc[:20].rename(index="new {}".format) for key in ("metrics", "coordinates"))
    yield "predict, 20 units", partial(fit.predict, new)
    yield "predict, 20 units, smoothed", partial(fit.predict, new, smoothed=True, coordinates=0.99 * places)
    yield "print", partial(repr, fit)
    yield "compare", partial(lacsh.compare, fit, fit.refit(model="linear", progress=False, **SHORT))


def figures(case: Case) -> Tasks:
    metric = case.data.metrics.iloc[:, 0]
    arguments = {"beside": [metric], "breakdown": [case.data.units[0]], "metric": [metric.name]}
    fits = {"pillars": case.short_fit(case.pillared)}

    def draw(name: str) -> None:
        ax = getattr(lacsh.plots, name)(fits.get(name, case.fit), *arguments.get(name, ()))
        ax.figure.savefig(io.BytesIO(), format="svg")
        import_module("matplotlib.pyplot").close("all")

    draw("loadings")  # loads matplotlib and its fonts
    for name in lacsh.plots.__all__:
        yield f"plots.{name}", partial(draw, name)


def storing(case: Case) -> Tasks:
    yield "save", partial(case.fit.save, "saved")
    yield "load", partial(lacsh.load, "saved")
    yield "report, after load", partial(lacsh.load("saved").report, "saved")
    yield "resume, 250 more draws", partial(lacsh.resume, "saved", draws=2750, jobs=1, progress=False)
    exports = find_spec("arviz") and import_module("arviz") and import_module("h5netcdf")
    yield "to_arviz", case.fit.to_arviz if exports else None
    yield "to_netcdf", partial(case.fit.to_netcdf, "fit.nc") if exports else None
    bounded = find_spec("geopandas") and case.short_fit(case.data.replace(boundaries=squares(case.data)))
    yield "to_geo", partial(bounded.to_geo, "fit.gpkg") if bounded else None


def squares(data: lacsh.Data) -> Any:
    import geopandas

    places = data.coordinates
    middles = geopandas.points_from_xy(places["longitude"].clip(-179, 179), places["latitude"].clip(-89, 89))
    shapes = middles.buffer(0.1, cap_style="square")
    return geopandas.GeoDataFrame({"unit": data.units}, geometry=shapes, crs=4326)


def validating(case: Case) -> Tasks:
    for study in ("holdout", "robustness", "placebo", "numerics"):
        run = partial(lacsh.validate, case.fit, study, replications=1, jobs=1, progress=False)
        many_refits = study in ("robustness", "numerics")
        yield (
            f"validate {study}" + ", once" * (not many_refits),
            run if case.has_few_units or not many_refits else None,
        )


def commands(case: Case) -> Tasks:
    def python(*arguments: str) -> None:
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        subprocess.run([sys.executable, *arguments], check=True, stdout=subprocess.PIPE, env=environment)

    yield "import lacsh, and lacsh.fit", partial(python, "-c", "import lacsh; lacsh.fit")
    case.fit.save("other")
    for name, rest in {
        "--help": "",
        "init": "panel.csv --out draft.toml",
        "check": "study.toml",
        "fit": "study.toml --out results --jobs 1",
        "status": "results",
        "update": "results",
        "compare": "results other",
        "report": "results",
        "resume": "results --draws 2750 --jobs 1",
        "example": "--jobs 1",
        "validate": "lacsh-example --jobs 1",
    }.items():
        run = partial(python, "-m", "lacsh", name, *shlex.split(rest))
        yield f"lacsh {name}", run if case.is_small or name not in ONCE else None


GROUPS = {
    group.__name__: group for group in (preparing, fitting, summaries, figures, storing, validating, commands)
}


def cpu_seconds(task: Callable[[], Any]) -> float:
    def now() -> float:
        return time.process_time() + sum(os.times()[2:4])

    start = now()
    task()
    return now() - start


def measure(units: int, metrics: int, groups: list[str]) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        case = Case(units, metrics)
        times = {"fit, 4 x 2,500 draws": f"{cpu_seconds(case.fit_by_default):.2f}"}
        for group in groups:
            for name, task in GROUPS[group](case):
                times[name] = "" if task is None else f"{cpu_seconds(task):.2f}"
                print(f"{units} x {metrics}, {name}: {times[name]}", file=sys.stderr)
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--shape", action="append", nargs=2, type=int, metavar=("UNITS", "METRICS"))
    parser.add_argument("--only", action="append", choices=GROUPS)
    chosen = parser.parse_args()
    columns = {
        f"{units:,} units, {metrics} metrics": measure(units, metrics, chosen.only or list(GROUPS))
        for units, metrics in chosen.shape or SHAPES
    }
    print("| CPU seconds |", " | ".join(columns), "|")
    print("|---|" + "--:|" * len(columns))
    for name, row in pd.DataFrame(columns).iterrows():
        print(f"| {name} |", " | ".join(row), "|")


if __name__ == "__main__":
    main()

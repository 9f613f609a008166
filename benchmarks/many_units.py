"""The default model on many units, in CPU seconds and peak memory, each in a process of its own.

python benchmarks/many_units.py [units] [counties] [england] [gpboost]
"""

import argparse
import multiprocessing
import resource
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout, suppress
from pathlib import Path

import inputs
import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import lacsh
from lacsh.cli import main as command
from lacsh.summaries.convergence import extremes

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "benchmarks" / "accuracy"))
ENGLAND = ROOT.parent / "shared" / "data" / "england"
DOMAINS = ("Income", "Employment", "Education", "Health", "Crime")


def cost(started: float) -> str:
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{time.process_time() - started:.1f} s, {peak / 1e9:.2f} GB"


def timed(name: str, data: lacsh.Data, **options: object) -> lacsh.Fit:
    started = time.process_time()
    fit = lacsh.fit(data, jobs=1, progress=False, **options)
    ess, rhat = extremes(fit.diagnostics())
    print(f"{name}: {cost(started)}; 4 x {fit.draws.length:,} draws, ESS {ess:,.0f}, R-hat {rhat:.3f}")
    return fit


def simulated(units: int) -> lacsh.Data:
    return lacsh.simulate(units, 15, missing=0.03).data.replace(lower_is_better=[])


def units(count: int, index_alone: bool) -> None:
    data = simulated(count)
    if index_alone:
        data = lacsh.Data(data.inputs["metrics"], lower_is_better=[])
    fit, started = timed(f"{count:,} units" + ", index alone" * index_alone, data), time.process_time()
    fit.ranking()
    print(f"    its ranking: {cost(started)}")


def counties() -> None:
    _, data, anchor = inputs.counties()
    timed(f"{len(data.units):,} counties", data, anchor=anchor)


def england() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(shutil.copytree(ENGLAND, Path(scratch, "england"), copy_function=shutil.copyfile))
        folder.chmod(0o700)
        study, started = (
            shutil.copy(ROOT / "examples" / "england" / "study.toml", folder),
            time.process_time(),
        )
        with suppress(SystemExit), redirect_stdout(sys.stderr):
            command(["fit", str(study), "--out", str(folder / "out"), "--jobs", "1"])
        page = (folder / "out" / "report.html").stat().st_size
        print(f"England, from the files to the report: {cost(started)}; a page of {page / 1e6:.1f} MB")
        fit, official = lacsh.load(folder / "out"), pd.read_csv(next(folder.glob("*.csv.gz")), index_col=0)
        for name in (None, *DOMAINS):
            ours, theirs = fit.ranking(pillar=name)["score"], official[f"{name or 'IMD'}_score"]
            print(f"    Spearman, {name or 'the index'}: {-ours.corr(theirs, 'spearman'):.3f}")


def gpboost(has_nugget: bool, count: int = 20_000) -> None:
    """Its model has the same columns, with the least-squares propensity score, and as many neighbours.

    It is given the composite, so what a fit of the index alone takes is not counted.
    """
    import gpboost
    import small_areas

    from lacsh._kernels.treatment import Regressors

    if has_nugget:
        data = small_areas.make(small_areas.Design(count, 15, regional=False), 1)[0].replace(history=None)
    else:
        km = pd.DataFrame(np.random.default_rng(1).uniform(0, 2000, (count, 2)), columns=["x", "y"])
        data = lacsh.simulate(km, 15, missing=0.03, parameters={"phi": 0.1}).data.replace(lower_is_better=[])
    alone, seconds = lacsh.Data(data.inputs["metrics"], lower_is_better=[]), []
    for given in (alone, alone, data):  # the first loads the libraries
        started = time.process_time()
        fit = lacsh.fit(given, draws=150, jobs=1, progress=False)
        seconds.append(time.process_time() - started)
    ess, rhat = extremes(fit.diagnostics().filter(regex="^(beta|gamma|phi|sigma2_[HVT])", axis=0))
    design = fit.problem.design
    X = Regressors(design).matrix(design.treatment.gamma, design.treatment.sd**2)
    u, started = fit.ranking()["score"][data.units].to_numpy(), time.process_time()
    model = gpboost.GPModel(
        gp_coords=data.coordinates.to_numpy(),
        cov_function="exponential",
        gp_approx="vecchia",
        num_neighbors=15,
        num_parallel_threads=1,
    )
    model.fit(y=u, X=X)
    ours, theirs = seconds[2] - seconds[1], time.process_time() - started
    ranges = 1000 * np.median(fit.draws["phi"]), model.get_cov_pars().iloc[0, -1]
    print(f"{count:,} units, with {'a' if has_nugget else 'no'} nugget: {ours / theirs:.2f} of GPBoost")
    print(f"    lacsh: {ours:.1f} s, and {seconds[1]:.1f} s for the index; ESS {ess:.0f}, R-hat {rhat:.3f}")
    print(f"    GPBoost {gpboost.__version__}: {theirs:.1f} s; ranges {ranges[0]:.0f} and {ranges[1]:.0f} km")


def one_thread(task: Callable[..., None], *arguments: object) -> None:
    with threadpool_limits(1):
        task(*arguments)


def main() -> None:
    sizes = [
        (units, count, alone)
        for count, alone in ((10_000, False), (100_000, False), (100_000, True), (250_000, False))
    ]
    parts = {"units": sizes, "counties": [(counties,)], "england": [(england,)]}
    parts["gpboost"] = [(gpboost, True), (gpboost, False)]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)}")
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in parser.parse_args().parts:
            for task in parts[name]:
                pool.submit(one_thread, *task).result()


if __name__ == "__main__":
    main()

"""Compare lacsh with tuned NumPyro, nutpie and Stan, and print the result as Markdown.

pip install ".[benchmark]"      # Stan also needs CmdStan: python -m cmdstanpy.install_cmdstan
python benchmarks/compare.py                            # the built-in example
python benchmarks/compare.py --data DIR                 # prepared tables: see inputs.prepared
python benchmarks/compare.py --units 1000 --ess 400     # a synthetic study
"""

import argparse
import math
import os
import platform
import sys
import tempfile
from dataclasses import dataclass, replace
from importlib.metadata import distributions
from pathlib import Path

import cpuinfo
import inputs
import numpy as np
import psutil
from peers.measure import Measurement, measure
from peers.run import Tuning
from peers.tuned import CONTENDERS, installed, stan_version, usual_contenders

PACKAGES = ("lacsh", "numpy", "scipy", "jax", "numpyro", "pymc", "nutpie", "numba")
CONVERGED = 1.05  # above this R-hat an estimate of the ESS means little
HEADER = """\
| sampler | draws | min ESS | max R-hat | ESS per sampling second | times the best peer \
| set-up + warm-up (s) | whole process to ESS {target:,} (s) | times the best peer | notes |
|---|--:|--:|--:|--:|--:|--:|--:|--:|---|"""
METHOD = """\
ESS is the smallest bulk ESS over a, H, beta, Sigma_Y, sigma2_H and phi, under the paper's priors. Times are
CPU seconds of a fresh single-threaded process. The whole process is set-up (imports and compilation),
warm-up, sampling and diagnostics. A peer that passed the target pays only for the share of its draws that
it needed; lacsh pays for all of its own. "Extrapolated" scales a shorter run's sampling and diagnostics up
to the target. Only lacsh and paper-gibbs draw the propensity score; the peers hold it fixed."""


@dataclass(frozen=True)
class Result:
    """One contender on one data set: a run per seed, summarised by medians."""

    name: str
    tuning: Tuning
    runs: list[Measurement]
    target: int

    def median(self, figure: str) -> float:
        return float(np.median([getattr(run, figure) for run in self.runs]))

    @property
    def rate(self) -> float:
        return float(np.median([run.ess / run.sampling for run in self.runs]))

    @property
    def whole_process(self) -> float:
        least_share = 1 if self.name == "lacsh" else 0
        seconds = [
            run.setup
            + run.warmup
            + (run.sampling + run.diagnostics) * max(self.target / run.ess, least_share)
            for run in self.runs
        ]
        return float(np.median(seconds))

    def notes(self) -> str:
        shortfall, divergences = self.target / self.median("ess"), self.median("divergences")
        notes = {
            f"**extrapolated** {_figure(shortfall)} times": shortfall > 1,
            "**not converged**": not self.median("rhat") <= CONVERGED,
            f"stopped at {self.tuning.cap} s": self.tuning.cap and self.median("draws") < self.tuning.draws,
            f"{divergences:.0f} divergent": divergences >= 1,
        }
        return ", ".join(note for note, applies in notes.items() if applies)


def main() -> None:
    options = _options()
    if options.data:
        chosen = inputs.prepared(options.data, options.anchor)
    elif options.units:
        chosen = [inputs.synthetic(options.units, options.metrics)]
    else:
        chosen = [inputs.counties() if options.counties else inputs.example()]
    with tempfile.TemporaryDirectory() as scratch:
        for number, source in enumerate(chosen):
            folder = Path(scratch, str(number))
            write_input(source, folder)
            units, metrics = source.data.metrics.shape
            names = options.samplers or usual_contenders(units)
            results = [_result(name, folder, options) for name in names if _available(name)]
            print(
                f"### {source.name} (N = {units:,}, P = {metrics})\n\n{_table(results, options.ess)}\n",
                flush=True,
            )
    seeds = f" Each figure is the median of {options.seeds} seeds." if options.seeds > 1 else ""
    print(f"{METHOD}{seeds}\n\n{machine()}")


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--data", type=Path, metavar="DIR", help="a folder of prepared tables")
    source.add_argument("--units", type=int, help="a synthetic study of this many units")
    source.add_argument("--counties", action="store_true", help="the 3,085 US counties (downloaded once)")
    parser.add_argument("--anchor", default="BDI", help="a low unit of --data (default: %(default)s)")
    parser.add_argument(
        "--metrics", type=int, default=15, help="of the synthetic study (default: %(default)s)"
    )
    parser.add_argument("--ess", type=int, default=10_000, help="the target (default: %(default)s)")
    parser.add_argument(
        "--samplers", nargs="+", choices=CONTENDERS, metavar="NAME", help="any of %(choices)s"
    )
    parser.add_argument("--seeds", type=int, default=1, help="repeat with this many seeds, and take medians")
    parser.add_argument("--full", action="store_true", help="run the tuned peers all the way to the target")
    parser.add_argument("--cap", type=int, help="seconds allowed to stan-direct and paper-gibbs")
    return parser.parse_args()


def _available(name: str) -> bool:
    if not (found := installed(CONTENDERS[name].library)):
        print(f"{name} is not installed, and is left out.", file=sys.stderr)
    return found


def write_input(source: inputs.Input, folder: Path) -> None:
    """The same data twice: for lacsh, and as bare arrays so that no peer has to import it."""
    data = source.data
    folder.mkdir()
    (folder / "data").write_bytes(data.to_bytes())
    arrays = {"Y": data.metrics, "T": data.treatment, "Z": data.Z, "D": data.distance_matrix()}
    np.savez(folder / "arrays.npz", anchor=data.units.get_loc(source.anchor), **arrays)


def _result(name: str, folder: Path, options: argparse.Namespace) -> Result:
    tuning = CONTENDERS[name]
    if tuning.cap and options.cap:
        tuning = replace(tuning, cap=options.cap, warmup=tuning.warmup * options.cap // tuning.cap)
    if name == "lacsh":
        tuning = replace(tuning, draws=math.ceil(options.ess / tuning.chains))
    least_ess = options.ess if name == "lacsh" or (options.full and not tuning.cap) else 0
    runs = []
    for seed in range(1, options.seeds + 1):
        runs.append(_run_until(least_ess, folder, replace(tuning, seed=seed)))
        print(f"{name}, seed {seed}: {runs[-1]}", file=sys.stderr)
    return Result(name, tuning, [run for run in runs if run], options.ess)


def _run_until(least_ess: int, folder: Path, tuning: Tuning) -> Measurement | None:
    """Start afresh with more draws until a run reaches `least_ess`, or five have failed to."""
    for _ in range(5):
        run = measure(folder, tuning)
        if run is None or run.ess >= least_ess:
            break
        growth = min(1.05 * least_ess / run.ess, 5)
        tuning = replace(tuning, draws=10 * math.ceil(tuning.draws * growth / 10))
    return run


def _table(results: list[Result], target: int) -> str:
    peers = [result for result in results if result.runs and result.tuning.library != "lacsh"]
    best_rate = max((peer.rate for peer in peers), default=math.nan)
    best_time = min((peer.whole_process for peer in peers), default=math.nan)
    lines = [HEADER.format(target=target)]
    for result in results:
        if result.runs:
            rate, time = result.rate, result.whole_process
            before = result.median("setup") + result.median("warmup")
            cells = [
                f"{result.tuning.chains} x {result.median('draws'):,.0f}",
                f"{result.median('ess'):,.0f}",
                f"{result.median('rhat'):.3f}",
                *map(_figure, (rate, rate / best_rate, before, time, best_time / time)),
                result.notes(),
            ]
        else:
            cells = [""] * 8 + [f"still warming up after {result.tuning.cap} s"]
        lines.append(f"| {' | '.join([result.name, *cells])} |")
    return "\n".join(lines)


def _figure(value: float) -> str:
    """Three significant digits, with no exponent."""
    if not math.isfinite(value):
        return ""
    rounded = float(f"{value:.3g}")
    return f"{rounded:,.0f}" if rounded >= 100 else np.format_float_positional(rounded, trim="-")


def machine() -> str:
    found = {package.name.lower(): package.version for package in distributions()} | {
        "CmdStan": stan_version()
    }
    versions = ", ".join(f"{name} {found[name]}" for name in (*PACKAGES, "CmdStan") if found.get(name))
    return (
        f"{cpuinfo.get_cpu_info().get('brand_raw', platform.machine())}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}. "
        f"Python {platform.python_version()}, {versions}."
    )


if __name__ == "__main__":
    main()

"""How both models scale with missing cells, and the joint one with cores and units. Prints Markdown.

python benchmarks/scaling.py [--data DIR] [missing] [cores] [units] [counties]
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import inputs
import numpy as np
from peers.run import OF_DEFAULT, QUANTITIES
from threadpoolctl import threadpool_limits

import lacsh
from lacsh.summaries.convergence import bulk_ess


def ess_per_second(data: lacsh.Data, anchor: object, joint: bool, seed: int) -> float:
    fit = lacsh.fit(data, anchor, priors="paper" if joint else None, jobs=1, seed=seed, progress=False)
    judged = [name for name in (QUANTITIES if joint else OF_DEFAULT) if name in fit.draws]
    return min(bulk_ess(fit.draws.take(name, 10_000)).min() for name in judged) / fit.timing["sampling"]


def missing(sources: list[inputs.Input]) -> None:
    cases = [(source, joint, 0.05) for source in sources for joint in (False, True)]
    cases.append((inputs.synthetic(200, 150), False, 0.3))
    print("| data | model | cells missing | ESS per second | against none |\n|---|---|--:|--:|--:|")
    for (name, data, anchor), joint, share in cases:
        metrics = data.inputs["metrics"]
        gappy = data.replace(metrics=metrics.mask(np.random.default_rng(0).random(metrics.shape) < share))
        whole, rest = (
            np.median([ess_per_second(x, anchor, joint, seed) for seed in (1, 2, 3)]) for x in (data, gappy)
        )
        model = "joint" if joint else "default"
        print(f"| {name} | {model} | {share:.0%} | {rest:,.0f} | {rest / whole:.2f} |")


def cores(sources: list[inputs.Input]) -> None:
    def seconds(source: inputs.Input, jobs: int) -> float:
        started = time.perf_counter()
        lacsh.fit(source.data, source.anchor, joint=True, chains=2, draws=50_000, jobs=jobs, progress=False)
        return time.perf_counter() - started

    print("| 2 chains of 50,000 draws | one core (s) | two cores (s) | faster by |\n|---|--:|--:|--:|")
    for source in sources:
        one, two = np.median([[seconds(source, jobs) for jobs in (1, 2)] for _ in range(5)], axis=0)
        print(f"| {source.name} | {one:.2f} | {two:.2f} | {one / two:.2f} |")


def units(_: object) -> None:
    print("| units | warm-up (s) | sweeps | ms a draw | ns a draw per N² |\n|--:|--:|--:|--:|--:|")
    for count in (250, 500, 1000, 2500):
        _, data, anchor = inputs.synthetic(count)
        fit = lacsh.fit(data, anchor, joint=True, draws=250_000 // count, jobs=1, progress=False)
        draw = fit.timing["sampling"] / (fit.draws.chains * fit.draws.length)
        print(
            f"| {count:,} | {fit.timing['warmup']:.1f} | {fit.tuning['sweeps']} | {1e3 * draw:.3f} "
            f"| {1e9 * draw / count**2:.2f} |"
        )


def counties(_: object) -> None:
    """On one core, against one single-threaded eigh of that size."""
    _, data, anchor = inputs.counties()
    with threadpool_limits(1):
        started = time.process_time()
        fit = lacsh.fit(
            data, anchor, joint=True, draws=250, until_ess=400, until_rhat=1.01, jobs=1, progress=False
        )
        diagnostics, taken = fit.diagnostics(), time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        omega, started = np.exp(-data.distance_matrix()), time.process_time()
        np.linalg.eigh(omega)
        eigh = time.process_time() - started
    print("| counties | draws | min ESS | max R-hat | CPU seconds | in eigh calls | peak memory (GB) |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    print(
        f"| {len(data.units):,} | {fit.draws.chains} x {fit.draws.length:,} "
        f"| {diagnostics[['ess_bulk', 'ess_tail']].min(axis=None):,.0f} | {diagnostics['r_hat'].max():.4f} "
        f"| {taken:.0f} | {taken / eigh:.0f} | {peak / 1e9:.1f} |"
    )


def main() -> None:
    parts = {part.__name__: part for part in (missing, cores, units, counties)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts)[:3], help=f"any of {', '.join(parts)}")
    parser.add_argument("--data", type=Path, metavar="DIR", help="prepared tables, instead of the example")
    options = parser.parse_args()
    sources = inputs.prepared(options.data) if options.data else [inputs.example()]
    for name in options.parts:
        parts[name](sources)
        print(flush=True)


if __name__ == "__main__":
    main()

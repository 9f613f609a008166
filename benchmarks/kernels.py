"""The paper's sampler and the three core kernels, beside NumPy. Prints Markdown.

python benchmarks/kernels.py [--data DIR]
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import inputs
import numpy as np
from numpy_gibbs import NumpyGibbs, RunningCovariance, careful_sweep
from scipy.linalg import blas
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_limits

from lacsh._kernels import health
from lacsh._kernels.adaptive import Adaptive
from lacsh._kernels.spatial_inverse import SpatialInverse
from lacsh.model.problem import Problem
from lacsh.options import Settings
from lacsh.sampling.sampler import Sampler

WALK_SIZE = 9  # the paper's step 6: six coefficients, two variances and the anchor


def seconds(work: Callable[[], object], batch: float = 0.05, batches: int = 9) -> float:
    """CPU seconds a call: the median of some batches."""
    started = time.thread_time()
    work()
    calls, times = max(1, int(batch / (time.thread_time() - started + 1e-6))), []
    for _ in range(batches):
        started = time.thread_time()
        for _ in range(calls):
            work()
        times.append((time.thread_time() - started) / calls)
    return float(np.median(times))


def scans(source: inputs.Input) -> float:
    """Print the paper's algorithm three ways, and return the compiled scan's seconds."""
    settings = Settings("gibbs", chains=1, repairs=False)
    problem = Problem.build(source.data, source.anchor, priors="paper", settings=settings)
    rows = np.empty((1, 500, problem.layout.width))
    with Sampler(problem, jobs=1) as sampler:
        list(sampler.warm_up())
        compiled = seconds(lambda: sampler.advance(rows)) / rows.shape[1]
    print(f"| {source.name}: the paper's algorithm | scans per second | lacsh is faster by |\n|---|--:|--:|")
    print(f"| lacsh | {1 / compiled:,.0f} | |")
    for name, literal in (("careful NumPy", False), ("NumPy, inverting a matrix per country", True)):
        chain = NumpyGibbs(problem, sampler.method.chains[0].state(), sampler.tuning["anchor"], literal)
        taken = seconds(chain.scan, batch=0.2)
        print(f"| {name} | {1 / taken:,.0f} | {taken / compiled:,.1f} |")
    return compiled


def spatial_kernels(units: int) -> None:
    rng, bits = np.random.default_rng(0), np.random.SFC64(0)
    places = rng.uniform(0, 10, (units, 2))
    omega = np.exp(-cdist(places, places))
    inverse, Q = SpatialInverse(omega), np.linalg.inv(omega)
    mu, information, H = rng.standard_normal((3, units))
    unit, scratch = units // 2, np.asfortranarray(Q)

    def remove_and_add() -> None:
        inverse.take_out(np.array([unit]))
        inverse.put_in(np.array([unit]), omega[unit : unit + 1])

    def in_numpy() -> None:
        Q[...] -= np.outer(Q[unit] / Q[unit, unit], Q[unit])
        b = Q @ omega[unit]
        variance, b[unit] = 1 - b @ omega[unit], -1
        Q[...] += np.outer(b / variance, b)

    reading, writing = (
        seconds(lambda: Q @ H),
        seconds(lambda: blas.dger(1e-9, H, mu, a=scratch, overwrite_a=1)),
    )
    for name, ours, theirs, calls, one_pass in (
        (
            "sweep of H",
            lambda: health.update(bits, inverse, 1.0, mu, information, 2.0, H),
            lambda: careful_sweep(rng, Q, 1.0, mu, information, 2.0, H),
            1,
            "{:.2f} dgemv",
        ),
        ("rank-1 update (mean of a removal and an addition)", remove_and_add, in_numpy, 2, "{:.2f} dger"),
    ):
        mine, other = seconds(ours) / calls, seconds(theirs) / calls
        passes = one_pass.format(mine / (reading if calls == 1 else writing))
        print(
            f"| {name} | {units:,} | {1e6 * mine:,.1f} | {1e6 * other:,.1f} | {other / mine:.1f} | {passes} |"
        )


def bookkeeping(scan: float) -> None:
    rng, bits = np.random.default_rng(0), np.random.SFC64(0)
    states, walk, running = (
        rng.standard_normal((1000, WALK_SIZE)),
        Adaptive(WALK_SIZE),
        RunningCovariance(WALK_SIZE),
    )
    mine = seconds(lambda: walk.follow(bits, states)) / len(states)
    other = seconds(lambda: [running.observe_and_propose(rng, state) for state in states]) / len(states)
    print(
        f"| adaptive bookkeeping ({WALK_SIZE} dimensions) | any | {1e6 * mine:.2f} | {1e6 * other:.1f} "
        f"| {other / mine:.1f} | {mine / scan:.1%} of a scan |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, metavar="DIR", help="prepared tables, instead of the example")
    folder = parser.parse_args().data
    with threadpool_limits(1):
        scan = scans(inputs.prepared(folder)[0] if folder else inputs.example())
        print("\n| kernel | units | lacsh (µs) | NumPy (µs) | faster by | costs |\n|---|--:|--:|--:|--:|--:|")
        for units in (120, 1000):
            spatial_kernels(units)
        bookkeeping(scan)


if __name__ == "__main__":
    main()

"""Run one contender in a fresh single-threaded process, and judge its draws by the same code as the rest."""

import json
import os
import subprocess
import sys
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path

import numpy as np

from peers.run import Draws, Tuning, cpu_seconds

ONE_THREAD = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"),
    **dict.fromkeys(("VECLIB_MAXIMUM_THREADS", "RAYON_NUM_THREADS", "NPROC"), "1"),  # NPROC sizes XLA's pools
    "XLA_FLAGS": "--xla_cpu_multi_thread_eigen=false intra_op_parallelism_threads=1",
    "JAX_PLATFORMS": "cpu",
}
BLAS_OVERRIDES = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")  # they keep OpenBLAS from its best kernels


@dataclass(frozen=True)
class Measurement:
    """The smallest bulk ESS, the largest R-hat, and the CPU seconds of each phase."""

    ess: float
    rhat: float
    draws: int
    divergences: int
    setup: float
    warmup: float
    sampling: float
    diagnostics: float


def one_thread() -> dict[str, str]:
    """The environment of a contender's process."""
    return {name: value for name, value in os.environ.items() if name not in BLAS_OVERRIDES} | ONE_THREAD


def measure(folder: Path, tuning: Tuning) -> Measurement | None:
    """None if the time cap came before any draws."""
    finished = subprocess.run(
        [sys.executable, "-m", "peers.measure", folder, json.dumps(asdict(tuning))],
        cwd=Path(__file__).parents[1],
        env=one_thread(),
        capture_output=True,
        text=True,
    )
    if finished.returncode:
        raise RuntimeError(f"{tuning} failed:\n{finished.stderr}")
    figures = json.loads(finished.stdout.splitlines()[-1])
    return figures and Measurement(**figures)


def _measure_here(folder: Path, tuning: Tuning) -> Measurement:
    run = import_module(f"peers.with_{tuning.library}").sample(folder, tuning)
    from lacsh.summaries.convergence import diagnose  # after the run, so that no peer pays for the import

    start = cpu_seconds()
    ess, rhat = np.vstack([diagnose(x, ("ess_bulk", "r_hat")) for x in _columns(run.draws)]).T
    phases = run.setup, run.warmup, run.sampling, cpu_seconds() - start
    return Measurement(
        ess.min(), rhat.max(), next(iter(run.draws.values())).shape[1], run.divergences, *phases
    )


def _columns(draws: Draws) -> list[np.ndarray]:
    """Each variable as (chain, draw, quantity), with Sigma_Y's repeated half left out."""
    return [
        x[..., *np.tril_indices(x.shape[-1])] if name == "Sigma_Y" else np.atleast_3d(x)
        for name, x in draws.items()
    ]


if __name__ == "__main__":
    try:
        print(json.dumps(asdict(_measure_here(Path(sys.argv[1]), Tuning(**json.loads(sys.argv[2]))))))
    except TimeoutError:
        print("null")

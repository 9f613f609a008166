"""CmdStan, compiled for this processor. Its metrics are "diag_e" and "dense_e"."""

import resource
import shutil
import subprocess
from pathlib import Path

import cmdstanpy
import numpy as np
import psutil

from peers.problem import Problem, starting_points
from peers.run import Run, Tuning, cpu_seconds

PROGRAMS = Path(__file__).with_name("stan")
COMPILER_OPTIONS = {"CXXFLAGS_OPTIM": "-march=native", "STAN_NO_RANGE_CHECKS": True}


def sample(folder: Path, tuning: Tuning) -> Run:
    problem = Problem.load(folder)
    data = {name: getattr(problem, name) for name in ("N", "P", "Y", "X", "D", "M", "lag")}
    cmdstanpy.write_stan_json(folder / "data.json", data | {"anchor": problem.anchor + 1})
    setup = cpu_seconds()
    program, compilation = _compiled(folder.parent / "stan", tuning.form)

    warmup, sampling, tables = 0.0, 0.0, []
    for chain, start in enumerate(starting_points(problem, tuning), 1):
        cmdstanpy.write_stan_json(folder / "start.json", start)
        warming, keeping = _run_chain(program, folder, tuning, chain)
        warmup, sampling = warmup + warming, sampling + keeping
        tables.append(_read(folder / "chain.csv"))
    length = min(map(len, tables))
    sampling *= (
        length * len(tables) / sum(map(len, tables))
    )  # chains that were stopped pay for the draws used
    table = np.stack([table[:length] for table in tables])

    def column(name: str) -> np.ndarray:
        return np.stack([table[key] for key in table.dtype.names if key.split(".")[0] == name], axis=-1)

    draws = {name: column(name) for name in ("a", "H", "beta")}
    draws["Sigma_Y"] = column("Sigma_Y").reshape(*table.shape, problem.P, problem.P)
    draws |= {name: np.exp(table[f"log_{name}"]) for name in ("sigma2_H", "phi")}
    return Run(
        problem.anchored(draws), setup + compilation, warmup, sampling, int(table["divergent__"].sum())
    )


def _compiled(build: Path, form: str) -> tuple[Path, float]:
    """The program, and the CPU seconds that compiling it took. It is built once for all data sets."""
    program, record = build / form, build / f"{form}.seconds"
    if not record.exists():
        shutil.copytree(PROGRAMS, build, dirs_exist_ok=True)
        start = cpu_seconds()
        cmdstanpy.compile_stan_file(
            build / f"{form}.stan", stanc_options={"O1": True}, cpp_options=COMPILER_OPTIONS
        )
        record.write_text(str(cpu_seconds() - start))
    return program, float(record.read_text())


def _run_chain(program: Path, folder: Path, tuning: Tuning, chain: int) -> tuple[float, float]:
    """CPU seconds of warm-up and of sampling. CmdStanPy would report wall time, and none if stopped early."""
    arguments = (
        f"id={chain} random seed={tuning.seed} data file=data.json init=start.json "
        f"output file=chain.csv sig_figs=9 refresh=1000000 method=sample num_warmup={tuning.warmup} "
        f"num_samples={tuning.draws} adapt delta={tuning.accept} algorithm=hmc metric={tuning.metric} "
        f"engine=nuts max_depth={tuning.depth}"
    )

    def limit_time() -> None:
        resource.setrlimit(resource.RLIMIT_CPU, (max(1, tuning.cap // tuning.chains),) * 2)

    start, warmup, log = cpu_seconds(), None, ""
    with psutil.Popen(
        [program, *arguments.split()],
        cwd=folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=limit_time if tuning.cap else None,
    ) as process:
        for line in process.stdout:
            log += line
            if warmup is None and "(Sampling)" in line:
                warmup = sum(process.cpu_times()[:2])
    if process.returncode and not (tuning.cap and process.returncode < 0):
        raise RuntimeError(f"Stan ended with status {process.returncode}:\n{log[-2000:]}")
    if warmup is None:
        raise TimeoutError
    return warmup, cpu_seconds() - start - warmup


def _read(path: Path) -> np.ndarray:
    """The complete rows of Stan's output, as a structured array."""
    header, *rows = (line for line in path.read_text().split("\n")[:-1] if not line.startswith("#"))
    if len(rows) < 4:
        raise TimeoutError
    return np.loadtxt(rows, [(name, float) for name in header.split(",")], delimiter=",")

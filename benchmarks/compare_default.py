"""Compare lacsh's default model with the same model in tuned NumPyro, on the built-in example.

pip install ".[benchmark]"
python benchmarks/compare_default.py --seeds 3

NumPyro samples the index, and policy and place, apart. It pays for each only as long as that module needs.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import inputs
import numpy as np
from compare import machine, write_input
from peers.measure import measure
from peers.run import Tuning

import lacsh
from lacsh._kernels.treatment import Regressors

# The peer's settings are the best of four for each module, over the metric, the depth and the acceptance.
CONTENDERS = {
    "lacsh": Tuning("lacsh", "default", warmup=0, draws=10_000),
    "lacsh, the index alone": Tuning("lacsh", "index", warmup=0, draws=10_000),
    "numpyro, the index": Tuning("numpyro_default", "index", "dense", 500, 0.7, 4, draws=5000),
    "numpyro, policy and place": Tuning("numpyro_default", "policy", "dense", 200, 0.65, 3, draws=1000),
}


def write_peer_input(source: inputs.Input, folder: Path) -> lacsh.Fit:
    """The peer is handed lacsh's ruler, a start near the mode, and the composite's posterior mean."""
    fit = lacsh.fit(source.data, source.anchor)
    problem, mean = fit.problem, {name: draws.mean(axis=(0, 1)) for name, draws in fit.draws.items()}
    part, spread = problem.measurement, fit.draws["H"].std(axis=-1, ddof=1).mean()
    priors = part.ruler.priors
    np.savez(
        folder / "default.npz",
        **vars(part.ruler.point),
        z=part.values,
        priors=[priors.s2_shape, priors.s2_scales[0], priors.v_shape, priors.v_scale],
        u=part.metrics.to_numpy() @ mean["w"] / spread,
        tau2=mean["tau2"] / spread**2,
        X=Regressors(problem.design).matrix(mean["gamma"], mean["sigma2_T"]),
        D=problem.field.distances(),
        lag=problem.field.lattice(problem.design.fixed).lag,
    )
    return fit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=1, help="repeat with this many seeds, and take medians")
    seeds, source, rates = range(1, parser.parse_args().seeds + 1), inputs.example(), {}
    print("| sampler | min ESS | max R-hat | ESS per sampling second |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        write_input(source, folder := Path(scratch, "example"))
        write_peer_input(source, folder)
        for name, tuning in CONTENDERS.items():
            runs = [measure(folder, replace(tuning, seed=seed)) for seed in seeds]
            ess, rhat, rates[name] = np.median(
                [(run.ess, run.rhat, run.ess / run.sampling) for run in runs], axis=0
            )
            print(f"| {name} | {ess:,.0f} | {rhat:.3f} | {rates[name]:,.0f} |", flush=True)
    whole, alone, index, policy = rates.values()
    peer = 1 / (1 / index + 1 / policy)
    print(f"\nThe whole model: {whole / peer:.0f} times NumPyro's {peer:,.0f} a second.")
    print(f"The index alone: {alone / index:.1f} times.\n\n{machine()}")


if __name__ == "__main__":
    main()

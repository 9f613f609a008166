"""lacsh itself under the peers' priors, on one thread. The form "gibbs" is the paper's own algorithm."""

from pathlib import Path

import numpy as np

import lacsh
from peers.run import QUANTITIES, Run, Tuning, cpu_seconds

FORMS = {"collapsed": {}, "gibbs": {"sampler": "gibbs", "repairs": False, "thin": 10}}


def sample(folder: Path, tuning: Tuning) -> Run:
    data = lacsh.Data.from_bytes((folder / "data").read_bytes())
    with np.load(folder / "arrays.npz") as arrays:
        anchor = data.units[int(arrays["anchor"])]
    fit = lacsh.fit(
        data,
        anchor,
        priors="paper",
        chains=tuning.chains,
        draws=tuning.draws,
        warmup=tuning.warmup or None,
        seed=tuning.seed,
        jobs=1,
        time_limit=tuning.cap or None,
        progress=False,
        **FORMS[tuning.form],
    )
    draws = {name: np.asarray(fit.draws[name]) for name in QUANTITIES}
    if draws["phi"].shape[1] < 4:
        raise TimeoutError
    warmup, sampling = fit.timing["warmup"], fit.timing["sampling"]
    return Run(draws, cpu_seconds() - warmup - sampling, warmup, sampling)

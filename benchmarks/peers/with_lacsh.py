"""lacsh on one thread: the joint model under the peers' priors, or the default with or without policy."""

from pathlib import Path

import numpy as np

import lacsh
from peers.run import OF_DEFAULT, QUANTITIES, Run, Tuning, cpu_seconds

FORMS = {
    "collapsed": {"priors": "paper"},
    "gibbs": {"priors": "paper", "sampler": "gibbs", "repairs": False, "thin": 10},  # the paper's own
    "default": {},
    "index": {"model": lacsh.Model((), "none")},
}


def sample(folder: Path, tuning: Tuning) -> Run:
    data = lacsh.Data.from_bytes((folder / "data").read_bytes())
    with np.load(folder / "arrays.npz") as arrays:
        anchor = data.units[int(arrays["anchor"])]
    fit = lacsh.fit(
        data,
        anchor,
        chains=tuning.chains,
        draws=tuning.draws,
        warmup=tuning.warmup or None,
        seed=tuning.seed,
        jobs=1,
        time_limit=tuning.cap or None,
        progress=False,
        **FORMS[tuning.form],
    )
    draws = {
        name: np.asarray(fit.draws[name])
        for name in (QUANTITIES if fit.joint else OF_DEFAULT)
        if name in fit.draws
    }
    if draws["H"].shape[1] < 4:
        raise TimeoutError
    warmup, sampling = fit.timing["warmup"], fit.timing["sampling"]
    return Run(draws, cpu_seconds() - warmup - sampling, warmup, sampling)

"""How far the joint model's ranking is from the default's, on real data, and how often each is unfair."""

from __future__ import annotations

import numpy as np
import pandas as pd
from harness import paper_data
from outside_truths import UNDP, hdi

import lacsh
from lacsh.validation.replications import Runner

MODELS = {"default": {}, "joint": {"joint": True}, "the paper's priors": {"priors": "paper"}}


def unfair_pairs(metrics: pd.DataFrame, score: pd.Series) -> tuple[int, int]:
    """The pairs in which one unit is no worse on any metric, and those of them that are ranked backward."""
    values, scores = metrics.to_numpy(), score[metrics.index].to_numpy()
    beats = (values[:, None] >= values).all(axis=2) & (values[:, None] > values).any(axis=2)
    return np.count_nonzero(beats), np.count_nonzero(beats & (scores[:, None] < scores))


def measure(runner: Runner) -> pd.DataFrame:
    studies = {"example": (lacsh.datasets.world_health(complete=True), "CAF")}
    studies |= {name: (data, "BDI") for name, data in paper_data().items()}
    if UNDP.exists():
        studies["HDI"] = hdi()[0], None
    rows = {}
    for name, (data, anchor) in studies.items():
        fits = {key: lacsh.fit(data, anchor, seed=runner.seed, **options) for key, options in MODELS.items()}
        part, usual = fits["default"].problem.measurement, fits["default"].ranking()["score"]
        for model, fit in fits.items():
            score = fit.ranking()["score"]
            pairs, backward = unfair_pairs((part.given * part.signs).loc[score.index], score)
            moves = (score.rank() - usual[score.index].rank()).abs()
            rows[name, model] = {"spearman": score.corr(usual, "spearman"), "largest_move": moves.max()}
            rows[name, model] |= {"units": len(score), "pairs": pairs, "backward": backward}
    return pd.DataFrame.from_dict(rows, orient="index")

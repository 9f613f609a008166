"""Data sets for the tests of the default model."""

import numpy as np
import pandas as pd

import lacsh

QUICK = {"chains": 2, "draws": 300, "warmup": 200}
PILLARS = {"Health": ["plain", "skewed", "capped"], "Work": ["deaths", "grade"], "Rights": ["votes"]}


def columns(units=60, metrics=6, noise=0.45, seed=0):
    """Standard normal metrics with one clear factor; and that factor."""
    rng = np.random.default_rng(seed)
    labels = [f"u{i}" for i in range(units)]
    truth = pd.Series(rng.standard_normal(units), labels)
    values = np.sqrt(1 - noise**2) * truth.to_numpy()[:, None] + rng.normal(0, noise, (units, metrics))
    return pd.DataFrame(values, labels).add_prefix("m"), truth


def awkward(units=60, **options):
    """A metric of each kind, a few gaps, a dose, a covariate and places."""
    (z, truth), rng = columns(units), np.random.default_rng(1)
    metrics = pd.DataFrame(
        {
            "plain": z["m0"],
            "skewed": np.exp(1.5 * z["m1"]),
            "capped": z["m2"].clip(upper=z["m2"].quantile(0.7)),
            "deaths": np.exp(-z["m3"]),
            "grade": np.ceil(4 * z["m4"].rank(pct=True)),
            "votes": (z["m5"] > z["m5"].quantile(0.4)).astype(float),
        }
    )
    metrics.iloc[[3, 9], 1] = metrics.iloc[[9, 20], 4] = np.nan
    return lacsh.Data(
        metrics,
        (truth + rng.standard_normal(units)).rename("dose"),
        pd.DataFrame({"size": rng.standard_normal(units)}, z.index),
        lower_is_better=["deaths"],
        coordinates=pd.DataFrame(rng.uniform(-40, 40, (units, 2)), z.index, ["latitude", "longitude"]),
        **options,
    )

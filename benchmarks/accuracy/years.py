"""How often the intervals for changes, and for other years' scores, hold the truth; and two real panels."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

import numpy as np
import pandas as pd
import panels
from harness import SHARED, SHORT, frame
from outside_truths import HDI_INPUTS, UNDP

import lacsh
from lacsh.validation.replications import Outcome, Runner

LAGS = (1, 5, 14)
FOUR = {name: {"direction": "higher"} for name in HDI_INPUTS}
SIX = FOUR | {name: {"direction": "lower"} for name in ("abr", "mmr")}  # adolescent births, maternal deaths
UNDP_METRICS = {
    "the HDI's four, raw": FOUR,
    "six, raw": SIX,
    "six, log income": SIX | {"gnipc": {"direction": "higher", "transform": "log"}},
}
LATEST = SHARED / "data" / "paper" / "panel_latest.csv"
PAPER_METRICS = slice("education_index", "renewable_energy")


def held(truth: pd.Series, table: pd.DataFrame, name: str) -> pd.Series:
    return truth[table.index].between(table[f"{name}_low"], table[f"{name}_high"])


def replicate(design: panels.Design, seed: int) -> Outcome:
    """Each lag is tried between two years chosen at random."""
    data, truth = panels.make(design, seed)
    fit, rng, rows = lacsh.fit(data, seed=seed, **SHORT), np.random.default_rng(seed), []
    for lag in LAGS:
        start = int(rng.choice(truth.columns[:-lag]))
        table, denoised = (fit.change(start, start + lag, denoise=choice) for choice in (False, True))
        change = (truth[start + lag] - truth[start])[table.index]
        relative = change - change.mean()
        most = relative.abs().nlargest(design.moves * len(change) // 10).index
        rows.append(
            {
                "absolute": held(change, table, "change").mean(),
                "relative": held(relative, table, "relative").mean(),
                "moved most": held(relative, table, "relative")[most].mean(),
                "moved most, absolute": held(change, table, "change")[most].mean(),
                "scores": held(truth[start], fit.ranking(year=start), "score").mean(),
                "error": (table["relative"] - relative).std(),
                "denoised": held(relative, denoised, "relative").mean(),
                "denoised error": (denoised["relative"] - relative).std(),
            }
        )
    by_lag = {
        f"{name} {lag}": row[name]
        for lag, row in zip(LAGS, rows, strict=True)
        for name in ("absolute", "relative")
    }
    return dict(pd.DataFrame(rows).mean()) | by_lag


def against_the_hdi(variables: dict[str, dict[str, str]]) -> dict[str, float]:
    """The Spearman correlation with the HDI's changes from 2002 to 2022, and three countries' changes."""
    data = lacsh.prepare(table := pd.read_csv(UNDP, encoding="cp1252"), variables, years={"outcome": 2022})
    change = lacsh.fit(data, draws=500, progress=False).change(2002, 2022)["change"]
    published = table.set_index("iso3").eval("hdi_2022 - hdi_2002")
    return {"spearman": change.corr(published, method="spearman"), **change[["SYR", "VEN", "YEM"]]}


def halves_agree(seed: int, start: int = 2007, end: int = 2017) -> dict[str, float]:
    """Of the countries, the share whose changes by two random halves of the metrics are within error."""
    table = pd.read_csv(LATEST, keep_default_na=False, na_values="")
    changes = []
    for half in np.array_split(
        np.random.default_rng(seed).permutation(table.loc[:, PAPER_METRICS].columns), 2
    ):
        data = lacsh.prepare(table, {str(name): {} for name in half}, years={"outcome": end})
        changes.append(lacsh.fit(data, "BDI", seed=seed, **SHORT).change(start, end))
    one, other = changes[0].align(changes[1], join="inner")
    agreement = {}
    for name in ("change", "relative"):
        lower, higher = ((x[name] - x[f"{name}_low"], x[f"{name}_high"] - x[name]) for x in (one, other))
        gap = other[name] - one[name]
        agreement[name] = gap.between(-np.hypot(lower[0], higher[1]), np.hypot(lower[1], higher[0])).mean()
    return agreement


def measure(runner: Runner, replications: int = 200, only: Iterable[str] | None = None) -> pd.DataFrame:
    rows = {}
    for name in only or [*panels.DESIGNS, *UNDP_METRICS, "halves"]:
        if name in UNDP_METRICS:
            rows[name] = against_the_hdi(UNDP_METRICS[name])
        elif name == "halves":
            rows[name] = dict(frame(map(halves_agree, range(20))).mean().set_axis(["absolute", "relative"]))
        else:
            tasks = {f"{name} {k}": partial(replicate, panels.DESIGNS[name]) for k in range(replications)}
            outcomes = frame(runner.run(name, tasks).values())
            rows[name] = dict(outcomes.mean()) | {"absolute's error": outcomes["absolute"].sem()}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("panel")

"""Effects on real data: against published estimates, and with the doses shuffled among countries.

The first part needs the `benchmark` extra, for causaldata and PySensemakr. The second needs ../shared.
"""

from __future__ import annotations

import time
import tomllib
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd
from effects import LEVEL
from effects_over_time import World, draw
from harness import SHARED, frame, short_sample

import lacsh
from lacsh.effects.composite import Composite
from lacsh.effects.curve import CrossSection, Curve
from lacsh.effects.panel import Panel, lagged
from lacsh.effects.regression import Estimate
from lacsh.effects.sensitivity import Confounding
from lacsh.summaries.past import Choices
from lacsh.summaries.policies import Policies
from lacsh.validation.replications import Outcome, Runner

PANEL = SHARED / "data" / "paper" / "panel_latest.csv"
STUDY = Path(__file__).resolve().parents[2] / "examples" / "paper" / "gghe.toml"
POLICIES = {
    "gghe_per_capita": {"transform": "log"},
    "mean_years_schooling": {},
    "maternity_leave_days": {"fill_equal": True},
}
Rows = dict[str, dict[str, float]]


def row(estimate: Estimate, published: float = np.nan) -> dict[str, float]:
    (low,), (high,) = estimate.interval(LEVEL)
    return {"published": published, "ours": estimate.value[0], "low": low, "high": high}


def section(table: pd.DataFrame, outcome: str, dose: str, adjusters: str) -> CrossSection:
    columns = pd.get_dummies(table[adjusters.split()], drop_first=True).to_numpy(float)
    return CrossSection(table[outcome].to_numpy(float), table[dose].to_numpy(float), columns)


def studies(runner: Runner, replications: int) -> Rows:
    import sensemakr
    import statsmodels.formula.api as smf
    from causaldata import castle, nhefs_complete, nsw_mixtape

    nsw = section(
        nsw_mixtape.load_pandas().data, "re78", "treat", "age educ black hisp marr nodegree re74 re75"
    )
    names = "sex race age education smokeintensity smokeyrs exercise active wt71"
    nhefs = section(nhefs_complete.load_pandas().data, "wt82_71", "qsmk", names)
    no, yes = np.array([[0.0], [1.0]])
    rows = {
        "NSW: earnings, $": row(Curve(nsw).between(no, yes), 1794),
        "NHEFS: weight, kg": row(Curve(nhefs).between(no, yes), 3.5),
    }

    # A law acts within its own year, so the adjusters are from the year before.
    states = castle.load_pandas().data.set_index(["sid", "year"])
    y, law = (states[name].unstack().to_numpy(float)[..., None] for name in ("l_homicide", "post"))
    past = np.dstack([lagged(y, years) for years in range(4)])
    effects = Panel(y, Composite(np.ones(1), np.ones(1), np.zeros(1)), lagged(law, -1), past).effects(3, [0])
    rows |= {f"Castle laws: log homicides, year {k}": row(effects[[k]], 0.08) for k in range(3)}

    names = "age farmer_dar herder_dar pastvoted hhsize_darfur female village"
    darfur = sensemakr.load_darfur()
    model = smf.ols(f"peacefactor ~ directlyharmed + {' + '.join(names.split())}", darfur).fit()
    found = section(darfur, "peacefactor", "directlyharmed", names)
    rows["Darfur: robustness value"] = {
        "published": np.ravel(sensemakr.robustness_value(model=model, covariates="directlyharmed"))[0],
        "ours": Confounding.of(found.regression(found.change)).robustness_value,
    }
    return rows


@cache
def countries(policy: str) -> Policies:
    """The paper's metrics and covariates, on the latest panel."""
    study = tomllib.loads(STUDY.read_text("utf-8"))
    variables = {name: x for name, x in study["variables"].items() if name not in POLICIES}
    variables[policy] = POLICIES[policy] | {"role": "treatment"}
    data = lacsh.prepare(pd.read_csv(PANEL, keep_default_na=False), variables, years=study["years"])
    return Policies(short_sample(data, 1))


def shuffled(policy: str, seed: int) -> Outcome:
    panel = countries(policy).over_time(Choices()).panel
    doses, known = panel.doses.copy(), np.isfinite(panel.doses).any(axis=(1, 2))
    doses[known] = np.random.default_rng(seed).permutation(doses[known])
    low, high = replace(panel, doses=doses).effects(5, [0]).interval(LEVEL)
    return {f"claimed_{h}": bool(low[h - 1] > 0 or high[h - 1] < 0) for h in (1, 5)}


def real_panel(runner: Runner, replications: int) -> Rows:
    rows = {}
    for policy in POLICIES:
        tasks = {f"{policy} {k}": partial(shuffled, policy) for k in range(replications)}
        rows[f"Shuffled {policy}"] = frame(runner.run(policy, tasks).values()).mean().to_dict()
    policies = countries("gghe_per_capita")
    curves, panel = policies.adjusted(Choices()), policies.over_time(Choices())
    ends = curves.ends("+10%", None)
    rows["Health spending +10%: one cross-section"] = row(curves.estimate(*ends))
    for h in (1, 5):
        rows[f"Health spending +10%: all years, after {h}"] = row(panel.slopes()[[h - 1]] * panel.step(*ends))
    return rows


def speed(runner: Runner, replications: int) -> Rows:
    data, _ = draw(World(units=200, years=30, metrics=15), np.random.default_rng(1))
    sample, seconds = short_sample(data, 1), []
    for _ in range(5):
        start = time.process_time()
        Policies(sample).over_time(Choices()).table(0, 0.1, None, LEVEL)
        seconds.append(time.process_time() - start)
    return {"200 units, 30 years, 15 metrics: CPU seconds": {"ours": float(np.median(seconds))}}


PARTS = {"studies": studies, "panel": real_panel, "speed": speed}


def measure(runner: Runner, replications: int = 500, only: Iterable[str] = PARTS) -> pd.DataFrame:
    rows: Rows = {}
    for name in only:
        rows |= PARTS[name](runner, replications)
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("quantity")

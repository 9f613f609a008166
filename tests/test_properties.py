"""What must hold for any data: the answer ignores order and units, and bad luck never becomes a crash."""

import faulthandler
from functools import cache

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, event, given, settings
from hypothesis import strategies as st
from montecarlo import z_limit
from support import both_models, clear_factor

import lacsh
from lacsh.model.spec import CORRELATIONS, MODELS
from lacsh.summaries.agreement import differences
from lacsh.validation.numerics import moments

UNITS, METRICS, EXAMPLES = 40, 4, 4
QUANTITIES = UNITS + METRICS + 8
LIMIT = z_limit(EXAMPLES * QUANTITIES)
SEEDED = settings(  # conftest.py sets the seed
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    phases=[Phase.explicit, Phase.generate],  # every example is a fit, so shrinking would take minutes
)


@pytest.fixture(autouse=True)
def end_a_hang():
    """A kernel that loops for ever holds no lock that Python could interrupt."""
    faulthandler.dump_traceback_later(600, exit=True, file=2)
    yield
    faulthandler.cancel_dump_traceback_later()


@cache
def study():
    made = lacsh.simulate(UNITS, METRICS, 2, parameters=clear_factor(METRICS), missing=0.03, seed=3)
    return made.data.replace(lower_is_better=[])


def answer(data, seed, joint):
    """The posterior means of the scores, loadings, slopes, variances and effect, with their errors."""
    return moments(lacsh.fit(data, joint=joint, chains=2, draws=1500, seed=seed, jobs=1))


@cache
def usual_answer(joint):
    return answer(study(), 0, joint)


def errors_apart(data, joint):
    gaps = differences(usual_answer(joint), answer(data, 1, joint))["mean"]
    assert len(gaps) == QUANTITIES - joint  # which has no nugget
    assert gaps.notna().all()
    return gaps.abs().max()


@both_models
@settings(SEEDED, max_examples=EXAMPLES)
@given(st.permutations(range(UNITS)), st.permutations(range(UNITS)), st.permutations(range(METRICS)))
def test_the_order_of_units_and_metrics_does_not_matter(joint, rows, other_rows, columns):
    inputs = study().inputs
    others = {name: inputs[name].iloc[other_rows] for name in ("treatment", "covariates", "coordinates")}
    assert (
        errors_apart(study().replace(metrics=inputs["metrics"].iloc[rows, columns], **others), joint) < LIMIT
    )


@both_models
@settings(SEEDED, max_examples=EXAMPLES)
@given(
    st.lists(st.tuples(st.integers(-12, 12), st.floats(-1000, 1000)), min_size=7, max_size=7), st.booleans()
)
def test_the_units_of_the_variables_do_not_matter(joint, changes, reverse):
    changes, changed = iter(changes), {}

    def converted(column):
        power, shift = next(changes)
        return (column + shift) * 10.0**power

    for role in ("metrics", "covariates"):
        changed[role] = pd.DataFrame({name: converted(x) for name, x in study().inputs[role].items()})
    changed["treatment"] = converted(study().inputs["treatment"])
    if reverse:
        changed["metrics"]["metric_2"] *= -1
    assert errors_apart(study().replace(**changed, lower_is_better=["metric_2"] * reverse), joint) < LIMIT


@both_models
def test_a_changed_value_does_matter(joint):
    metrics = study().inputs["metrics"]
    metrics.iloc[0] += 0.5
    assert errors_apart(study().replace(metrics=metrics), joint) > LIMIT


SHAPES = {
    "normal": lambda x, rng: x,
    "tied": lambda x, rng: x.round(),
    "binary": lambda x, rng: (x > 0).astype(float),
    "skewed": lambda x, rng: np.exp(3 * x),
    "outlier": lambda x, rng: x + 1e6 * (np.arange(len(x)) == rng.integers(len(x))),
    "huge": lambda x, rng: 1e9 * x,
    "tiny": lambda x, rng: 1e-9 * x,
    "offset": lambda x, rng: x + 1e6,
    "gaps": lambda x, rng: np.where(rng.random(len(x)) < 0.15, np.nan, x),
}


@st.composite
def small_studies(draw, joint):
    """The arguments of `Data` and of `fit`, for variables that share a factor faintly or almost exactly."""
    rng, units = (
        np.random.default_rng(draw(st.integers(0, 2**32))),
        draw(st.sampled_from([24, 15, 12, 10, 8, 3])),
    )
    factor, noise = rng.standard_normal(units), draw(st.sampled_from([0.5, 10, 0.01, 1e-5]))

    def table(prefix, fewest, most, noise=1.0):
        shapes = draw(
            st.lists(st.sampled_from(["normal"] * 4 + list(SHAPES)), min_size=fewest, max_size=most)
        )
        columns = [SHAPES[shape](factor + noise * rng.standard_normal(units), rng) for shape in shapes]
        return pd.DataFrame(np.transpose(columns)).add_prefix(prefix) if columns else None

    places = rng.uniform(-1, 1, (units, 2)) * draw(st.sampled_from([80, 1, 0.01]))
    places[0] = places[1] + draw(st.sampled_from([5, 5, 5, 0.01, 1e-4, 0]))
    data = {
        "metrics": table("metric", 2, 8, noise),
        "treatment": table("dose", 1, 1) if draw(st.integers(0, 4)) < 4 else None,
        "covariates": table("covariate", 0, 3),
        "coordinates": pd.DataFrame(places, columns=["latitude", "longitude"]),
        "lower_is_better": [],
        "standardize": draw(st.integers(0, 4)) < 4,
    }
    if joint:
        names = list(MODELS)
        options = {
            "priors": draw(st.sampled_from(["default", "paper"])),
            "sampler": draw(st.sampled_from(["collapsed", "collapsed", "gibbs"])),
        }
    else:
        names = [name for name, model in MODELS.items() if not model.uses("lagged_metrics")]
        options = {"drop_suspects": draw(st.booleans())}
        data["pillars"] = draw(st.sampled_from([None, None, {"First": ["metric0", "metric1"]}]))
        data["pillar_weights"] = draw(st.sampled_from([None, None, "equal"]))
    name, correlation = draw(st.sampled_from([None, *names])), draw(st.sampled_from([None, *CORRELATIONS]))
    return data, options | {
        "model": lacsh.Model.named(name, correlation) if name else lacsh.Model(None, correlation),
        "anchor": draw(st.sampled_from([None, None, int(factor.argmin())])),
    }


@pytest.mark.filterwarnings("error::RuntimeWarning")
@both_models
@settings(SEEDED, max_examples=80)
@given(st.data())
def test_random_small_data_give_a_finite_fit_or_a_clear_error(joint, source):
    data, options = source.draw(small_studies(joint))
    try:
        fit = lacsh.fit(lacsh.Data(**data), **options, chains=2, draws=30, warmup=100, jobs=1)
        assert all(np.isfinite(fit.draws[name]).all() for name in fit.draws)
        assert np.isfinite(fit.ranking()[["score", "score_low", "score_high"]]).all(axis=None)
        assert all(warning.endswith(".") for warning in (*fit.warnings, *fit.notes))
        event("ranked")
        for adjust in ("gps", "covariates"):
            assert np.isfinite(fit.effect(adjust=adjust)[["effect", "low", "high"]]).all(axis=None)
    except lacsh.LacshError as error:
        event(str(error)[:16])
        assert len(str(error).split()) > 5
        assert str(error).endswith((".", "?"))

import numpy as np
import pytest
from stored_runs import pillared_data, small_data

from lacsh import Data, InputError

MEANS = {"Means": ["income", "schooling"]}


def test_a_metric_with_no_pillar_is_one_by_itself():
    data = Data(small_data().metrics, pillars={"Life": ["safety", "longevity"], "Money": "income"})
    assert data.pillars == {
        "Life": ["longevity", "safety"],
        "Money": ["income"],
        "schooling": ["schooling"],
        "leisure": ["leisure"],
    }
    assert (data.pillar_weights, small_data().pillars) == (None, {})


def test_weights_sum_to_one_and_survive_storing():
    data = pillared_data().replace(pillar_weights={"leisure": 1, "Life": np.float32(3), "Means": 4})
    stored = Data.from_bytes(data.to_bytes())
    assert list(stored.pillar_weights.items()) == [("Means", 0.5), ("Life", 0.375), ("leisure", 0.125)]
    assert stored.pillars == data.pillars
    assert small_data().replace(pillar_weights="equal").pillar_weights == dict.fromkeys(data.metrics, 0.2)


def test_a_pillar_lapses_with_its_last_metric():
    data = pillared_data().replace(pillar_weights={"Means": 4, "Life": 3, "leisure": 1})
    fewer = data.replace(metrics=data.inputs["metrics"].drop(columns=["income", "schooling", "safety"]))
    assert fewer.pillars == {"Life": ["longevity"], "leisure": ["leisure"]}
    assert fewer.pillar_weights == {"Life": 0.75, "leisure": 0.25}


def weights(**changes):
    return {"Means": 1, "longevity": 1, "safety": 1, "leisure": 1} | changes


@pytest.mark.parametrize(
    ("pillars", "given", "message"),
    [
        (["income"], None, "pillars must be a dict"),
        ({"Means": ["incom"]}, None, "pillar 'Means'.*Did you mean 'income'"),
        ({"Means": []}, None, "'Means' has no metrics"),
        (MEANS | {"Life": ["income"]}, None, "'income' is in two pillars, 'Means' and 'Life'"),
        (MEANS | {"means ": ["safety"]}, None, "'Means' and 'means ' would be two pillars"),
        ({"Safety": ["income"]}, None, "'Safety' and 'safety' would be two pillars"),
        ({"All": list(small_data().metrics)}, "equal", "at least two pillars"),
        (MEANS, "equall", "Did you mean 'equal'"),
        (MEANS, [1, 1, 1, 1], "a dict with a weight for each pillar"),
        (MEANS, {"Means": 1, "safety": 1}, "no weight to longevity, leisure"),
        (MEANS, weights(Mean=1), "Did you mean 'Means'"),
        *[
            (MEANS, weights(Means=weight), "weight of 'Means' must be a positive number")
            for weight in (0, -1, np.nan, np.inf, True, "2")
        ],
    ],
)
def test_bad_pillars_and_weights_are_refused_by_name(pillars, given, message):
    with pytest.raises(InputError, match=message):
        Data(small_data().metrics, pillars=pillars, pillar_weights=given)

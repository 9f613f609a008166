import re
from pathlib import Path

import numpy as np
import seeds
from stored_runs import quick_fit, small_data, start_python

import lacsh


def test_a_shift_changes_the_draws_and_the_simulated_data():
    data, found = small_data(), []
    for shift in (0, 1, 2, 1):
        with seeds.shifted_by(shift):
            found.append((quick_fit(data).draws["H"], lacsh.simulate(20).truth["H"]))
    for unshifted, first, second, again in zip(*found, strict=True):
        assert not np.isin(first, [unshifted, second]).any()
        assert np.array_equal(first, again)


def test_a_child_process_has_the_same_shift(tmp_path, request):
    with seeds.shifted_by(request.config.option.seed_shift):
        expected = np.random.default_rng(0).random()
    printed, _ = start_python("print(np.random.default_rng(0).random())", tmp_path).communicate()
    assert float(printed) == expected == np.random.default_rng(0).random()


def test_no_test_has_a_seed_that_the_shift_cannot_reach():
    direct = re.compile(r"(SFC64|PCG64|RandomState|random\.seed)\(\d|random_state=\d|derandomize=(True)")
    files = Path(__file__).parent.rglob("*.py")
    assert not [path.name for path in files if direct.search(path.read_text("utf-8"))]

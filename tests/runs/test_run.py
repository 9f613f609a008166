import itertools
import pickle
import threading
import time

import numpy as np
import pytest
from stored_runs import assert_same_draws, quick_fit, small_data
from support import both_models, every_sampler
from threadpoolctl import threadpool_info, threadpool_limits

import lacsh
from lacsh.runs import goal, run
from lacsh.sampling.sampler import Sampler
from lacsh.summaries import sample
from lacsh.summaries.convergence import extremes


@every_sampler
def test_the_seed_alone_decides_the_draws(sampler, tmp_path):
    first = quick_fit(sampler=sampler, chains=4, jobs=1)
    for options in ({"jobs": 2}, {"jobs": 4}, {"progress": True}, {"out": tmp_path}):
        assert_same_draws(quick_fit(sampler=sampler, chains=4, **options), first)
    other_seed = quick_fit(sampler=sampler, chains=4, seed=2)
    for one, another in itertools.combinations([*first.draws["H"], *other_seed.draws["H"]], 2):
        assert not np.isin(one, another).any()


def test_one_worker_is_one_thread_and_limits_are_restored(monkeypatch):
    seen, advance = [], Sampler.advance

    def watched(self, rows):
        advance(self, rows)
        limits = {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}
        seen.append((limits, threading.active_count()))

    monkeypatch.setattr(Sampler, "advance", watched)
    with threadpool_limits(2):
        before, threads = threadpool_info(), threading.active_count()
        quick_fit(jobs=1)
        assert threadpool_info() == before
    assert seen
    assert all(limits == {1} and count <= threads + 1 for limits, count in seen)
    assert threading.active_count() == threads


@every_sampler
def test_thinning_keeps_every_nth_draw(sampler):
    dense, thinned = quick_fit(sampler=sampler, draws=70), quick_fit(sampler=sampler, draws=10, thin=7)
    for name in dense.draws:
        assert np.array_equal(thinned.draws[name], dense.draws[name][:, 6::7])


@pytest.mark.parametrize("draws", [0, 1, 2])
@both_models
def test_very_short_runs_come_back(draws, joint, tmp_path):
    options = {"draws": draws, "joint": joint}
    for fit in (quick_fit(**options), quick_fit(**options, out=tmp_path), lacsh.load(tmp_path)):
        assert fit.draws["H"].shape == (2, draws, 20)
        assert not fit.partial
        assert repr(fit)


def test_timing_is_cpu_seconds_by_stage():
    started = time.process_time()
    timing = quick_fit().timing
    assert list(timing) == ["warmup", "sampling"]
    assert 0 < min(timing.values()) < sum(timing.values()) < time.process_time() - started


@both_models
def test_fits_pass_between_processes(joint, tmp_path):
    for fit in (quick_fit(joint=joint), quick_fit(joint=joint, out=tmp_path)):
        assert_same_draws(pickle.loads(pickle.dumps(fit)), fit)


def test_sampling_goes_on_until_the_bounds_are_met(tmp_path):
    options = {"draws": 20, "until_ess": 600, "until_rhat": 1.01, "max_draws": 50_000, "out": tmp_path}
    fit = quick_fit(**options)
    ess, rhat = extremes(fit.diagnostics())
    assert ess >= 600
    assert rhat <= 1.01
    assert not fit.partial
    assert_same_draws(fit, quick_fit(draws=fit.draws.length))
    assert quick_fit(**options).history == fit.history


@pytest.fixture
def few_draws_diagnosed(monkeypatch):
    for module in (goal, sample):
        monkeypatch.setattr(module, "MOST_DRAWS", 1000)


@both_models
def test_an_ess_beyond_the_diagnostics_subsample_is_reached(joint, few_draws_diagnosed, monkeypatch, capsys):
    fit = quick_fit(joint=joint, until_ess=4000, max_draws=50_000)
    assert fit.history[-1]["ended"] == "finished"
    assert "they may show less" in capsys.readouterr().err
    monkeypatch.undo()
    assert extremes(fit.diagnostics())[0] >= 4000


def test_an_ess_that_the_subsample_can_show_is_judged_by_it(few_draws_diagnosed, monkeypatch, capsys):
    monkeypatch.delattr(goal, "_EveryDraw")
    fit = quick_fit(draws=600, until_ess=500, max_draws=50_000)
    assert fit.history[-1]["ended"] == "finished"
    assert extremes(fit.diagnostics())[0] >= 500
    assert "they may show less" not in capsys.readouterr().err


def test_a_bound_out_of_reach_ends_at_max_draws_and_says_so(tmp_path, capsys):
    fit = quick_fit(until_ess=1e6, max_draws=250, out=tmp_path)
    assert (fit.draws.length, fit.history[-1]["ended"]) == (250, "max_draws")
    assert fit.partial
    assert lacsh.load(tmp_path).partial
    assert "not met" in capsys.readouterr().err
    assert lacsh.resume(tmp_path, max_draws=300).draws.length == 300


def test_an_open_ended_run_stops_when_there_is_no_room(monkeypatch):
    monkeypatch.setattr(run.Run, "lacks_room", lambda self, length: "full" if length > 100 else None)
    fit = quick_fit(until_ess=1e6)
    assert (fit.draws.length, fit.history[-1]["ended"], fit.partial) == (100, "no room", True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"draws": -1}, "draws must be a whole number"),
        ({"draws": 2.5}, "draws must be a whole number"),
        ({"jobs": 0}, "jobs must be"),
        ({"until_ess": float("nan")}, "until_ess must be a number above 0"),
        ({"until_rhat": 1}, "until_rhat must be a number above 1"),
        ({"time_limit": "1h"}, "time_limit must be"),
        ({"chain": 2}, "Did you mean 'chains'"),
        ({"data": small_data().metrics}, "takes a lacsh.Data, not a DataFrame"),
    ],
)
def test_bad_arguments_are_named_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(lacsh.InputError, match=message):
        quick_fit(out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_a_run_too_large_for_memory_is_refused():
    with pytest.raises(lacsh.LacshError, match="out=FOLDER"):
        quick_fit(draws=10**12)

import errno
import json
import os
import pickle
import shutil
import threading
import tracemalloc
from collections import namedtuple
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from stored_runs import PRIORS, UNITS, assert_same_draws, contents, pillared_data, quick_fit, small_data
from support import both_models, every_sampler

import lacsh
from lacsh import LacshError, disk
from lacsh.runs import provenance, store
from lacsh.sampling.sampler import Sampler

pytestmark = pytest.mark.usefixtures("shared_rulers")


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(store, "CHUNK_BYTES", 20_000)


@pytest.fixture(scope="module")
def unbroken():
    return quick_fit(draws=200)


@pytest.fixture
def out(tmp_path):
    quick_fit(out=tmp_path / "out")
    return tmp_path / "out"


@both_models
def test_save_then_load_is_exact(joint, tmp_path):
    unbroken = quick_fit(joint=joint, draws=200)
    unbroken.save(tmp_path)
    loaded = lacsh.load(tmp_path)
    assert_same_draws(loaded, unbroken)
    for table in ("ranking", "loadings", "diagnostics"):
        pd.testing.assert_frame_equal(getattr(loaded, table)(), getattr(unbroken, table)(), check_exact=True)
    for part in ("model", "priors", "settings", "anchor", "timing", "history", "warnings", "notes", "joint"):
        assert getattr(loaded, part) == getattr(unbroken, part)
    assert list(loaded.data.units) == UNITS
    assert np.isnan(loaded.data.metrics.loc["BW", "schooling"])


def test_integer_labels_and_given_priors_survive(tmp_path):
    data = lacsh.Data(small_data().metrics.set_axis(range(100, 120)))
    options = {
        "anchor": np.int64(100),
        "priors": lacsh.Priors(Psi=[1, 2, 3, 2, 1], a_variance=np.float32(0.1)),
    }
    fit = quick_fit(data, out=tmp_path, **options)
    assert lacsh.load(tmp_path).anchor.unit == 100
    assert quick_fit(data, out=tmp_path, **options).history == fit.history
    assert_same_draws(lacsh.resume(tmp_path, draws=90), quick_fit(data, draws=90, **options))


@every_sampler
@pytest.mark.parametrize("anchor", ["NA", None])
def test_an_extended_run_equals_an_unbroken_one(sampler, anchor, tmp_path):
    options = {"sampler": sampler, "anchor": anchor, "thin": 2}
    quick_fit(draws=35, **options).save(tmp_path)
    lacsh.resume(tmp_path, draws=36, jobs=1)
    fit = quick_fit(draws=100, out=tmp_path, **options)
    assert_same_draws(fit, quick_fit(draws=100, **options))
    assert [(entry["first_draw"], entry["exact"]) for entry in fit.history] == [
        (0, True),
        (35, True),
        (36, True),
    ]


@pytest.mark.parametrize(
    "options",
    [
        {"model": "index"},
        {"model": "index", "joint": True},
        {"model": lacsh.Model(None, "none"), "chains": 5},
        {"data": pillared_data()},
        {"data": pillared_data(), "pillar_weights": "equal", "drop_suspects": True},
        {"model": "base_lhfi", "priors": "paper"},
        {"model": lacsh.Model(correlation="matern32"), "priors": None, "chains": 3},
        {"model": lacsh.Model(correlation="matern32"), "priors": None, "chains": 3, "joint": True},
        {"sampler": "gibbs", "repairs": False},
        {"sampler": "gibbs", "anchor": lacsh.Anchor("NA", kind="truncated")},
        {"sampler": "gibbs", "anchor": lacsh.Anchor("NA", kind="soft", value=-2, variance=0.1)},
        {"sampler": "gibbs", "anchor": lacsh.Anchor("NA", kind="hard", value=-2), "model": "base_lhfi"},
    ],
)
def test_every_kind_of_model_resumes_exactly(options, tmp_path):
    quick_fit(draws=17, out=tmp_path, **options)
    assert_same_draws(lacsh.resume(tmp_path, draws=60), quick_fit(**options))


def test_the_same_study_is_reused_untouched(out, unbroken):
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    assert_same_draws(quick_fit(out=out), unbroken, 60)
    assert_same_draws(quick_fit(out=out, draws=25), unbroken, 25)
    assert_same_draws(lacsh.resume(out / "run"), unbroken, 60)
    with pytest.raises(LacshError, match="already holds 60"):
        lacsh.resume(out, draws=25)
    assert contents(out) == before


def changed_cell():
    metrics = small_data().inputs["metrics"]
    metrics.loc["ZA", "income"] += 1e-9
    return small_data().replace(metrics=metrics)


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"data": changed_cell()}, r"the data \(income of ZA\)"),
        ({"data": small_data().subset(UNITS[:-1])}, r"the data \(units\)"),
        ({"data": small_data().replace(covariates=None)}, r"the data \(covariates\)"),
        ({"seed": 2}, r"seed \(1 there, 2 here\)"),
        ({"model": "linear"}, "terms"),
        ({"priors": "paper"}, r"priors \(default there, paper here\)"),
        ({"priors": replace(PRIORS, nu=50)}, "nu"),
        ({"anchor": None}, "the anchor"),
        ({"joint": True}, r"joint \(False there, True here\)"),
        ({"drop_suspects": True}, "drop_suspects"),
        ({"pillar_weights": "equal"}, r"the data \(pillar_weights\)"),
        ({"data": small_data().replace(pillars={"Means": ["income", "leisure"]})}, r"the data \(pillars\)"),
    ],
)
def test_another_study_is_refused_by_name(out, options, named):
    before = contents(out)
    with pytest.raises(LacshError, match=f"differs in {named}"):
        quick_fit(out=out, **options)
    assert contents(out) == before


def test_overwriting_replaces_the_run_and_nothing_else(out):
    old = lacsh.load(out)
    for mine in (out / "notes.txt", out / "run" / "notes.txt"):
        mine.write_text("mine")
    quick_fit(out=out, seed=2, overwrite=True)
    assert_same_draws(lacsh.load(out), quick_fit(seed=2))
    assert [path.read_text() for path in out.rglob("notes.txt")] == ["mine", "mine"]
    with pytest.raises(LacshError, match="overwritten"):
        old.draws["H"]


def test_saving_needs_leave_to_overwrite_even_onto_itself(out, unbroken, monkeypatch):
    with pytest.raises(LacshError, match="already holds a run"):
        unbroken.save(out)
    fit = lacsh.load(out)
    monkeypatch.setattr(store, "CHUNK_BYTES", 10**6)
    fit.save(out, overwrite=True)
    assert_same_draws(fit, unbroken, 60)
    assert_same_draws(lacsh.resume(out, draws=200), unbroken)


@both_models
def test_a_refused_anchor_leaves_the_folder_as_it_was(joint, out, tmp_path):
    before = contents(out)
    for folder in (out, tmp_path / "new"):
        with pytest.raises(lacsh.InputError, match="anchor"):
            quick_fit(anchor=UNITS[-1], joint=joint, out=folder, overwrite=True)
    assert contents(out) == before
    assert not quick_fit(out=tmp_path / "new").partial


def test_an_occupied_or_missing_folder_is_named(tmp_path):
    for call in (lacsh.load, lacsh.resume):
        with pytest.raises(LacshError, match=r"no stored run in .*absent"):
            call(tmp_path / "absent")
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "thesis.tex").write_text("mine")
    with pytest.raises(LacshError, match=r"occupied by thesis\.tex"):
        quick_fit(out=tmp_path)
    with pytest.raises(LacshError, match=r"thesis\.tex"):
        quick_fit(out=tmp_path / "run" / "thesis.tex")
    assert list(contents(tmp_path).values()) == [b"mine"]


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 20] ^= 1  # early, since the last digit of a number in run.json may mean nothing
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [flip_a_bit, lambda path: os.truncate(path, 100), os.remove])
def test_damage_to_any_file_is_refused_by_name(out, damage):
    whole = contents(out / "run")
    assert {name.split("-")[0] for name in whole} == {"run.json", "study", "data", "state", "draws", "lock"}
    for name in whole.keys() - {"lock"}:
        damage(out / "run" / name)
        damaged = contents(out)
        for call in (lacsh.load, lacsh.resume, lambda folder: quick_fit(out=folder)):
            with pytest.raises(LacshError, match=f"damaged at .*{name}"):
                call(out)
        assert contents(out) == damaged
        (out / "run" / name).write_bytes(whole[name])


def test_a_newer_format_is_refused(out):
    index = out / "run" / "run.json"
    index.write_text(json.dumps(json.loads(index.read_text()) | {"format": 3}))
    with pytest.raises(LacshError, match=r"format 3.*Upgrade"):
        lacsh.load(out)


def test_a_second_writer_is_refused_and_the_first_goes_on(tmp_path, unbroken, monkeypatch):
    advance = Sampler.advance

    def intrude(self, rows):
        monkeypatch.setattr(Sampler, "advance", advance)
        for call in (lambda: lacsh.resume(tmp_path), lambda: unbroken.save(tmp_path, overwrite=True)):
            with pytest.raises(LacshError, match="Another fit is writing"):
                call()
        advance(self, rows)

    monkeypatch.setattr(Sampler, "advance", intrude)
    assert_same_draws(quick_fit(out=tmp_path), unbroken, 60)
    assert Sampler.advance is advance


def test_every_load_of_a_running_fit_is_whole(out):
    whole = quick_fit(draws=1500)
    writer = threading.Thread(target=lacsh.resume, args=[out], kwargs={"draws": 1500})
    writer.start()
    while writer.is_alive():
        fit = lacsh.load(out)
        assert_same_draws(fit, whole, fit.draws.length)
    assert_same_draws(lacsh.load(out), whole)


def test_a_load_that_a_commit_overtakes_starts_again(out, unbroken, monkeypatch):
    read = store.files.read_checked

    def overtaken(path):
        monkeypatch.setattr(store.files, "read_checked", read)
        lacsh.resume(out, draws=200)
        return read(path)

    monkeypatch.setattr(store.files, "read_checked", overtaken)
    assert_same_draws(lacsh.load(out), unbroken)


def test_the_disk_is_checked_before_sampling(out, tmp_path, monkeypatch):
    before = contents(out)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: namedtuple("Usage", "free")(5e6))
    monkeypatch.setattr(Sampler, "warm_up", None)
    for options in ({"out": out}, {"out": out, "overwrite": True}, {"out": tmp_path / "new"}):
        with pytest.raises(LacshError, match=r"need \d+\.\d MB more .* has 5\.\d MB free"):
            quick_fit(draws=100_000, **options)
    assert contents(out) == before


@pytest.mark.parametrize("writes", range(0, 18))
def test_a_full_disk_loses_nothing_that_was_saved(out, unbroken, writes, monkeypatch):
    left, fsync = iter(range(writes)), os.fsync

    def filling(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        with pytest.raises(LacshError, match=r"No space left.*can be resumed"):
            lacsh.resume(out, draws=200)
    kept = lacsh.load(out)
    assert kept.draws.length >= 60
    assert_same_draws(kept, unbroken, kept.draws.length)
    assert_same_draws(lacsh.resume(out, draws=200), unbroken)


def test_memory_does_not_grow_with_the_draws(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "CHUNK_BYTES", 300_000)
    data = small_data(gaps=False)
    tracemalloc.start()
    try:
        fit = quick_fit(data, draws=10_000, out=tmp_path)
        lacsh.load(tmp_path).draws.take("H", 1000)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 8 * 2 * 10_000 * fit.draws.layout.width / 2


def test_a_short_run_is_read_once_but_is_not_sent_to_other_processes(out, unbroken, monkeypatch):
    monkeypatch.setattr(store, "CHUNK_BYTES", 10**6)
    fit = lacsh.load(out)
    unread = pickle.dumps(fit.draws.blocks)
    assert_same_draws(fit, unbroken, 60)
    assert pickle.dumps(fit.draws.blocks) == unread
    shutil.rmtree(out)
    assert_same_draws(fit, unbroken, 60)


def test_a_change_of_machine_is_recorded(out, monkeypatch, capsys):
    here = provenance.machine()
    assert here["version"] == lacsh.__version__
    with monkeypatch.context() as patch:
        patch.setattr(provenance, "machine", lambda: here | {"cpu": "another"})
        lacsh.resume(out, draws=70)
    assert "not bit for bit" in capsys.readouterr().err
    history = lacsh.resume(out, draws=80).history
    assert [entry["exact"] for entry in history] == [True, False, False]
    assert [entry["cpu"] for entry in history] == [here["cpu"], "another", here["cpu"]]


def test_numpy_and_json_alone_read_a_run(out, unbroken):
    folder = out / "run"
    names = json.loads((folder / "run.json").read_text())["files"]
    start, stop = json.loads((folder / names["study"]).read_text())["columns"]["a"]
    rows = np.concatenate([np.load(folder / name) for name in names["draws"]], axis=1)
    assert np.array_equal(rows[..., start:stop], unbroken.draws["a"][:, :60])


@pytest.mark.parametrize("offset", [0, 1])
def test_a_large_buffer_is_written_whole_whether_or_not_it_is_aligned(offset, tmp_path):
    values = store.files.aligned_array((disk.LARGE // 8 + 100,))[offset:]
    values[:] = np.arange(len(values))
    disk.write(tmp_path / "file", [bytes(disk.PAGE), values, b"end"])
    assert (tmp_path / "file").read_bytes() == bytes(disk.PAGE) + values.tobytes() + b"end"

"""Starting, continuing and opening runs."""

from __future__ import annotations

import os
from collections.abc import Hashable
from dataclasses import replace
from pathlib import Path

from lacsh.data import Data
from lacsh.errors import InputError, LacshError, checks_keywords, listing
from lacsh.model.spec import Anchor, Model, Priors
from lacsh.results import Fit
from lacsh.sampling import manifest, store
from lacsh.sampling.goal import MAX_DRAWS, Goal, number_above
from lacsh.sampling.loop import Loop
from lacsh.sampling.problem import Problem
from lacsh.sampling.progress import Progress
from lacsh.sampling.record import FINISHED, Ledger, Record
from lacsh.sampling.settings import Settings, whole_number
from lacsh.sampling.stopping import Stop
from lacsh.sampling.store import Folder, StoredRecord


@checks_keywords
def fit(
    data: Data,
    anchor: Anchor | Hashable | None = None,
    *,
    model: Model | str | None = None,
    priors: Priors | str | None = None,
    sampler: str = "collapsed",
    chains: int = 4,
    draws: int = 2500,
    seed: int = 1,
    jobs: int | None = None,
    warmup: int | None = None,
    thin: int = 1,
    sweeps: int | None = None,
    spacing: float | None = None,
    repairs: bool = True,
    out: Folder | None = None,
    overwrite: bool = False,
    source: Folder | None = None,
    until_ess: float | None = None,
    until_rhat: float | None = None,
    max_draws: int = MAX_DRAWS,
    time_limit: float | None = None,
    progress: bool | None = None,
) -> Fit:
    """Sample the posterior. Ctrl-C returns the draws so far, as a fit that is `partial`.

    anchor: a unit that is clearly low, or an `Anchor`. Optional if the data declare `lower_is_better`.
    model, priors: a name, or a `Model` and `Priors`.
    sampler, chains, seed, warmup, thin, sweeps, spacing, repairs: see `Settings`.
    draws: how many to keep per chain.
    jobs: threads, by default one per core. The draws do not depend on it.
    out: a folder to stream the run to. The same study already there is continued or reused; another one
        is refused unless `overwrite`, which always starts afresh.
    source: the study file that `data` came from, so that `resume` can refuse if they have changed.
    until_ess, until_rhat: go on after `draws` until every bulk and tail ESS and every R-hat is this good,
        or each chain has `max_draws`.
    time_limit: seconds after which to stop and return what is done.
    progress: whether to show it. By default it appears once a run proves to be long.
    """
    if not isinstance(data, Data):
        raise InputError(f"fit takes a lacsh.Data, not a {type(data).__name__}. Use lacsh.Data(metrics=...).")
    controls = _Controls(jobs, time_limit, progress, on_disk=out is not None)
    goal = Goal(draws, until_ess, until_rhat, max_draws)
    settings = Settings(sampler, chains, seed, warmup, thin, sweeps, spacing, repairs)
    problem = Problem.build(data, anchor, model, priors, settings)
    ledger = Ledger(goal, goal.draws)
    if out is None:
        return controls.sample(Record(problem, ledger))
    path = store.locate(out)
    if source is not None:
        ledger.source = _relative(source, path)
    with store.writing(path, overwrite):
        if overwrite or not store.holds_run(path):
            with store.replacing(path, problem, ledger) as record:
                return controls.sample(record)
        record = StoredRecord.open(path)
        _refuse_another_study(path, record.problem, problem)
        record.ledger.source = ledger.source or record.ledger.source
        if not goal.open_ended and goal.draws < record.length:  # the same call always gives the same draws
            return record.as_fit(record.draws().window(0, goal.draws), jobs)
        return controls.carry_on(record, goal)


@checks_keywords
def resume(
    folder: Folder,
    *,
    draws: int | None = None,
    until_ess: float | None = None,
    until_rhat: float | None = None,
    max_draws: int | None = None,
    jobs: int | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    stored_data: bool = False,
) -> Fit:
    """Continue a stored run toward its goal.

    Any of `draws` (the new total per chain), `until_ess` and `until_rhat` sets a new goal instead, which is
    how a finished run is extended. `stored_data` goes on with the run's own copy of the data even if its
    study file now gives others. The other arguments are those of `fit`.
    """
    controls = _Controls(jobs, time_limit, progress, on_disk=True)
    path = store.locate(folder)
    store.require_run(path)
    with store.writing(path):
        record = StoredRecord.open(path)
        if not stored_data:
            _refuse_changed_source(record)
        goal = record.ledger.goal
        if (draws, until_ess, until_rhat) != (None, None, None):
            goal = Goal(goal.draws if draws is None else draws, until_ess, until_rhat, goal.max_draws)
        if max_draws is not None:
            goal = replace(goal, max_draws=max_draws)
        if draws is not None and goal.limit < record.length:
            raise InputError(
                f"draws={draws} is the new total per chain, but {path} already holds {record.length:,}."
            )
        return controls.carry_on(record, goal)


def load(folder: Folder) -> Fit:
    """Open a finished, partial or still-running fit. Every file is checked, and the draws stay on disk."""
    path = store.locate(folder)
    with store.reporting(path):
        return StoredRecord.open(path).as_fit()


class _Controls:
    """The arguments that affect how a run is driven, but never its draws."""

    def __init__(self, jobs: int | None, time_limit: float | None, show: bool | None, on_disk: bool) -> None:
        self.jobs = None if jobs is None else whole_number("jobs", jobs, 1)
        self.stop = Stop(number_above("time_limit", time_limit, 0), hold_sigterm=on_disk)
        self.progress = Progress(show)

    def sample(self, record: Record) -> Fit:
        if reason := record.lacks_room(record.ledger.aim):
            raise LacshError(reason)
        Loop(record, self.jobs, self.stop, self.progress).run()
        return record.as_fit(jobs=self.jobs)

    def carry_on(self, record: StoredRecord, goal: Goal) -> Fit:
        ledger = record.ledger
        if goal != ledger.goal:
            ledger.goal, ledger.target = goal, max(goal.draws, record.length)
        elif ledger.ended == FINISHED and record.length == ledger.target:
            return record.as_fit(jobs=self.jobs)
        if record.length and record.state is None:
            raise LacshError(f"{record.path} holds only the start of a longer run. Extend that run instead.")
        record.sweep()
        return self.sample(record)


def _refuse_another_study(path: Path, stored: Problem, new: Problem) -> None:
    if changes := manifest.differences(stored, new):
        raise LacshError(
            f"{path} holds another run, which differs in {listing(changes)}. Choose another folder, or "
            "replace it with overwrite=True (--overwrite)."
        )


def _refuse_changed_source(record: StoredRecord) -> None:
    if record.ledger.source is None or not (source := record.path / record.ledger.source).is_file():
        return
    from lacsh.study import Study

    try:
        change = manifest.data_change(record.problem.data, Study.read(source).data())
    except LacshError as error:
        change = f"the data, which cannot be prepared ({error})"
    if change:
        raise LacshError(
            f"{source.resolve()} has changed since the run began, in {change}. Fit it afresh, or go on "
            "with the run's own copy: stored_data=True (--stored-data)."
        )


def _relative(source: Folder, folder: Path) -> str:
    """So that the two can be moved together. Windows has no relative path between drives."""
    file, folder = Path(source).resolve(), folder.resolve()
    return os.path.relpath(file, folder) if file.drive == folder.drive else str(file)

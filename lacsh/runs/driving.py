"""Starting, continuing and opening runs, in memory or in a folder."""

from __future__ import annotations

from pathlib import Path

from lacsh.errors import LacshError, listing
from lacsh.model.problem import Problem
from lacsh.options import Controls, Goal
from lacsh.runs import format1, manifest, store
from lacsh.runs.loop import Loop
from lacsh.runs.progress import Progress
from lacsh.runs.run import Ledger, Run
from lacsh.runs.stopping import Ending, Stop
from lacsh.runs.store import StoredRun


class Driver:
    """The time limit counts from when this is made."""

    def __init__(self, controls: Controls, on_disk: bool) -> None:
        self.controls, self.stop = controls, Stop(controls.time_limit, hold_sigterm=on_disk)

    def sample(self, run: Run) -> Run:
        if reason := run.lacks_room(run.ledger.aim):
            raise LacshError(reason)
        Loop(run, self.controls, self.stop).go()
        return run

    def start(self, path: Path, problem: Problem, ledger: Ledger) -> Run:
        """A new run in a folder that the caller holds, in place of any that is there."""
        with store.replacing(path, problem, ledger) as run:
            self.sample(run)
        if run.replaces:
            Progress(self.controls.progress).say(
                f"The run that was in {path} stands, as this one has no draws."
            )
        return run

    def carry_on(self, run: StoredRun, goal: Goal) -> Run:
        ledger = run.ledger
        if goal != ledger.goal:
            ledger.goal, ledger.target = goal, max(goal.draws, run.length)
        elif ledger.ended == Ending.FINISHED and run.length == ledger.target:
            return run
        if run.length and run.state is None:
            raise LacshError(f"{run.path} holds only the start of a longer run. Extend that run instead.")
        run.sweep()
        return self.sample(run)


def announce_format(run: StoredRun, controls: Controls) -> None:
    if run.ledger.format == 1:
        Progress(controls.progress).say(format1.NOTICE)


def refuse_another_problem(run: StoredRun, problem: Problem) -> None:
    if changes := manifest.differences(run.problem, problem, run.ledger.format):
        raise LacshError(
            f"{run.path} holds another run, which differs in {listing(changes)}. Choose another folder, or "
            "replace it with overwrite=True (--overwrite)."
        )

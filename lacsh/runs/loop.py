"""The run loop: warm up or restore, then sample in short calls until the goal is met or it must stop."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from lacsh.options import Controls
from lacsh.paths import quoted
from lacsh.posterior import Posterior
from lacsh.runs import provenance
from lacsh.runs.goal import needs_every_draw, wanted_length
from lacsh.runs.progress import Progress
from lacsh.runs.run import Run
from lacsh.runs.stopping import Ending, Stop
from lacsh.sampling.sampler import Sampler

_CALL_SECONDS = 0.15  # a call to the sampler cannot be interrupted


class Loop:
    def __init__(self, run: Run, controls: Controls, stop: Stop) -> None:
        self.run, self.ledger = run, run.ledger
        self.jobs, self.stop, self.progress = controls.jobs, stop, Progress(controls.progress)
        self.sampler = Sampler(run.problem, self.jobs)
        self._step = 1  # iterations per call, fitted to the pace as it goes

    def go(self) -> None:
        run, history = self.run, self.ledger.history
        history.append(provenance.new_entry(history, run.length, continues=run.state is not None))
        if len(history) > 1 and history[-2]["exact"] and not history[-1]["exact"]:
            self.progress.say("This run began on another build or CPU. It goes on validly, not bit for bit.")
        with self.stop:
            try:
                run.settle()
                with self.sampler:
                    ending = self._sample() if self._start() else self.stop.reason
                history[-1]["ended"] = str(ending)
                run.settle()
            finally:
                run.close()
                self.progress.clear()
            if self.ledger.ended != Ending.FINISHED:
                self._explain()

    def _start(self) -> bool:
        """Bring the sampler to where the run ends. False if stopped first."""
        run = self.run
        if run.state is not None:
            self.sampler.restore(run.state)
            return True
        with self._timed("warmup"):
            for fraction in self.sampler.warm_up():
                self.progress.update("Warm-up", fraction)
                if self.stop.reason:
                    return False
        self.ledger.tuning = self.sampler.tuning
        run.keep(run.empty_rows(0), self.sampler.state())
        return True

    def _sample(self) -> Ending | None:
        """Return why sampling ended."""
        run, ledger, goal = self.run, self.ledger, self.ledger.goal
        while True:
            while run.length < ledger.aim:
                if reason := self.stop.reason:
                    return reason
                with self._timed("sampling"):
                    rows = self._fill(run.empty_rows(ledger.aim - run.length))
                run.keep(rows, self.sampler.state())
            if not goal.open_ended:
                return Ending.FINISHED
            run.settle()
            wanted = None
            with self.stop.abruptly():
                if not self.stop.reason:
                    self.progress.update("Checking convergence", 1.0, f"{run.length:,} draws per chain")
                    wanted = wanted_length(goal, run.view(Posterior, run.draws(), self.jobs))
            if wanted is None:
                return self.stop.reason
            if wanted == run.length:
                if needs_every_draw(goal, run.length * run.problem.settings.chains):
                    self.progress.say(
                        "The whole run has the ESS asked for. The diagnostics read only some of its draws, "
                        "so they may show less."
                    )
                return Ending.FINISHED
            ledger.target = wanted
            if run.length >= goal.limit:
                return Ending.MAX_DRAWS
            if run.lacks_room(ledger.aim):
                return Ending.NO_ROOM

    def _fill(self, rows: np.ndarray) -> np.ndarray:
        """Sample into `rows` until they are full, a checkpoint is due or the run must stop."""
        done, aim, thin = 0, self.ledger.aim, self.run.problem.settings.thin
        due = time.monotonic() + self.run.patience()
        while done < rows.shape[1] and time.monotonic() < due and not self.stop.reason:
            if count := min(self._step // thin, rows.shape[1] - done):
                with self._paced(count * thin):
                    self.sampler.advance(rows[:, done : done + count])
                done += count
            else:
                done += self._draw_in_steps(rows[:, done : done + 1], thin)
            length = self.run.length + done
            self.progress.update("Sampling", length / aim, f"{length:,}/{aim:,} per chain")
        return rows[:, :done]

    def _draw_in_steps(self, row: np.ndarray, left: int) -> bool:
        """One draw that is thinned too heavily for one call. If stopped, it is undone."""
        sampler, before = self.sampler, self.sampler.state()
        while left:
            if self.stop.reason:
                sampler.restore(before)
                return False
            with self._paced(iterations := min(self._step, left)):
                sampler.workers.advance(sampler.method.chains, row, iterations)
            left -= iterations
        return True

    @contextmanager
    def _paced(self, iterations: int) -> Iterator[None]:
        started = time.perf_counter()
        yield
        seconds = time.perf_counter() - started
        if 2 * iterations > self._step or seconds > _CALL_SECONDS:  # a short remainder says little
            self._step = max(int(iterations * _CALL_SECONDS / seconds), 1)

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        started = time.process_time()
        yield
        self.ledger.timing[stage] += time.process_time() - started

    def _explain(self) -> None:
        run = self.run
        when = "in warm-up" if run.state is None else f"after {run.length:,} draws per chain"
        sentence = f"Stopped {when} ({self.ledger.ended})."
        if self.ledger.ended in (Ending.MAX_DRAWS, Ending.NO_ROOM):
            sentence += " The ESS and R-hat asked for are not met."
        elif run.stored_at is not None:
            sentence += f" Continue with: lacsh resume {quoted(run.stored_at)}"
        self.progress.say(sentence)

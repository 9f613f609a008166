"""The run loop: warm up or restore, then sample in short calls until the goal is met or it must stop."""

from __future__ import annotations

import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from lacsh.sampling import provenance
from lacsh.sampling.progress import Progress
from lacsh.sampling.record import FINISHED, Record
from lacsh.sampling.sampler import Sampler
from lacsh.sampling.stopping import Stop

_CALL_SECONDS = 0.15  # a call to the sampler cannot be interrupted


class Loop:
    def __init__(self, record: Record, jobs: int | None, stop: Stop, progress: Progress) -> None:
        self.record, self.ledger = record, record.ledger
        self.jobs, self.stop, self.progress = jobs, stop, progress
        self.sampler = Sampler(record.problem, jobs)
        self._step = 1  # iterations per call, fitted to the pace as it goes

    def run(self) -> None:
        record, history = self.record, self.ledger.history
        history.append(provenance.new_entry(history, record.length, continues=record.state is not None))
        if len(history) > 1 and history[-2]["exact"] and not history[-1]["exact"]:
            self.progress.say("This run began on another build or CPU. It goes on validly, not bit for bit.")
        with self.stop:
            try:
                record.settle()
                with self.sampler:
                    history[-1]["ended"] = self._sample() if self._start() else self.stop.reason
                record.settle()
            finally:
                record.close()
                self.progress.clear()
            if self.ledger.ended != FINISHED:
                self._explain()

    def _start(self) -> bool:
        """Bring the sampler to where the record ends. False if stopped first."""
        record = self.record
        if record.state is not None:
            self.sampler.restore(record.state)
            return True
        with self._timed("warmup"):
            for fraction in self.sampler.warm_up():
                self.progress.update("Warm-up", fraction)
                if self.stop.reason:
                    return False
        self.ledger.tuning = self.sampler.tuning
        record.keep(record.empty_rows(0), self.sampler.state())
        return True

    def _sample(self) -> str:
        """Return why sampling ended."""
        record, ledger, goal = self.record, self.ledger, self.ledger.goal
        while True:
            while record.length < ledger.aim:
                if reason := self.stop.reason:
                    return reason
                with self._timed("sampling"):
                    rows = self._fill(record.empty_rows(ledger.aim - record.length))
                record.keep(rows, self.sampler.state())
            if not goal.open_ended:
                return FINISHED
            record.settle()
            wanted = None
            with self.stop.abruptly():
                if not self.stop.reason:
                    self.progress.update("Checking convergence", 1.0, f"{record.length:,} draws per chain")
                    wanted = goal.wanted(record.draws(), partial(record.as_fit, jobs=self.jobs))
            if wanted is None:
                return str(self.stop.reason)
            if wanted == record.length:
                return FINISHED
            ledger.target = wanted
            if record.length >= goal.limit:
                return "max_draws"
            if record.lacks_room(ledger.aim):
                return "no room"

    def _fill(self, rows: np.ndarray) -> np.ndarray:
        """Sample into `rows` until they are full, a checkpoint is due or the run must stop."""
        done, aim, thin = 0, self.ledger.aim, self.record.problem.settings.thin
        due = time.monotonic() + self.record.patience()
        while done < rows.shape[1] and time.monotonic() < due and not self.stop.reason:
            if count := min(self._step // thin, rows.shape[1] - done):
                with self._paced(count * thin):
                    self.sampler.advance(rows[:, done : done + count])
                done += count
            else:
                done += self._draw_in_steps(rows[:, done : done + 1], thin)
            length = self.record.length + done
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
        record = self.record
        when = "in warm-up" if record.state is None else f"after {record.length:,} draws per chain"
        sentence = f"Stopped {when} ({self.ledger.ended})."
        if self.ledger.ended in ("max_draws", "no room"):
            sentence += " The ESS and R-hat asked for are not met."
        elif record.path is not None:
            sentence += f" Continue with: lacsh resume {shlex.quote(str(record.path))}"
        self.progress.say(sentence)

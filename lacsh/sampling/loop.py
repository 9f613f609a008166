"""The run loop: warm up or restore, then sample in short calls until the goal is met or it must stop."""

from __future__ import annotations

import shlex
import time
from collections.abc import Iterator
from contextlib import contextmanager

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
        self.stop, self.progress = stop, progress
        self.sampler = Sampler(record.problem, jobs)
        self._step = 1  # draws per call, fitted to the pace as it goes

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
            while record.length < ledger.target:
                if reason := self.stop.reason:
                    return reason
                with self._timed("sampling"):
                    rows = self._fill(record.empty_rows(ledger.target - record.length))
                    ledger.tuning = self.sampler.tuning
                record.keep(rows, self.sampler.state())
            if not goal.open_ended:
                return FINISHED
            record.settle()
            wanted = None
            with self.stop.abruptly():
                if not self.stop.reason:
                    self.progress.update("Checking convergence", 1.0, f"{record.length:,} draws per chain")
                    wanted = goal.wanted(record.draws(), record.as_fit)
            if wanted is None:
                return str(self.stop.reason)
            if wanted == record.length:
                return FINISHED
            if record.length >= goal.limit:
                return "max_draws"
            if record.lacks_room(min(wanted, goal.limit)):
                return "no room"
            ledger.target = min(wanted, goal.limit)

    def _fill(self, rows: np.ndarray) -> np.ndarray:
        """Sample into `rows` until they are full, a checkpoint is due or the run must stop."""
        done, target = 0, self.ledger.target
        due = time.monotonic() + self.record.patience()
        while done < rows.shape[1] and time.monotonic() < due and not self.stop.reason:
            count = min(self._step, rows.shape[1] - done)
            started = time.perf_counter()
            self.sampler.advance(rows[:, done : done + count])
            if count == self._step or time.perf_counter() - started > _CALL_SECONDS:
                self._step = max(int(count * _CALL_SECONDS / (time.perf_counter() - started)), 1)
            done += count
            length = self.record.length + done
            self.progress.update("Sampling", length / target, f"{length:,} of {target:,} draws per chain")
        return rows[:, :done]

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

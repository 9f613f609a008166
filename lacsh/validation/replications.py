"""Many independent fits: each with its own seed, saved as it ends, on this machine or on a Dask cluster."""

from __future__ import annotations

import hashlib
import json
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from joblib import Parallel, delayed, parallel_config
from threadpoolctl import threadpool_limits

from lacsh import disk
from lacsh.errors import LacshError
from lacsh.options import OPTIONS
from lacsh.runs.manifest import to_json
from lacsh.runs.progress import Progress
from lacsh.sampling.workers import usable_cores

Outcome = dict[str, Any]
Task = Callable[[int], Outcome]  # from a seed to plain numbers, texts and lists


@dataclass(frozen=True)
class Runner:
    """Where replications run and are kept. Their results depend on `seed` and their names alone."""

    folder: Path | None = None
    seed: int = 1
    jobs: int | None = None
    scheduler: str | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        for name in ("seed", "jobs"):
            OPTIONS[name].checked(name, getattr(self, name))

    def within(self, name: str) -> Runner:
        """The same runner, saving to a subfolder."""
        return replace(self, folder=self.folder and self.folder / name)

    def seed_of(self, name: str) -> int:
        """A seed that no other name shares, and that adding replications does not change."""
        return int.from_bytes(hashlib.sha256(f"{self.seed} {name}".encode()).digest()[:7], "big")

    def run(self, title: str, tasks: Mapping[str, Task]) -> dict[str, Outcome]:
        """Each task's outcome by name. That of a task which lacsh refuses is {"refused": the reason}."""
        seeds = {name: self.seed_of(name) for name in tasks}
        progress = Progress(self.progress)

        def show() -> None:
            progress.update(title, len(done) / len(tasks), f"{len(done):,} of {len(tasks):,} fits")

        with ExitStack() as stack:
            stack.callback(progress.clear)
            if self.folder:
                self.folder.mkdir(parents=True, exist_ok=True)
                stack.enter_context(disk.writer_lock(self.folder))
            done = {name: outcome for name in tasks if (outcome := self._saved(seeds[name])) is not None}
            # Arguments are bound in advance: Dask would park them on one worker, and lose them with it.
            calls = [partial(_attempt, name, tasks[name], seeds[name]) for name in tasks if name not in done]
            if calls:
                parallel = stack.enter_context(self._parallel())
                show()
                for name, text in parallel(delayed(call)() for call in calls):
                    if self.folder:
                        disk.write(self._path(seeds[name]), [text])
                    done[name] = json.loads(text)
                    show()
        return {name: done[name] for name in tasks}

    def _path(self, seed: int) -> Path:
        assert self.folder is not None
        return self.folder / f"{seed:014x}.json"

    def _saved(self, seed: int) -> Outcome | None:
        try:
            return json.loads(self._path(seed).read_bytes()) if self.folder else None
        except (FileNotFoundError, ValueError):  # a damaged outcome is simply made again
            return None

    @contextmanager
    def _parallel(self) -> Iterator[Parallel]:
        """With one BLAS thread everywhere, so that the results do not depend on where they are made."""
        with ExitStack() as stack:
            stack.enter_context(threadpool_limits(1, "blas"))
            if self.scheduler is None:
                jobs = min(self.jobs or usable_cores(), usable_cores())
                follow: dict[str, Any] = {"initializer": _end_with, "initargs": (os.getpid(),)}
                stack.enter_context(parallel_config("loky", n_jobs=jobs, inner_max_num_threads=1, **follow))
            else:
                client = stack.enter_context(_connect(self.scheduler))
                stack.enter_context(parallel_config("dask", n_jobs=-1, client=client))
            yield Parallel(return_as="generator_unordered", batch_size=1, pre_dispatch="3 * n_jobs")


def _end_with(parent: int) -> None:
    """Make a worker end when its parent does, however that ends."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    if os.name == "posix":  # Windows keeps a dead parent's number, and a launcher may come between the two
        threading.Thread(target=watch, daemon=True).start()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise LacshError("A scheduler needs Dask. Install it with: pip install 'lacsh[dask]'") from None
    try:
        return Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise LacshError(f"No Dask scheduler answers at {address}: {error}") from None


def _attempt(name: str, task: Task, seed: int) -> tuple[str, bytes]:
    try:
        outcome = task(seed)
    except LacshError as error:
        outcome = {"refused": str(error)}
    return name, to_json(outcome)

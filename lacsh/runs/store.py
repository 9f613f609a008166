"""A run on disk. Files never change once named, and replacing run.json is what commits them."""

from __future__ import annotations

import io
import json
import os
import re
import shutil
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from copy import deepcopy
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lacsh import disk
from lacsh.data import Data
from lacsh.errors import LacshError, listing
from lacsh.model.problem import Problem
from lacsh.options import Goal
from lacsh.paths import Folder
from lacsh.posterior import Posterior
from lacsh.runs import derived, files, manifest
from lacsh.runs.files import Chunk, KeptChunk
from lacsh.runs.progress import size
from lacsh.runs.run import Ledger, Run
from lacsh.runs.stopping import Ending
from lacsh.sampling.draws import Draws, State

CHUNK_BYTES = 32 * 2**20
KEPT_CHUNKS = 4  # a run that would fill no more is held in memory once it has been read
SHORTEST_WAIT, LONGEST_WAIT = 1.0, 60.0  # seconds between checkpoints
_OURS = re.compile(  # the last was the scratch file of lacsh 0.1
    rf"(study|data|state|draws-\d+-\d+)-[0-9a-f]{{8}}\.(json|bin|npz|npy)|\..+\{disk.SCRATCH}|writing\.tmp"
)


class StoredRun(Run):
    """Checkpoints are written by a second thread, while the sampler fills the other of two buffers.

    While it `replaces` another run it commits nothing, until it has draws to put in that one's place.
    """

    def __init__(self, path: Path, problem: Problem, ledger: Ledger, names: dict[str, Any]) -> None:
        super().__init__(problem, ledger)
        self.path = path
        self.folder = path / "run"
        self.replaces = False
        self._names = names
        self._opened = time.monotonic()
        self._buffers: list[np.ndarray] = []
        self._writer = ThreadPoolExecutor(1)
        self._pending: Future[None] | None = None

    @classmethod
    def open(cls, path: Path) -> StoredRun:
        """Read and check the last commit, even while a writer is making the next."""
        index = path / "run" / manifest.NAME
        require_run(path)
        while True:
            text = index.read_bytes()
            try:
                return cls._read(path, *manifest.decode(text, index))
            except LacshError:
                if index.read_bytes() == text:  # else a later commit has removed a file that this one listed
                    raise

    @classmethod
    def _read(cls, path: Path, ledger: Ledger, names: dict[str, Any]) -> StoredRun:
        folder = path / "run"
        # The state is read first, because the next commit removes it.
        state = files.read_checked(folder / names["state"]) if names["state"] else None
        described = json.loads(files.read_checked(folder / names["study"]))
        data = Data.from_bytes(files.read_checked(folder / names["data"]))
        problem = manifest.rebuild(described, data, ledger.format)
        if manifest.identity(problem)["columns"] != described["columns"]:
            raise LacshError(f"The draws in {folder} do not match the data as this lacsh prepares them.")
        run = cls(path, problem, ledger, names)
        run.state = dict(np.load(io.BytesIO(state), allow_pickle=False)) if state else None
        shape = problem.settings.chains, problem.layout.width
        run.blocks = [Chunk.checked(folder / name, *shape) for name in names["draws"]]
        run.length = sum(block.shape[1] for block in run.blocks)
        return run

    def lacks_room(self, length: int, reclaim: bool = True) -> str | None:
        needed = 1.001 * (length - self.length) * self.draw_bytes + 2**20  # with headers, state and run.json
        free = shutil.disk_usage(self.folder).free
        free += sum(path.stat().st_size for path in self._unlisted()) if reclaim else 0
        if needed > free:
            return (
                f"{length:,} draws per chain need {size(needed)} more on the disk that holds {self.folder}, "
                f"which has {size(free)} free. Make room, or keep fewer draws by thinning."
            )
        return None

    def empty_rows(self, most: int) -> np.ndarray:
        if not self._buffers:
            length = max(CHUNK_BYTES // self.draw_bytes, 1)
            shape = self.problem.settings.chains, length, self.problem.layout.width
            self._buffers = [files.aligned_array(shape) for _ in range(2)]
        self._buffers.reverse()
        return self._buffers[0][:, :most]

    def patience(self) -> float:
        """A kill costs about a tenth of the time spent so far, and a minute at worst."""
        return min(max((time.monotonic() - self._opened) / 10, SHORTEST_WAIT), LONGEST_WAIT)

    def keep(self, rows: np.ndarray, state: State) -> None:
        self._wait()
        self.state = deepcopy(state)
        self._pending = self._writer.submit(
            self._checkpoint, self.length, rows, self.state, deepcopy(self.ledger)
        )
        self.length += rows.shape[1]

    def settle(self) -> None:
        self._wait()
        self._buffers = []
        if not self._waits(self.ledger):
            self._commit(self.ledger)

    def close(self) -> None:
        """Wait for the writing thread, so that it cannot outlive the lock."""
        self._writer.shutdown()

    def draws(self) -> Draws:
        if self.length * self.draw_bytes > KEPT_CHUNKS * CHUNK_BYTES:
            return super().draws()
        kept = [KeptChunk(block.path, block.shape) for block in self.blocks if isinstance(block, Chunk)]
        return Draws(self.problem.layout, self.problem.settings.chains, kept, self.state)

    @property
    def stored_at(self) -> Path | None:
        return None if self.replaces else self.path

    def sweep(self) -> None:
        """Remove what the last commit does not list: old states, half-written files, a replaced run."""
        disk.sync_names(self.folder)
        for path in self._unlisted():
            with suppress(PermissionError):  # Windows, while it is being read: the next sweep will do
                path.unlink()

    def add_inputs(self) -> None:
        described = manifest.to_json(manifest.describe(self.problem))
        self._names["study"] = files.write_checked(self.folder, "study", "json", [described])
        self._names["data"] = files.write_checked(self.folder, "data", "bin", [self.problem.data.to_bytes()])

    def add_state(self, state: State) -> None:
        packed = io.BytesIO()
        np.savez(packed, **state)  # type: ignore[arg-type]
        self._names["state"] = files.write_checked(self.folder, "state", "npz", [packed.getvalue()])

    def add_chunk(self, start: int, rows: np.ndarray) -> None:
        chunk = Chunk.write(self.folder, start, rows)
        self._names["draws"].append(chunk.path.name)
        self.blocks.append(chunk)

    def _checkpoint(self, start: int, rows: np.ndarray, state: State, ledger: Ledger) -> None:
        if rows.size:
            self.add_chunk(start, rows)
        self.add_state(state)
        if not self._waits(ledger):
            self._commit(ledger)

    def _commit(self, ledger: Ledger) -> None:
        disk.sync_names(self.folder)
        derived.mark_unless_current(self.path, self._fingerprint, sum(x.shape[1] for x in self.blocks))
        disk.write(self.folder / manifest.NAME, [manifest.encode(ledger, self._names)])
        if self.replaces:
            self.replaces = False
            derived.remove_unless_of(self.path, self._fingerprint)
        self.sweep()

    def _waits(self, ledger: Ledger) -> bool:
        return self.replaces and not self.blocks and ledger.ended != Ending.FINISHED

    @cached_property
    def _fingerprint(self) -> str:
        return derived.fingerprint(self.problem)

    def _wait(self) -> None:
        if self._pending is not None:
            self._pending.result()

    def _unlisted(self) -> list[Path]:
        listed = {*self._names["draws"], *(self._names[key] for key in ("study", "data", "state"))}
        return [self.folder / name for name in _our_files(self.folder) - listed]


def open_run(folder: Folder) -> StoredRun:
    path = locate(folder)
    with reporting(path):
        return StoredRun.open(path)


def locate(folder: Folder) -> Path:
    """The output folder, given it or the run/ inside it."""
    path = Path(folder).expanduser().absolute()
    return path.parent if path.name == "run" and (path / manifest.NAME).is_file() else path


def holds_run(path: Path) -> bool:
    """Whether there is a run, whole or not. The inputs of one killed before it began do not count."""
    return (path / "run" / manifest.NAME).exists() or any((path / "run").glob("draws-*.npy"))


def format_in(path: Path) -> int | None:
    """That of the run in a folder. None if there is none that can be read, which opening it will explain."""
    index = path / "run" / manifest.NAME
    try:
        return manifest.decode(index.read_bytes(), index)[0].format
    except (OSError, LacshError):
        return None


def require_run(path: Path) -> None:
    if not holds_run(path):
        raise LacshError(f"There is no stored run in {path}.")
    if not (index := path / "run" / manifest.NAME).exists():
        raise files.damaged(index, "it is missing")


@contextmanager
def reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError:
        saved = os.access(path / "run" / manifest.NAME, os.R_OK)
        with disk.reporting(path, " What was saved there is intact, and can be resumed." if saved else ""):
            raise


@contextmanager
def writing(path: Path, overwrite: bool = False) -> Iterator[None]:
    """Hold `path`/run as its one writer."""
    folder = path / "run"
    with reporting(path):
        folder.mkdir(parents=True, exist_ok=True)
        if not (overwrite or holds_run(path)):
            names = {item.name for item in folder.iterdir()} - {disk.LOCK, manifest.NAME}
            if foreign := sorted(name for name in names if not _OURS.fullmatch(name)):
                raise LacshError(f"{folder} is occupied by {listing(foreign, 3)}. Choose another folder.")
        with disk.writer_lock(folder):
            yield


@contextmanager
def replacing(path: Path, problem: Problem, ledger: Ledger) -> Iterator[StoredRun]:
    """A new run. If it comes to nothing, as with a bad anchor, the folder is left as it was."""
    folder, before = path / "run", _our_files(path / "run")
    run = StoredRun(path, problem, ledger, {"state": None, "draws": []})
    run.replaces = occupied = holds_run(path)
    try:
        run.add_inputs()
        yield run
    except Exception:
        if not occupied and not run.blocks and run.state is None:
            (folder / manifest.NAME).unlink(missing_ok=True)
        raise
    finally:
        if run.replaces or not (folder / manifest.NAME).exists():
            for name in _our_files(folder) - before:
                (folder / name).unlink()


def _our_files(folder: Path) -> set[str]:
    return {item.name for item in folder.iterdir() if _OURS.fullmatch(item.name)}


def save(fit: Posterior, folder: Folder, overwrite: bool = False) -> None:
    """Store a fit so that it can be loaded and extended. A run that it replaces stands until it is whole."""
    path, draws = locate(folder), fit.draws
    ledger = Ledger(Goal(fit.target), fit.target, fit.tuning, fit.timing, list(fit.history))
    with writing(path, overwrite):
        if holds_run(path) and not overwrite:
            raise LacshError(f"{path} already holds a run. Choose another folder, or pass overwrite=True.")
        if holds_run(path) and not draws.length:
            raise LacshError(f"This fit has no draws yet, so it may not replace the run in {path}.")
        with replacing(path, fit.problem, ledger) as run:
            if reason := run.lacks_room(draws.length, reclaim=False):
                raise LacshError(reason)
            # Stored draws keep their chunks and so their names: a fit saved onto itself stays readable.
            for start, piece in draws.pieces(CHUNK_BYTES, derived=False):
                run.add_chunk(start, piece.read(np.arange(piece.length), np.arange(draws.layout.width)))
            if draws.state is not None:
                run.add_state(draws.state)
            run.settle()

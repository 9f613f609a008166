"""Files that are whole or absent, and that carry their checksum in their name; and the writer's lock."""

from __future__ import annotations

import mmap
import os
import sys
import time
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from lacsh.errors import LacshError

SCRATCH = "writing.tmp"
LOCK = "lock"
HEADER = 4096  # bytes before the numbers in a file of draws


def write_atomically(path: Path, parts: Sequence[Any]) -> None:
    """Put these buffers on the disk itself, and only then give them their name."""
    scratch = path.with_name(SCRATCH)
    try:
        with scratch.open("wb") as file:
            file.writelines(parts)
            file.flush()
            os.fsync(file.fileno())
        for _ in range(100 if sys.platform == "win32" else 0):  # there, a reader holds up the rename
            with suppress(PermissionError):
                scratch.replace(path)
                return
            time.sleep(0.02)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def sync_names(folder: Path) -> None:
    """Make the renames so far survive a power cut."""
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_checked(folder: Path, stem: str, suffix: str, parts: Sequence[Any]) -> str:
    """Write the file STEM-CHECKSUM.SUFFIX, and return its name."""
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    name = f"{stem}-{checksum:08x}.{suffix}"
    write_atomically(folder / name, parts)
    return name


def read_checked(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except FileNotFoundError:
        raise damaged(path, "it is missing") from None
    if not path.stem.endswith(f"-{zlib.crc32(content):08x}"):
        raise damaged(path, "it has been cut short or changed")
    return content


def damaged(path: Path, why: str) -> LacshError:
    return LacshError(
        f"The stored run is damaged at {path}: {why}. Restore that file from a copy, or fit again with "
        "overwrite=True (--overwrite)."
    )


@dataclass(frozen=True)
class Chunk:
    """A .npy file of draws. It is mapped only while being read, so that memory holds one chunk at a time."""

    path: Path
    shape: tuple[int, ...]

    @classmethod
    def write(cls, folder: Path, start: int, rows: np.ndarray) -> Chunk:
        description = repr({"descr": "<f8", "fortran_order": False, "shape": rows.shape})
        header = np.lib.format.magic(1, 0) + (HEADER - 10).to_bytes(2, "little") + description.encode()
        rows = rows.astype("<f8", copy=False)
        parts = [header.ljust(HEADER - 1) + b"\n", *([rows] if rows.flags.c_contiguous else rows)]
        name = write_checked(folder, f"draws-{start:010d}-{rows.shape[1]}", "npy", parts)
        return cls(folder / name, rows.shape)

    @classmethod
    def checked(cls, path: Path, chains: int, width: int) -> Chunk:
        read_checked(path)
        return cls(path, (chains, int(path.name.split("-")[2]), width))

    def __getitem__(self, index: Any) -> np.ndarray:
        try:
            with self.path.open("rb") as file:
                mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            return np.ndarray(self.shape, "<f8", mapped, HEADER)[index]
        except (OSError, ValueError, TypeError) as error:
            raise LacshError(
                f"{self.path} has been removed, overwritten or damaged since this fit was opened."
            ) from error


@contextmanager
def writer_lock(folder: Path) -> Iterator[None]:
    """The system releases the lock when the process ends, however it ends, so it is never stale."""
    with (folder / LOCK).open("ab") as file:
        for _ in range(10):  # `has_writer` holds it for an instant
            if _try_lock(file.fileno(), exclusive=True):
                break
            time.sleep(0.02)
        else:
            raise LacshError(f"Another fit is writing to {folder}. Wait for it, or choose another folder.")
        yield


def has_writer(folder: Path) -> bool:
    try:
        with (folder / LOCK).open("rb") as file:
            return not _try_lock(file.fileno(), exclusive=False)
    except FileNotFoundError:
        return False


def _try_lock(descriptor: int, exclusive: bool) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True

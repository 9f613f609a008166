"""How lacsh writes a file: whole or not at all, with any error under that file's name. And the lock."""

from __future__ import annotations

import errno
import os
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from lacsh.errors import LacshError

SCRATCH = ".lacsh-part"  # ends the name of a file that is being written
LOCK = "lock"
PAGE, LARGE = 4096, 16 * 2**20  # bytes
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOLCK, errno.ENOTSUP)  # as on some network drives


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """The system's own error would name a scratch file, or none."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), str(path)) from error


@contextmanager
def reporting(path: Path, comfort: str = "") -> Iterator[None]:
    """Turn a full disk, a missing permission and the like into an error that says what is left."""
    try:
        yield
    except OSError as error:
        raise LacshError(
            f"Cannot use {error.filename or path}: {error.strerror or error}.{comfort}"
        ) from error


def scratch(path: Path, role: str = "new") -> Path:
    return path.with_name(f".{path.name}.{role}{SCRATCH}")


@contextmanager
def _named_if_whole(path: Path) -> Iterator[None]:
    with naming(path):
        try:
            yield
            rename(scratch(path), path)
        finally:
            scratch(path).unlink(missing_ok=True)


@contextmanager
def staged(path: Path) -> Iterator[Path]:
    """A scratch file for a library to fill. It is put on the disk itself, and only then given its name."""
    with _named_if_whole(path):
        yield scratch(path)
        sync(scratch(path))


def write(path: Path, parts: Iterable[Any]) -> None:
    with _named_if_whole(path):
        write_scratch(path, parts)


def write_scratch(path: Path, parts: Iterable[Any]) -> None:
    """Put a file's content on the disk itself, under its scratch name."""
    with scratch(path).open("wb", buffering=0) as file:
        for part in parts:
            rest = memoryview(part).cast("B")
            rest = rest[_write_past_cache(file.fileno(), rest) :]
            while rest:
                rest = rest[file.write(rest) :]
    sync(scratch(path))


def _write_past_cache(descriptor: int, content: memoryview) -> int:
    """Send a large buffer's whole pages straight to the disk, if possible, and return the bytes sent.

    Copying them into the system's cache would add about a third to the time of a long run.
    """
    if sys.platform != "linux" or len(content) < LARGE:
        return 0
    import fcntl

    try:
        fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_DIRECT)
        return os.write(descriptor, content[: len(content) // PAGE * PAGE])
    except OSError:  # not aligned, or not on this file system. A real fault recurs in the ordinary write
        return 0
    finally:
        fcntl.fcntl(descriptor, fcntl.F_SETFL, 0)


def sync(path: Path) -> None:
    with path.open("r+b") as file:  # Windows syncs only what is open for writing
        os.fsync(file.fileno())


def rename(old: Path, new: Path) -> None:
    for _ in range(100 if sys.platform == "win32" else 0):  # there, a reader holds up the rename
        with suppress(PermissionError):
            old.replace(new)
            return
        time.sleep(0.02)
    old.replace(new)


def sync_names(folder: Path) -> None:
    """Make the renames so far survive a power cut, where the file system offers that."""
    if sys.platform == "win32":
        return
    with naming(folder):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in _UNSUPPORTED:
                raise
        finally:
            os.close(descriptor)


@contextmanager
def writer_lock(folder: Path, required: bool = True) -> Iterator[None]:
    """The system releases the lock when the process ends, however it ends, so it is never stale."""
    with (folder / LOCK).open("ab") as file:
        for _ in range(25):  # `has_writer` holds it for an instant, and a report not much longer
            if (taken := _try_lock(file.fileno(), exclusive=True)) is not False:
                break
            time.sleep(0.04)
        else:
            raise LacshError(f"Another fit is writing to {folder}. Wait for it, or choose another folder.")
        if taken is None and required:
            raise LacshError(
                f"{folder} is on a file system without locks, as some network drives are, so two fits could "
                "damage each other there. Choose a local folder, and copy it over when it is done."
            )
        yield


def has_writer(folder: Path) -> bool:
    try:
        with (folder / LOCK).open("rb") as file:
            return _try_lock(file.fileno(), exclusive=False) is False
    except FileNotFoundError:
        return False


def _try_lock(descriptor: int, exclusive: bool) -> bool | None:
    """None if the file system has no locks."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, (fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    except OSError as error:
        if error.errno in _UNSUPPORTED:
            return None
        raise
    return True

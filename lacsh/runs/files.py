"""A run's files, which carry their checksum in their name."""

from __future__ import annotations

import math
import mmap
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lacsh import disk
from lacsh.errors import LacshError

HEADER = disk.PAGE  # bytes before the numbers in a file of draws


def aligned_array(shape: tuple[int, ...]) -> np.ndarray:
    """An empty array that starts on a page, so that it can be written past the system's cache."""
    memory = np.empty(8 * math.prod(shape) + disk.PAGE, np.uint8)
    return np.ndarray(shape, float, memory, -memory.ctypes.data % disk.PAGE)


def write_checked(folder: Path, stem: str, suffix: str, parts: Sequence[Any]) -> str:
    """Write the file STEM-CHECKSUM.SUFFIX, and return its name."""
    checksum = 0
    for part in parts:
        checksum = zlib.crc32(part, checksum)
    name = f"{stem}-{checksum:08x}.{suffix}"
    disk.write(folder / name, parts)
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


class KeptChunk(Chunk):
    """One of a short run, kept from its first reading on: mapping it afresh costs ten times a reading."""

    @cached_property
    def _rows(self) -> np.ndarray:
        return super().__getitem__(...).copy()

    def __getitem__(self, index: Any) -> np.ndarray:
        return self._rows[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptChunk, (self.path, self.shape)  # another process reads the file for itself

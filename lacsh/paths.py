"""Paths as users write them, and as they must be written for users, on any platform."""

from __future__ import annotations

import os
import re
import shlex
import sys
from pathlib import Path

Folder = str | os.PathLike[str]


def relative(file: Folder, folder: Folder) -> str:
    """So that the two can be moved together. Windows has no relative path between drives."""
    file, folder = Path(file).resolve(), Path(folder).resolve()
    try:
        return Path(os.path.relpath(file, folder)).as_posix()
    except ValueError:
        return file.as_posix()


def quoted(path: Folder) -> str:
    """As one argument of a command that the user may paste. cmd.exe knows only double quotes."""
    text = os.fspath(path)
    if sys.platform == "win32":
        return text if re.fullmatch(r"[\w\\/:.-]+", text) else f'"{text}"'
    return shlex.quote(text)

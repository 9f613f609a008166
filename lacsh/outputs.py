"""A set of files that lacsh writes among the user's own, such as a report. It is replaced as a whole.

A file is lacsh's only while it has the checksum that the set's list gives it. Any other is never touched.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from lacsh import disk
from lacsh.errors import LacshError, listing

HOME = ".lacsh"  # holds the lists


@dataclass(frozen=True)
class Outputs:
    """`unlisted` recognises the files that lacsh 0.1, which kept no list, wrote into a folder."""

    folder: Path
    kind: str
    unlisted: Callable[[Path], Iterable[str]]

    def owned(self) -> dict[str, str | None]:
        """The set's files that are there and as lacsh wrote them, with their checksums."""
        listed = self._record().get("files")
        names = self.unlisted(self.folder) if listed is None else listed
        found = {name: self._checksum_of(name) for name in sorted(names) if (self.folder / name).is_file()}
        return {
            name: checksum for name, checksum in found.items() if listed is None or checksum in listed[name]
        }

    def origin(self) -> Any:
        """What `replace` was told that the files were made from."""
        return self._record().get("origin")

    def claim(self, names: Iterable[str]) -> dict[str, str | None]:
        """Refuse if anything but the set's own files is in the way of these, and return what is `owned`."""
        if self.folder.exists() and not self.folder.is_dir():
            raise LacshError(f"{self.folder} is a file. The {self.kind} needs a folder.")
        with disk.reporting(self.folder):
            owned = self.owned()
            paths = {self.folder / name for name in names if name not in owned}
            blocked = {path for path in paths if path.exists() or path.is_symlink()}
            blocked |= {path.parent for path in paths if path.parent.is_file()}
        if blocked:
            raise LacshError(
                f"The {self.kind} would replace what lacsh did not write, or what was changed since: "
                f"{listing(sorted(blocked), 3)}. Move or rename that, or choose another folder."
            )
        return owned

    def replace(self, files: Mapping[str, bytes], origin: Any = None) -> None:
        """Make these the set. After an error the old set stands.

        All the old files go before any new one comes, so that not even a kill leaves a mixture.
        """
        if not (self.folder / HOME).is_dir():  # a refusal must leave nothing behind, not even the lock
            self.claim(files)
        with disk.reporting(self.folder, f" Any earlier {self.kind} is as it was."):
            (self.folder / HOME).mkdir(parents=True, exist_ok=True)
            with disk.writer_lock(self.folder / HOME, required=False):
                self._sweep(self._record().get("files", ()))
                earlier = self.claim(files)
                try:
                    self._swap(earlier, files, origin)
                finally:
                    self._sweep([*earlier, *files])

    def _swap(self, earlier: Mapping[str, str | None], files: Mapping[str, bytes], origin: Any) -> None:
        new = {name: [_checksum(content)] for name, content in files.items()}
        either = new | {name: [checksum, *new.get(name, [])] for name, checksum in earlier.items()}
        self._list(either, self.origin())
        for name, content in files.items():
            with disk.naming(path := self.folder / name):
                path.parent.mkdir(exist_ok=True)
                disk.write_scratch(path, [content])
        with ExitStack() as undo:
            for name in earlier:
                with disk.naming(path := self.folder / name):
                    disk.rename(path, disk.scratch(path, "old"))
                undo.callback(disk.rename, disk.scratch(path, "old"), path)
            for name in files:
                with disk.naming(path := self.folder / name):
                    disk.rename(disk.scratch(path, "new"), path)
                undo.callback(path.unlink)
            for folder in {(self.folder / name).parent for name in files}:
                disk.sync_names(folder)
            self._list(new, origin)
            undo.pop_all()

    def _sweep(self, names: Iterable[str]) -> None:
        for name, role in product(filter(_is_inside, names), ("old", "new")):
            with suppress(OSError):  # the next sweep will do
                disk.scratch(self.folder / name, role).unlink()

    def _list(self, files: Mapping[str, Any], origin: Any) -> None:
        content = json.dumps({"origin": origin, "files": files}, indent=1)
        disk.write(self.folder / HOME / f"{self.kind}.json", [content.encode()])

    def _record(self) -> dict[str, Any]:
        try:
            return dict(json.loads((self.folder / HOME / f"{self.kind}.json").read_bytes()))
        except (FileNotFoundError, NotADirectoryError, ValueError, TypeError):
            return {}

    def _checksum_of(self, name: str) -> str | None:
        path = self.folder / name
        plain = _is_inside(name) and path.is_file() and not path.is_symlink()
        return _checksum(path.read_bytes()) if plain else None


def _is_inside(name: str) -> bool:
    """A folder may have come from somebody else, and its list with it."""
    return not Path(name).anchor and ".." not in Path(name).parts


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

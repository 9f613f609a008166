"""Loading a workbook in another process first, to learn whether it fits in a given memory.

calamine allocates the whole rectangle round a sheet's values, and ends the process if it cannot. It has no
call that gives the size first. The other process runs this file alone, so it must import nothing of lacsh.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

EXCEPTION, TOO_LARGE = 1, 3  # exit codes; the first is Python's own


@contextmanager
def rehearsal(path: Path, most_bytes: int) -> Iterator[Callable[[int | None], bool]]:
    """Yields a test of whether the sheet with a number fits, or for None the opening of the workbook.

    A damaged file passes, since reading it in earnest will say what is wrong.
    """
    command, pipe = [sys.executable, "-P", __file__, str(path), str(most_bytes)], subprocess.PIPE
    with subprocess.Popen(command, bufsize=0, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as child:

        def fits(sheet: int | None) -> bool:
            assert child.stdin and child.stdout
            if sheet is not None and child.poll() is None:
                child.stdin.write(b"%d\n" % sheet)
            return bool(child.stdout.readline()) or child.wait() == EXCEPTION

        try:
            yield fits
        finally:
            child.kill()


def _load(path: str, most_bytes: int) -> None:
    """Open the workbook, load each sheet that is asked for, and answer each step with a line."""
    import psutil
    from python_calamine import CalamineError, CalamineWorkbook

    def watch() -> None:  # Windows and macOS enforce no limit on a process's memory
        while psutil.Process().memory_info().rss < most_bytes:
            time.sleep(0.01)
        os._exit(TOO_LARGE)

    threading.Thread(target=watch, daemon=True).start()
    try:
        book = CalamineWorkbook.from_path(path)
        print(flush=True)
        for line in sys.stdin:
            book.get_sheet_by_index(int(line), load_merged_cells=False)
            print(flush=True)
    except CalamineError as error:  # it has a limit of its own, at gigabytes, but no class for that error
        sys.exit(TOO_LARGE if "Cell limit" in str(error) else EXCEPTION)


if __name__ == "__main__":
    _load(sys.argv[1], int(sys.argv[2]))

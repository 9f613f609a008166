"""What a run's last bits depend on, besides its inputs."""

import platform
import zlib
from datetime import UTC, datetime
from functools import cache
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from threadpoolctl import threadpool_info

from lacsh import _kernels
from lacsh.version import __version__


def new_entry(history: list[dict[str, Any]], first_draw: int, continues: bool) -> dict[str, Any]:
    """The history's entry for a stretch of sampling that starts now.

    It is `exact` while every draw so far is the one that an unbroken run on this machine would make.
    """
    here = machine()
    exact = not continues or (history[-1]["exact"] and all(history[-1][key] == here[key] for key in here))
    started = datetime.now(UTC).isoformat(timespec="seconds")
    return {"started": started, "first_draw": first_draw, "ended": None, "exact": exact, **here}


@cache
def machine() -> dict[str, str]:
    """The version of lacsh, its build, and the kind of CPU."""
    checksum = 0
    for path in sorted(Path(_kernels.__file__).parent.glob("*")):
        if path.name.endswith(tuple(EXTENSION_SUFFIXES)):
            checksum = zlib.crc32(path.read_bytes(), checksum)
    libraries = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
    blas = sorted({f"{pool['internal_api']} {pool['version']}" for pool in libraries})
    cores = sorted({pool["architecture"] for pool in libraries if pool.get("architecture")})
    simd = np.show_config(mode="dicts")["SIMD Extensions"].get("found", [])
    build = [f"kernels {checksum:08x}", f"numpy {np.__version__}", f"scipy {scipy.__version__}", *blas]
    return {
        "version": __version__,
        "build": ", ".join([*build, " ".join([platform.system(), *platform.libc_ver()]).strip()]),
        "cpu": " ".join([platform.machine(), *cores, *simd]),
    }

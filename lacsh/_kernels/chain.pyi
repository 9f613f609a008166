from collections.abc import Mapping
from typing import Any

import numpy as np

from lacsh._kernels.adaptive import Adaptive
from lacsh._kernels.treatment import Propensity

EXPLORING_WALK_SHARE: float
WALK_SHARE: float

class Chain:
    bit_generator: np.random.BitGenerator
    propensity: Propensity | None
    walk: Adaptive
    sweeps: int
    walk_share: float
    draws_propensity: bool
    def advance(self, rows: np.ndarray, thin: int = ...) -> None: ...
    def state(self) -> dict[str, Any]: ...
    def restore(self, state: Mapping[str, Any]) -> None: ...
    def streams(self) -> dict[str, np.ndarray]: ...
    def restore_streams(self, streams: Mapping[str, Any]) -> None: ...

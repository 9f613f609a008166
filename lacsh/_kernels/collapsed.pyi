from collections.abc import Mapping
from typing import Any

import numpy as np

from lacsh._kernels.joint import Joint
from lacsh._kernels.lattice import Lattice
from lacsh._kernels.mixture import Mixture

class Collapsed(Joint):
    alternations: int
    jumps: float
    def __init__(self, bit_generator: np.random.BitGenerator, problem: Any, lattice: Lattice) -> None: ...
    def propose_from(
        self, mixture: Mixture, mode_axes: np.ndarray, shears: np.ndarray, swaps: np.ndarray
    ) -> None: ...
    def coordinates(
        self, a: np.ndarray, tau2: np.ndarray, sigma2: np.ndarray, log_phi: np.ndarray
    ) -> np.ndarray: ...
    def height(self) -> float: ...
    def restore(self, state: Mapping[str, Any], lattice: Lattice | None = ...) -> None: ...

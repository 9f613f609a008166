from collections.abc import Callable
from typing import Any

import numpy as np

from lacsh._kernels.chain import Chain
from lacsh._kernels.index import Index
from lacsh._kernels.lattice import Lattice
from lacsh._kernels.mixture import Mixture
from lacsh._kernels.vecchia import Vecchia

class Modular(Chain):
    index: Index
    draws_index: bool
    regresses: bool
    def __init__(
        self,
        bit_generator: np.random.BitGenerator,
        index_bit_generator: np.random.BitGenerator,
        problem: Any,
        lattice: Lattice | Vecchia,
    ) -> None: ...
    def propose_from(self, mixture: Mixture) -> None: ...
    def hold(self, composite: np.ndarray, tau2: float) -> None: ...
    def ratios(self, points: np.ndarray) -> np.ndarray: ...
    def heights(self) -> Callable[[np.ndarray], float]: ...

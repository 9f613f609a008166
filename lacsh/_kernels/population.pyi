from typing import Any

import numpy as np

from lacsh._kernels.spatial_inverse import SpatialInverse

class Population:
    def __init__(
        self,
        design: Any,
        H: np.ndarray,
        beta: np.ndarray,
        sigma2: np.ndarray,
        gamma: np.ndarray | None,
        sigma2_T: np.ndarray | None,
    ) -> None: ...
    def means(self) -> np.ndarray: ...
    def leave_out(
        self,
        inverse: SpatialInverse,
        draws: np.ndarray,
        information: np.ndarray,
        precision: np.ndarray,
        out: np.ndarray,
    ) -> None: ...
    def join(
        self,
        inverse: SpatialInverse,
        draws: np.ndarray,
        information: np.ndarray,
        precision: np.ndarray,
        out: np.ndarray,
        design: Any,
        correlations: np.ndarray | None,
        bit_generator: np.random.BitGenerator,
    ) -> None: ...

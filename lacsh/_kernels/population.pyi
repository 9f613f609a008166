from typing import Any

import numpy as np

from lacsh._kernels.spatial_inverse import SpatialInverse

class Population:
    def __init__(
        self,
        design: Any,
        surface: np.ndarray,
        beta: np.ndarray,
        sigma2: np.ndarray,
        nugget: np.ndarray,
        gamma: np.ndarray,
        sigma2_T: np.ndarray,
    ) -> None: ...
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
        replaces: np.ndarray,
        bit_generator: np.random.BitGenerator,
    ) -> None: ...

def means(design: Any, beta: np.ndarray, gamma: np.ndarray, sigma2_T: np.ndarray) -> np.ndarray: ...

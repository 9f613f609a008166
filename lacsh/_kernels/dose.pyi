from typing import Any

import numpy as np

from lacsh._kernels.lattice import Lattice

def propensity_means(
    design: Any, gamma: np.ndarray, sigma2: np.ndarray, doses: np.ndarray | None = None
) -> np.ndarray: ...

class Varying:
    def __init__(self, design: Any) -> None: ...
    def at(self, gamma: np.ndarray, sigma2: float) -> np.ndarray: ...

def coefficients(
    lattice: Lattice,
    node: int,
    fixed: np.ndarray,
    varying: Varying,
    chosen: np.ndarray,
    gamma: np.ndarray,
    sigma2: np.ndarray,
    log_phi: np.ndarray,
    ratio: np.ndarray,
    y: np.ndarray,
    noise: np.ndarray,
) -> np.ndarray: ...

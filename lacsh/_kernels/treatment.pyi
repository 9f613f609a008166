from typing import Any

import numpy as np

class Regressors:
    size: int
    columns: int
    fixed: int
    def __init__(self, design: Any) -> None: ...
    def matrix(self, gamma: np.ndarray | None = ..., sigma2: float = ...) -> np.ndarray: ...

class Propensity:
    state: np.ndarray
    def __init__(self, regressors: Regressors, priors: Any) -> None: ...
    def update(self, bit_generator: np.random.BitGenerator) -> None: ...

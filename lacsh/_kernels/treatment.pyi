import numpy as np

from lacsh.model.design import Design
from lacsh.model.spec import Priors

class Regressors:
    size: int
    columns: int
    fixed: int
    def __init__(self, design: Design) -> None: ...
    def matrix(self, gamma: np.ndarray | None = ..., sigma2: float = ...) -> np.ndarray: ...

class Propensity:
    state: np.ndarray
    def __init__(self, regressors: Regressors, priors: Priors) -> None: ...
    def update(self, bit_generator: np.random.BitGenerator) -> None: ...

import numpy as np

from lacsh._kernels.spatial_inverse import SpatialInverse
from lacsh.model.design import Design
from lacsh.sampling.problem import Problem

class Metrics:
    def __init__(self, values: np.ndarray) -> None: ...
    def evidence(self, a: np.ndarray, Sigma: np.ndarray, base: bool = False) -> np.ndarray: ...
    def terms(
        self, a: np.ndarray, Sigma: np.ndarray, centre: np.ndarray, weights: np.ndarray
    ) -> np.ndarray: ...

def held_out_base(problem: Problem, a: np.ndarray, missing: np.ndarray | None = None) -> np.ndarray: ...

class Population:
    def __init__(
        self,
        design: Design,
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
        design: Design,
        correlations: np.ndarray | None,
        bit_generator: np.random.BitGenerator,
    ) -> None: ...

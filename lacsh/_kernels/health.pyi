import numpy as np

from lacsh._kernels.spatial_inverse import SpatialInverse

def update(
    bit_generator: np.random.BitGenerator,
    inverse: SpatialInverse,
    sigma2: float,
    mu: np.ndarray,
    information: np.ndarray,
    precision: float,
    H: np.ndarray,
    skip: int = ...,
) -> None: ...

import numpy as np
from numpy.typing import ArrayLike

def correlation(name: str | None, distances: ArrayLike, phi: float) -> np.ndarray: ...

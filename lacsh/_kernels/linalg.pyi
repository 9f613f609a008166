import numpy as np
from numpy.typing import ArrayLike

def pad(rows: ArrayLike) -> np.ndarray: ...

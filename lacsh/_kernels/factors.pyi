from typing import Any

import numpy as np

SMALLEST: float

class Ascent:
    l: np.ndarray
    s2: np.ndarray
    A: np.ndarray
    v: np.ndarray
    def __init__(self, start: Any, S: np.ndarray, units: float, priors: Any = None) -> None: ...
    def climb(self) -> float: ...

import numpy as np

class Redraw:
    def __init__(
        self,
        pillar: np.ndarray,
        l: np.ndarray,
        s2: np.ndarray,
        w: np.ndarray,
        A: np.ndarray,
        v: np.ndarray,
        tau2: np.ndarray,
        fixed: bool,
    ) -> None: ...
    def run(
        self, units: np.ndarray, given: np.ndarray, low: np.ndarray, high: np.ndarray, cells: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]: ...

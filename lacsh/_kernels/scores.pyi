import numpy as np

class Scorer:
    def __init__(
        self,
        pillar: np.ndarray,
        l: np.ndarray,
        s2: np.ndarray,
        A: np.ndarray,
        v: np.ndarray,
        weights: np.ndarray | None,
    ) -> None: ...
    def mean_slopes(self, z: np.ndarray, gain: np.ndarray) -> np.ndarray: ...
    def moments(self, z: np.ndarray, spare: np.ndarray, draws: np.ndarray) -> np.ndarray: ...

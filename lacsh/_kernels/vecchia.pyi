from typing import Any

import numpy as np

NEIGHBOURS: int

def factor_rows(name: str, apart: np.ndarray, ratio: float, phi: float) -> np.ndarray: ...

class Vecchia:
    size: int
    lag: float
    lowest: float
    highest: float
    spacing: float
    def __init__(
        self, name: str, conditioning: Any, lag: float, lowest: float, highest: float, budget: int = ...
    ) -> None: ...
    def semivariances(self, log_phi: np.ndarray) -> np.ndarray: ...
    def count_nodes(self, ratio: np.ndarray, log_phi: np.ndarray) -> int: ...
    def node(self, x: float, log_phi: float) -> np.ndarray: ...

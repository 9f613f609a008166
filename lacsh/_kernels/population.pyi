from typing import Any

import numpy as np

class Population:
    def __init__(self, design: Any, beta: np.ndarray, gamma: np.ndarray, sigma2_T: np.ndarray) -> None: ...
    def condition(
        self,
        design: Any,
        draws: np.ndarray,
        means: np.ndarray,
        variances: np.ndarray,
        information: np.ndarray,
        precision: np.ndarray,
        out: np.ndarray,
        bit_generator: np.random.BitGenerator | None = ...,
    ) -> None: ...

def means(design: Any, beta: np.ndarray, gamma: np.ndarray, sigma2_T: np.ndarray) -> np.ndarray: ...

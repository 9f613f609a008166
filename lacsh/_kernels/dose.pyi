from typing import Any

import numpy as np

def propensity_means(
    design: Any, gamma: np.ndarray, sigma2: np.ndarray, doses: np.ndarray | None = None
) -> np.ndarray: ...

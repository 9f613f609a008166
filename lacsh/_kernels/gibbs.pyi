from typing import Any

import numpy as np

from lacsh._kernels.joint import Joint

class Gibbs(Joint):
    def __init__(
        self, bit_generator: np.random.BitGenerator, problem: Any, distances: np.ndarray | None
    ) -> None: ...

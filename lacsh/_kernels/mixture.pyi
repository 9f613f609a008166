import numpy as np

class Mixture:
    def __init__(self, weights: np.ndarray, centres: np.ndarray, scales: np.ndarray) -> None: ...

import numpy as np
from numpy.typing import ArrayLike

BUDGET: int
LARGE: int
FEWEST_CACHED: int

class Basis:
    vectors: np.ndarray | None
    values: np.ndarray
    columns: np.ndarray
    unit_rows: np.ndarray | None

class Lattice:
    size: int
    stride: int
    lag: float
    lowest: float
    highest: float
    nodes: np.ndarray
    distances: np.ndarray | None
    resident: bool
    def __init__(
        self,
        name: str | None,
        distances: np.ndarray | None,
        columns: ArrayLike,
        units: ArrayLike = ...,
        budget: int = ...,
    ) -> None: ...
    def grid(self, spacing: float) -> np.ndarray: ...
    def set_nodes(self, nodes: ArrayLike) -> None: ...
    def semivariances(self, log_phi: np.ndarray) -> np.ndarray: ...
    def draw_fields(
        self,
        node: int,
        log_phi: np.ndarray,
        ratio: np.ndarray,
        noise: np.ndarray,
        residuals: np.ndarray,
        normals: np.ndarray,
    ) -> np.ndarray: ...
    def locate(self, log_phi: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...
    def basis(self, node: int) -> Basis: ...

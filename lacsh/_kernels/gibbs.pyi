import numpy as np

from lacsh._kernels.chain import Chain
from lacsh.model.design import Design
from lacsh.model.spec import Anchor, Priors

class Gibbs(Chain):
    def __init__(
        self,
        bit_generator: np.random.BitGenerator,
        metrics: np.ndarray,
        design: Design,
        priors: Priors,
        correlation: str | None,
        distances: np.ndarray | None,
        anchor: Anchor | None,
        repairs: bool,
    ) -> None: ...

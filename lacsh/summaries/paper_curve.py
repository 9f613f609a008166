"""The paper's dose-response curve, draw by draw: the model's own terms, averaged over the units."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from lacsh._kernels.dose import propensity_means
from lacsh.errors import listing
from lacsh.model.design import Design
from lacsh.model.spec import TREATMENT_TERMS
from lacsh.summaries.sample import Sample

PROPENSITY_SCORE = "the propensity score"
AT_ONCE = 50  # doses
TYPICAL_UNITS = 1000
PAPER_CURVE = (
    "The paper's curve: how the index varies with the dose, given the propensity score alone. It cannot "
    "remove a confounder that acts linearly, so it can show an effect where there is none."
)


class PaperCurve:
    def __init__(self, sample: Sample) -> None:
        self.sample, self.design = sample, sample.problem.design
        terms = [name for name in self.design.names[1:] if name not in TREATMENT_TERMS]
        self.adjusted_for = (*terms, *([PROPENSITY_SCORE] if self.design.propensity_terms else []))
        names = listing(self.adjusted_for, len(self.adjusted_for)) or "nothing"
        only_score = self.adjusted_for == (PROPENSITY_SCORE,)
        self.note = PAPER_CURVE if only_score else f"The model's own curve, adjusted for {names}."
        self._last: tuple[bytes, np.ndarray] | None = None  # a table and its figure ask for the same doses

    def _rows(self, doses: np.ndarray | None) -> np.ndarray:
        """x(t) as (draw, dose, column of X), or for None the mean of the observed rows."""
        sample, problem = self.sample, self.sample.problem
        designs = (
            [self.design] if doses is None else (Design.of(problem.fitted, problem.model, t) for t in doses)
        )
        fixed = np.array([design.fixed.mean(axis=1) for design in designs])
        rows = np.broadcast_to(fixed, (sample.size, *fixed.shape))
        if not self.design.propensity_terms:
            return rows
        design = self.design.typical(TYPICAL_UNITS) if sample.compact and doses is not None else self.design
        varying = propensity_means(design, sample["gamma"], sample["sigma2_T"][:, 0], doses)
        return np.concatenate([rows, varying], axis=2)

    def _level(self, doses: np.ndarray | None) -> np.ndarray:
        return np.einsum("djk,dk->dj", self._rows(doses), self.sample["beta"])

    @cached_property
    def _today(self) -> np.ndarray:
        return self._level(None)

    def values(self, doses: np.ndarray, centered: bool = True) -> np.ndarray:
        """(draw, dose), for doses on the model's scale: in index units less today's, or else as H is."""
        if self._last is None or self._last[0] != doses.tobytes():
            pieces = np.array_split(doses, len(doses) // AT_ONCE + 1)
            self._last = doses.tobytes(), np.hstack([self._level(piece) for piece in pieces])
        return (self._last[1] - self._today) / self.sample.scale if centered else self._last[1]

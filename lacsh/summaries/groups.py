"""Several units together, given the rest: a group that is left out, and new units that are drawn jointly.

Rank-1 updates take the units out of the spatial inverse, or put them in, one after another. Each step gives
that unit's regression on those then present, and the chain of those regressions is their joint prior.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from lacsh.data import NewUnits
from lacsh.model.field import DenseField
from lacsh.sampling.workers import one_blas_thread
from lacsh.summaries.sample import Sample
from lacsh.summaries.spatial import Nodes
from lacsh.summaries.surface import regression, surface
from lacsh.summaries.units import Evidence, jacobian, joined

MOST_TOGETHER = 500  # new units; each draw factorises a matrix of their number
WORK, FEWEST_DRAWS = 2e9, 500  # draws times that number cubed, and the draws that are used regardless
_BLOCK = 4_000_000  # values of the matrices handled at once


class Kriging(NamedTuple):
    """Some units' residuals are `weights` times the fitted units', plus `root` times independent noise."""

    weights: np.ndarray
    root: np.ndarray

    @classmethod
    def of(cls, slopes: np.ndarray, variances: np.ndarray, places: np.ndarray, fitted: int) -> Kriging:
        """From each unit's regression on the rest and on some of the others at `places`."""
        chain = np.linalg.inv(np.eye(len(places)) - slopes[:, places])
        slopes[:, places] = 0
        return cls(chain @ slopes[:, :fitted], chain * np.sqrt(variances))


class Group(NamedTuple):
    """H ~ N(mean, sigma2 root root' + nugget I) for some units, and their metrics' evidence, by draw."""

    mean: np.ndarray
    sigma2: np.ndarray
    root: np.ndarray
    nugget: np.ndarray
    information: np.ndarray
    precision: np.ndarray

    @property
    def covariance(self) -> np.ndarray:
        field = self.sigma2[:, None, None] * (self.root @ self.root.T)
        return field + self.nugget[..., None] * np.eye(len(self.root))

    def _whitened(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The root of the precision; the composite less its mean, times that root; and its covariance."""
        weight = np.sqrt(self.precision)
        gap = (self.information - self.precision * self.mean) / np.where(weight > 0, weight, 1)
        return weight, gap, np.eye(len(self.root)) + weight[:, :, None] * self.covariance * weight[:, None]

    def log_densities(self) -> tuple[np.ndarray, np.ndarray]:
        """Less the evidence's `base`: of each unit's metrics, and of all of them together."""
        _, gap, spread = self._whitened()
        at_mean = self.mean * (self.information - self.precision * self.mean / 2) + gap * gap / 2
        own = np.diagonal(spread, axis1=1, axis2=2)
        together = np.linalg.slogdet(spread)[1] + np.sum(gap * _solve(spread, gap), axis=1)
        return at_mean - (np.log(own) + gap * gap / own) / 2, at_mean.sum(axis=1) - together / 2

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        """H given the metrics, by correcting a draw from the prior."""
        noise = np.sqrt(self.sigma2[:, None]) * rng.standard_normal(self.mean.shape) @ self.root.T
        noise += np.sqrt(self.nugget) * rng.standard_normal(noise.shape)
        weight, gap, spread = self._whitened()
        pull = weight * _solve(spread, gap - weight * noise - rng.standard_normal(gap.shape))
        return self.mean + noise + np.einsum("dmk,dk->dm", self.covariance, pull)


def _solve(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.linalg.solve(matrices, vectors[..., None])[..., 0]


class _Priors:
    """The prior of units that a `Kriging` describes, draw by draw."""

    def __init__(self, sample: Sample) -> None:
        self.nodes = Nodes(sample, capped=True)
        self.mu = regression(sample)
        self.residuals = surface(sample) - self.mu
        self.sigma2, self.nugget = sample["sigma2_H"][:, 0] * self.nodes.stretch, sample.nugget

    def groups(
        self,
        kriging: Kriging,
        draws: np.ndarray,
        mu: np.ndarray,
        information: np.ndarray,
        precision: np.ndarray,
    ) -> Iterator[tuple[np.ndarray, Group]]:
        """A few of these draws at a time."""
        for some in np.array_split(draws, min(len(draws), 1 + len(draws) * kriging.root.size // _BLOCK)):
            mean = mu[some] + self.residuals[some] @ kriging.weights.T
            evidence = information[some], precision[some]
            yield some, Group(mean, self.sigma2[some], kriging.root, self.nugget[some], *evidence)


def left_out_densities(sample: Sample, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """Log densities of metrics given the H of the other groups: as (draw, unit), and as (draw, group)."""
    part = sample.problem.measurement
    metrics, priors = Evidence(sample, part.metrics, base=True), _Priors(sample)
    each = metrics.base + jacobian(sample)
    together = np.column_stack([each[:, members].sum(axis=1) for members in groups])
    own = [[x[:, members] for x in (priors.mu, metrics.information, metrics.precision)] for members in groups]
    with one_blas_thread():
        for node, draws in priors.nodes:
            inverse = priors.nodes.inverse(node)
            for k, members in enumerate(groups):
                kriging = Kriging.of(*inverse.copy().take_out(members), members, inverse.size)
                for some, group in priors.groups(kriging, draws, *own[k]):
                    of_each, of_all = group.log_densities()
                    each[np.ix_(some, members)] += of_each
                    together[some, k] += of_all
    return each, together


def can_draw_together(sample: Sample, new: NewUnits) -> bool:
    """What-ifs are each by themselves, and the user's distances may not say how far apart new units are."""
    field = sample.problem.field
    if not (isinstance(field, DenseField) and 1 < len(new) <= MOST_TOGETHER) or new.same_as.notna().any():
        return False
    return not np.isnan(_reach(sample, new)).any()


def _reach(sample: Sample, new: NewUnits) -> np.ndarray:
    """The distance from each new unit to each fitted unit, and then to each new one."""
    chordal = sample.problem.field.chordal
    return np.hstack([np.asarray(new.distances_to_fit(chordal)), new.distances_within(chordal)])


def affordable(sample: Sample, new: NewUnits) -> Sample:
    return sample.fewer(max(int(WORK / len(new) ** 3), FEWEST_DRAWS))


def new_scores_together(sample: Sample, new: NewUnits) -> np.ndarray:
    """Draws of the score as (draw, unit). Each new unit learns from the metrics of those near it."""
    H, rng = np.empty((sample.size, len(new))), sample.generator("new units together")
    metrics, priors, fitted = Evidence(sample, new.metrics), _Priors(sample), len(sample.data.units)
    places, reach = fitted + np.arange(len(new)), _reach(sample, new)
    mu = joined(sample, new, metrics).mu  # with any terms that a unit has to borrow
    with one_blas_thread():
        for node, draws in priors.nodes:
            inverse = priors.nodes.inverse(node, spare=len(new))
            kriging = Kriging.of(
                *inverse.put_in(places, priors.nodes.correlations(node, reach)), places, fitted
            )
            for some, group in priors.groups(kriging, draws, mu, metrics.information, metrics.precision):
                H[some] = group.draw(rng)
    return (H - sample.centre) / sample.scale

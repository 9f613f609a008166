"""What the fitted units say of a unit's H, before its own metrics: a regression on their residuals."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy  # loads scipy.sparse on first use

from lacsh._kernels.vecchia import factor_rows
from lacsh.data import NewUnits, geography
from lacsh.model.field import SparseField
from lacsh.model.places import NEIGHBOURS, Places, by_members, with_neighbours
from lacsh.summaries.sample import Sample
from lacsh.summaries.spatial import Nodes
from lacsh.summaries.surface import regression, surface

UNITS_PER_FACTOR, MOST_FACTORS = 24_000, 8  # the more units, the less the variances differ between draws
SMALL_GROUP = 50  # units, up to which one search for neighbours serves every group


class Prior(NamedTuple):
    """For some draws, the mean and variance of H less X beta, each (one of those draws, unit)."""

    draws: np.ndarray
    means: np.ndarray
    variances: np.ndarray


def priors(sample: Sample, new: NewUnits | None = None) -> Iterator[Prior]:
    """Of each new unit given the fitted ones, or else of each fitted one given the others."""
    field, fitted = sample.problem.field, sample.data.units
    replaces = np.arange(len(fitted)) if new is None else fitted.get_indexer(pd.Index(new.same_as))
    if isinstance(field, SparseField):
        yield from _Sparse(sample, field).priors(replaces, new)
    elif field.spatial:
        nodes, distances = Nodes(sample), None if new is None else field.distances_to(new)
        residuals = surface(sample) - regression(sample)
        variance = sample["sigma2_H"] * nodes.stretch[:, None]
        for node, draws in nodes:
            correlations = None if distances is None else nodes.correlations(node, distances)
            slopes, left = nodes.inverse(node).regress_each(replaces, correlations)
            yield Prior(draws, residuals[draws] @ slopes.T, variance[draws] * left + sample.nugget[draws])
    else:
        yield Prior(
            np.arange(sample.size),
            np.zeros((sample.size, len(replaces))),
            sample["sigma2_H"].repeat(len(replaces), 1),
        )


def priors_without(sample: Sample, group: np.ndarray) -> Iterator[Prior]:
    """Of each fitted unit given those of the other groups, under a sparse field."""
    field = sample.problem.field
    assert isinstance(field, SparseField)
    kriging, everyone = _Sparse(sample, field), np.arange(field.size)
    near = field.places.nearest(everyone, everyone, NEIGHBOURS + SMALL_GROUP)
    others = np.argsort(group[near] == group[:, None], axis=1, kind="stable")[:, :NEIGHBOURS]
    near = np.take_along_axis(near, others, axis=1)
    for large in np.unique(group[(group[near] == group[:, None]).any(axis=1)]):
        members = everyone[group == large]
        near[members] = with_neighbours(
            members, field.places.nearest(members, everyone[group != large], NEIGHBOURS)
        )[:, :-1]
    members = with_neighbours(everyone, near)
    apart = field.places.apart(members)
    for draws, ratio, phi in kriging.groups():
        yield kriging.prior(draws, *kriging.from_neighbours(members, apart, ratio, phi))


class _Sparse:
    """It regresses on the composite, whose covariance is noise times C, and then takes tau2 out."""

    def __init__(self, sample: Sample, field: SparseField) -> None:
        self.sample, self.field = sample, field
        self.residuals, self.noise = sample.composite() - regression(sample), sample["tau2"] + sample.nugget
        # In a draw of long range the field has a level of its own, which its group's range would not carry.
        self.level = self.residuals.mean(axis=1, keepdims=True)
        self.residuals -= self.level

    def groups(self) -> Iterator[tuple[np.ndarray, float, float]]:
        """Draws whose fields are of like strength, with their typical ratio and phi."""
        lattice, log_phi = self.field.lattice(), np.log(self.sample["phi"][:, 0])
        x = np.log((self.sample["sigma2_H"] / self.noise)[:, 0] * lattice.semivariances(log_phi))
        count = np.clip(UNITS_PER_FACTOR // self.field.size, 1, min(MOST_FACTORS, len(x)))
        for draws in np.array_split(np.argsort(x), count):
            middle = np.clip(np.median(log_phi[draws], keepdims=True), lattice.lowest, lattice.highest)
            yield draws, np.exp(np.median(x[draws])) / lattice.semivariances(middle)[0], np.exp(middle[0])

    def prior(self, draws: np.ndarray, slopes: Any, left: np.ndarray) -> Prior:
        variances = np.maximum(self.noise[draws] * left - self.sample["tau2"][draws], 0)
        return Prior(draws, self.level[draws] + (slopes @ self.residuals[draws].T).T, variances)

    def priors(self, replaces: np.ndarray, new: NewUnits | None) -> Iterator[Prior]:
        field, present = self.field, replaces >= 0
        back = np.argsort(np.argsort(~present, kind="stable"))
        if new is not None:
            assert new.coordinates is not None
            places = Places(
                np.vstack([field.places.values, geography.points(new.coordinates)[~present] / 1000])
            )
            units = np.arange(field.size, len(places.values))
            members = with_neighbours(units, places.nearest(units, np.arange(field.size), NEIGHBOURS))
            apart = places.apart(members)
        for draws, ratio, phi in self.groups():
            parts = [self._given_the_rest(replaces[present], ratio, phi)] if present.any() else []
            if not present.all():
                parts.append(self.from_neighbours(members, apart, ratio, phi))
            slopes, left = zip(*parts, strict=True)
            yield self.prior(draws, scipy.sparse.vstack(slopes, "csr")[back], np.concatenate(left)[back])

    def _given_the_rest(self, units: np.ndarray, ratio: float, phi: float) -> tuple[Any, np.ndarray]:
        """With W = A'A, unit i has the slopes -W_ij / W_ii, and the variance 1 / W_ii."""
        A = self.field.places.conditioning.factor(self.field.name, ratio, phi)[0]
        own = by_members(np.ones(len(units)), units[:, None], self.field.size)
        rows, left = (A @ own.T).T @ A, 1 / (own @ (A * A).sum(axis=0))
        return own - scipy.sparse.diags_array(left) @ rows, left

    def from_neighbours(
        self, members: np.ndarray, apart: np.ndarray, ratio: float, phi: float
    ) -> tuple[Any, np.ndarray]:
        rows = factor_rows(self.field.name, apart, ratio, phi)
        return by_members(-rows[:, :-1] / rows[:, -1:], members[:, :-1], self.field.size), rows[:, -1] ** -2

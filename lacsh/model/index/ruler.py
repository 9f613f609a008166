"""The ruler: directions, transforms and pillars, settled from the metrics alone and frozen with the run."""

from __future__ import annotations

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data import Data
from lacsh.data.scales import TRANSFORMS, transformed
from lacsh.errors import InputError, listing
from lacsh.model.index import factors, suspects
from lacsh.model.index.directions import Directions
from lacsh.model.index.factors import Factors, VariancePriors
from lacsh.model.index.learning import correlations, learn_lines
from lacsh.model.index.lines import Line
from lacsh.model.shrinkage import noise_share_of
from lacsh.model.spec import Anchor

FEWEST_TO_LEARN = 20  # units
WIDEST_SCALES = 1e6  # the ratio of two sds, past which their covariance cannot be inverted safely
REPEAT = 0.99  # the correlation above which two metrics are averaged
SHRINKAGE = 1e-3  # of the correlations toward zero, since with more metrics than units they are singular


@dataclass(frozen=True, eq=False)
class Ruler:
    """A metric is turned by its sign, then put on its line. Repeats are averaged into one column.

    Each pillar's columns are consecutive. Cells are (position in `data.indexed`, metric).
    """

    transforms: dict[str, str]  # as declared, by metric; "none" too where the line is learnt
    signs: np.ndarray
    agreement: np.ndarray  # each metric's loading on the first principal component, after its sign
    lines: list[Line]
    column: np.ndarray  # of each metric
    covariance: np.ndarray  # of the columns
    spare: np.ndarray  # the variance of a metric about its column, by column
    noise_share: float
    point: Factors  # near the posterior's mode
    suspects: np.ndarray
    drops_suspects: bool

    @classmethod
    def learn(cls, data: Data, anchor: Anchor | None, drop_suspects: bool) -> Ruler:
        directions = Directions.of(data, anchor)
        directions.check(data, anchor, data.pillar_weights is not None)
        ruler = cls._of(data, data.given_metrics, directions)
        if not drop_suspects:
            return ruler
        ruler = replace(ruler, drops_suspects=True)
        rest = ruler.given(data)
        if constant := listing(rest.columns[rest.nunique() < 2]):
            raise InputError(
                f"Without its suspect values, {constant} is constant. Leave it out, or keep them."
            )
        again = cls._of(data, rest, directions)
        return replace(again, suspects=ruler.suspects, drops_suspects=True)

    @classmethod
    def _of(cls, data: Data, given: pd.DataFrame, directions: Directions) -> Ruler:
        declared, units = data.transforms, len(given)
        transforms = {name: declared.get(name, "none") for name in map(str, given)}
        values = directions.signs * transformed(given, transforms)
        learns = data.standardize and units >= FEWEST_TO_LEARN
        varies = np.nanmin(values, axis=0) < np.nanmax(values, axis=0)
        lines, filled = learn_lines(values, [learns and name not in declared for name in transforms] & varies)
        S = correlations(filled)
        noise_share, named = noise_share_of(S), _declared_pillars(data)
        column = _repeats(S, named) if data.standardize else np.arange(len(S))
        if not data.standardize:  # only centred, since the model has no intercepts
            sd = np.array([np.ptp(line.knots) for line in lines])
            if sd.max() > WIDEST_SCALES * sd.min():
                raise InputError(
                    f"The sd of {given.columns[int(sd.argmax())]} is over a million times that of "
                    f"{given.columns[int(sd.argmin())]}. Rescale the metrics, or leave standardize on."
                )
            lines = [Line.straight(line.knots[0], 1) for line in lines]
            filled, S = filled * sd, S * np.outer(sd, sd)

        averaging = factors.averaging(column)
        covariance = averaging.T @ S @ averaging
        covariance += SHRINKAGE * (np.diag(np.diag(covariance)) - covariance)
        pillar = named[averaging.argmax(axis=0)]
        if len(np.unique(pillar)) == 1:  # none are declared, or one that is the index itself
            pillar = factors.clusters(covariance, units)
        order = np.argsort(pillar, kind="stable")
        column, averaging = np.argsort(order)[column], averaging[:, order]
        covariance = covariance[np.ix_(order, order)]
        priors = VariancePriors.of(noise_share, np.diag(covariance))
        point, _ = factors.start(covariance, pillar[order]).fitted(covariance, units, priors)

        surprising = suspects.surprising(filled @ averaging, point.covariance())[:, column]
        return cls(
            transforms=transforms,
            signs=directions.signs,
            agreement=directions.loadings,
            lines=lines,
            column=column,
            covariance=covariance,
            spare=np.maximum(np.diag(S) @ averaging - np.diag(covariance), 1e-9),
            noise_share=noise_share,
            point=point,
            suspects=np.argwhere((surprising & ~np.isnan(values)) | suspects.far_out(values)),
            drops_suspects=False,
        )

    @property
    def priors(self) -> VariancePriors:
        return VariancePriors.of(self.noise_share, np.diag(self.covariance))

    def given(self, data: Data) -> pd.DataFrame:
        """The metrics that the index is fitted to, in the user's units."""
        dropped = np.zeros(data.given_metrics.shape, bool)
        dropped[*self.suspects.T] = self.drops_suspects
        return data.given_metrics.mask(dropped)

    def turned(self, given: pd.DataFrame) -> np.ndarray:
        """Some or all of the metrics, from the user's units to those of their lines' knots."""
        return self.signs[self._positions(given)] * transformed(given, self.transforms)

    def measure(self, given: pd.DataFrame) -> pd.DataFrame:
        """Some or all of the metrics, from the user's units to the index's scale."""
        columns = [
            self.lines[j].forward(y)
            for j, y in zip(self._positions(given), self.turned(given).T, strict=True)
        ]
        return pd.DataFrame(np.reshape(columns, given.shape[::-1]).T, given.index, given.columns)

    def to_user(self, j: int, z: np.ndarray) -> np.ndarray:
        """Values of metric j, from the index's scale to the user's units."""
        line, kind = self.lines[j], list(self.transforms.values())[j]
        y = self.signs[j] * line.backward(z)
        if line.learnt and (self.signs[j] * line.knots >= 0).all():  # the tails know no natural bound
            return np.maximum(y, 0)
        return TRANSFORMS[kind].backward(y)

    def columns(self, given: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """All the metrics as (unit, column), with NaN in the gaps; and the variance that heaps leave."""
        z, spare = self.measure(given).to_numpy(), np.zeros(given.shape)
        for j, (line, y) in enumerate(zip(self.lines, self.turned(given).T, strict=True)):
            spare[:, j] = np.r_[line.variance, 0][line.heap_of(y)]
        return self._averaged(z), np.nan_to_num(self._averaged(spare))

    def _averaged(self, values: np.ndarray) -> np.ndarray:
        return pd.DataFrame(values.T).groupby(self.column).mean().to_numpy().T

    def _positions(self, given: pd.DataFrame) -> np.ndarray:
        return pd.Index(list(self.transforms)).get_indexer(given.columns)

    def to_plain(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Ruler:
        def arrays(fields: dict[str, Any]) -> dict[str, Any]:
            return {key: np.array(item) if isinstance(item, list) else item for key, item in fields.items()}

        parts: dict[str, Any] = {
            "lines": [Line(**arrays(line)) for line in plain["lines"]],
            "point": Factors(**arrays(plain["point"])),
            "suspects": np.array(plain["suspects"], int).reshape(-1, 2),
        }
        return cls(**arrays(plain) | parts)


def _declared_pillars(data: Data) -> np.ndarray:
    """A number for each metric's pillar; the same for all if none is declared."""
    number = {name: k for k, members in enumerate(data.pillars.values()) for name in members}
    return np.array([number.get(name, 0) for name in map(str, data.metrics)])


def _repeats(S: np.ndarray, pillar: np.ndarray) -> np.ndarray:
    """Each metric's column: that of the first metric of its pillar that it repeats. Two must remain."""
    first = np.arange(len(S))
    for j in range(len(S)):
        alike = (S[j, :j] > REPEAT) & (pillar[:j] == pillar[j]) & (first[:j] == np.arange(j))
        first[j] = alike.argmax() if alike.any() else j
    return np.unique(first, return_inverse=True)[1] if first.any() else np.arange(len(S))

"""The map from the user's units to the model's scale, and back."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from lacsh.data.frames import cells
from lacsh.errors import InputError


class Transform(NamedTuple):
    forward: Callable[[np.ndarray], np.ndarray]
    backward: Callable[[np.ndarray], np.ndarray]
    domain: str = "values of a usual size"


TRANSFORMS = {
    "none": Transform(np.positive, np.positive),
    "log": Transform(np.log, np.exp, "values above zero"),
    # A draw below zero on the root scale is read as zero, so that the way back keeps the order.
    "sqrt": Transform(np.sqrt, lambda root: np.maximum(root, 0) ** 2, "values of zero or more"),
    "cube": Transform(lambda x: x**3, np.cbrt),
    "log1p": Transform(np.log1p, np.expm1, "values above -1"),
    "logit": Transform(logit, expit, "shares strictly between 0 and 1 (divide percentages by 100)"),
}
LARGEST = 1e150  # beyond this a sum of squares overflows


def _forward(frame: pd.DataFrame, transforms: Mapping[str, str]) -> tuple[np.ndarray, np.ndarray]:
    raw = frame.to_numpy(float)
    values = raw.copy()
    with np.errstate(all="ignore"):
        for j, name in enumerate(frame.columns):
            values[:, j] = TRANSFORMS[transforms.get(name, "none")].forward(raw[:, j])
    return values, ~(np.abs(values) < LARGEST) & ~np.isnan(raw)


def outside_domain(frame: pd.DataFrame, transforms: Mapping[str, str]) -> np.ndarray:
    """Where a cell's transform cannot take it."""
    return _forward(frame, transforms)[1]


def transformed(frame: pd.DataFrame, transforms: Mapping[str, str]) -> np.ndarray:
    """Each column under its transform. Cells outside a transform's domain are refused by name."""
    values, bad = _forward(frame, transforms)
    if bad.any():
        kind = transforms.get(frame.columns[int(bad.any(axis=0).argmax())], "none")
        subject = "A fit" if kind == "none" else f"The {kind} transform"
        raise InputError(
            f"{subject} needs {TRANSFORMS[kind].domain}, but {cells(frame, bad)}. "
            "Choose another transform, or declare such values as missing."
        )
    return values


@dataclass(frozen=True)
class Scale:
    """Column by column, model value = (transform(x) - centre) / spread. A negative spread reverses."""

    transforms: dict[str, str]
    centre: np.ndarray
    spread: np.ndarray

    @classmethod
    def of(
        cls, frame: pd.DataFrame, transforms: Mapping[str, str], standardize: bool, reverse: Collection[str]
    ) -> Scale:
        """The scale that gives the fitted units in `frame` mean 0 and sd 1, or only transforms them."""
        values = transformed(frame, transforms)
        for name, count in zip(frame.columns, (~np.isnan(values)).sum(axis=0), strict=True):
            if count < 3:
                raise InputError(f"{name!r} has values for only {count} of the {len(frame)} fitted units.")
        centre, spread = np.nanmean(values, axis=0), np.nanstd(values, axis=0, ddof=1)
        if (constant := spread <= 1e-13 * np.abs(centre)).any():
            j = int(constant.argmax())
            raise InputError(
                f"{frame.columns[j]!r} is constant: it is {frame.iloc[:, j].max():g} for all of the "
                f"{len(frame)} fitted units, so it cannot tell them apart. Leave it out."
            )
        if not standardize:
            centre, spread = np.zeros_like(centre), np.ones_like(spread)
        signs = [-1.0 if name in reverse else 1.0 for name in frame.columns]
        return cls({name: transforms.get(name, "none") for name in frame.columns}, centre, spread * signs)

    def to_model(self, frame: pd.DataFrame) -> pd.DataFrame:
        values = (transformed(frame, self.transforms) - self.centre) / self.spread
        return pd.DataFrame(values, frame.index, frame.columns, copy=False)

    def from_model(self, values: np.ndarray) -> np.ndarray:
        """Back to the user's units, for an array whose last axis runs over the columns."""
        result = values * self.spread + self.centre
        for j, kind in enumerate(self.transforms.values()):
            result[..., j] = TRANSFORMS[kind].backward(result[..., j])
        return result

"""One fit's inputs, checked against each other, and the layout of its draws."""

from __future__ import annotations

import math
from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from lacsh.errors import InputError
from lacsh.model.design import Design
from lacsh.model.shrinkage import noise_share, weight_for
from lacsh.model.space import distances_for
from lacsh.model.spec import Anchor, Model, Priors
from lacsh.sampling.settings import Settings

if TYPE_CHECKING:
    from lacsh.data import Data


class Layout:
    """Where each variable lies in a row of draws. Sigma_Y is stored as its lower triangle, row by row."""

    def __init__(self, shapes: dict[str, tuple[int, ...]]) -> None:
        self.shapes = shapes
        self.slices: dict[str, slice] = {}
        self.width = 0
        for name, shape in shapes.items():
            size = math.comb(shape[0] + 1, 2) if name == "Sigma_Y" else math.prod(shape)
            self.slices[name] = slice(self.width, self.width + size)
            self.width += size

    def take(self, name: str, rows: np.ndarray) -> np.ndarray:
        """One variable out of whole rows."""
        return self.unpack(name, rows[..., self.slices[name]])

    def unpack(self, name: str, columns: np.ndarray) -> np.ndarray:
        """A variable's stored columns, on the last axis, in its own shape."""
        if name != "Sigma_Y":
            return columns.reshape(columns.shape[:-1] + self.shapes[name])
        row, column = np.indices(self.shapes[name])
        long, short = np.maximum(row, column), np.minimum(row, column)
        return columns[..., long * (long + 1) // 2 + short]


@dataclass(frozen=True)
class Problem:
    """What the draws depend on. With no anchor, the warm-up picks one from the declared directions."""

    data: Data
    model: Model
    priors: Priors
    anchor: Anchor | None
    settings: Settings

    @classmethod
    def build(
        cls,
        data: Data,
        anchor: Anchor | Hashable | None = None,
        model: Model | str | None = None,
        priors: Priors | str | None = None,
        settings: Settings | None = None,
    ) -> Problem:
        """Resolve names and defaults, and refuse what cannot be fitted."""
        settings = settings or Settings()
        for name, given, kind in (("model", model, Model), ("priors", priors, Priors)):
            if not isinstance(given, str | kind | None):
                raise InputError(f"{name} must be a name or a lacsh.{kind.__name__}(...), not {given!r}.")
        model = (Model.named(model) if isinstance(model, str) else model or Model()).resolved(data)
        if priors is None:
            priors = "paper" if model.uses("lagged_metrics") else "default"
        priors = Priors(priors) if isinstance(priors, str) else priors
        design, metrics = Design.of(data, model), data.metrics.to_numpy()
        design.check()
        noise = noise_share(metrics)
        weight = weight_for(metrics, design.fixed.T, noise)
        priors = priors.resolved(len(metrics), np.nanvar(metrics, axis=0, ddof=1), weight, noise)
        return cls(data, model, priors, _checked_anchor(anchor, data, settings), settings)

    @cached_property
    def design(self) -> Design:
        return Design.of(self.data, self.model)

    def distances(self) -> np.ndarray | None:
        return distances_for(self.data, self.model)

    @property
    def columns(self) -> list[str]:
        """The names of X's columns, and so of beta."""
        return self.design.names

    @cached_property
    def layout(self) -> Layout:
        units, metrics = self.data.metrics.shape
        shapes = {"H": (units,), "a": (metrics,), "w": (metrics,), "tau2": (), "Sigma_Y": (metrics, metrics)}
        shapes |= {"beta": (len(self.columns),), "sigma2_H": ()}
        if self.model.correlation != "none":
            shapes["phi"] = ()
        if self.design.propensity_terms:
            shapes |= {"gamma": (self.data.Z.shape[1],), "sigma2_T": ()}
        if missing := int(np.isnan(self.data.metrics.to_numpy()).sum()):
            shapes["missing"] = (missing,)
        return Layout(shapes)


def _checked_anchor(anchor: Anchor | Hashable | None, data: Data, settings: Settings) -> Anchor | None:
    if anchor is None:
        if data.lower_is_better is None:
            raise InputError(
                "Nothing says which way is up. Name an anchor, a unit that is clearly low, or give Data "
                "lower_is_better (an empty list if every metric rises with well-being)."
            )
        return None
    anchor = anchor if isinstance(anchor, Anchor) else Anchor(anchor)
    unit = data.find(anchor.unit)
    if unit not in data.units:
        raise InputError(f"The anchor {unit} lacks the treatment or a covariate, so it is not in the fit.")
    if anchor.kind != "sign" and settings.sampler != "gibbs":
        raise InputError(f"A {anchor.kind} anchor needs sampler='gibbs'.")
    return replace(anchor, unit=unit)

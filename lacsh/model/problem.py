"""One fit's inputs, checked against each other, and the parts of its model."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lacsh.data import Data
from lacsh.errors import InputError
from lacsh.model.design import Design
from lacsh.model.field import Field, field_for
from lacsh.model.measurement import Measurement
from lacsh.model.parameters import Layout
from lacsh.model.shrinkage import noise_share, weight_for
from lacsh.model.spec import Anchor, Model, Priors
from lacsh.options import Settings


@dataclass(frozen=True)
class Problem:
    """What the draws depend on. With no anchor, the warm-up picks one from the declared directions.

    `asked_priors` are `priors` as they were given, before the data and the model filled them in.
    """

    data: Data
    model: Model
    priors: Priors
    anchor: Anchor | None
    settings: Settings
    asked_priors: Priors | None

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
        asked = Priors(priors) if isinstance(priors, str) else priors
        design, metrics = Design.of(data, model), data.metrics.to_numpy()
        design.check()
        noise = noise_share(metrics)
        weight = weight_for(metrics, design.fixed.T, noise)
        priors = asked or Priors("paper" if model.uses("lagged_metrics") else "default")
        priors = priors.resolved(len(metrics), np.nanvar(metrics, axis=0, ddof=1), weight, noise)
        return cls(data, model, priors, _checked_anchor(anchor, data, settings), settings, asked)

    @cached_property
    def measurement(self) -> Measurement:
        return Measurement(self.data.metrics)

    @cached_property
    def design(self) -> Design:
        return Design.of(self.data, self.model)

    @cached_property
    def field(self) -> Field:
        return field_for(self.data, self.model.correlation)

    @cached_property
    def layout(self) -> Layout:
        """The order is part of the stored format."""
        parameters = [*self.measurement.parameters, *self.design.parameters, *self.field.parameters]
        if self.model.has_propensity:
            parameters += self.design.treatment.parameters
        return Layout([*parameters, *self.measurement.cells])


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

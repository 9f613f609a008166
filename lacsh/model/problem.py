"""One fit's inputs, checked against each other, and the parts of its model."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from lacsh.data import Data, NewUnits, geography
from lacsh.errors import InputError, listing
from lacsh.model.design import Design
from lacsh.model.field import DenseField, Field, check_dense, field_for
from lacsh.model.index.compact import COMPACT_ABOVE, CompactMeasurement
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.model.index.ruler import Ruler
from lacsh.model.measurement import Measurement
from lacsh.model.parameters import Layout, Parameter
from lacsh.model.shrinkage import noise_share
from lacsh.model.spec import Anchor, Model, Priors
from lacsh.options import Settings, whole_number

MOST_CHAIN_SWEEPS = 4000  # in one iteration of all the chains, which a stop has to wait for
MOST_CHAIN_WARMUP = 400_000  # a stop also waits for the tuning between two stages, which reads their draws
WARMUP_GIGABYTES = 1
# A warm-up may run more chains than were asked for. Up to this many of this length, it is never refused.
WARMUP_CHAINS, LONGEST_USUAL_WARMUP = 8, 2000


@dataclass(frozen=True)
class Problem:
    """What the draws depend on. The default model has a `ruler`, and the paper's joint model has none.

    `asked_priors` are `priors` as they were given, before the data and the model filled them in.
    """

    data: Data
    model: Model
    priors: Priors
    anchor: Anchor | None
    settings: Settings
    asked_priors: Priors | None
    ruler: Ruler | None

    @classmethod
    def build(
        cls,
        data: Data,
        anchor: Anchor | Hashable | None = None,
        model: Model | str | None = None,
        priors: Priors | str | None = None,
        settings: Settings | None = None,
        joint: bool | None = None,
        drop_suspects: bool = False,
    ) -> Problem:
        """Resolve names and defaults, and refuse what cannot be fitted."""
        settings = settings or Settings()
        for name, given, kind in (("model", model, Model), ("priors", priors, Priors)):
            if not isinstance(given, str | kind | None):
                raise InputError(f"{name} must be a name or a lacsh.{kind.__name__}(...), not {given!r}.")
        chosen = Model.named(model) if isinstance(model, str) else model or Model()
        model = chosen.resolved(data)
        Design.of(data.fitted, model).check()
        asked, anchor = Priors(priors) if isinstance(priors, str) else priors, _found_anchor(anchor, data)
        joint = _is_joint(joint, model, asked, anchor, settings)
        if joint and settings.sparse:
            raise InputError("The joint model's field is dense. sparse=True applies to the default model.")
        if joint or type(field_for(data, model.correlation, settings.sparse)) is DenseField:
            check_dense(len(data.units) + len(data.outside))
        if not joint:
            if chosen.terms is None and data.treatment is not None and data.treatment.nunique() == 2:
                model = Model.named("linear", model.correlation)  # the square of a yes or no is itself
            ruler = Ruler.learn(data, anchor, bool(drop_suspects))
            return cls(data, model, asked or Priors(), anchor, settings, asked, ruler)

        if drop_suspects or data.pillar_weights is not None:
            raise InputError(
                "pillar_weights and drop_suspects apply to the default model, not the joint one."
            )
        metrics = data.metrics.to_numpy()
        variances, noise = np.nanvar(metrics, axis=0, ddof=1), noise_share(metrics)
        priors = (asked or Priors.usual(model)).resolved(len(metrics), variances, noise)
        settings = _joint_settings(settings, anchor, data)
        return cls(data, model, priors, anchor, settings, asked, None)

    def within_limits(self) -> Problem:
        """Refuse settings that are too much for a new run: alone, together or for these data."""
        Settings.among(vars(self.settings))
        if self.field.spatial and self.data.coordinates is not None:
            geography.refuse_metres(self.data.coordinates, "x and y", "divide them by 1,000")
        chains, sweeps = self.settings.chains, self.settings.sweeps or 1
        whole_number("chains times sweeps", chains * sweeps, 1, MOST_CHAIN_SWEEPS)
        whole_number("chains times warmup", chains * (self.settings.warmup or 1), 1, MOST_CHAIN_WARMUP)
        rows = max(chains, WARMUP_CHAINS) * (self.settings.warmup or LONGEST_USUAL_WARMUP)
        gigabytes = 8 * rows * self.layout.width / 1e9 if rows > WARMUP_CHAINS * LONGEST_USUAL_WARMUP else 0
        if gigabytes > WARMUP_GIGABYTES:
            raise InputError(
                f"The warm-up's draws could take {gigabytes:,.1f} GB, and the limit is "
                f"{WARMUP_GIGABYTES} GB. Ask for a shorter warmup or fewer chains."
            )
        return self

    @property
    def joint(self) -> bool:
        return self.ruler is None

    @property
    def sampler(self) -> str:
        return self.settings.sampler or "modular"

    @cached_property
    def measurement(self) -> Measurement:
        if self.ruler is None:
            return Measurement(self.data, self.data.metrics)
        kind = CompactMeasurement if len(self.data.indexed) > COMPACT_ABOVE else IndexMeasurement
        return kind(self.data, self.ruler)

    @cached_property
    def fitted(self) -> NewUnits:
        """The tables of `data.units`, on this model's scale."""
        return self.measurement.on_scale(self.data.fitted)

    @cached_property
    def design(self) -> Design:
        return Design.of(self.fitted, self.model)

    @cached_property
    def field(self) -> Field:
        return field_for(self.data, self.model.correlation, False if self.joint else self.settings.sparse)

    @cached_property
    def layout(self) -> Layout:
        """The order is part of the stored format."""
        parameters = [*self.measurement.parameters, *self.design.parameters, *self.field.parameters]
        if self.field.spatial and not self.joint:
            parameters.append(Parameter("sigma2_V", positive=True, summarised=True))
        if self.model.has_propensity:
            parameters += self.design.treatment.parameters
        return Layout([*parameters, *self.measurement.cells])

    @property
    def left_out(self) -> pd.DataFrame:
        """`data.left_out`, less the units without a place, which the default model ranks."""
        table = self.data.left_out
        return table[(table["kind"] == "column") | ~table["name"].isin(self.measurement.units)]


def _found_anchor(anchor: Anchor | Hashable | None, data: Data) -> Anchor | None:
    if anchor is None:
        if data.lower_is_better is None:
            raise InputError(
                "Nothing says which way is up. Name an anchor, a unit that is clearly low, or give Data "
                "lower_is_better (an empty list if every metric rises with well-being)."
            )
        return None
    anchor = anchor if isinstance(anchor, Anchor) else Anchor(anchor)
    return replace(anchor, unit=data.find(anchor.unit))


def _is_joint(
    joint: object, model: Model, priors: Priors | None, anchor: Anchor | None, settings: Settings
) -> bool:
    """Whatever only the joint model has selects it."""
    if not isinstance(joint, bool | np.bool_ | None):
        raise InputError(f"joint must be True or False, not {joint!r}.")
    selectors = {
        "the paper's priors, nu or Psi": priors is not None and priors.needs_joint,
        "a named sampler": settings.sampler is not None,
        "lagged metrics among the terms": model.uses("lagged_metrics"),
        "an anchor that is not a sign": anchor is not None and anchor.kind != "sign",
    }
    reasons = [reason for reason, found in selectors.items() if found]
    if reasons and joint is not None and not joint:
        raise InputError(f"joint=False cannot go with {listing(reasons)}, which only the joint model has.")
    return bool(joint or reasons)


def _joint_settings(settings: Settings, anchor: Anchor | None, data: Data) -> Settings:
    """With the sampler named, once the anchor is known to suit it."""
    needs_gibbs = anchor is not None and anchor.kind != "sign"
    if anchor is not None and anchor.unit not in data.units:
        lacking = "a place" if anchor.unit in data.unplaced else "the treatment or a covariate"
        raise InputError(f"The anchor {anchor.unit} lacks {lacking}, so it is not in the joint fit.")
    if anchor is not None and needs_gibbs and settings.sampler == "collapsed":
        raise InputError(f"A {anchor.kind} anchor needs sampler='gibbs'.")
    return replace(settings, sampler=settings.sampler or ("gibbs" if needs_gibbs else "collapsed"))

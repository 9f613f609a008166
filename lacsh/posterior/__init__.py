"""`Posterior`: every question that can be put to a run's draws. It samples nothing and writes nothing."""

from __future__ import annotations

from functools import cached_property

import pandas as pd

from lacsh.notes import Kind, Note
from lacsh.posterior.areas import AreaQuestions
from lacsh.posterior.checks import CheckQuestions
from lacsh.posterior.makeup import MakeupQuestions
from lacsh.posterior.policy import PolicyQuestions
from lacsh.posterior.ranking import RankingQuestions
from lacsh.summaries import display, makeup, misfit, trust
from lacsh.summaries.convergence import extremes
from lacsh.summaries.table import wrapped


class Posterior(RankingQuestions, AreaQuestions, MakeupQuestions, PolicyQuestions, CheckQuestions):
    """A posterior sample. Summaries are DataFrames that print their notes, kept in `attrs["notes"]`.

    Scores are in index units (one sd over the fitted units), doses in the user's own, and `low` and `high`
    bound a central interval of probability `level`. `draws[name]` has the raw draws.
    """

    @cached_property
    def warnings(self) -> tuple[Note, ...]:
        """Every reason to doubt the results, in plain sentences, the gravest first."""
        if not self.draws.length:
            return self.caveats
        doubts = [*self._contradictions, *trust.blurred_by_anchor(self.tuning.get("mirrored", 0))]
        if self.joint or len(self.data.pillars) < 2:  # pillars are the answer to several factors
            doubts += trust.competing_factors(self._costly)
        if self.joint:
            doubts += trust.far_from_common_factor(self._costly) + trust.lagged_metrics_in_model(self.model)
        return (*self.caveats, *(Note(text, Kind.WARNING) for text in doubts + self._harmless))

    @property
    def _harmless(self) -> list[str]:
        """The warnings that bear on no rank and no effect."""
        return [*self._range_warning, *display.subset_warning(self._sample, self._ranked)]

    @cached_property
    def _misfit(self) -> misfit.Misfit:
        suspects = pd.Series(dtype=float) if self.joint else misfit.without_suspects(self._own)
        policies = self._policies if self.model.treated else None
        return misfit.judge(self._costly, self._scores, self.predictive_checks(), suspects, policies)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        """Things to know that are no cause for doubt, such as who carries the weight and suspect cells."""
        if self.joint:
            return tuple(map(Note, display.joint_remarks(self.problem, self.anchor)))
        found = makeup.remarks_on_suspects(self._part) + display.outside_remarks(self.problem)
        if self.draws.length:
            found = makeup.remarks(self._part, self._own.shares, self._own.index.point) + found
        return tuple(map(Note, found))

    def __repr__(self) -> str:
        return "\n".join(wrapped(self._lines()))

    def _repr_html_(self) -> str:
        return display.page(self._lines(), self.ranking() if self.draws.length else None)

    def _lines(self) -> list[str]:
        lines = display.heading(self.problem, self.anchor, self.draws)
        if self.converged:
            ess, rhat = extremes(self._diagnostics)
            lines.append(f"Converged: largest R-hat {rhat:.3f}, smallest ESS {ess:,.0f}")
        lines += [f"Warning: {text}" for text in self.warnings]
        return lines + [f"Note: {text}" for text in self.notes]

"""What every question starts from: the run's draws, whether they can be trusted, and the scores."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Concatenate, ParamSpec

from lacsh.errors import InputError, checks_keywords
from lacsh.model.index.measurement import IndexMeasurement
from lacsh.model.problem import Problem
from lacsh.model.spec import Anchor
from lacsh.notes import Kind, Note
from lacsh.sampling.draws import Draws
from lacsh.summaries import makeup, parameters, smoothing, trust
from lacsh.summaries.dose import Names
from lacsh.summaries.index import OwnScores
from lacsh.summaries.ranking import Scores
from lacsh.summaries.sample import MOST_DRAWS, Sample
from lacsh.summaries.table import Table

Arguments = ParamSpec("Arguments")
REMEMBERED = 16  # answers


def question(
    method: Callable[Concatenate[Any, Arguments], Table],
) -> Callable[Concatenate[Any, Arguments], Table]:
    """Mark a question whose answer is a table of the draws: it is a copy, and carries the run's caveats.

    The latest answers are remembered, since a report and its figures ask the same things again.
    """
    checked = checks_keywords(method)

    @functools.wraps(method)
    def answer(self: Base, /, *arguments: Arguments.args, **keywords: Arguments.kwargs) -> Table:
        key = _key(method, arguments, keywords)
        if (found := self._answers.get(key)) is None:
            found = checked(self, *arguments, **keywords)
            if key is not None:
                self._answers = dict([*self._answers.items(), (key, found)][-REMEMBERED:])
        table = found.copy()
        table.attrs["notes"] = (*self.caveats, *table.attrs.get("notes", ()))
        return table

    return answer


def _key(method: Callable[..., Table], arguments: tuple[Any, ...], keywords: dict[str, Any]) -> str | None:
    """The same for every way of writing one call. None unless its arguments are plain values."""
    call = inspect.signature(method).bind_partial(None, *arguments)
    call.apply_defaults()
    given = call.arguments | keywords
    plain = all(isinstance(value, str | float | int | None) for value in given.values())
    return f"{method.__qualname__}{sorted(given.items())}" if plain else None


class Base:
    def __init__(
        self,
        problem: Problem,
        draws: Draws,
        tuning: dict[str, Any],
        timing: dict[str, Any],
        *,
        target: int,
        path: Path | None = None,
        history: Sequence[Any] = (),
        jobs: int | None = 1,
        source: Path | None = None,
    ) -> None:
        self.problem, self.draws, self.tuning, self.timing = problem, draws, tuning, timing
        self.target, self.path, self.history, self.jobs = target, path, tuple(history), jobs
        self.data, self.model, self.priors = problem.data, problem.model, problem.priors
        self.settings, self.source = problem.settings, source  # the second is its study file
        self._answers: dict[str | None, Table] = {}

    @property
    def joint(self) -> bool:
        """Whether this is the paper's joint model, and not the default, which ranks by own metrics alone."""
        return self.problem.joint

    @property
    def anchor(self) -> Anchor | None:
        """The anchor given, or else a clearly low unit. None only if the run stopped before picking one."""
        if self.problem.anchor is not None:
            return self.problem.anchor
        if not self.joint:
            return Anchor(self.data.units.tolist()[self.problem.measurement.metrics.mean(axis=1).argmin()])
        picked = self.tuning.get("anchor")
        return None if picked is None else Anchor(self.data.units.tolist()[picked])

    @property
    def partial(self) -> bool:
        """Whether the run has fewer draws than were asked for."""
        return self.draws.length < self.target

    @property
    def converged(self) -> bool:
        """Whether every quantity in `diagnostics()` has R-hat under 1.01 and both ESS at 400 or more."""
        return bool(self.draws.length) and not trust.not_converged(self._diagnostics)

    @cached_property
    def caveats(self) -> tuple[Note, ...]:
        """The warnings that go with every table and figure: that the run is partial or has not converged."""
        if not self.draws.length:
            return (Note("This run is partial and has not converged: it has no draws yet.", Kind.CAVEAT),)
        done = f"This run is partial: it has {self.draws.length:,} of {self.target:,} draws per chain."
        found = [done] if self.partial else []
        return tuple(Note(text, Kind.CAVEAT) for text in found + trust.not_converged(self._diagnostics))

    @property
    def _faults(self) -> str:
        """The caveats in a few words, to mark a figure or a file with."""
        return ", ".join(
            fault
            for fault, found in (("partial run", self.partial), ("not converged", not self.converged))
            if found
        )

    @question
    def diagnostics(self) -> Table:
        """How well the chains have mixed.

        Returns
        -------
        DataFrame
            By quantity, such as `score[NOR]` or `phi`: ess_bulk, ess_tail, r_hat.
        """
        return self._diagnostics

    @question
    def summary(self, variables: Names = None, level: float = 0.9) -> Table:
        """The posterior of the parameters.

        Parameters
        ----------
        variables : str or iterable of str, optional
            Names in `draws`, or score, loading or beta_over_s. By default the loadings, the coefficients
            and the variances.
        level : float
            The probability of the intervals.

        Returns
        -------
        DataFrame
            By quantity: mean, sd, low, median, high, p_positive, ess_bulk, ess_tail, r_hat.
        """
        table = parameters.summary(self._sample, variables, level, self.jobs)
        return table.noted(*self._range_warning) if "phi" in table.index else table

    @cached_property
    def _sample(self) -> Sample:
        return Sample(self.problem, self.draws, self.tuning, MOST_DRAWS)

    @cached_property
    def _ranked(self) -> Sample:
        return self._sample.for_scores(len(self.data.outside) if self.joint else 0)

    @cached_property
    def _costly(self) -> Sample:
        return self._ranked.costly()

    @cached_property
    def _diagnostics(self) -> Table:
        return parameters.diagnostics(self._sample, self.jobs)

    @cached_property
    def _range_warning(self) -> list[Note]:
        return [Note(text, Kind.WARNING) for text in trust.unidentified_range(self._sample)]

    @cached_property
    def _scores(self) -> Scores:
        return smoothing.scores(self._ranked) if self.joint else self._own.index

    @cached_property
    def _smoothed(self) -> Scores:
        return self._scores if self.joint else smoothing.scores(self._costly, self._own.sample)

    @property
    def _part(self) -> IndexMeasurement:
        if not isinstance(self.problem.measurement, IndexMeasurement):
            raise InputError(
                "That is a question for the default model, and this fit is of the paper's joint one."
            )
        return self.problem.measurement

    @cached_property
    def _own(self) -> OwnScores:
        return OwnScores(self._ranked, self._part)

    @cached_property
    def _contradictions(self) -> list[Note]:
        return [Note(text, Kind.WARNING) for text in makeup.contradicted_directions(self.problem)]

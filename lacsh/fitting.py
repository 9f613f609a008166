"""Starting work: `fit`, `resume` and `load`, the `Fit` that they return, and `Study`."""

from __future__ import annotations

import inspect
import math
import os
from collections.abc import Hashable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from lacsh import export, geo_export, refitting
from lacsh.data import Data
from lacsh.errors import InputError, LacshError, checks_keywords, listing, refuse_unknown
from lacsh.model.index.compact import effort
from lacsh.model.problem import Problem
from lacsh.model.spec import Anchor, Model, Priors
from lacsh.options import OPTIONS, Controls, Goal, Settings, defined, documented
from lacsh.paths import Folder, relative
from lacsh.posterior import Posterior
from lacsh.runs import driving, manifest, store
from lacsh.runs.run import Ledger, Run
from lacsh.runs.store import StoredRun
from lacsh.summaries import scoring
from lacsh.summaries.sample import COSTLY_DRAWS

if TYPE_CHECKING:  # a fit of tables needs none of the readers, so `Study` loads them
    from lacsh.study.preparation import Preparation
    from lacsh.study.spec import Spec

SIDE_FIT_DRAWS = 4000  # in all, of a fit that a summary starts
MOST_GROUP_REFITS, MOST_REFITTED_UNITS = 40, 1000  # beyond these, refits would hold up leaving out groups
RESUME_OPTIONS = defined(Goal, Controls)


def fit(
    data: Data,
    anchor: Anchor | Hashable | None = None,
    *,
    model: Model | str | None = None,
    priors: Priors | str | None = None,
    joint: bool | None = None,
    pillar_weights: str | Mapping[str, float] | None = None,
    drop_suspects: bool = False,
    out: Folder | None = None,
    overwrite: bool = False,
    source: Folder | None = None,
    **options: Any,
) -> Fit:
    """Sample the posterior. Ctrl-C returns the draws so far, as a fit that is `partial`.

    Parameters
    ----------
    data : Data
    anchor : label or Anchor, optional
        A unit that is clearly low. It is needed only if the data declare no directions.
    model : Model or str, optional
        By default "quadratic", or "index" with no treatment.
    priors : Priors or {"default", "paper"}, optional
    joint : bool, optional
        Fit the paper's joint model, whose scores also follow the dose and the neighbours. By default each
        unit is ranked by its own metrics, unless another argument asks for what only the joint model has.
    pillar_weights : "equal" or dict, optional
        In place of the data's own.
    drop_suspects : bool
        Treat the cells that `Fit.suspect_cells` would list as missing.
    out : path, optional
        A folder to stream the run to. The same run already there is continued or reused, and another refused.
    overwrite : bool
        Start afresh, whatever run `out` holds.
    source : path, optional
        The study file that `data` came from, for its [report], and so that `resume` can refuse a change.
    """
    if not isinstance(data, Data):
        raise InputError(f"fit takes a lacsh.Data, not a {type(data).__name__}. Use lacsh.Data(metrics=...).")
    refuse_unknown("argument", options, [*OPTIONS, *inspect.signature(fit).parameters])
    path = None if out is None else store.locate(out)
    stored = path if path and not overwrite and store.holds_run(path) else None
    # A run that is there may be older than the limits, and is continued only by the call that began it.
    usual = {"draws": int(round(Goal.draws * effort(len(data.indexed), least=0.2), -1))}
    controls, goal = Controls.among(options, limited=not stored), Goal.among(usual | options)
    settings = Settings.among(options, limited=not stored)
    driver = driving.Driver(controls, on_disk=out is not None)
    if pillar_weights is not None:
        data = data.replace(pillar_weights=pillar_weights)
    if joint is None and stored and store.format_in(stored) == 1:
        joint = True
    problem = Problem.build(data, anchor, model, priors, settings, joint, drop_suspects)
    if not stored:
        problem.within_limits()
    if path is None:
        ledger = Ledger(goal, goal.draws, source=None if source is None else str(Path(source).absolute()))
        return driver.sample(Run(problem, ledger)).view(Fit, jobs=controls.jobs)
    with store.writing(path, overwrite):
        if overwrite or not store.holds_run(path):
            ledger = Ledger(goal, goal.draws)
            _note_source(ledger, source, path)
            return driver.start(path, problem, ledger).view(Fit, jobs=controls.jobs)
        run = StoredRun.open(path)
        driving.refuse_another_problem(run, problem)
        driving.announce_format(run, controls)
        _note_source(run.ledger, source, path)
        if not goal.open_ended and goal.draws < run.length:  # the same call always gives the same draws
            return run.view(Fit, run.draws().window(0, goal.draws), controls.jobs)
        return driver.carry_on(run, goal).view(Fit, jobs=controls.jobs)


def resume(folder: Folder, *, stored_data: bool = False, **options: Any) -> Fit:
    """Continue a stored run toward its goal.

    Any of `draws` (the new total per chain), `until_ess` and `until_rhat` sets a new goal instead, which is
    how a finished run is extended. What is not given stays as the run has it.

    Parameters
    ----------
    folder : path
        The `out` of a fit.
    stored_data : bool
        Go on with the run's own data and model, even if its study file has changed.
    """
    refuse_unknown("argument", options, [*RESUME_OPTIONS, "stored_data"])
    options = {name: value for name, value in options.items() if value is not None}
    controls, path = Controls.among(options, limited=False), store.locate(folder)
    driver = driving.Driver(controls, on_disk=True)
    store.require_run(path)
    with store.writing(path):
        run = StoredRun.open(path)
        if not stored_data:
            _refuse_changed_source(run)
        driving.announce_format(run, controls)
        goal = run.ledger.goal
        if options.keys() & {"draws", "until_ess", "until_rhat"}:
            goal = replace(goal, until_ess=None, until_rhat=None)
        goal = Goal.among(vars(goal) | options)
        if "draws" in options and goal.limit < run.length:
            raise InputError(
                f"draws={goal.draws} is the new total per chain, but {path} already holds {run.length:,}."
            )
        return driver.carry_on(run, goal).view(Fit, jobs=controls.jobs)


fit.__doc__ = f"{fit.__doc__}{documented(OPTIONS)}"
resume.__doc__ = f"{resume.__doc__}{documented(RESUME_OPTIONS)}"


def load(folder: Folder) -> Fit:
    """Open a finished, partial or still-running fit. Every file is checked, and a long run stays on disk.

    Parameters
    ----------
    folder : path
        The `out` of a fit.
    """
    return store.open_run(folder).view(Fit)


def whole_fit(data: Data, **arguments: Any) -> Fit:
    """`fit` answers Ctrl-C with the draws so far, which no summary or validation may take for a whole fit."""
    found = fit(data, **arguments)
    if found.partial:
        raise KeyboardInterrupt
    return found


def _note_source(ledger: Ledger, source: Folder | None, folder: Path) -> None:
    if source is None:
        return
    ledger.source = relative(source, folder)
    if ledger.format > 1:
        with suppress(LacshError):  # `resume` will say what is wrong with it
            ledger.source_settings = Study.read(source).spec.settings()


def _refuse_changed_source(run: StoredRun) -> None:
    ledger = run.ledger
    if ledger.source is None or not (source := run.path / ledger.source).is_file():
        return
    try:
        study = Study.read(source)
        now = study.spec.settings()
        edited = [key for key, value in (ledger.source_settings or {}).items() if now.get(key) != value]
        change = listing(edited) or manifest.data_change(run.problem.data, study.data(), ledger.format)
    except LacshError as error:
        change = f"the data, which cannot be prepared ({error})"
    if change:
        raise LacshError(
            f"{source.resolve()} has changed since the run began, in {change}. Fit it afresh, or go on "
            "with the run's own copy: stored_data=True (--stored-data)."
        )


class Fit(Posterior):
    """A `Posterior` that can also start other fits and write files."""

    def refit(self, data: Data | None = None, **arguments: Any) -> Fit:
        """Fit again.

        Parameters
        ----------
        data : Data, optional
            By default the same.
        **arguments
            Any of `lacsh.fit`'s. The others are this fit's, as far as they still apply.
        """
        data = self.data if data is None else data
        if not isinstance(data, Data):
            raise InputError(f"refit takes a lacsh.Data, not a {type(data).__name__}. See data.replace.")
        if arguments.get("joint") and data.pillar_weights is not None:
            data = data.replace(pillar_weights=None)
        return fit(data, **refitting.arguments(self, data, arguments))

    def refit_without_doses(self, low: float = -np.inf, high: float = np.inf, **arguments: Any) -> Fit:
        """Fit again without the units whose dose is in a range.

        Parameters
        ----------
        low, high : float
            Its ends, in the user's units.
        **arguments
            As for `refit`.
        """
        return self.refit(refitting.without_doses(self.data, low, high), **arguments)

    def save(self, path: Folder, overwrite: bool = False) -> None:
        """Store this fit, so that `lacsh.load` opens it and `lacsh.resume` extends it.

        Parameters
        ----------
        path : path
            A folder.
        overwrite : bool
            Replace any run that is there.
        """
        store.save(self, path, overwrite)

    def to_arviz(self) -> Any:
        """Every draw, labelled, in ArviZ's container."""
        return export.to_arviz(self)

    def to_netcdf(self, path: Folder) -> None:
        """Write what `to_arviz` gives, a piece at a time.

        Parameters
        ----------
        path : path
            The file.
        """
        export.to_netcdf(self, path)

    def to_geo(self, path: Folder, overwrite: bool = False) -> None:
        """Write the ranking, deciles, pillars and changes on the units' boundaries.

        Parameters
        ----------
        path : path
            A file that ends in .geojson or .gpkg.
        overwrite : bool
            Replace any file that is there.
        """
        geo_export.to_geo(self, path, overwrite)

    @checks_keywords
    def report(
        self,
        path: Folder,
        *,
        title: str | None = None,
        subtitle: str | None = None,
        organisation: str | None = None,
        logo: Folder | None = None,
        year: int | None = None,
        noun: str | tuple[str, str] | None = None,
        scale: str | None = None,
        goalposts: tuple[float, float] | None = None,
        peers: str | None = None,
        source: str | None = None,
        sources: Mapping[str, str] | None = None,
        units: Mapping[str, str] | None = None,
    ) -> Path:
        """Write report.html and results.xlsx with their tables and figures, and return the page's path.

        Parameters
        ----------
        path : path
            A folder.
        title, subtitle, organisation, logo, year, noun, scale, goalposts, peers, source : optional
            The keys of a study's [report]. By default as the fit's own study has them.
        sources, units : dict, optional
            By variable, where it came from and what it is measured in.
        """
        from lacsh.report import write_report  # which loads matplotlib

        names = {
            "title": title,
            "subtitle": subtitle,
            "organisation": organisation,
            "logo": logo,
            "noun": noun,
        }
        shown = {"year": year, "scale": scale, "goalposts": goalposts, "peers": peers}
        return write_report(self, path, (), **names, **shown, source=source, sources=sources, units=units)

    def _side_fit(self, data: Data, draws: int, **arguments: Any) -> Fit:
        """A refit for a summary, with at most so many draws in all."""
        arguments = refitting.arguments(self, data, arguments | {"progress": False})
        draws = min(arguments["draws"], math.ceil(draws / arguments["chains"]))
        return whole_fit(data, **arguments | {"draws": draws})

    @cached_property
    def _without_treatment(self) -> Posterior:
        return self._side_fit(self.data, SIDE_FIT_DRAWS, model=Model((), self.model.correlation))

    def _group_terms(self, members: pd.Series) -> pd.DataFrame:
        """Where importance sampling fails, as it does for large groups, fit again without the group."""
        terms = super()._group_terms(members).assign(refitted=False)
        failed = members[terms["unreliable"]].unique()
        if len(failed) > MOST_GROUP_REFITS or len(members) > MOST_REFITTED_UNITS:
            return terms
        for group in failed:
            units = members.index[members == group]
            try:
                terms = scoring.with_elpd(terms, self._elpd_without(units))
            except InputError:  # too few units are left to fit, so the group stays marked
                continue
            terms.loc[units, ["unreliable", "refitted"]] = False, True
        return terms

    def _elpd_without(self, units: pd.Index) -> pd.Series:
        """Each of these units' log predictive density, on this fit's scale, from a fit of the others."""
        data = self.data.subset(self.data.indexed.difference(units, sort=False))
        elpd = scoring.new_elpd(self._side_fit(data, COSTLY_DRAWS)._costly, self.data.as_new(units, data))
        stretch = data.metrics.std() / self.data.metrics.loc[data.units].std()  # of standardising afresh
        return elpd + self.data.metrics.loc[units].notna() @ np.log(stretch)


@dataclass(frozen=True)
class Study:
    """A validated study file. The paths in it are relative to its folder."""

    spec: Spec
    path: Path

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Study:
        """Read and validate a study file.

        Parameters
        ----------
        path : path
            The TOML file.
        """
        from lacsh.study.schema import read_spec  # which loads pydantic

        path = Path(path).expanduser()
        return cls(read_spec(path), path)

    def data(self) -> Data:
        """Read the study's files and prepare them."""
        return self._preparation().data()

    def _preparation(self) -> Preparation:
        from lacsh.study.reading import preparation

        return preparation(self.spec, self.path.parent)

    def _checked(self, data: Data) -> Data:
        """So that a bad logo is found before any sampling."""
        from lacsh.study.imprint import Imprint

        Imprint.of_study(self.spec, self.path.parent, data)
        return data

    def arguments(self) -> dict[str, Any]:
        """The study's model and sampler settings, as arguments of `lacsh.fit`."""
        return self.spec.arguments() | {"source": self.path}

    def problem(self, data: Data) -> Problem:
        """Put the settings to the tests that a fit starts with, without sampling.

        Parameters
        ----------
        data : Data
            What `data()` gave.
        """
        given = self.arguments()
        for group in (Goal, Controls):
            group.among(given)
        return Problem.build(
            self._checked(data),
            given.get("anchor"),
            given["model"],
            given.get("priors"),
            Settings.among(given),
            given.get("joint"),
            given["drop_suspects"],
        ).within_limits()

    def fit(self, **overrides: Any) -> Fit:
        """Prepare and fit.

        Parameters
        ----------
        **overrides
            Any argument of `lacsh.fit`, in place of the study's own.
        """
        return fit(self._checked(self.data()), **self.arguments() | overrides)

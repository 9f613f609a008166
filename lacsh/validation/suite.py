"""Running the validations of a fit, and reading those that are stored beside it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from lacsh import disk
from lacsh.errors import InputError, LacshError, checks_keywords, refuse_unknown
from lacsh.fitting import Fit, load
from lacsh.options import whole_number
from lacsh.paths import Folder
from lacsh.report import findings
from lacsh.report.findings import Findings
from lacsh.runs import store
from lacsh.validation import holdout, numerics, placebo, robustness
from lacsh.validation.replications import Runner

MOST_REPLICATIONS = 10_000
EXAMINERS = {
    "holdout": holdout.examine,
    "robustness": robustness.examine,
    "placebo": placebo.examine,
    "numerics": numerics.examine,
}


@checks_keywords
def validate(
    fit: Fit | Folder,
    studies: str | Iterable[str] | None = None,
    *,
    replications: int | None = None,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> dict[str, Findings]:
    """Refit many ways, to see what a fit's conclusions rest on.

    Parameters
    ----------
    fit : Fit or path
        A stored fit's refits are saved one by one, and the same call resumes.
    studies : str or iterable of str, optional
        Any of the validations: holdout, robustness, placebo and numerics. By default all.
    replications : int, optional
        Of the holdout (by default 10) and of the placebo (100).
    seed : int
    jobs : int, optional
        Processes, by default one per core. The results do not depend on it.
    scheduler : str, optional
        A Dask scheduler's address, to use instead.
    progress : bool, optional
        As for `lacsh.fit`.

    Returns
    -------
    dict of Findings
        By validation.
    """
    names = [studies] if isinstance(studies, str) else list(EXAMINERS if studies is None else studies)
    refuse_unknown("validation", names, tuple(EXAMINERS))
    if replications is not None:
        whole_number("replications", replications, 1, MOST_REPLICATIONS)
    fit = _opened(fit)
    if not fit.draws.length:
        raise LacshError("This run has no draws yet, so there is nothing to validate. Resume it first.")
    if progress is None and fit.problem.measurement.compact:  # even the first refit is a long wait
        progress = True
    runner, found = Runner(findings.folder_of(fit), seed, jobs, scheduler, progress), {}
    for name in sorted(set(names), key=list(EXAMINERS).index):
        own = runner.within(name)
        with disk.reporting(own.folder or Path(), " The refits that were saved will be reused."):
            found[name] = replace(EXAMINERS[name](fit, own, replications), draws=fit.draws.length)
            if own.folder:
                own.folder.mkdir(parents=True, exist_ok=True)
                with disk.writer_lock(own.folder):
                    disk.write(own.folder / findings.FILE, [found[name].to_bytes()])
    return found


def sections(fit: Fit | Folder) -> list[Findings]:
    """The findings that are stored with a run, as its report shows them.

    Parameters
    ----------
    fit : Fit or path
    """
    if not isinstance(fit, Fit) and not store.holds_run(store.locate(fit)):
        return []
    return findings.stored(_opened(fit))


def _opened(fit: Fit | Folder) -> Fit:
    if isinstance(fit, Fit):
        return fit
    if not (isinstance(fit, str) or hasattr(fit, "__fspath__")):
        raise InputError(f"Give a fit or its folder, not a {type(fit).__name__}.")
    return load(fit)

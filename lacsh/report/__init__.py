"""The report: one offline page, beside its tables and figures."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import matplotlib.style

from lacsh.errors import InputError, LacshError, unknown
from lacsh.plots import style
from lacsh.posterior import Posterior
from lacsh.report import checks, inputs, makeup, policy, ranking
from lacsh.report.files import listed, write_folder
from lacsh.report.page import Page
from lacsh.runs import manifest, store
from lacsh.summaries.display import model_name

FORMATS = ("svg", "pdf", "png")
POLICY_CHAPTERS = (policy.curves_chapter, policy.balance_chapter, policy.shift_chapter)


def write_report(fit: Posterior, path: str | os.PathLike[str], formats: str | Iterable[str] = ()) -> Path:
    """Write report.html, ranking.csv, tables/ and figures/ into a folder, and return the page's path.

    Parameters
    ----------
    fit : Fit
    path : path
        The folder.
    formats : str or iterable of str
        Figures are SVG, and also any of "pdf" and "png" that is named here or that an earlier report had.
    """
    folder, formats = Path(path), [formats] if isinstance(formats, str) else list(formats)
    for kind in formats:
        if kind not in FORMATS:
            raise unknown("format", kind, FORMATS)
    _check_folder(fit, folder)
    if not fit.draws.length:
        raise LacshError("This run has no draws yet, so there is nothing to report. Resume it first.")
    formats += [name.rpartition(".")[2] for name in listed(folder)]
    page = Page(fit, [kind for kind in FORMATS[1:] if kind in formats])
    treated = fit.model.treated
    chapters: list[Callable[[Page], None]] = [
        ranking.ranking_chapter,
        makeup.pillars_chapter,
        ranking.metrics_chapter,
        *(POLICY_CHAPTERS if treated else ()),
        ranking.comparisons_chapter,
        checks.model_chapter,
        checks.validation_chapters,
        inputs.data_chapter,
        checks.sampler_chapter,
        inputs.settings_chapter,
    ]
    with matplotlib.style.context(["default", style.STYLE]):  # the same page whatever the user's settings
        for write in chapters:
            write(page)
    policy_name = fit.data.label("treatment") if treated else None
    return write_folder(
        folder,
        page.files,
        page.html(fit=fit, policy=policy_name, total=len(fit.ranking()), model=model_name(fit.problem)),
    )


def _check_folder(fit: Posterior, folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. The report needs a folder.")
    elsewhere = fit.path is None or fit.path.resolve() != folder.resolve()
    if not (elsewhere and store.holds_run(folder)):
        return
    run = store.open_run(folder)
    if manifest.differences(run.problem, fit.problem, run.ledger.format):
        raise LacshError(
            f"{folder} holds another run, whose report this would replace. Choose another folder."
        )

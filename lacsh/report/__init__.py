"""The report: one offline page, beside its tables and figures."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import matplotlib.style

from lacsh.errors import InputError, LacshError, unknown
from lacsh.model.spec import TREATMENT_TERMS
from lacsh.plots import style
from lacsh.report import checks, policy, ranking, record
from lacsh.report.answers import remembering
from lacsh.report.files import listed, write_folder
from lacsh.report.page import Page
from lacsh.sampling import manifest, store
from lacsh.sampling.run import load

if TYPE_CHECKING:
    from lacsh.results import Fit

FORMATS = ("svg", "pdf", "png")


def write_report(fit: Fit, path: str | os.PathLike[str], formats: str | Iterable[str] = ()) -> Path:
    """Write report.html, ranking.csv, tables/ and figures/ into a folder, and return the page's path.

    Figures are SVG, and also any of "pdf" and "png" that `formats` names or an earlier report there had.
    """
    folder, formats = Path(path), [formats] if isinstance(formats, str) else list(formats)
    for kind in formats:
        if kind not in FORMATS:
            raise unknown("format", kind, FORMATS)
    _check_folder(fit, folder)
    if not fit.draws.length:
        raise LacshError("This run has no draws yet, so there is nothing to report. Resume it first.")
    formats += [name.rpartition(".")[2] for name in listed(folder)]
    page = Page(remembering(fit), [kind for kind in FORMATS[1:] if kind in formats])
    treated = fit.model.uses(*TREATMENT_TERMS)
    sections: list[Callable[[Page], None]] = [
        ranking.ranking_section,
        ranking.metrics_section,
        *(policy.curves_section, policy.balance_section, policy.shift_section) * treated,
        ranking.comparisons_section,
        checks.model_section,
        partial(checks.validation_sections, fit=fit),
        record.data_section,
        checks.sampler_section,
        record.settings_section,
    ]
    with matplotlib.style.context(["default", style.STYLE]):  # the same page whatever the user's settings
        for write in sections:
            write(page)
    policy_name = fit.data.label("treatment") if treated else None
    return write_folder(folder, page.files, page.html(fit=fit, policy=policy_name))


def _check_folder(fit: Fit, folder: Path) -> None:
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. The report needs a folder.")
    elsewhere = fit.path is None or fit.path.resolve() != folder.resolve()
    if elsewhere and store.holds_run(folder) and manifest.differences(load(folder).problem, fit.problem):
        raise LacshError(
            f"{folder} holds another run, whose report this would replace. Choose another folder."
        )

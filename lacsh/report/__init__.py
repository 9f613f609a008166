"""The report: one offline page, beside its tables and figures."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

import matplotlib.style

from lacsh.errors import LacshError, unknown
from lacsh.geo_export import DRIVERS, geo_bytes
from lacsh.paths import Folder
from lacsh.plots import style
from lacsh.posterior import Posterior
from lacsh.report import areas, checks, effects, inputs, makeup, policy, ranking, words, years
from lacsh.report.files import NAMES, PAGE
from lacsh.report.page import Page
from lacsh.runs import derived, manifest, store
from lacsh.runs.progress import Progress
from lacsh.summaries.display import model_name

FORMATS = ("svg", "pdf", "png", *DRIVERS)
POLICY_CHAPTERS = (
    effects.effects_chapter,
    policy.curves_chapter,
    policy.balance_chapter,
    policy.shift_chapter,
)


def write_report(fit: Posterior, path: Folder, formats: str | Iterable[str] = ()) -> Path:
    """Write report.html, ranking.csv, tables/ and figures/ into a folder, and return the page's path.

    Parameters
    ----------
    fit : Fit
    path : path
        The folder.
    formats : str or iterable of str
        Figures are SVG, and also any of "pdf" and "png" that is named here or that an earlier report had.
        Likewise "geojson" and "gpkg" add the results on the units' boundaries.
    """
    folder, formats = Path(path).expanduser(), [formats] if isinstance(formats, str) else list(formats)
    for kind in formats:
        if kind not in FORMATS:
            raise unknown("format", kind, FORMATS)
    _check_folder(fit, folder)
    if not fit.draws.length:
        raise LacshError("This run has no draws yet, so there is nothing to report. Resume it first.")
    report = derived.report_in(folder)
    earlier = {name.rpartition(".")[2] for name in report.owned()}
    formats += earlier if fit.data.boundaries is not None else earlier - DRIVERS.keys()
    page = Page(fit, [kind for kind in ("pdf", "png") if kind in formats])
    page.files |= {f"ranking.{kind}": geo_bytes(fit, kind) for kind in DRIVERS if kind in formats}
    chapters, progress = _chapters(fit), Progress(None if fit.problem.measurement.compact else False)
    with style.context(), matplotlib.style.context(["default", style.STYLE]):  # whatever the user's settings
        for done, write in enumerate(chapters):
            progress.update("Report", done / len(chapters))
            write(page)
    progress.clear()
    policy_name = words.quoted(map(fit.data.label, fit.data.policies)) if fit.model.treated else None
    html = page.html(fit=fit, policy=policy_name, total=len(fit.ranking()), model=model_name(fit.problem))
    origin = derived.origin(derived.fingerprint(fit.problem), fit.draws.length)
    report.replace(page.files | {PAGE: html.encode(errors="replace")}, origin)
    derived.unmark(folder)
    return folder / PAGE


def _chapters(fit: Posterior) -> list[Callable[[Page], None]]:
    return [
        ranking.ranking_chapter,
        years.years_chapter,
        areas.areas_chapter,
        makeup.pillars_chapter,
        ranking.metrics_chapter,
        *(POLICY_CHAPTERS if fit.model.treated else ()),
        ranking.comparisons_chapter,
        checks.model_chapter,
        checks.validation_chapters,
        inputs.data_chapter,
        checks.sampler_chapter,
        inputs.settings_chapter,
    ]


def make_way(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder where a report would replace a file of the user's, or one of a study's `inputs`."""
    derived.report_in(folder).claim(NAMES)
    if lost := {path.resolve() for path in inputs} & {(folder / name).resolve() for name in NAMES}:
        raise LacshError(
            f"The report would replace {min(lost)}, which the study reads. Choose another folder."
        )


def _check_folder(fit: Posterior, folder: Path) -> None:
    make_way(folder)
    elsewhere = fit.path is None or fit.path.resolve() != folder.resolve()
    if not (elsewhere and store.holds_run(folder)):
        return
    run = store.open_run(folder)
    if manifest.differences(run.problem, fit.problem, run.ledger.format):
        raise LacshError(
            f"{folder} holds another run, whose report this would replace. Choose another folder."
        )

"""The report: one offline page, beside its workbook, tables and figures.

The page and its chapters load matplotlib, Jinja and XlsxWriter, so they are imported only when one is made.
A later edition and a validation's workers use this package without them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lacsh.errors import LacshError, unknown
from lacsh.geo_export import DRIVERS, geo_bytes
from lacsh.paths import Folder
from lacsh.posterior import Posterior
from lacsh.report.files import IMPRINT, NAMES, PAGE
from lacsh.report.results import Results
from lacsh.runs import derived, manifest, store
from lacsh.runs.progress import Progress
from lacsh.study.imprint import Imprint

if TYPE_CHECKING:
    from lacsh.report.page import Page

FIGURE_FORMATS = ("svg", "pdf", "png")
FORMATS = (*FIGURE_FORMATS, *DRIVERS)


def write_report(fit: Posterior, path: Folder, formats: str | Iterable[str] = (), **settings: Any) -> Path:
    """Write report.html, results.xlsx, ranking.csv, tables/ and figures/, and return the page's path.

    Parameters
    ----------
    fit : Fit
    path : path
        The folder.
    formats : str or iterable of str
        Any of "svg", "pdf" and "png" adds figures of the ranking, the maps and the weights, and saves every
        figure so. "geojson" and "gpkg" add the results on the units' boundaries. Those of an earlier report
        in the folder are kept up.
    **settings
        As for `Fit.report`.
    """
    folder = Path(path).expanduser()
    return publish(compose(fit, folder, formats, **settings), folder)


def compose(fit: Posterior, folder: Path, formats: str | Iterable[str] = (), **settings: Any) -> Page:
    """The report that this folder is to have, in memory."""
    from lacsh.plots import style
    from lacsh.report.page import Page
    from lacsh.report.plates import draw_plates

    formats = [formats] if isinstance(formats, str) else list(formats)
    for kind in formats:
        if kind not in FORMATS:
            raise unknown("format", kind, FORMATS)
    earlier = derived.report_in(folder).claim(NAMES)
    _refuse_another_run(fit, folder)
    if not fit.draws.length:
        raise LacshError("This run has no draws yet, so there is nothing to report. Resume it first.")
    wanted = {*formats, *_formats_of(earlier, fit)}
    results = Results(fit, imprint_of(fit).changed(fit.data, **settings))
    page = Page(results, [kind for kind in ("pdf", "png") if kind in wanted])
    page.files |= {f"ranking.{kind}": geo_bytes(fit, kind) for kind in DRIVERS if kind in wanted}
    steps = _chapters(fit) + ([draw_plates] if wanted.intersection(FIGURE_FORMATS) else [])
    progress = Progress(None if fit.problem.measurement.compact else False)
    with style.context(after_reset=True):  # whatever the user's settings
        for done, write in enumerate(steps):
            progress.update("Report", done / len(steps))
            write(page)
    progress.clear()
    return page


def publish(page: Page, folder: Path) -> Path:
    fit, imprint = page.fit, page.results.imprint
    files = page.files | {PAGE: page.html().encode(errors="replace")}
    files |= {} if imprint == Imprint() else {IMPRINT: imprint.to_bytes()}
    derived.report_in(folder).replace(
        files, derived.origin(derived.fingerprint(fit.problem), fit.draws.length)
    )
    derived.unmark(folder)
    return folder / PAGE


def imprint_of(fit: Posterior) -> Imprint:
    """From the fit's study file as it is now. Without that, as the report beside the run last had it."""
    if fit.source is not None and fit.source.is_file():
        from lacsh.study.schema import read_spec  # which loads pydantic

        try:
            return Imprint.of_study(read_spec(fit.source), fit.source.parent, fit.data)
        except LacshError:
            if b"[report]" in fit.source.read_bytes():  # or else its faults are none of the report's
                raise
    if (
        fit.path is not None
        and (fit.path / IMPRINT).exists()
        and IMPRINT in derived.report_in(fit.path).owned()
    ):
        return Imprint.from_bytes((fit.path / IMPRINT).read_bytes())
    return Imprint()


def _chapters(fit: Posterior) -> list[Callable[[Page], None]]:
    """The results in the order that a reader asks for them, and then what they rest on."""
    from lacsh.report import (
        areas,
        checks,
        comparisons,
        effects,
        inputs,
        metrics,
        policy,
        ranking,
        sheets,
        years,
    )

    treated = fit.model.treated
    return [
        ranking.map_chapter,
        ranking.ranking_chapter,
        areas.areas_chapter,
        years.years_chapter,
        metrics.metrics_chapter,
        *([effects.effects_chapter] if treated else []),
        comparisons.comparisons_chapter,
        checks.trust_chapter,
        inputs.data_chapter,
        metrics.measurement_chapter,
        checks.model_chapter,
        *([policy.curves_chapter, policy.balance_chapter, policy.shift_chapter] if treated else []),
        checks.validation_chapters,
        checks.sampler_chapter,
        inputs.settings_chapter,
        checks.sum_up,
        sheets.add_workbook,
    ]


def _formats_of(names: Collection[str], fit: Posterior) -> set[str]:
    """Those that an earlier report with these files was asked for, as far as this fit can keep them up."""
    found = {name.rpartition(".")[2] for name in names}.intersection(FORMATS)
    if "figures/loadings.svg" not in names:  # every report has the SVG of its page's figures
        found.discard("svg")
    return found if fit.data.boundaries is not None else found - DRIVERS.keys()


def make_way(folder: Path, inputs: Iterable[Path] = ()) -> None:
    """Refuse a folder where a report would replace a file of the user's, or one of a study's `inputs`."""
    derived.report_in(folder).claim(NAMES)
    read = {path.resolve() for path in inputs}
    if lost := read and read & {(folder / name).resolve() for name in NAMES}:
        raise LacshError(
            f"The report would replace {min(lost)}, which the study reads. Choose another folder."
        )


def _refuse_another_run(fit: Posterior, folder: Path) -> None:
    elsewhere = fit.path is None or fit.path.resolve() != folder.resolve()
    if not (elsewhere and store.holds_run(folder)):
        return
    run = store.open_run(folder)
    if manifest.differences(run.problem, fit.problem, run.ledger.format):
        raise LacshError(
            f"{folder} holds another run, whose report this would replace. Choose another folder."
        )

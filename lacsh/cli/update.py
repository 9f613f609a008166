"""`lacsh update`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from lacsh.cli.options import RunFolder
from lacsh.cli.terminal import say
from lacsh.errors import InputError, listing
from lacsh.outputs import Outputs

if TYPE_CHECKING:
    import pandas as pd

    from lacsh.data import Data
    from lacsh.posterior.edition import Edition
    from lacsh.report.results import Results
    from lacsh.runs.store import StoredRun


VISIBLE = 0.005  # a revision that can show in a score with two decimals


def update(
    folder: RunFolder,
    files: Annotated[
        list[Path] | None,
        Argument(
            metavar="[FILE]...",
            help="Newer data files, each in place of the study's of that name, or of its only one; or a "
            "newer study file. By default the run's study, whose files have been renewed.",
        ),
    ] = None,
    year: Annotated[int | None, Option(metavar="N", help="The year to rank (default: the latest).")] = None,
    since: Annotated[
        Path | None, Option(metavar="DIR", help="An earlier update to compare with, in place of the run.")
    ] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="Where to write (default: DIR-YEAR).")] = None,
) -> None:
    """Rank a later year on a stored run's transforms, weights and scale.

    Nothing is sampled, and the run is not changed. Real change is told apart from revisions of old data, and
    from units that joined or left.
    """
    from lacsh.cli.results import show_ranking
    from lacsh.fitting import Fit
    from lacsh.report import imprint_of
    from lacsh.report.edition import edition_files
    from lacsh.report.results import Results
    from lacsh.runs import derived, store

    run = store.open_run(folder)
    fit, origin = run.view(Fit), derived.origin(derived.fingerprint(run.problem), run.length)
    fit._part  # noqa: B018 (refuses the joint model before any file is read)
    newer, year = _newer(run, [file.expanduser() for file in files or ()], year)
    edition = fit.update(newer, year, _published(since.expanduser(), origin) if since else None)
    out = out.expanduser() if out else Path(f"{run.path.resolve()}-{edition.year}")
    results = Results(fit, imprint_of(fit))
    _outputs(out).replace(edition_files(edition, results.scale), origin)
    show_ranking(edition.ranking(), results)
    _explain(edition, results)
    say(f"Wrote {out / 'ranking.csv'}, with movements.csv, revisions.csv and paths.csv beside it.", "bold")


def _outputs(folder: Path) -> Outputs:
    return Outputs(folder, "edition", lambda _: ())


def _newer(run: StoredRun, files: list[Path], year: int | None) -> tuple[Data, int | None]:
    """The data, and the year to rank if one was asked for, here or by the study's outcome."""
    from lacsh.fitting import Study
    from lacsh.study.newer import prepare_newer

    studies = [file for file in files if file.suffix.casefold() == ".toml"]
    if len(studies) > 1 or not (studies or run.ledger.source):
        raise InputError("Give one study file that says how to read the newer data.")
    study = Study.read(studies[0] if studies else run.path / str(run.ledger.source))
    fitted, outcome = run.problem.data, study.spec.years.outcome
    year = year or (outcome if outcome != fitted.year else None)
    others = [file for file in files if file not in studies]
    return prepare_newer(study.spec, study.path.parent, others, fitted, year), year


def _published(folder: Path, origin: dict[str, Any]) -> pd.DataFrame:
    from lacsh.report.files import read_ranking

    earlier = _outputs(folder)
    if "ranking.csv" not in earlier.owned():
        raise InputError(f"{folder} has no ranking.csv as `lacsh update` wrote it.")
    if earlier.origin() != origin:
        raise InputError(f"{folder} is an update of another run, or of fewer draws, so its scale differs.")
    return read_ranking(folder / "ranking.csv")


def _explain(edition: Edition, results: Results) -> None:
    from lacsh.report.movers import movers

    moves = edition.movements()
    say(f"This is {edition.year}, on the transforms, weights and scale of {edition.data.year}.", "dim")
    say(" ".join(movers(edition.change(), results)))
    revised = moves[moves["revision"].abs() >= VISIBLE]
    if count := len(edition.revisions()):
        say(f"Old values revised or filled: {count:,}.")
    if len(revised):
        most = revised.iloc[int(revised["revision"].abs().argmax())]
        say(
            f"Scores for {edition.since} that revisions would move: {len(revised):,}; "
            f"most for {most['name']}, by {most['revision']:+.3f} index units."
        )
    for status in ("joined", "left"):
        if names := listing(moves["name"][moves["status"] == status]):
            say(f"{status.capitalize()}: {names}.")
    for note in (*edition.caveats, *edition.notes, *edition._doubts()):
        say(f"Warning: {note}", "yellow")

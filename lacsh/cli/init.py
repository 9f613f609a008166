"""`lacsh init`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lacsh import disk
from lacsh.cli.terminal import say
from lacsh.errors import LacshError, listing
from lacsh.paths import quoted


def init(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE", help="CSV, TSV, Excel, Stata or Parquet files, or their folder."),
    ],
    out: Annotated[Path, Option(metavar="STUDY", help="The study file to write.")] = Path("study.toml"),
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that study file if it exists.")] = False,
) -> None:
    """Write a commented study file from what some data files hold."""
    from lacsh.study.draft import draft

    if out.suffix.casefold() != ".toml":
        raise LacshError(f"--out is the study file, and its name must end in .toml, unlike {out}.")
    if out.exists() and not overwrite:
        raise LacshError(f"{out} exists. Give --out another name, or replace it with --overwrite.")
    written = draft(_tables(files), out.parent)
    out.parent.mkdir(parents=True, exist_ok=True)
    disk.write(out, [written.text.encode()])
    year = f" for {written.outcome}" if written.outcome else ""
    say(f"Wrote {out}: {written.metrics} of the {written.variables} variables found are metrics{year}.")
    if written.metrics < 2:
        say("An index needs at least two metrics: add more files or variables.", "yellow")
    say("The roles and directions are guesses. Check them, and choose any treatment and covariates.")
    say(f"Then run: lacsh check {quoted(out)}")


def _tables(given: list[Path]) -> list[Path]:
    """The files, and the tables in the folders, less the notes that the World Bank packs with each series."""
    from lacsh.sources.files import is_table

    paths: list[Path] = []
    for path in given:
        inside = (file for file in sorted(path.glob("*")) if is_table(file.name))
        paths += inside if path.is_dir() else [path]
    if notes := [
        path for path in paths if path.name.startswith(("Metadata_Indicator_", "Metadata_Country_"))
    ]:
        say(f"Skipped as notes on the data: {listing(path.name for path in notes)}.", "dim")
    if len(notes) == len(paths):
        raise LacshError(f"There is no data file in {listing(given)}.")
    return [path for path in paths if path not in notes]

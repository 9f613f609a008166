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
        Argument(metavar="FILE", help="CSV, TSV, Excel, Stata or Parquet files, archives, or their folder."),
    ],
    out: Annotated[Path, Option(metavar="STUDY", help="The study file to write.")] = Path("study.toml"),
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that study file if it exists.")] = False,
    match: Annotated[
        list[str] | None,
        Option(metavar="WORD", help="Only variables whose name holds this. May be repeated."),
    ] = None,
    everything: Annotated[bool, Option("--all", help="List every variable, however many.")] = False,
) -> None:
    """Write a commented study file from what some data files hold."""
    from lacsh.study.drafting.draft import draft

    out = out.expanduser()
    if out.suffix.casefold() != ".toml":
        raise LacshError(f"--out is the study file, and its name must end in .toml, unlike {out}.")
    if out.exists() and not overwrite:
        raise LacshError(f"{out} exists. Give --out another name, or replace it with --overwrite.")
    written = draft(_tables(files), out.parent, match or (), everything)
    out.parent.mkdir(parents=True, exist_ok=True)
    disk.write(out, [written.text.encode()])
    for remark in written.remarks:
        say(remark, "dim")
    year = f" for {written.outcome}" if written.outcome else ""
    found = f"{written.candidates:,} of the {written.variables:,} variables found"
    say(f"Wrote {out}: {found} {'could be' if written.asks else 'are'} metrics{year}.")
    if written.asks:
        say("That is too many to use unasked. Choose among them in that file, or with --match.", "yellow")
    elif written.candidates < 2:
        say("An index needs at least two metrics: add more files or variables.", "yellow")
    elif not written.has_direction:
        say("Nothing in the files settles which way is up. Give the metrics their directions.", "yellow")
    else:
        say("Check the roles and directions, and choose any treatment and covariates.")
    say(f"Then run: lacsh check {quoted(out)}")


def _tables(given: list[Path]) -> list[Path]:
    """The files, and the tables in the folders, less the notes that the World Bank packs with each series."""
    from lacsh.sources.files import is_table

    paths: list[Path] = []
    for path in map(Path.expanduser, given):
        inside = (file for file in sorted(path.glob("*")) if is_table(file.name))
        paths += inside if path.is_dir() else [path]
    if notes := [
        path for path in paths if path.name.startswith(("Metadata_Indicator_", "Metadata_Country_"))
    ]:
        say(f"Skipped as notes on the data: {listing(path.name for path in notes)}.", "dim")
    if len(notes) == len(paths):
        raise LacshError(f"There is no data file in {listing(given)}.")
    return [path for path in paths if path not in notes]

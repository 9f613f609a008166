"""`lacsh init`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from lacsh.cli.terminal import say
from lacsh.errors import LacshError


def init(
    files: Annotated[
        list[Path],
        Argument(metavar="FILE...", help="CSV, TSV, Excel, Stata or Parquet files, as downloaded."),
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
    written = draft(files, out.parent)
    out.parent.mkdir(parents=True, exist_ok=True)
    out.write_text(written.text, "utf-8")
    year = f" for {written.outcome}" if written.outcome else ""
    say(f"Wrote {out}: {written.metrics} of the {written.variables} variables found are metrics{year}.")
    if written.metrics < 2:
        say("An index needs at least two metrics: add more files or variables.", "yellow")
    say("The roles and directions are guesses. Check them, and choose any treatment and covariates.")
    say(f"Then run: lacsh check {shlex.quote(str(out))}")

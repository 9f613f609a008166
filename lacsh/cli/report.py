"""`lacsh report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from lacsh.cli.options import RunFolder
from lacsh.cli.terminal import say


def report(
    folder: RunFolder,
    out: Annotated[Path | None, Option(metavar="DIR", help="Write here, not beside the run.")] = None,
    formats: Annotated[
        list[str] | None,
        Option(
            "--format",
            metavar="KIND",
            help="Save every figure, with the ranking and maps, as svg, pdf or png; or the results as "
            "geojson or gpkg.",
        ),
    ] = None,
) -> None:
    """Draw the report, tables and figures of a stored run again.

    The run may be finished, interrupted or still sampling. Edits to its study's [report] section apply.
    """
    import lacsh
    from lacsh.report import write_report
    from lacsh.runs.store import locate

    fit = lacsh.load(folder)
    page = write_report(fit, out or locate(folder), formats or ())
    for warning in fit.warnings:
        say(f"Warning: {warning}", "yellow")
    say(f"Wrote {page}.", "bold")

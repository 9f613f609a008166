"""`lacsh validate`."""

from typing import Annotated

from typer import Option

from lacsh.cli.options import RunFolder
from lacsh.cli.terminal import say


def validate(
    folder: RunFolder,
    only: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="holdout, robustness, placebo or numerics. May be repeated."),
    ] = None,
    replications: Annotated[
        int | None, Option(metavar="N", help="Of the holdout (default 10) and of the placebo (100).")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same results.")] = 1,
    jobs: Annotated[int | None, Option(metavar="N", help="Processes (default: one per core).")] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run the refits on the Dask cluster at this address.")
    ] = None,
) -> None:
    """Refit a study many ways, to see which of its conclusions hold.

    Hides values, leaves out each metric and region, changes the model, and tries placebo treatments. The
    findings join the report. The same command again continues where it stopped.
    """
    import lacsh
    from lacsh.report import imprint_of, make_way
    from lacsh.runs.store import locate

    fit = lacsh.load(folder)
    make_way(locate(folder))
    imprint_of(fit)  # so that a bad logo is found before any refit
    found = lacsh.validate(fit, only, replications=replications, seed=seed, jobs=jobs, scheduler=scheduler)
    for caveat in fit.caveats:
        say(f"Warning: {caveat}", "yellow")
    for findings in found.values():
        verdict, *rest = findings.sentences
        say(findings.title, "bold")
        say(verdict, "" if findings.passed else "yellow")
        for sentence in rest:
            say(sentence)
        say()
    say(f"Wrote the tables and figures into {fit.report(locate(folder))}.", "bold")

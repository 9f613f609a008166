"""`lacsh resume`."""

from typing import Annotated

from typer import Context, Option

from lacsh.cli import options


def resume(
    context: Context,
    folder: options.RunFolder,
    draws: Annotated[int | None, Option(metavar="N", help="A new total of draws per chain.")] = None,
    until_ess: options.UntilEss = None,
    until_rhat: options.UntilRhat = None,
    max_draws: options.MaxDraws = None,
    jobs: options.Jobs = None,
    time_limit: options.TimeLimit = None,
    stored_data: Annotated[
        bool, Option("--stored-data", help="Go on even if the study has changed since.")
    ] = False,
) -> None:
    """Continue an interrupted run, or extend a finished one.

    The draws are those of a run that was never stopped. The ranking and report are written again.
    """
    import lacsh
    from lacsh.cli.results import present
    from lacsh.report import imprint_of, make_way
    from lacsh.runs.store import locate

    folder = folder.expanduser()
    make_way(locate(folder))
    imprint_of(lacsh.load(folder))  # so that a bad logo is found before any sampling
    fit = lacsh.resume(folder, stored_data=stored_data, **options.chosen(context))
    present(fit, folder if locate(folder) == folder.absolute() else locate(folder))

"""`lacsh resume`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from lacsh.cli import options

RunFolder = Annotated[Path, Argument(metavar="DIR", help="The --out folder of a fit.", show_default=False)]


def resume(
    folder: RunFolder,
    draws: Annotated[int | None, Option(metavar="N", help="A new total of draws per chain.")] = None,
    until_ess: options.UntilEss = None,
    until_rhat: options.UntilRhat = None,
    max_draws: Annotated[
        int | None, Option(metavar="N", help="Give up on an ESS or R-hat at this many draws per chain.")
    ] = None,
    jobs: options.Jobs = None,
    time_limit: options.TimeLimit = None,
    stored_data: Annotated[
        bool, Option("--stored-data", help="Go on even if the study's data have changed since.")
    ] = False,
) -> None:
    """Continue an interrupted run, or extend a finished one.

    The draws are those of a run that was never stopped. The ranking and report are written again.
    """
    arguments = dict(locals())
    import lacsh
    from lacsh.cli.results import present
    from lacsh.sampling.store import locate

    fit = lacsh.resume(**arguments)
    if fit.history[-1]["ended"] == "Ctrl-C":
        raise Exit(130)
    present(fit, folder if locate(folder) == folder.absolute() else locate(folder))

"""Arguments and options that several commands share. None means "as the study file says"."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option

from lacsh.options import OPTIONS

METAVARS = {int: "N", float: "NUMBER", str: "NAME"}


def flag(name: str, **bounds: Any) -> Any:
    """The command line's form of one of `lacsh.fit`'s options."""
    option = OPTIONS[name]
    default = "" if option.default is None else f" (default {option.default})"
    return Option(metavar=METAVARS[option.kind], help=f"{option.help}{default}.", **bounds)


def chosen(context: Context) -> dict[str, Any]:
    """Those of `lacsh.fit`'s options that a command was given."""
    given = {name: value for name, value in context.params.items() if value is not None}
    return {name: value for name, value in given.items() if name in (*OPTIONS, "joint", "overwrite")}


StudyFile = Annotated[Path, Argument(metavar="STUDY", help="The study file (TOML).", show_default=False)]
RunFolder = Annotated[Path, Argument(metavar="DIR", help="The --out folder of a fit.", show_default=False)]
Draws = Annotated[int | None, flag("draws", min=1)]
Chains = Annotated[int | None, flag("chains")]
Seed = Annotated[int | None, flag("seed")]
Jobs = Annotated[int | None, flag("jobs")]
Sampler = Annotated[str | None, flag("sampler")]
Thin = Annotated[int | None, flag("thin")]
UntilEss = Annotated[float | None, flag("until_ess")]
UntilRhat = Annotated[float | None, flag("until_rhat")]
MaxDraws = Annotated[int | None, flag("max_draws")]
TimeLimit = Annotated[float | None, flag("time_limit")]
Joint = Annotated[
    bool | None,
    Option("--joint", help="Fit the paper's joint model, whose scores also follow policy and place."),
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a run that is already in the folder.")]

"""Arguments and options that several commands share. None means "as the study file says"."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

StudyFile = Annotated[Path, Argument(metavar="STUDY", help="The study file (TOML).", show_default=False)]
Draws = Annotated[int | None, Option(metavar="N", min=1, help="Draws to keep per chain (default 2500).")]
Chains = Annotated[int | None, Option(metavar="N", help="Number of chains (default 4).")]
Seed = Annotated[int | None, Option(metavar="N", help="The same seed gives the same draws (default 1).")]
Jobs = Annotated[int | None, Option(metavar="N", help="Threads (default: one per core).")]
Sampler = Annotated[str | None, Option(metavar="NAME", help="collapsed (the default), or the paper's gibbs.")]
Thin = Annotated[int | None, Option(metavar="N", help="Keep one draw in N (default 1).")]
UntilEss = Annotated[float | None, Option(metavar="ESS", help="Go on until every ESS is at least this.")]
UntilRhat = Annotated[float | None, Option(metavar="RHAT", help="Go on until every R-hat is at most this.")]
TimeLimit = Annotated[
    float | None, Option(metavar="SECONDS", help="Stop after this long, and keep the draws.")
]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace a run that is already in the folder.")]

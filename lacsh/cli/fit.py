"""`lacsh fit`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Context, Option

from lacsh.cli import options
from lacsh.cli.check import introduced
from lacsh.cli.terminal import say
from lacsh.paths import quoted


def fit(
    context: Context,
    study: options.StudyFile,
    out: Annotated[
        Path | None,
        Option(metavar="DIR", help="Folder for the run and its results (default: STUDY-results)."),
    ] = None,
    draws: options.Draws = None,
    chains: options.Chains = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    sampler: options.Sampler = None,
    thin: options.Thin = None,
    until_ess: options.UntilEss = None,
    until_rhat: options.UntilRhat = None,
    time_limit: options.TimeLimit = None,
    joint: options.Joint = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Fit a study, and write its ranking and report.

    Options override the study file's [sampler] settings. The same command again continues an interrupted
    run, or reuses a finished one.
    """
    fit_study(study, out or Path(f"{study.stem}-results"), **options.chosen(context))


def fit_study(study: Path, out: Path, **overrides: Any) -> None:
    import lacsh
    from lacsh.cli.results import present
    from lacsh.report import make_way

    read, out = lacsh.Study.read(study), out.expanduser()
    data = read._checked(introduced(read._preparation()))
    inputs = filter(None, (*read.spec.file_names(), read.spec.units.boundaries))
    make_way(out, [read.path.parent / name for name in inputs])
    if len(data.left_out) or data.notes:
        say(f"To see every gap and all that was left out: lacsh check {quoted(study)}", "dim")
    present(lacsh.fit(data, out=out, **read.arguments() | overrides), out)

"""`lacsh example`."""

from pathlib import Path
from typing import Annotated

from typer import Context, Option

from lacsh import disk
from lacsh.cli import options
from lacsh.cli.fit import fit_study
from lacsh.cli.terminal import say
from lacsh.errors import LacshError
from lacsh.paths import quoted


def example(
    context: Context,
    out: Annotated[Path, Option(metavar="DIR", help="Folder for the study and its results.")] = Path(
        "lacsh-example"
    ),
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
    """Rank the world's countries from built-in World Bank data.

    The study file and its data are left in the folder, to be edited. Files that are already there are
    never replaced: the study is fitted as you left it.
    """
    study = _unpack(out.expanduser())
    fit_study(study, out, **options.chosen(context))
    say(f"To make it your own, edit {study} and run: lacsh fit {quoted(study)} --out NEW_FOLDER")


def _unpack(out: Path) -> Path:
    from lacsh.datasets import DATA_FILE, STUDY_FILE

    study = out / "study.toml"
    if out.exists() and not out.is_dir():
        raise LacshError(f"{out} is a file. Give --out a folder.")
    if study.exists() and DATA_FILE.name.encode() not in study.read_bytes():
        raise LacshError(f"{study} is another study. Fit it with `lacsh fit`, or give --out another folder.")
    out.mkdir(parents=True, exist_ok=True)
    for target, source in ((study, STUDY_FILE), (out / DATA_FILE.name, DATA_FILE)):
        if not target.exists():
            disk.write(target, [source.read_bytes()])
        elif target.read_bytes() != source.read_bytes():
            say(f"Using your edited {target}. Delete it to get the original back.", "yellow")
    return study

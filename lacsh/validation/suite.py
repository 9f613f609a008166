"""Running the studies of a fit, and finding those that are stored beside it."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from importlib import import_module
from pathlib import Path

from lacsh.errors import InputError, LacshError, unknown
from lacsh.results import Fit
from lacsh.sampling import files, manifest, store
from lacsh.sampling.run import load
from lacsh.sampling.settings import whole_number
from lacsh.validation.section import Section

STUDIES = ("holdout", "robustness", "placebo", "numerics")  # each is the function `study` of its module
FOLDER, FINDINGS = "validation", "findings.json"


def validate(
    fit: Fit | store.Folder,
    studies: str | Iterable[str] | None = None,
    *,
    replications: int | None = None,
    seed: int = 1,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: bool | None = None,
) -> dict[str, Section]:
    """Refit a study many ways to see what its conclusions rest on. Returns each study's `Section` by name.

    fit: a fit or its folder. A stored fit's refits are saved one by one, and the same call resumes.
    studies: any of holdout, robustness, placebo and numerics. By default all.
    replications: of the holdout (by default 10) and of the placebo (100).
    jobs: processes, by default one per core. Or `scheduler`, a Dask scheduler's address. The results are
        the same.
    """
    from lacsh.validation.replications import Runner

    names = list(STUDIES if studies is None else [studies] if isinstance(studies, str) else studies)
    for name in names:
        if name not in STUDIES:
            raise unknown("study", name, STUDIES)
    if replications is not None:
        whole_number("replications", replications, 1)
    fit = _opened(fit)
    if not fit.draws.length:
        raise LacshError("This run has no draws yet, so there is nothing to validate. Resume it first.")
    runner, found = Runner(_folder(fit), seed, jobs, scheduler, progress), {}
    for name in sorted(set(names), key=STUDIES.index):
        own = runner.within(name)
        found[name] = import_module(f"lacsh.validation.{name}").study(fit, own, replications)
        if own.folder:
            own.folder.mkdir(parents=True, exist_ok=True)
            with files.writer_lock(own.folder):
                files.write_atomically(own.folder / FINDINGS, [found[name].to_bytes()])
    return found


def sections(fit: Fit | store.Folder) -> list[Section]:
    """The finished studies of a stored fit, or of the run in a folder, that have a table and a figure."""
    path = fit.path if isinstance(fit, Fit) else store.locate(fit)
    if path is None or not (path / FOLDER).is_dir() or not store.holds_run(path):
        return []
    folder, found = _folder(_opened(fit)), []
    assert folder is not None
    for file in (folder / name / FINDINGS for name in STUDIES):
        if file.exists():
            try:
                found.append(Section.from_bytes(file.read_bytes()))
            except (ValueError, KeyError, TypeError):
                raise LacshError(f"{file} is damaged. Run `lacsh validate` to write it again.") from None
    return [section for section in found if len(section.table)]


def _opened(fit: Fit | store.Folder) -> Fit:
    if isinstance(fit, Fit):
        return fit
    if not (isinstance(fit, str) or hasattr(fit, "__fspath__")):
        raise InputError(f"Give a fit or its folder, not a {type(fit).__name__}.")
    return load(fit)


def _folder(fit: Fit) -> Path | None:
    """Named after the data, model and settings, so that a run never shows the studies of one it replaced."""
    if fit.path is None:
        return None
    problem = fit.data.to_bytes() + manifest.to_json(manifest.describe(fit.problem))
    return fit.path / FOLDER / hashlib.sha256(problem).hexdigest()[:12]

"""Run a benchmark of accuracy: python benchmarks/accuracy/run.py NAME. See docs/validation.md."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from lacsh.validation.replications import Runner

Name = Literal[
    "calibration",
    "cut",
    "recovery",
    "index_scenarios",
    "outside_truths",
    "years",
    "small_areas",
    "effects",
    "effects_over_time",
    "published_effects",
    "hidden_cells",
    "model_fit",
    "ten_units",
    "two_models",
]


def main(
    name: Name,
    replications: Annotated[int | None, typer.Option(help="Default: as in docs/validation.md.")] = None,
    only: Annotated[list[str] | None, typer.Option(help="Run only this row. May be repeated.")] = None,
    out: Annotated[Path, typer.Option(help="Replications found here are reused.")] = Path("build/accuracy"),
    seed: int = 1,
    jobs: int | None = None,
    scheduler: Annotated[str | None, typer.Option(help="A Dask scheduler's address.")] = None,
) -> None:
    """Run or resume a benchmark, print its tables and write them as CSV."""
    module = import_module(name)
    chosen = {"replications": replications, "only": only}
    runner = Runner(out / name, seed, jobs, scheduler)
    table = module.measure(runner, **{key: value for key, value in chosen.items() if value})
    out.mkdir(parents=True, exist_ok=True)
    table.to_csv(out / f"{name}.csv")
    for shown in getattr(module, "digests", lambda table: [table])(table):
        print(shown.to_string(float_format="{:.3g}".format), end="\n\n")


if __name__ == "__main__":
    typer.run(main)

"""`lacsh compare`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from lacsh.cli.terminal import say, show_table
from lacsh.errors import InputError
from lacsh.outputs import Outputs

HEADINGS = ("Fit", "Left-out score", "Gap to first", "WAIC", "Gap to first", "Unreliable units")


def compare(
    folders: Annotated[list[Path], Argument(metavar="DIR", help="The --out folders of two or more fits.")],
    out: Annotated[Path, Option(metavar="DIR", help="Where to write.")] = Path("lacsh-compare"),
) -> None:
    """Compare the rankings and predictions of several fits.

    Shows how their rankings differ, and which fit predicts a left-out unit best.
    """
    import lacsh
    from lacsh import plots
    from lacsh.plots.style import svg
    from lacsh.report.files import csv_bytes, warned
    from lacsh.runs.format1 import comparison_files

    if len({folder.resolve() for folder in folders}) < max(len(folders), 2):
        raise InputError("Give two or more different folders to compare.")
    out = out.expanduser()
    fits = {str(folder): lacsh.load(folder) for folder in folders}
    (first_name, first), *others = fits.items()
    files, lines = {}, []
    for number, (name, other) in enumerate(others, 2):
        table, stem = first.beside(other), f"ladder-1-{number}"
        files[f"{stem}.csv"] = csv_bytes(warned(table, {first_name: first, name: other}))
        files[f"{stem}.svg"] = svg(
            plots.ladder(first, other, names=(first_name, name)).figure.figure
        ).encode()
        lines.append(
            f"{first_name} and {name}: rank correlation {table.attrs['spearman']:.3f}; "
            f"units that move beyond their interval: {table['moved'].sum()}. See {out / stem}.svg."
        )
    try:
        scores = lacsh.compare(fits)
        files["comparison.csv"] = csv_bytes(warned(scores, fits))
    except InputError as error:  # rankings of different metrics can still be compared
        scores = None
        lines.append(f"No scores. {error}")
        lines += [f"{name}: {caveat}" for name, fit in fits.items() for caveat in fit.caveats]
    Outputs(out, "comparison", comparison_files).replace(files)
    for line in lines:
        say(line)
    if scores is not None:
        _show_scores(scores)
        say(f"Wrote {out / 'comparison.csv'}.", "bold")


def _show_scores(scores: Any) -> None:
    pairs = [("elpd_loo", "elpd_se"), ("elpd_diff", "elpd_diff_se"), ("waic", "waic_se")]
    pairs.append(("waic_diff", "waic_diff_se"))
    rows = [
        (name, *(f"{row[value]:z,.1f} ({row[se]:.1f})" for value, se in pairs), f"{row['unreliable']:.0f}")
        for name, row in scores.iterrows()
    ]
    say()
    show_table(HEADINGS, rows, right=HEADINGS[1:])
    say()
    say("A higher left-out score and a lower WAIC are better. Standard errors are in brackets.", "dim")
    for note in scores.attrs["notes"]:
        say(note)

"""`lacsh download`."""

import re
from datetime import date
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from lacsh import disk
from lacsh.cli.terminal import say
from lacsh.errors import LacshError, spans
from lacsh.paths import quoted


def download(
    codes: Annotated[list[str], Argument(metavar="CODE", help="Indicators, such as SP.DYN.LE00.IN.")],
    years: Annotated[str | None, Option(metavar="FIRST:LAST", help="Only these years, or one year.")] = None,
    out: Annotated[
        Path, Option(metavar="PATH", help="A .csv file, or the folder for worldbank-DATE.csv.")
    ] = Path(),
    overwrite: Annotated[bool, Option("--overwrite", help="Replace that file if it exists.")] = False,
) -> None:
    """Save World Bank indicators as a dated file, which a study then reads."""
    from lacsh.sources import worldbank

    codes, window, today = worldbank.checked_codes(codes), _window(years), date.today()
    out = out.expanduser()
    path = out if out.suffix.casefold() == ".csv" else out / f"worldbank-{today}.csv"
    if path.exists() and not overwrite:
        raise LacshError(f"{path} exists. Give --out another name, or replace it with --overwrite.")
    groups, indicators = worldbank.aggregates(), []
    for code in codes:
        indicators.append(found := worldbank.indicator(code, window, groups))
        say(f"{code}: {found.name}. {len(found.values)} countries, {spans(found.years)}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    disk.write(path, [worldbank.as_csv(indicators, today)])
    say(f"Wrote {path}, without the regions and income groups.")
    say(f"Then run: lacsh init {quoted(path)}")


def _window(years: str | None) -> range | None:
    if years is None:
        return None
    match = re.fullmatch(r"([12]\d{3})(?:[:-]([12]\d{3}))?", years.strip())
    if not (match and (window := range(int(match[1]), int(match[2] or match[1]) + 1))):
        raise BadParameter("give the first and last year, such as 2000:2020.", param_hint="--years")
    return window

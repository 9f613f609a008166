"""CPU seconds of `lacsh init` and `lacsh check` on large files, and of reading more and more units.

python benchmarks/reading.py
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from lacsh import Study
from lacsh.data import countries

LANDS = countries.table().index[:217]
METRICS = 10  # in the study that is checked


def values(keys: pd.DataFrame, columns: list[str], decimals: int) -> pd.DataFrame:
    """Columns that all follow a trait of the unit, which is the first key."""
    rng, (units, names) = np.random.default_rng(0), pd.factorize(keys.iloc[:, 0])
    noisy = 20 + rng.normal(size=(len(names), 1))[units] + rng.normal(size=(len(keys), len(columns)))
    return keys.join(pd.DataFrame(noisy.round(decimals), columns=columns))


def crossed(**levels: object) -> pd.DataFrame:
    return pd.MultiIndex.from_product(list(levels.values()), names=list(levels)).to_frame(index=False)


def names(count: int) -> list[str]:
    return [f"m{j}x" for j in range(count)]


def codes(count: int) -> list[str]:
    return [f"E{i:08}" for i in range(count)]


# By layout: its table, and the keys that each of the study's variables needs.
LAYOUTS = {
    "217 countries, 250 series, a column for each of 63 years": (
        lambda: values(crossed(code=LANDS, series=names(250)), list(map(str, range(1960, 2023))), 14),
        "",
    ),
    "217 countries, 160 series, 2 sexes, 30 years, a row for each": (
        lambda: values(
            crossed(code=LANDS, series=names(160), sex=["T", "F"], year=range(1991, 2021)), ["value"], 9
        ),
        ', where.sex = "T"',
    ),
    "26,000 regions, 15 years, 20 columns": (
        lambda: values(crossed(code=codes(26_000), year=range(2006, 2021)), names(20), 3),
        "",
    ),
    "100,000 regions, 33 columns": (lambda: values(crossed(code=codes(100_000)), names(33), 14), ""),
}


def write(folder: Path, table: pd.DataFrame, keys: str) -> Path:
    table.to_csv(folder / "data.csv", index=False)
    variables = "".join(f'{name} = {{ direction = "higher"{keys} }}\n' for name in names(METRICS))
    dated = "years.outcome = 2020\n" if {"year", "2020"} & set(table.columns) else ""
    (folder / "study.toml").write_text(f'file = "data.csv"\n{dated}[variables]\n{variables}')
    return folder / "study.toml"


def command_seconds(folder: Path, *arguments: str) -> float:
    before = os.times()
    subprocess.run([sys.executable, "-m", "lacsh", *arguments], cwd=folder, check=True, capture_output=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


def main(folder: Path) -> None:
    print("| file | MB | `init` | `check` |\n|---|--:|--:|--:|")
    for layout, (table, keys) in LAYOUTS.items():
        write(folder, table(), keys)
        init = command_seconds(folder, "init", "data.csv", "--out", "draft.toml", "--overwrite")
        check = command_seconds(folder, "check", "study.toml")
        print(f"| {layout} | {(folder / 'data.csv').stat().st_size / 1e6:.0f} | {init:.1f} | {check:.1f} |")
    for units in (1_000, 10_000, 100_000):
        study = Study.read(write(folder, values(crossed(code=codes(units)), names(20), 3), ""))
        start = time.process_time()
        study.data()
        print(f"Study.data() for {units:,} units: {time.process_time() - start:.2f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))

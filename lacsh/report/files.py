"""The report's files: their names, and tables that a spreadsheet opens safely."""

from __future__ import annotations

import csv
import io
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lacsh.data.policies import MAX_POLICIES
from lacsh.outputs import HOME
from lacsh.posterior.base import Base

PAGE, WORKBOOK = "report.html", "results.xlsx"
IMPRINT = f"{HOME}/imprint.json"
DIGITS, GIVEN_DIGITS = 6, 12  # significant ones: of an estimate, and of a user's own value
CELLS_AT_ONCE = 200_000  # of a table as Python objects, which bounds the memory
FORMULA_STARTS = ("=", "+", "-", "@")
# Every name that a report may use, so that a file in its way is found before any sampling.
_BOTH = """paths balance covariate_balance dose_response_covariates dose_response_gps loadings overlap pillars
    policy_shift predictive_checks spatial_correlation weights comparison_1 comparison_2 comparison_3
    comparison_4 comparison_5 comparison_6 validation_holdout validation_numerics validation_placebo
    validation_robustness"""
_TABLES = """breakdown diagnostics effect latent_health left_out loading_probabilities missing_values morans_i
    notes pairwise parameters pillar_breakdown pillar_rankings predictive_scores residual_covariances
    residuals short_list smoothed_ranking suspect_cells top_probability transformed_metrics
    change change_breakdown drift pillar_change_breakdown pillar_paths misfit
    deciles areas_1 areas_2 areas_3 areas_4 earlier_trends effect_over_time effects impact sensitivity"""
_FIGURES = """metric_strongest metric_weakest traces transforms"""
_PLATES = """change_map index_map loadings movers paths ranking residual_map uncertainty_map weights"""
NAMES = frozenset(
    [PAGE, WORKBOOK, IMPRINT, "ranking.csv"]
    + [f"tables/{name}.csv" for name in f"{_BOTH} {_TABLES}".split()]
    + [f"figures/{name}.svg" for name in f"{_BOTH} {_FIGURES} {_PLATES}".split()]
    + [f"figures/{name}_{k + 1}.svg" for name in ("effect_over_time", "curve") for k in range(MAX_POLICIES)]
)


def csv_bytes(table: pd.DataFrame, digits: int = DIGITS, given: Sequence[Any] = ()) -> bytes:
    """A table with its index, if that has a name. Excel needs the byte-order mark to read it as UTF-8."""
    flat = pd.DataFrame(table).reset_index(drop=table.index.names == [None], allow_duplicates=True)
    rounded = np.array([dtype.kind == "f" for dtype in flat.dtypes])
    rounded[: flat.shape[1] - table.shape[1]] = False  # the index
    kept = np.array([GIVEN_DIGITS if name in given else digits for name in flat.columns[rounded]])
    text, step = io.StringIO(), max(1, CELLS_AT_ONCE // flat.shape[1])
    writer = csv.writer(text)  # which takes half the time of DataFrame.to_csv
    writer.writerow(map(_inert, flat.columns))
    for start in range(0, len(flat), step):
        part = flat.iloc[start : start + step]
        cells = np.empty(part.shape, object)
        cells[:, rounded] = _rounded(part.iloc[:, rounded].to_numpy(float, na_value=np.nan), kept)
        cells[:, ~rounded] = np.frompyfunc(_inert, 1, 1)(part.iloc[:, ~rounded].astype(object).to_numpy())
        cells[part.isna().to_numpy()] = None
        writer.writerows(cells.tolist())
    return text.getvalue().encode("utf-8-sig", "replace")


def _rounded(values: np.ndarray, digits: np.ndarray) -> np.ndarray:
    """To so many significant digits, and never past the decimal point."""
    sizes = np.log10(np.abs(values), out=np.zeros(values.shape), where=np.isfinite(values) & (values != 0))
    powers = 10.0 ** np.clip(digits - 1 - np.floor(sizes), 0, 22)
    return np.round(values * powers) / powers + 0.0


def read_ranking(path: Path) -> pd.DataFrame:
    """As `csv_bytes` was given it."""
    table = pd.read_csv(path, dtype={"unit": str}, keep_default_na=False)
    return table.set_axis([unit[1:] if _inert(unit[1:]) == unit else unit for unit in table["unit"]])


def warned(table: pd.DataFrame, fits: Mapping[str, Base]) -> pd.DataFrame:
    """Away from the page or the terminal, a table must still say that a run is partial or unconverged."""
    table = pd.DataFrame(table)
    if faults := [
        f"{name}: {fit._faults}" if name else fit._faults for name, fit in fits.items() if fit.caveats
    ]:
        table.insert(len(table.columns), "warning", "; ".join(faults), allow_duplicates=True)
    return table


def _inert(cell: Any) -> Any:
    """A leading apostrophe makes a spreadsheet show a formula instead of running it."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS) else cell

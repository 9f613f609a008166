"""The inputs of a `Data` as bytes: a line of JSON, then the numbers. Exact, repeatable, and no pickle."""

import json
from typing import Any

import numpy as np
import pandas as pd

from lacsh.errors import InputError

FORMAT = "lacsh data 1"
# Stored only if set, as format 1 never did.
OPTIONAL = (
    "higher_is_better",
    "pillars",
    "pillar_weights",
    "boundaries",
    "worst_first",
    "history",
    "year",
    "other_policies",
    "lagged_other_policies",
    "variable_years",
    "own_year",
)


def pack(inputs: dict[str, Any]) -> bytes:
    header: dict[str, Any] = {"format": FORMAT, "index": inputs["metrics"].index.tolist()}
    options, tables, blocks = {}, {}, []
    for key, value in inputs.items():
        if value is None and key in OPTIONAL:
            continue
        if not isinstance(value, pd.Series | pd.DataFrame):
            options[key] = value
            continue
        frame = value.to_frame() if isinstance(value, pd.Series) else value
        text = {name: frame[name].tolist() for name, dtype in frame.dtypes.items() if dtype != np.float64}
        tables[key] = {"columns": frame.columns.tolist(), "text": text}
        if key == "history":
            tables[key]["years"] = frame.index.unique("year").tolist()
        numbers = (frame.drop(columns=list(text)) if text else frame).to_numpy("<f8")
        blocks.append(np.where(np.isnan(numbers), np.nan, numbers).tobytes())  # NaN has many bit patterns
    line = json.dumps(header | {"options": options, "tables": tables}).encode()
    return b"".join([line, b"\n", *blocks])


def unpack(packed: bytes) -> dict[str, Any]:
    try:
        offset = packed.index(b"\n") + 1
        header = json.loads(packed[:offset])
        if header["format"] != FORMAT:
            raise ValueError(f"their format is {header['format']!r}")
        inputs, units = header["options"], pd.Index(header["index"])
        for key, table in header["tables"].items():
            index = pd.MultiIndex.from_product([units, table["years"]]) if "years" in table else units
            numeric = [name for name in table["columns"] if name not in table["text"]]
            numbers = np.frombuffer(packed, "<f8", len(index) * len(numeric), offset)
            offset += numbers.nbytes
            frame = pd.DataFrame(numbers.reshape(len(index), len(numeric)), index, numeric)
            text = {name: pd.Series(cells, index, object) for name, cells in table["text"].items()}
            inputs[key] = frame.assign(**text)[table["columns"]] if text else frame
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"The stored data are damaged or come from another program: {error}.") from None
    return inputs

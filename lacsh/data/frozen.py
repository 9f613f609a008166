"""Objects that cannot be edited through their attributes, since each reading gives a copy.

Read-only arrays would not do: pandas replaces a column, or drops a row in place, without writing to one.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd


def detached(value: Any) -> Any:
    """A copy that shares nothing editable with `value`, not even a table's labels."""
    if isinstance(value, dict):
        return {key: detached(item) for key, item in value.items()}
    if isinstance(value, list):
        return [detached(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.copy(order="K")  # the last bits of a sum depend on the order in memory
    if isinstance(value, pd.RangeIndex):  # whose own copies share one cached array
        return pd.RangeIndex(value.start, value.stop, value.step, name=value.name)
    if isinstance(value, pd.Index):
        return value.copy(deep=True)
    if not isinstance(value, pd.Series | pd.DataFrame):
        return value
    if isinstance(value, pd.DataFrame) and all(dtype == np.float64 for dtype in value.dtypes):
        numbers, index, columns = map(detached, (value.to_numpy(), value.index, value.columns))
        return pd.DataFrame(numbers, index, columns, copy=False)
    table = value.copy()
    table.index = detached(value.index)
    if isinstance(table, pd.DataFrame):
        table.columns = detached(table.columns)
    return table


class HandsOutCopies:
    """Every public attribute and property is `detached` as it is read, so read it once before a long loop."""

    if not TYPE_CHECKING:  # or a misspelt attribute would pass the type checker

        def __getattribute__(self, name: str) -> Any:
            value = super().__getattribute__(name)
            return value if name.startswith("_") else detached(value)

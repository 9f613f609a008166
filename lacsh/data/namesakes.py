"""Units that share a name, such as the counties called Lake."""

import pandas as pd


def told_apart(info: pd.DataFrame) -> pd.DataFrame:
    """A shared name gains, in brackets, the broadest group that parts its units, or else their labels."""
    names = info["name"].copy()
    groups = info.select_dtypes(exclude="number").drop(columns="name")
    labels = pd.Series(info.index.map(str), info.index, object)
    shared = names.duplicated(keep=False)
    if not shared.any():
        return info
    for marks in (*(groups[name] for name in groups.nunique().sort_values(kind="stable").index), labels):
        marked = names[shared] + " (" + marks[shared].astype(str).astype(object) + ")"
        unclear = marked.duplicated(keep=False) | marks[shared].isna()
        settled = marked[~unclear.groupby(names[shared]).transform("any")]
        names[settled.index], shared[settled.index] = settled, False
    return info.assign(name=names)


def sharing(info: pd.DataFrame, name: object) -> pd.Index:
    """The units that were told apart from each other under this name, unless one has it as it is."""
    names, key = info["name"].astype(str).str.casefold(), str(name).strip().casefold()
    return info.index[:0] if (names == key).any() else info.index[names.str.startswith(f"{key} (")]

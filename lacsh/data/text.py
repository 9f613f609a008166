"""Variables given in words: a yes or no becomes 1 or 0, and a covariate's categories become indicators."""

import numpy as np
import pandas as pd

from lacsh.data import frames
from lacsh.errors import InputError

YES = ("yes", "y", "true", "t", "on", "treated", "adopted", "present", "oui", "si", "sí", "ja")
NO = ("no", "n", "false", "f", "off", "untreated", "control", "not adopted", "absent", "non", "nein")
ANSWERS = dict.fromkeys(YES, 1.0) | dict.fromkeys(NO, 0.0)
MAX_CATEGORIES = 60


def _word(cell: object) -> str | None:
    """A cell's text, unless it is blank."""
    text = " ".join(str(cell).split())
    return None if cell is pd.NaT or text.casefold() in frames.BLANKS else text


def _is_number(text: str) -> bool:
    return any(map(str.isdigit, text)) and not any(map(str.isalpha, text.lower().replace("e", "")))


def answered(cells: np.ndarray, yes: str | None = None) -> np.ndarray:
    """The cells with 1 and 0 for yes and no, if most of their words are such. `yes` is the user's word."""
    positions, distinct = pd.factorize(cells, use_na_sentinel=False)
    words = [(_word(cell) or "").casefold() for cell in distinct]
    answers = (
        ANSWERS if yes is None else {word: float(word == yes.strip().casefold()) for word in words if word}
    )
    known = np.array([word in answers for word in words], bool)[positions]
    if not known.any():
        return cells
    if 2 * known.sum() <= np.array([bool(word) and not _is_number(word) for word in words])[positions].sum():
        return cells
    return np.where(known, np.array([answers.get(word) for word in words], object)[positions], cells)


def with_answers(frame: pd.DataFrame) -> pd.DataFrame:
    """A table whose columns of yes and no are numbers."""
    frame = frame.copy()
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind == "O":
            frame.isetitem(j, answered(frame.iloc[:, j].to_numpy(object)))
    return frame


def categories(cells: np.ndarray) -> np.ndarray | None:
    """The cells as text, with None for blanks. None if half or more are numbers: the rest are then faults."""
    positions, distinct = pd.factorize(cells, use_na_sentinel=False)
    words = [_word(cell) for cell in distinct]
    votes = np.array([0 if word is None else -1 if _is_number(word) else 1 for word in words], int)
    return np.array(words, object)[positions] if votes[positions].sum() > 0 else None


def mixed(frame: pd.DataFrame, what: str) -> pd.DataFrame:
    """As `frames.numeric`, but a column of categories stays text."""
    found = {
        j: categories(frame.iloc[:, j].to_numpy(object)) for j, x in enumerate(frame.dtypes) if x.kind == "O"
    }
    coded, names = frame.copy(), {}
    for j, words in found.items():
        if words is not None:
            codes, names[j] = pd.factorize(words)
            coded.isetitem(j, np.where(codes < 0, np.nan, codes))
    table = frames.numeric(coded, what)
    for j, words in names.items():
        codes = table.iloc[:, j].fillna(-1).to_numpy(int)
        table[table.columns[j]] = pd.Series(np.array([*words, None], object)[codes], table.index, object)
    return table


def levels_of(frame: pd.DataFrame) -> dict[str, list[str]]:
    """For each column of text, its categories. The commonest is first, and gets no indicator."""
    levels = {}
    for name in frame.columns[frame.dtypes != np.float64]:
        counts = frame[name].value_counts().sort_index().sort_values(ascending=False, kind="stable")
        if not 2 <= len(counts) <= min(MAX_CATEGORIES, len(frame) // 2):
            raise InputError(
                f"The covariate {name!r} is text, with {len(counts)} categories among {len(frame)} fitted "
                f"units. It needs at least two, at most {MAX_CATEGORIES}, and two units to each on average. "
                "Merge some, or leave it out."
            )
        levels[name] = counts.index.tolist()
    return levels


def indicators(frame: pd.DataFrame, levels: dict[str, list[str]]) -> pd.DataFrame:
    """Each column of `levels` replaced by its indicators, which are NaN for any other category."""
    columns = {}
    for name, column in frame.items():
        if name not in levels:
            columns[name] = frames.numeric(column, "covariates").iloc[:, 0]
        for level in levels.get(str(name), [])[1:]:
            columns[f"{name}: {level}"] = (
                (column == level).astype(float).where(column.isin(levels[str(name)]))
            )
    return pd.DataFrame(columns)

"""Matching a column's values to the categories or classes that a model knows."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.errors import InputError
from reportgen.tables.cells import BOOLEANS, Cells
from reportgen.tables.dates import DATE

MISSING_VALUE, NEW_LEVEL = -1, -2


def _trimmed(value: Any) -> str:
    return unicodedata.normalize("NFKC", str(value)).strip()


def _number(value: Any) -> float | None:
    text = _trimmed(value)
    return float(text) if re.fullmatch(r"[+-]?\d+(\.\d*)?([eE][+-]?\d+)?", text) else None


def _folded(value: Any) -> str:
    return _trimmed(value).casefold()


def loosely(value: Any) -> str:
    """Whatever the letter case, and whatever stands between the words."""
    return re.sub(r"(?<=[^\W\d])[\s_-]+(?=[^\W\d])", " ", _folded(value))


def _truth(value: Any) -> bool | None:
    return BOOLEANS.get(_folded(value))


def affirmative(labels: Sequence[Any]) -> int:
    """Of two classes, the second; unless the first reads as yes and the second as no, as «да» sorts before «нет»."""
    return int([_truth(label) for label in labels] != [True, False])


def level_positions(cells: Cells, name: str, levels: Sequence[Any]) -> Array:
    """Each row's position among `levels`, or MISSING_VALUE, or NEW_LEVEL. The strictest spelling that fits wins."""
    codes, distinct = pd.factorize(cells.table.frame[name])
    values = list(distinct)
    known = {position: level for position, level in enumerate(levels) if not pd.isna(level)}
    found = np.full(len(values), NEW_LEVEL)

    def match(key: Callable[[Any], Hashable | None], readings: Sequence[Any]) -> None:
        if not (found == NEW_LEVEL).any():
            return
        keys = {position: key(level) for position, level in known.items()}
        uses = Counter(keys.values())
        lookup = {
            spelling: position for position, spelling in keys.items() if spelling is not None and uses[spelling] == 1
        }
        for i in np.flatnonzero(found == NEW_LEVEL).tolist() if lookup else []:
            found[i] = lookup.get(key(readings[i]), NEW_LEVEL)

    match(str, values)
    match(_trimmed, values)
    if cells.table.is_text:
        found[[i for i in np.flatnonzero(found == NEW_LEVEL) if _folded(values[i]) in cells.missing]] = MISSING_VALUE
    all_numbers = all(isinstance(level, int | float | np.number) for level in known.values())
    all_dates = all(
        isinstance(level, date | np.datetime64) or re.fullmatch(DATE, str(level)) for level in known.values()
    )
    # In a typed table, a value that differs in case is another value, as it is to the model.
    if cells.table.is_text:
        match(_folded, values)
        match(loosely, values)
    if all(_truth(level) is not None for level in known.values()):
        match(_truth, values)
    if (found == NEW_LEVEL).any() and known:
        first_rows = np.unique(codes, return_index=True)[1][-len(values) :]
        try:
            if all_dates:
                match(pd.Timestamp, list(cells.dates(name).iloc[first_rows]))
            else:
                match(_number, list(cells.numbers(name).iloc[first_rows]) if all_numbers else values)
        except InputError:
            if all_dates:
                raise
            match(_number, values)
    return np.asarray(np.append(found, MISSING_VALUE)[codes])


def restore_levels(cells: Cells, name: str, levels: Sequence[Any], categorical: bool) -> tuple[pd.Series, Array]:
    """The column spelt as the model knows it, and which rows hold a level that it does not know."""
    column = cells.table.frame[name]
    known = pd.Index([level for level in levels if not pd.isna(level)])
    if not cells.table.is_text and not categorical and (column.isin(known) | column.isna()).all():
        return column, np.zeros(len(column), dtype=bool)
    positions = level_positions(cells, name, list(known))
    is_new = positions == NEW_LEVEL
    if categorical:
        ordered = getattr(column.dtype, "ordered", False)
        return pd.Series(pd.Categorical.from_codes(np.maximum(positions, -1), known, ordered)), is_new
    if not cells.table.is_text and (column.isin(known).to_numpy() == (positions >= 0)).all():
        return column, is_new
    # An encoder tells None from NaN.
    absent = next((level for level in levels if pd.isna(level)), np.nan)
    values = np.append(known.to_numpy(dtype=object), absent)[np.maximum(positions, -1)]
    if is_new.any():
        values[is_new] = (cells.numbers(name) if known.dtype.kind in "fiu" else cells.text(name)).to_numpy(object)[
            is_new
        ]
    restored = pd.Series(values, dtype=object)
    return restored if absent is None else restored.infer_objects(), is_new

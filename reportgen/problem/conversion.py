"""Giving each column the type and the spelling that the model was trained on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.models.adapter import Expected
from reportgen.report.results import Note
from reportgen.tables import readings
from reportgen.tables.cells import Cells
from reportgen.tables.levels import NEW_LEVEL, level_positions, restore_levels
from reportgen.tables.readings import Readings
from reportgen.tables.table import Table

FEW_LEVELS = 20


def settle(expected: list[Expected], cells: Cells, columns: list[str]) -> list[Expected]:
    """Fill in the levels that the model lacks or has not placed, from the table that is most like its training."""
    settled = []
    for want, name in zip(expected, columns, strict=True):
        column = cells.table.frame[name]
        if isinstance(column.dtype, pd.CategoricalDtype) and want.kind != "number" and not want.levels:
            settled.append(Expected("category", tuple(column.cat.categories), categorical_dtype=True))
        elif want.stubs:
            settled.append(Expected("category", _completed(want, cells, name), categorical_dtype=True))
        elif want.unplaced_levels:
            fitting = [levels for levels in want.unplaced_levels if _fits(cells, name, levels)]
            settled.append(Expected("category", fitting[0], True) if fitting else Expected("number"))
        elif want.categorical_dtype and not want.levels:
            raise InputError(
                f"The model did not store the categories of {name!r}, and {cells.table.source} cannot say how they "
                "were coded. Save the table as Parquet, with that column as a category."
            )
        else:
            settled.append(want)
    unplaced = next((want.unplaced_levels for want in expected if want.unplaced_levels), None)
    if unplaced and cells.table.is_text and tuple(want.levels for want in settled if want.levels) != unplaced:
        raise InputError(f"Cannot tell which columns of {cells.table.source} are the model's categories. Use Parquet.")
    return settled


def _fits(cells: Cells, name: str, levels: Sequence[Any]) -> bool:
    if cells.table.frame[name].nunique() > 2 * len(levels) + 5:
        return False
    positions = level_positions(cells, name, levels)
    return bool((positions == NEW_LEVEL).mean() < 0.2 and len(np.unique(positions[positions >= 0])) > len(levels) / 2)


def _completed(want: Expected, cells: Cells, name: str) -> tuple[Any, ...]:
    """The levels whose starts and lengths the model stored. Of several that fit, pandas puts them in sorted order."""
    column = cells.table.frame[name]
    is_typed = isinstance(column.dtype, pd.CategoricalDtype)
    values = list(column.cat.categories) if is_typed else sorted(cells.text(name).dropna().unique())
    if set(values) <= set(want.levels):
        return want.levels
    levels: list[str] = []
    for start, length in want.stubs:
        fitting = (one for one in values if len(one) == length and one.startswith(start) and one not in levels)
        levels.append(start if len(start) == length else next(fitting, f"{start}\ufffd{len(levels)}"))
    found = [level for level in levels if level in values]
    is_guessed = any(len(start) < length for start, length in want.stubs)
    if is_guessed and not is_typed and (found != sorted(found) or len(found) < min(len(levels), len(values))):
        raise InputError(
            f"XGBoost stored the categories of {name!r} cut short, and {cells.table.source} cannot say how they were "
            "coded. Save the table as Parquet, with that column as the category that the model was trained on."
        )
    return tuple(levels)


def convert(cells: Cells, name: str, want: Expected, content: str, is_first: bool, notes: list[Note]) -> Readings:
    """`content` says what the column holds where the model does not. `is_first` marks the table most like training."""
    if want.levels:
        return Readings(_restored(cells, name, want, is_first, notes))
    if want.kind == "category":
        return readings.of_hashed_levels(cells, name)
    if want.kind == "text":
        column = cells.table.frame[name]
        return Readings(column.astype(object).infer_objects() if cells.table.is_text else column)
    if want.kind == "unknown":
        return readings.of_anything(cells, name, content)
    try:
        return readings.of_numbers(cells, name)
    except InputError as error:
        words = cells.text(name).dropna()
        if words.str.contains(r"^\W*\d[\d\W]*$").mean() > 0.5 or (
            cells.table.is_text and cells.content(name) != "words"
        ):
            raise
        raise InputError(
            f"{cells.table.place(int(words.index[0]), name)} holds words such as {words.iloc[0][:60]!r}, but the model "
            "takes numbers there: the column was encoded in training. Give the encoded table, or save the encoder "
            "and the model together as a scikit-learn Pipeline."
        ) from error


def _restored(cells: Cells, name: str, want: Expected, is_first: bool, notes: list[Note]) -> pd.Series:
    column = cells.table.frame[name]
    restored, is_new = restore_levels(cells, name, want.levels, want.categorical_dtype)
    if not is_new.any():
        return restored
    row = int(is_new.argmax())
    if is_first and len(want.levels) <= FEW_LEVELS and not (restored.notna() & ~is_new).any():
        raise InputError(
            f"{cells.table.place(row, name)}: the model knows none of this column's values, such as "
            f"{str(column.iloc[row])!r}. It was trained on {listed(want.levels)}. Encode the column as in training."
        )
    facts = {"levels": int(column[is_new].nunique()), "rows": int(is_new.sum())}
    notes.append(Note(code="new_levels", columns=[name], facts=dict(facts)))
    return restored


def refuse_totals_row(table: Table, numbers: pd.DataFrame) -> None:
    columns = {name: column.to_numpy(dtype=float) for name, column in numbers.items() if column.dtype.kind in "fiu"}
    filled = {name: values for name, values in columns.items() if np.isfinite(values[-1]) and len(values) > 10}
    sums = [
        name
        for name, values in filled.items()
        if abs(values[-1]) > 1 and np.isclose(values[-1], np.nansum(values[:-1]), rtol=1e-4, atol=0.005)
    ]
    stands_out = any(abs(filled[name][-1]) > 2 * np.nanmax(np.abs(filled[name][:-1])) for name in sums)
    if sums and (stands_out or len(sums) >= max(2, len(filled) / 2)):
        raise InputError(
            f"{table.place(len(numbers) - 1, sums[0])}: {filled[sums[0]][-1]:g} is the sum of the rows above it. "
            f"Leave the totals row out with --skip-footer {table.reading.skip_footer + 1}."
        )

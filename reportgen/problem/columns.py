"""Finding the model's columns in a table, and giving each the type that the model was trained on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.models.adapter import Expected
from reportgen.models.bundles import Bundle
from reportgen.models.libraries import adapt
from reportgen.models.structure import expectations, members, peel, text_vectoriser
from reportgen.report.results import Note
from reportgen.tables.cells import Cells
from reportgen.tables.levels import NEW_LEVEL, level_positions, restore_levels
from reportgen.tables.table import Table

FEW_LEVELS = 20
# A column is a rival if the model knows this much as many of its words. Set by convention, not tuned.
RIVAL_VOCABULARY = 0.5


@dataclass(frozen=True)
class Signature:
    names: list[Any] | None
    width: int | None


def signature(bundle: Bundle) -> Signature:
    """The columns to look for. A list that was saved with the model serves where the model has no names itself."""
    own = Signature(None, 1) if text_vectoriser(bundle.estimator) else own_signature(bundle.estimator)
    listed_beside = own.names is None and bundle.columns and own.width in (None, len(bundle.columns))
    return Signature(bundle.columns, len(bundle.columns or ())) if listed_beside else own


def text_column(cells: Cells, reserved: Sequence[str], vectoriser: Any) -> Signature:
    """For a model that takes one column of text and has no name for it: the only one whose words it knows."""
    table = cells.table
    columns = [name for name in table.frame.columns if name not in reserved]
    if len(columns) > 1:
        known = {name: _known_words(cells.text(name), vectoriser) for name in columns if cells.content(name) == "words"}
        columns = [name for name in known if known[name] >= RIVAL_VOCABULARY * max(known.values())] or columns
    if len(columns) != 1:
        raise InputError(
            f"The model takes one column of text, but {table.source} has {listed(columns) or 'none'}. "
            "Leave only that column beside the target."
        )
    return Signature(columns, 1)


def _known_words(texts: pd.Series, vectoriser: Any) -> float:
    vocabulary, analyse = getattr(vectoriser, "vocabulary_", ()), vectoriser.build_analyzer()
    found = [word in vocabulary for text in texts.dropna().head(500) for word in analyse(text)]
    return float(np.mean(found)) if found else 0.0


def own_signature(estimator: Any) -> Signature:
    steps, final = peel(estimator)
    first = adapt(steps[0] if steps else final)
    if first.names() is None and not steps and (inner := members(final)):
        return own_signature(inner[0])
    return Signature(first.names(), first.width())


def with_plain_numbers(table: Table, bundle: Bundle) -> Cells:
    """Lets go of the text of the columns that the model takes as numbers, before any copy of them is made."""
    names = signature(bundle).names
    if not table.is_text or names is None:
        return Cells(table)
    wanted = zip(map(table.find, names), expectations(bundle.estimator, len(names)), strict=True)
    return Cells(table).with_plain_numbers(name for name, want in wanted if name and want.kind == "number")


def match_columns(table: Table, wanted: Signature, reserved: Sequence[str], notes: list[Note]) -> list[str]:
    """The table's names for the model's columns, in the model's order."""
    available = list(table.frame.columns)
    if wanted.names is None or not table.named:
        columns = [name for name in available if name not in reserved]
        if wanted.width not in (None, len(columns)) and wanted.width == len(available) - 1:
            columns = [name for name in available if name not in reserved[:1]]
        if wanted.width not in (None, len(columns)):
            raise InputError(
                f"The model takes {wanted.width} columns, matched by position, but {table.source} has "
                f"{len(columns)}: {listed(columns)}. Give exactly the training columns, in their order."
            )
        if repeated := [name for name in set(columns) if columns.count(name) > 1]:
            raise InputError(f"{table.source} has several columns named {listed(repeated)}. Rename them.")
        notes.append(Note(code="by_position"))
        return columns
    found = {name: table.find(name) for name in wanted.names}
    if missing := [name for name, column in found.items() if column is None]:
        raise InputError(f"{table.source} lacks columns that the model needs: {listed(missing)}. Add or rename them.")
    columns = [str(column) for column in found.values()]
    if len(set(columns)) < len(columns):
        twice = next(column for column in columns if columns.count(column) > 1)
        raise InputError(f"Column {twice!r} of {table.source} fits several of the model's. Use their exact names.")
    if respelt := [str(column) for name, column in found.items() if column != name]:
        notes.append(Note(code="names_matched", columns=respelt))
    taken = {*columns, *reserved}
    if extra := [name for name in available if name not in taken]:
        notes.append(Note(code="extra_columns", columns=extra))
    return columns


def settle(expected: list[Expected], cells: Cells, columns: list[str]) -> list[Expected]:
    """Fill in the levels that the model lacks or has not placed, from the table that is most like its training."""
    settled = []
    for want, name in zip(expected, columns, strict=True):
        column = cells.table.frame[name]
        if isinstance(column.dtype, pd.CategoricalDtype) and want.kind != "number" and not want.levels:
            settled.append(Expected("category", tuple(column.cat.categories), categorical_dtype=True))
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


def convert(cells: Cells, name: str, want: Expected, content: str, notes: list[Note]) -> pd.Series:
    """`content` says what the column holds where the model does not."""
    column, is_text = cells.table.frame[name], cells.table.is_text
    if want.levels:
        restored, is_new = restore_levels(cells, name, want.levels, want.categorical_dtype)
        if is_new.any():
            row = int(is_new.argmax())
            if is_new.sum() == restored.notna().sum() + want.categorical_dtype * is_new.sum() and (
                len(want.levels) <= FEW_LEVELS
            ):
                raise InputError(
                    f"{cells.table.place(row, name)}: the model knows none of this column's values, such as "
                    f"{str(column.iloc[row])!r}. It was trained on {listed(want.levels)}. Recode the column."
                )
            facts = {"levels": int(column[is_new].nunique()), "rows": int(is_new.sum())}
            notes.append(Note(code="new_levels", columns=[name], facts=dict(facts)))
        return restored
    if want.kind == "number":
        holds_words = pd.api.types.infer_dtype(column.head(1000)) in ("string", "mixed", "mixed-integer")
        return cells.numbers(name) if is_text or holds_words else column
    if not is_text:
        return column
    if want.kind != "unknown":
        return (column if want.kind == "text" else column.str.strip()).astype(object).infer_objects()
    if content in ("number", "boolean"):
        return cells.numbers(name)
    if content == "date":
        return cells.dates(name)
    # Only a blank is missing here: "NA" or "None" may be a real category.
    text = column.str.strip()
    blank = text.isin(["", *cells.table.reading.missing]).to_numpy()
    return pd.Series(np.where(blank, np.nan, text.to_numpy(dtype=object))).infer_objects()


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

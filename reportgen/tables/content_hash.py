"""A fingerprint of a table's exact values. Reports of format 1 are verified by it, so it must never change."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.errors import InputError
from reportgen.tables.cells import Cells, Content
from reportgen.tables.table import Table
from reportgen.tables.variables import as_numbers

Plain = tuple[Content, Array | bytes]


def content_sha256(sources: Iterable[tuple[Cells, str]]) -> str:
    digest = hashlib.sha256()
    for source in sources:
        digest.update(hashed_bytes(plain_values(*source)))
    return digest.hexdigest()


def hashed_bytes(plain: Plain) -> bytes | memoryview:
    values = plain[1]
    return values if isinstance(values, bytes) else np.ascontiguousarray(values, "<f8").data


def plain_values(cells: Cells, name: str) -> Plain:
    """A column as it reads without a model: numbers, dates in seconds, or its words as bytes."""
    if not cells.table.is_text and cells.content(name) == "words":
        # Read as its text would be, so that a category of numbers or dates hashes as it does from CSV.
        text = _as_text(cells.table.frame[name]).to_frame(name)
        cells = Cells(Table(cells.table.source, text, cells.table.reading, np.arange(len(text))))
    content = cells.content(name)
    if content != "words":
        try:
            values = as_numbers(cells.dates(name) if content == "date" else cells.numbers(name)) + 0.0
        except InputError:
            pass  # a column of numbers and words is hashed as words
        else:
            values[np.isnan(values)] = np.nan  # of which there are several
            return content, values
    written, spellings = pd.factorize(cells.table.frame[name], use_na_sentinel=False)
    codes, words = pd.factorize(cells.cleaned(pd.Series(spellings)))
    return "words", bytes(codes[written].astype("<i8").tobytes()) + "\0".join(words.tolist()).encode(errors="replace")


def _as_text(column: pd.Series) -> pd.Series:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.cat.categories.inferred_type == "string":
        levels = pd.array([*column.cat.categories, ""], "string[pyarrow]")
        return pd.Series(levels.take(column.cat.codes.to_numpy()))
    is_text = isinstance(column.dtype, pd.StringDtype)
    return (column if is_text else column.astype(object)).astype("string[pyarrow]").fillna("")

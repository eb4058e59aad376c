"""A fingerprint of a table's exact values. Reports of format 1 are verified by it, so it must never change."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.errors import InputError
from reportgen.tables.cells import Cells, Content
from reportgen.tables.variables import as_numbers


def content_sha256(sources: Iterable[tuple[Cells, str]]) -> str:
    digest = hashlib.sha256()
    for cells, name in sources:
        values = plain_values(cells, name)[1]
        digest.update(values if isinstance(values, bytes) else values.astype("<f8").tobytes())
    return digest.hexdigest()


def plain_values(cells: Cells, name: str) -> tuple[Content, Array | bytes]:
    """A column as it reads without a model: numbers, dates in seconds, or its words as bytes."""
    if not cells.table.is_text and cells.content(name) == "words":
        # Read as its text would be, so that a category of numbers or dates hashes as it does from CSV.
        text = cells.table.frame[[name]].astype(object).astype("string[pyarrow]").fillna("")
        cells = Cells(type(cells.table)(cells.table.source, text, cells.table.reading, np.arange(len(text))))
    content = cells.content(name)
    if content != "words":
        try:
            values = as_numbers(cells.dates(name) if content == "date" else cells.numbers(name))
            return content, np.where(np.isnan(values), np.nan, values + 0.0)
        except InputError:
            pass  # a column of numbers and words is hashed as words
    codes, words = pd.factorize(cells.text(name))
    return "words", bytes(codes.astype("<i8").tobytes()) + "\0".join(words).encode(errors="replace")

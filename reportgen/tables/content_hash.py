"""A fingerprint of a table's values that does not depend on its file format or on any model."""

import hashlib
from collections.abc import Iterable

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.tables.cells import Cells
from reportgen.tables.variables import as_numbers


def content_sha256(sources: Iterable[tuple[Cells, str]]) -> str:
    digest = hashlib.sha256()
    for cells, name in sources:
        digest.update(_canonical(cells, name))
    return digest.hexdigest()


def _canonical(cells: Cells, name: str) -> bytes:
    if not cells.table.is_text and cells.content(name) == "words":
        # Read as its text would be, so that a category of numbers or dates hashes as it does from CSV.
        text = cells.table.frame[[name]].astype(object).astype("string[pyarrow]").fillna("")
        cells = Cells(type(cells.table)(cells.table.source, text, cells.table.reading, np.arange(len(text))))
    content = cells.content(name)
    if content != "words":
        try:
            values = as_numbers(cells.dates(name) if content == "date" else cells.numbers(name))
            return np.where(np.isnan(values), np.nan, values + 0.0).astype("<f8").tobytes()
        except InputError:
            pass  # a column of numbers and words is hashed as words
    codes, words = pd.factorize(cells.text(name))
    return bytes(codes.astype("<i8").tobytes()) + "\0".join(words).encode(errors="replace")

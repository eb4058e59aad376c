"""A table as it was given, before the model says what its columns are."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Array
from reportgen.errors import InputError, listed
from reportgen.options import MAX_COLUMNS, MAX_ROWS, Reading
from reportgen.sparse_table import SparseTable

# The rows that show which decimal mark a file uses.
TOP_ROWS = 500


@dataclass(frozen=True)
class Table:
    source: str
    frame: pd.DataFrame  # or a SparseTable
    reading: Reading = field(default_factory=Reading)
    lines: Array | None = None  # each row's number in a text file or sheet, whose cells are text unless plain numbers
    delimiter: str | None = None
    named: bool = True
    file_sha256: str | None = None
    unsaved_formulas: frozenset[str] = frozenset()  # the columns that have some
    top_cells: pd.Series | None = None  # the first rows as they were written

    @property
    def is_text(self) -> bool:
        return self.lines is not None

    def place(self, row: int, column: str) -> str:
        return f"{self.source}, row {row + 1 if self.lines is None else self.lines[row]}, column {column!r}"

    @cached_property
    def _by_key(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.frame.columns:
            names.setdefault(name_key(name), []).append(name)
        return names

    def find(self, wanted: object) -> str | None:
        """The one column that goes by this name, allowing for letter case, padding and LightGBM's underscores."""
        alike = self._by_key.get(name_key(wanted), [])
        found = [name for name in alike if name == str(wanted)] or alike
        if len(found) > 1:
            raise InputError(f"{self.source} has several columns that could be {wanted!r}: {listed(found)}. Keep one.")
        return found[0] if found else None

    def require(self, wanted: str, role: str) -> str:
        found = self.find(wanted)
        if found is None:
            raise InputError(
                f"{self.source} has no {role} column {wanted!r}. Its columns are {listed(self.frame.columns, 12)}."
            )
        return found


def name_key(name: object) -> str:
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", str(name)).strip("\ufeff").strip().casefold())


def check_size(source: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{source} has more than {MAX_ROWS:,} rows, the most that is supported. Give a sample.")
    if columns > MAX_COLUMNS:
        raise InputError(f"{source} has {columns:,} columns; at most {MAX_COLUMNS:,} are supported.")


def from_memory(X: Any, source: str) -> Table:
    """A pandas or Polars frame, an array or a sparse matrix; or one column of text."""
    if (isinstance(X, list) and X and isinstance(X[0], str)) or (getattr(X, "ndim", 2) == 1 and X.dtype.kind in "OUT"):
        X = pd.DataFrame({getattr(X, "name", None) or "text": list(X)})
    shape = X.shape if hasattr(X, "shape") else np.shape(X)
    if len(shape) != 2:
        raise InputError(f"{source} must be a table with rows and columns, not an object of shape {shape}.")
    check_size(source, *shape)
    if hasattr(X, "to_pandas"):
        X = X.to_pandas()
    if not isinstance(X, pd.DataFrame):
        names = [f"x{i}" for i in range(shape[1])]
        if sparse.issparse(X):
            return Table(source, SparseTable.of(X, names), named=False)
        frame = pd.DataFrame(np.asarray(X), columns=names).infer_objects()
        return Table(source, frame, named=False)
    return Table(source, X.reset_index(drop=True).set_axis([str(name) for name in X.columns], axis=1))

"""A sparse matrix with named columns, which stands in for a data frame."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Array, dense


class SparseTable:
    """A single column comes out dense, and whatever holds several stays sparse.

    The methods are named as a data frame's. pandas has sparse columns too, but works on them one by one, which takes
    most of a second for each choice of rows from a few thousand columns.
    """

    def __init__(self, matrix: Any, columns: Sequence[Any]) -> None:
        self.matrix, self.columns = sparse.csr_matrix(matrix), pd.Index(columns, dtype=object)

    @classmethod
    def of(cls, matrix: Any, columns: Sequence[Any]) -> "SparseTable":
        """With each cell stored once and no zero stored, since to XGBoost a stored zero is another value."""
        matrix = sparse.csr_matrix(matrix, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        return cls(matrix, columns)

    @classmethod
    def joined(cls, tables: Sequence[Any]) -> "SparseTable":
        """Each below the last. Some may be data frames."""
        return cls(sparse.vstack([as_matrix(table) for table in tables]), tables[0].columns)

    @cached_property
    def _by_column(self) -> Any:
        return self.matrix.tocsc()

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], len(self.columns)

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[str]:
        yield from self.columns.tolist()

    def __getitem__(self, names: str | list[str]) -> Any:
        if isinstance(names, list):
            return SparseTable(self.matrix[:, self.columns.get_indexer(names)], names)
        position, matrix = self.columns.get_loc(names), self._by_column
        stored, values = slice(*matrix.indptr[position : position + 2]), np.zeros(len(self), matrix.dtype)
        values[matrix.indices[stored]] = matrix.data[stored]
        return pd.Series(values, name=names, copy=False)

    def items(self) -> Iterator[tuple[str, pd.Series]]:
        return ((name, self[name]) for name in self)

    def rows_at(self, rows: Array) -> "SparseTable":
        return SparseTable(self.matrix[rows], self.columns)

    def copy(self) -> "SparseTable":
        return SparseTable(self.matrix.copy(), self.columns)

    def set_axis(self, names: Sequence[Any], axis: int) -> "SparseTable":
        return SparseTable(self.matrix, names)

    def to_numpy(self, dtype: Any = None) -> Array:
        return np.asarray(dense(self.matrix), dtype=dtype)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(dense(self.matrix), columns=self.columns, copy=False)

    def assign(self, **columns: Any) -> "SparseTable":
        values = np.array([np.asarray(column) for column in columns.values()]).reshape(len(columns), len(self))
        return self._with_columns(list(columns), sparse.csc_matrix(values.T))

    def with_constants(self, values: Mapping[str, Any]) -> "SparseTable":
        row = sparse.csr_matrix(np.array([list(values.values())]))
        return self._with_columns(list(values), row[np.zeros(len(self), dtype=np.intp)].tocsc())

    def _with_columns(self, names: list[str], block: Any) -> "SparseTable":
        """Each takes the place of the column of its name, or else comes last."""
        source = {name: position for position, name in enumerate([*self, *names])}
        return SparseTable(sparse.hstack([self._by_column, block], "csc")[:, list(source.values())], list(source))


def as_matrix(table: Any) -> Any:
    """A copy, since a model may write into its input."""
    return table.matrix.copy() if isinstance(table, SparseTable) else sparse.csr_matrix(table.to_numpy())

"""Array types and the few array helpers that every stage needs."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from reportgen import memory

Array = NDArray[Any]


def dense(matrix: Any) -> Array:
    if not hasattr(matrix, "toarray"):
        return np.asarray(matrix)
    memory.require("A sparse matrix, made dense,", math.prod(matrix.shape) * matrix.dtype.itemsize)
    return np.asarray(matrix.toarray())


def take_rows(table: Any, rows: Array) -> Any:
    """Rows by position, from a data frame, an array, a sparse matrix or a table of our own."""
    if hasattr(type(table), "rows_at"):
        return table.rows_at(rows)
    return table.take(rows).reset_index(drop=True) if hasattr(table, "iloc") else table[rows]


def stacked(lines: Iterable[Array], length: int, dtype: DTypeLike) -> Array:
    """Unlike `np.array`, this does not hold the lines beside their copy."""
    return np.fromiter(lines, np.dtype((dtype, (length,))))


def renumbered(labels: Array) -> Array:
    return np.unique(labels, return_inverse=True)[1]


def evenly_spaced(total: int, most: int) -> Array:
    return np.linspace(0, total - 1, min(total, most)).astype(np.intp)


def weighted_quantile(values: Array, weight: Array, level: float) -> float:
    """NumPy takes weights only from version 2."""
    order = np.argsort(values)
    running = np.cumsum(weight[order])
    return float(values[order[np.searchsorted(running, level * running[-1])]])

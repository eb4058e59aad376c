"""Ways to get a model's outputs for shuffled rows, from the quickest to the one that always works."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from reportgen.arrays import Array, take_rows
from reportgen.families.links import identity
from reportgen.models.adapter import Adapter, Ensemble, Linear, Oblivious, predicts_its_own_way
from reportgen.models.model import Model
from reportgen.parallel import Workers
from reportgen.reliance.oblivious_path import ObliviousPath
from reportgen.reliance.rounds import Path, Round
from reportgen.reliance.tree_path import TreePath
from reportgen.sparse_table import SparseTable

BATCH_CELLS = 2_000_000
BATCH_ROWS = 60_000
MOST_DENSE_CELLS = 200_000_000
Form = TypeVar("Form", Linear, Ensemble, Oblivious)


class BatchPath:
    """Several shuffles in each call of `predict`."""

    def __init__(self, predict: Callable[[Any], Array], table: Any) -> None:
        self.predict, self.table = predict, table.tocsr() if sparse.issparse(table) else table
        self.matrix = table.matrix if isinstance(table, SparseTable) else self.table

    def rounds(self, blocks: Sequence[Array], donors: Array, workers: Workers) -> Iterator[Round]:
        started = time.perf_counter()
        baseline = self.predict(self.table.copy())  # a step may write into its input
        seconds = (time.perf_counter() - started) * len(blocks)
        yield Round(baseline, partial(self._shuffled, donors), blocks, seconds)

    def _shuffled(self, donors: Array, columns: Array, repeats: slice) -> Array:
        donors, (n_rows, n_columns) = donors[repeats], self.table.shape
        cells = self.matrix.nnz + 1 if sparse.issparse(self.matrix) else n_rows * n_columns
        affordable = max(1, min(BATCH_CELLS // cells, BATCH_ROWS // n_rows))
        copies = max(n for n in range(1, affordable + 1) if len(donors) % n == 0)
        tiled = take_rows(self.table, np.tile(np.arange(n_rows), copies)) if copies > 1 else self.table
        outputs = [
            self.predict(self._with_donors(tiled, columns, rows)) for rows in donors.reshape(-1, copies * n_rows)
        ]
        return np.concatenate(outputs).reshape(*donors.shape, -1)

    def _with_donors(self, tiled: Any, columns: Array, rows: Array) -> Any:
        if isinstance(tiled, SparseTable):
            return SparseTable(self._with_donors(tiled.matrix, columns, rows), tiled.columns)
        if sparse.issparse(tiled):
            is_moved = np.isin(np.arange(tiled.shape[1]), columns)
            mixed = _only_columns(tiled, ~is_moved) + _only_columns(self.matrix, is_moved)[rows]
            mixed.sort_indices()
            return mixed
        mixed = tiled.copy()
        if hasattr(tiled, "iloc"):
            for column in columns:
                mixed.isetitem(int(column), take_rows(self.table.iloc[:, column], rows))
        else:
            mixed[:, columns] = self.table[:, columns][rows]
        return mixed


def _only_columns(matrix: Any, is_kept: Array) -> Any:
    """Of a CSR matrix, in its own type. The other columns are empty."""
    matrix = matrix.copy()
    matrix.data[~is_kept[matrix.indices]] = 0
    matrix.eliminate_zeros()
    return matrix


class LinearPath:
    """A shuffle only swaps one part of a sum."""

    def __init__(self, final: Adapter, linear: Linear, prepared: Any) -> None:
        self.coefficients, self.link, self.matrix = linear.coefficients, linear.link, final.linear_matrix(prepared)
        sums = np.asarray(self.matrix @ self.coefficients)
        # The intercept is read off the model's own answer for one row.
        self.raw = sums + (final.raw(take_rows(prepared, np.arange(1)))[0] - sums[0])

    def rounds(self, blocks: Sequence[Array], donors: Array, workers: Workers) -> Iterator[Round]:
        yield Round(self.link(self.raw), partial(self._shuffled, donors), blocks)

    def _shuffled(self, donors: Array, columns: Array, repeats: slice) -> Array:
        part = np.asarray(self.matrix[:, columns] @ self.coefficients[columns])
        raw = part.take(donors[repeats], axis=0)
        raw -= part
        raw += self.raw
        return self.link(raw)


def _linked(model: Model, form: Form) -> Form:
    if model.response == "decision":
        return replace(form, link=identity)
    return replace(form, link=lambda raw: model.linked(form.link(raw))) if model.response == "margin" else form


def fast_path(model: Model, prepared: Any) -> Path | None:
    if model.response == "label" or predicts_its_own_way(model.final.estimator):
        return None
    if linear := model.final.linear():
        return LinearPath(model.final, _linked(model, linear), prepared)
    if (forest := model.final.oblivious()) and prepared.shape[0] * len(forest.starts) <= MOST_DENSE_CELLS:
        return ObliviousPath(model.final, _linked(model, forest), prepared, BatchPath(model.finish, prepared))
    if np.prod(prepared.shape) <= MOST_DENSE_CELLS and (ensemble := model.final.ensemble()):
        return TreePath(model.final, _linked(model, ensemble), prepared)
    return None

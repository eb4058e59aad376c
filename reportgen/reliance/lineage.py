"""Which input column each prepared column comes from, found by experiment so that any transformer will do."""

import logging
from collections import defaultdict
from collections.abc import Iterable
from itertools import combinations, count, islice
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Array, evenly_spaced, stacked
from reportgen.models.model import Model
from reportgen.sparse_table import SparseTable

EXTRA_ROWS = 30


def mixed(X: pd.DataFrame | SparseTable, rows: Array, donors: Array, cases: Array, moves: Array) -> Any:
    """These rows of X, each with its donor's cells in the columns that the line of `moves` for its case marks."""
    if isinstance(X, SparseTable):
        own, lent = X.matrix[rows].tocoo(), X.matrix[donors].tocoo()
        own.data[moves[cases[own.row], own.col]] = 0
        lent.data[~moves[cases[lent.row], lent.col]] = 0
        return SparseTable.of(own + lent, X.columns)
    sources = (np.where(is_moved[cases], donors, rows) for is_moved in moves.T)
    if len(set(X.dtypes)) == 1 and isinstance(X.dtypes.iloc[0], np.dtype) and X.dtypes.iloc[0].kind in "fiub":
        lines = (line[some] for line, some in zip(X.to_numpy().T, sources, strict=True))
        return pd.DataFrame(stacked(lines, len(rows), X.dtypes.iloc[0]).T, columns=X.columns, copy=False)
    columns = {
        name: pd.Series(column.array.take(some), dtype=column.dtype)
        for (name, column), some in zip(X.items(), sources, strict=True)
    }
    return pd.DataFrame(columns, copy=False)


def trace(model: Model, X: pd.DataFrame, prepared: Any) -> Array | None:
    """For each prepared column the position of its one input, or -1 if it never varies. None if some have several.

    Each input gets its own half of a few trials, in which it is shifted by a row. A prepared column changes in
    exactly the trials of its input; one that changes in more has several inputs.
    """
    if not model.steps:
        return np.arange(X.shape[1])
    n_trials = next(n for n in count(2) if comb(n, n // 2) >= X.shape[1])
    trials_of = list(islice(combinations(range(n_trials), n_trials // 2), X.shape[1]))
    try:
        rows = np.union1d(_rows_that_vary(_comparable(prepared)), evenly_spaced(len(X), EXTRA_ROWS))
        # The first case moves nothing.
        moves = np.array([[trial in trials for trials in trials_of] for trial in range(-1, n_trials)])
        own, shifted = (np.tile(some, len(moves)) for some in (rows, np.roll(rows, 1)))
        results = _comparable(model.prepare(mixed(X, own, shifted, np.arange(len(moves)).repeat(len(rows)), moves)))
    except Exception:  # a step may refuse mixed-up rows, or give something that is no table
        logging.getLogger(__name__).debug("The prepared columns cannot be traced.", exc_info=True)
        return None
    parts = [results[start : start + len(rows)] for start in range(0, results.shape[0], len(rows))]
    changed = np.array([np.ravel((part != parts[0]).sum(axis=0)) > 0 for part in parts[1:]])
    owner_of = {sum(1 << trial for trial in trials): column for column, trials in enumerate(trials_of)} | {0: -1}
    patterns = (1 << np.arange(n_trials)) @ changed
    return np.array([owner_of[pattern] for pattern in patterns]) if set(patterns) <= set(owner_of) else None


def outputs_of(owners: Array, blocks: Iterable[Iterable[int]]) -> list[Array]:
    """The prepared columns of each block of inputs, from what `trace` found."""
    by_input = defaultdict(list)
    for output, owner in enumerate(owners.tolist()):
        by_input[owner].append(output)
    return [np.array(sorted({one for column in block for one in by_input[column]}), dtype=np.intp) for block in blocks]


def _comparable(table: Any) -> Any:
    """As numbers in which a missing value equals itself."""
    if sparse.issparse(table):
        table = sparse.csr_matrix(table, dtype=float, copy=True)
        table.data = np.nan_to_num(table.data, nan=-1e300)
        return table
    frame_of_numbers = hasattr(table, "dtypes") and all(dtype.kind in "fiub" for dtype in table.dtypes)
    if frame_of_numbers or (isinstance(table, np.ndarray) and table.dtype.kind in "fiub"):
        values = np.asarray(table, dtype=float)
        return np.where(np.isnan(values), -1e300, values)
    return np.column_stack([pd.factorize(column)[0] for _, column in pd.DataFrame(table).items()])


def _rows_that_vary(table: Any) -> Array:
    """With the first row, enough rows for every column that varies to vary among them."""
    if not sparse.issparse(table):
        return np.asarray((table != table[0]).argmax(axis=0))
    by_column = table.tocsc()
    by_column.eliminate_zeros()
    first_stored = by_column.indices[by_column.indptr[:-1][np.diff(by_column.indptr) > 0]]
    # A column that is stored in the first row may have the same value in its next rows.
    in_first = by_column[:, table[0].indices]
    extremes = [np.ravel(in_first.argmax(axis=0)), np.ravel(in_first.argmin(axis=0))] if in_first.shape[1] else []
    return np.unique(np.concatenate([first_stored, *extremes]))

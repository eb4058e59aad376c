"""Which input column each prepared column comes from, found by experiment so that any transformer will do."""

import logging
from itertools import combinations, count, islice
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Array, evenly_spaced
from reportgen.models.model import Model

EXTRA_ROWS = 30


def gathered(X: pd.DataFrame, sources: Array) -> pd.DataFrame:
    """A table whose column j holds the rows `sources[j]` of X's, with its type unchanged."""
    if len(set(X.dtypes)) == 1 and isinstance(X.dtypes.iloc[0], np.dtype) and X.dtypes.iloc[0].kind in "fiub":
        return pd.DataFrame(np.take_along_axis(X.to_numpy().T, sources, axis=1).T, columns=X.columns, copy=False)
    columns = {
        name: pd.Series(column.array.take(rows), dtype=column.dtype)
        for (name, column), rows in zip(X.items(), sources, strict=True)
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
        shifted = np.roll(rows, 1)
        sources = [[rows, *(shifted if trial in trials else rows for trial in range(n_trials))] for trials in trials_of]
        results = _comparable(model.prepare(gathered(X, np.array(sources).reshape(X.shape[1], -1))))
    except Exception:  # a step may refuse mixed-up rows, or give something that is no table
        logging.getLogger(__name__).debug("The prepared columns cannot be traced.", exc_info=True)
        return None
    parts = [results[start : start + len(rows)] for start in range(0, results.shape[0], len(rows))]
    changed = np.array([np.ravel((part != parts[0]).sum(axis=0)) > 0 for part in parts[1:]])
    owner_of = {sum(1 << trial for trial in trials): column for column, trials in enumerate(trials_of)} | {0: -1}
    patterns = (1 << np.arange(n_trials)) @ changed
    return np.array([owner_of[pattern] for pattern in patterns]) if set(patterns) <= set(owner_of) else None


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
    # A scaled column is stored in nearly every row, so its first stored row need not differ from the first row.
    return np.union1d(np.ravel(table.argmax(axis=0)), np.ravel(table.argmin(axis=0)))

"""A copy's preparation steps, with columns blanked before them and probes appended after them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Array, dense
from reportgen.errors import calling
from reportgen.models.model import Model
from reportgen.sparse_table import SparseTable

# What travels through a sampler is shrunk by this, so that it has no say in which rows are neighbours.
TINY = 2.0**-40


@dataclass(frozen=True)
class Prepared:
    """What the final estimator is fitted to. A sampler may have changed the rows."""

    table: Any
    y: Array
    by_row: dict[str, Array]  # weights and offsets


class Preparation:
    """Blanking a column, rather than deleting it, works with steps that select by name or position."""

    def __init__(self, steps: list[Any], source: Model, blanks: dict[str, Any], n_probes: int) -> None:
        self.steps, self.blanks, self.n_probes = steps, blanks, n_probes
        self.source = replace(source, estimator=None)
        self.kept: Array | None = None

    def _split(self, X: pd.DataFrame) -> tuple[Any, Array]:
        width = X.shape[1] - self.n_probes
        if isinstance(X, SparseTable):
            own, probes = (
                SparseTable(X.matrix[:, some], X.columns[some]) for some in (slice(width), slice(width, None))
            )
            own = own.with_constants({name: value[0] for name, value in self.blanks.items()}) if self.blanks else own
        else:
            own, probes = X.iloc[:, :width], X.iloc[:, width:]
            if self.blanks:
                own = own.assign(**{name: value.repeat(len(X)) for name, value in self.blanks.items()})
        return self.source.presented(own), probes.to_numpy(dtype=float)

    def fit(self, X: pd.DataFrame, y: Array, outer_y: list[Array], by_row: dict[str, Array], narrow: bool) -> Prepared:
        """The first steps are fitted to `outer_y`, because they met the target before it was transformed."""
        table, probes = self._split(X)
        riders = np.column_stack([probes, *by_row.values()])
        for number, step in enumerate(self.steps):
            if hasattr(step, "fit_resample"):
                with calling(step, "fit_resample", "refit_failed"):
                    table, y, riders = _resampled(step, table, y, riders)
            else:
                with calling(step, "fit_transform", "refit_failed"):
                    table = step.fit_transform(table, outer_y[number] if number < len(outer_y) else y)
        if narrow and self.blanks:
            varying = _varying(table)
            self.kept = np.flatnonzero(varying) if varying.any() else None
        by_row = dict(zip(by_row, riders[:, self.n_probes :].T, strict=True))
        return Prepared(self._finished(table, riders[:, : self.n_probes]), y, by_row)

    def transform(self, X: pd.DataFrame) -> Any:
        table, probes = self._split(X)
        for step in self.steps:
            if not hasattr(step, "fit_resample"):
                table = step.transform(table)
        return self._finished(table, probes)

    def _finished(self, table: Any, probes: Array) -> Any:
        if sparse.issparse(table):
            table = table.tocsr()
        return _appended(table if self.kept is None else _columns(table, self.kept), probes)


def _resampled(sampler: Any, table: Any, y: Array, riders: Array) -> tuple[Any, Array, Array]:
    """Probes, weights and offsets are copied or blended along with their rows."""
    width = table.shape[1]
    table, y = sampler.fit_resample(_appended(table, riders * TINY), y)
    riders = dense(_columns(table, np.arange(width, table.shape[1]))).astype(float) / TINY
    return _columns(table, np.arange(width)), np.asarray(y), riders


def _columns(table: Any, positions: Array) -> Any:
    return table.iloc[:, positions] if hasattr(table, "iloc") else table[:, positions]


def _appended(table: Any, columns: Array) -> Any:
    if not columns.shape[1]:
        return table
    if hasattr(table, "iloc"):
        named = all(isinstance(name, str) for name in table.columns)
        names = [f"reportgen_probe_{i}" if named else table.shape[1] + i for i in range(columns.shape[1])]
        return pd.concat([table, pd.DataFrame(columns, table.index, names)], axis=1)
    return sparse.hstack([table, columns], "csr") if sparse.issparse(table) else np.hstack([table, columns])


def _varying(table: Any) -> Array:
    if sparse.issparse(table):
        return np.ravel(table.max(axis=0).toarray() != table.min(axis=0).toarray())
    return np.asarray(pd.DataFrame(table).nunique(dropna=False) > 1)

"""Training a copy of a model, perhaps without some columns or with extra ones."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.pipeline import Pipeline

from reportgen.arrays import Array
from reportgen.errors import calling
from reportgen.models.adapter import Adapter, reseeded
from reportgen.models.libraries import adapt
from reportgen.models.model import Model
from reportgen.models.structure import members, peel


class Preparation:
    """A model's preparation steps, with columns blanked before them and probes appended after them.

    Blanking a column, rather than deleting it, works with steps that select by name or position.
    """

    def __init__(self, steps: list[Any], source: Model, blanks: dict[str, Any], n_probes: int) -> None:
        self.steps, self.blanks, self.n_probes = steps, blanks, n_probes
        self.source = replace(source, estimator=None)
        self.kept: Array | None = None

    def _split(self, X: pd.DataFrame) -> tuple[Any, Array]:
        width = X.shape[1] - self.n_probes
        own = X.iloc[:, :width]
        if self.blanks:
            own = own.assign(**{name: value.repeat(len(X)) for name, value in self.blanks.items()})
        return self.source.presented(own), X.iloc[:, width:].to_numpy(dtype=float)

    def fit_transform(self, X: pd.DataFrame, y: Array, narrow: bool) -> Any:
        table, probes = self._split(X)
        for step in self.steps:
            with calling(step, "fit_transform", "refit_failed"):
                table = step.fit_transform(table, y)
        if narrow and self.blanks:
            varying = _varying(table)
            self.kept = np.flatnonzero(varying) if varying.any() else None
        return self._finished(table, probes)

    def transform(self, X: pd.DataFrame) -> Any:
        table, probes = self._split(X)
        for step in self.steps:
            table = step.transform(table)
        return self._finished(table, probes)

    def _finished(self, table: Any, probes: Array) -> Any:
        if sparse.issparse(table):
            table = table.tocsr()
        if self.kept is not None:
            table = table.iloc[:, self.kept] if hasattr(table, "iloc") else table[:, self.kept]
        if not self.n_probes:
            return table
        if hasattr(table, "iloc"):
            named = all(isinstance(name, str) for name in table.columns)
            names = [f"reportgen_probe_{i}" if named else table.shape[1] + i for i in range(self.n_probes)]
            return pd.concat([table, pd.DataFrame(probes, table.index, names)], axis=1)
        return sparse.hstack([table, probes], "csr") if sparse.issparse(table) else np.hstack([table, probes])


def refit(
    model: Model,
    X: pd.DataFrame,
    y: Array,
    weight: Array | None,
    seed: int,
    *,
    without: Collection[str] = (),
    n_probes: int = 0,
    most_trees: int | None = None,
    changes: dict[str, Any] | None = None,
) -> Model:
    """A copy trained on these rows. The last `n_probes` columns of X go straight to the final estimator."""
    with calling(model.final.estimator, "get_params", "refit_failed"):
        steps, adapter, fresh = _recipe(model, seed, most_trees)
        if changes:
            fresh.set_params(**changes)
    blanks = {name: X[name].dropna().array[:1] if X[name].notna().any() else X[name].array[:1] for name in without}
    preparation = Preparation(steps, model, blanks, n_probes)
    labels = y if model.classes is None else model.classes[y]
    with calling(fresh, "fit", "refit_failed"):
        table = preparation.fit_transform(X, labels, narrow=not adapter.binds_columns())
        fitted = adapter.fit(fresh, table, labels, weight)
    whole = Pipeline([("prepare", preparation), ("final", fitted)])
    return replace(model, estimator=whole, names=tuple(X.columns), takes_sparse=False)


def _recipe(model: Model, seed: int, most_trees: int | None) -> tuple[list[Any], Adapter, Any]:
    """Unfitted steps, the adapter that fits the final estimator, and that estimator unfitted."""
    steps, adapter = model.steps, model.final
    outer = adapter.estimator
    if isinstance(outer, TransformedTargetRegressor | CalibratedClassifierCV):
        # Lifting the inner steps out lets probes reach the estimator behind them.
        inner_steps, inner = peel(members(outer)[0])
        slot = "regressor" if isinstance(outer, TransformedTargetRegressor) else "estimator"
        fresh = adapter.fresh(seed, most_trees).set_params(**{slot: adapt(inner).fresh(seed, most_trees)})
        if getattr(fresh, "cv", None) == "prefit":
            fresh.set_params(cv=None)
        steps, adapter = steps + inner_steps, adapt(fresh)
    else:
        fresh = adapter.fresh(seed, most_trees)
        if hasattr(outer, "named_estimators_"):
            fresh.set_params(**{name: _member(member, seed) for name, member in outer.named_estimators_.items()})
    return [_unfitted(step, seed) for step in steps], adapter, fresh


def _member(fitted: Any, seed: int) -> Any:
    if fitted == "drop":
        return fitted
    steps, final = peel(fitted)
    parts = [*(_unfitted(step, seed) for step in steps), adapt(final).fresh(seed, None)]
    return Pipeline([(f"step{i}", part) for i, part in enumerate(parts)]) if steps else parts[0]


def _unfitted(step: Any, seed: int) -> Any:
    fresh = clone(step)
    if isinstance(step, ColumnTransformer):
        # A selector by dtype could pick other columns now that the table comes from a file.
        chosen = {name: columns for name, _, columns in step.transformers_}
        fresh.transformers = [(name, inner, chosen[name]) for name, inner, _ in fresh.transformers]
    return reseeded(fresh, seed) if isinstance(fresh, BaseEstimator) else fresh


def _varying(table: Any) -> Array:
    if sparse.issparse(table):
        return np.ravel(table.max(axis=0).toarray() != table.min(axis=0).toarray())
    return np.asarray(pd.DataFrame(table).nunique(dropna=False) > 1)

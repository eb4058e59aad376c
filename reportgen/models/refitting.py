"""Training a copy of a model, perhaps without some columns or with extra ones."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from reportgen.arrays import Array
from reportgen.errors import Unavailable, calling
from reportgen.models.adapter import Adapter, reseeded
from reportgen.models.libraries import adapt
from reportgen.models.model import Model
from reportgen.models.structure import Parts, members, peel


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

    def fit_transform(self, X: pd.DataFrame, targets: list[Array], narrow: bool) -> Any:
        table, probes = self._split(X)
        for step, y in zip(self.steps, targets, strict=True):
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


@dataclass(frozen=True)
class Training:
    """Rows to train on. `y` is on the scale that the model was fitted on, and `y_given` on the target's own."""

    X: pd.DataFrame
    y: Array
    y_given: Array
    weight: Array | None
    offset: Array


def refit(
    model: Model,
    rows: Training,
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
    X, (y, weight, extras) = rows.X, _with_offset(model, adapter, rows)
    blanks = {name: X[name].dropna().array[:1] if X[name].notna().any() else X[name].array[:1] for name in without}
    preparation = Preparation(steps, model, blanks, n_probes)
    labels = y if model.classes is None else model.classes[y]
    targets = [rows.y_given if i < model.parts.n_outer_steps else labels for i in range(len(steps))]
    with calling(fresh, "fit", "refit_failed"):
        table = preparation.fit_transform(X, targets, narrow=not adapter.binds_columns())
        fitted = adapter.fit(fresh, table, labels, weight, **extras)
    whole = Parts([preparation], fitted, model.scale, 0)
    return replace(
        model, estimator=whole, names=tuple(X.columns), takes="table", offset_replaces_intercept=bool(extras)
    )


def _with_offset(model: Model, adapter: Adapter, rows: Training) -> tuple[Array, Array | None, dict[str, Array]]:
    """The target, weights and further arguments that train a copy beside the rows' offsets.

    Where the offset can be folded into the first two, any library will do, and the copy finds its own intercept.
    """
    if not rows.offset.any():
        return rows.y, rows.weight, {}
    weight = np.ones(len(rows.y)) if rows.weight is None else rows.weight
    folded = model.family.without_offset(rows.y, weight, rows.offset)
    if folded and not (model.response == "margin" and adapter.offset_argument):
        return folded[0], rows.weight if folded[1] is weight else folded[1], {}
    if not adapter.offset_argument:
        raise Unavailable("no_offset")
    return rows.y, rows.weight, {adapter.offset_argument: rows.offset}


def _recipe(model: Model, seed: int, most_trees: int | None) -> tuple[list[Any], Adapter, Any]:
    """Unfitted steps, the adapter that fits the final estimator, and that estimator unfitted."""
    steps, adapter = model.steps, model.final
    outer, fresh = adapter.estimator, adapter.fresh(seed, most_trees)
    if isinstance(outer, CalibratedClassifierCV):
        # Lifting the inner steps out lets probes reach the estimator behind them.
        inner_steps, inner = peel(members(outer)[0])
        fresh.set_params(estimator=adapt(inner).fresh(seed, most_trees), cv=None if fresh.cv == "prefit" else fresh.cv)
        steps, adapter = steps + inner_steps, adapt(fresh)
    elif hasattr(outer, "named_estimators_"):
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

"""Training a copy of a model, perhaps without some columns or with extra ones."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from reportgen.arrays import Array
from reportgen.errors import Unavailable, calling
from reportgen.models.adapter import Adapter
from reportgen.models.libraries import adapt
from reportgen.models.model import Model
from reportgen.models.preparation import Preparation
from reportgen.models.settings import unfitted, with_free_columns
from reportgen.models.structure import THRESHOLD_WRAPPERS, Parts, members, peel, unwrapped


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
    blanks = {name: _first_value(X[name]) for name in without}
    preparation = Preparation(steps, model, blanks, n_probes)
    labels = y if model.classes is None else model.classes[y]
    by_row = extras if weight is None else extras | {"weight": weight}
    with calling(fresh, "fit", "refit_failed"):
        prepared = preparation.fit(
            X, labels, [rows.y_given] * model.parts.n_outer_steps, by_row, narrow=not adapter.binds_columns()
        )
        if n_probes:
            width = prepared.table.shape[1] - n_probes
            probes = list(getattr(prepared.table, "columns", range(width + n_probes)))[width:]
            fresh.set_params(**with_free_columns(fresh.get_params(), width, probes))
        fitted = adapter.fit(fresh, prepared.table, prepared.y, **{"weight": None} | prepared.by_row)
    whole = Parts([preparation], fitted, model.scale, 0)
    return replace(
        model, estimator=whole, names=tuple(X.columns), takes="table", offset_replaces_intercept=bool(extras)
    )


def _first_value(column: pd.Series) -> Any:
    """That is not missing, as an array of the column's type."""
    return column.array.take([np.argmin(column.array.isna())])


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
    if isinstance(outer, CalibratedClassifierCV) or type(outer).__name__ in THRESHOLD_WRAPPERS:
        # Lifting the inner steps out lets probes reach the estimator behind them.
        inner_steps, inner = peel(members(outer)[0])
        fresh.set_params(estimator=_member(inner, seed, most_trees))
        steps, adapter = steps + inner_steps, adapt(fresh)
    elif hasattr(outer, "named_estimators_"):
        fresh.set_params(**{name: _member(member, seed) for name, member in outer.named_estimators_.items()})
    return [_unfitted(step, seed) for step in steps], adapter, fresh


def _member(fitted: Any, seed: int, most_trees: int | None = None) -> Any:
    if isinstance(fitted, str):  # "drop"
        return fitted
    steps, final = peel(fitted)
    parts = [*(_unfitted(step, seed) for step in steps), adapt(final).fresh(seed, most_trees)]
    if not steps:
        return parts[0]
    # imbalanced-learn's pipeline is the one that can hold a sampler.
    kind = type(whole) if isinstance(whole := unwrapped(fitted), Pipeline) else Pipeline
    return kind([(f"step{i}", part) for i, part in enumerate(parts)])


def _unfitted(step: Any, seed: int) -> Any:
    fresh = unfitted(step, seed)
    if isinstance(step, ColumnTransformer):
        # A selector by dtype could pick other columns now that the table comes from a file.
        chosen = {name: columns for name, _, columns in step.transformers_}
        fresh.transformers = [(name, inner, chosen[name]) for name, inner, _ in fresh.transformers]
    return fresh

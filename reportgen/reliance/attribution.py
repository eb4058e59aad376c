"""The model's own importances and its SHAP values, traced back to the original columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.errors import Unavailable
from reportgen.models.model import Model
from reportgen.reliance.lineage import trace

Blocks = Sequence[Sequence[str]]
MOST_SHAP_CELLS = 20_000_000


@dataclass(frozen=True)
class ShapSummary:
    means: Array  # of each block's absolute contribution
    rows: int
    trees: int | None


def _traced(model: Model, X: pd.DataFrame, blocks: Blocks) -> tuple[Any, list[Array]]:
    prepared = model.prepare(X.copy())
    owners = trace(model, X, prepared)
    if owners is None:
        raise Unavailable("not_traceable")
    return prepared, [np.flatnonzero(np.isin(owners, X.columns.get_indexer(block))) for block in blocks]


def built_in_importance(model: Model, X: pd.DataFrame, blocks: Blocks) -> dict[str, Array]:
    """For each kind that the library offers, each block's fraction of the total."""
    model = model.explainable
    try:
        kinds = model.final.built_in(model.prepare(X.copy()))
    except Exception as error:
        raise Unavailable("no_built_in") from error
    if not kinds:
        raise Unavailable("no_built_in")
    outputs = _traced(model, X, blocks)[1]
    sums = {kind: np.array([np.nansum(values[columns]) for columns in outputs]) for kind, values in kinds.items()}
    return {kind: values / (values.sum() or 1) for kind, values in sums.items()}


def shap_summary(model: Model, X: pd.DataFrame, blocks: Blocks, most_rows: int) -> ShapSummary:
    model = model.explainable
    prepared, outputs = _traced(model, X, blocks)
    rows = evenly_spaced(len(X), min(most_rows, MOST_SHAP_CELLS // prepared.shape[1]))
    try:
        # In random order, because an adapter may explain only the first of them.
        found = model.final.shap(take_rows(prepared, np.random.default_rng(0).permutation(rows)))
        error = np.abs(found.values.sum(axis=1) + found.base - found.prediction).max()
    except Unavailable:
        raise
    except Exception as failure:
        raise Unavailable("shap_failed") from failure
    if not error <= 1e-3 * found.prediction.std() + 1e-5 * np.abs(found.prediction).max():
        raise Unavailable("shap_not_additive")
    # Within a block the values are added row by row first, so that opposite ones cancel.
    means = [np.abs(found.values[:, columns].sum(axis=1)).mean() for columns in outputs]
    return ShapSummary(np.array(means), len(found.values), found.trees)

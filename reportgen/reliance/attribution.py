"""The model's own importances and its SHAP values, traced back to the original columns."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.errors import Unavailable, calling
from reportgen.evidence import Block
from reportgen.models.model import Model
from reportgen.reliance.lineage import outputs_of, trace

# For each kind that the library offers, each variable's fraction of the total.
BuiltIn = dict[str, dict[str, float]]
MOST_SHAP_CELLS = 20_000_000


@dataclass(frozen=True)
class ShapSummary:
    pushes: Mapping[str, Array]  # each variable's, on each row
    rows: int
    trees: int | None

    def mean(self, block: Block) -> float:
        """The pushes are added row by row first, so that opposite ones cancel."""
        return float(np.abs(sum(self.pushes[name] for name in block)).mean())


def _prepared(model: Model, X: pd.DataFrame, reason: str) -> Any:
    with calling(model.estimator, "transform", reason):
        return model.prepare(X.copy())


def _traced(model: Model, X: pd.DataFrame, prepared: Any, blocks: Iterable[Sequence[str]]) -> list[Array]:
    owners = trace(model, X, prepared)
    if owners is None:
        raise Unavailable("not_traceable")
    return outputs_of(owners, ([X.columns.get_loc(name) for name in columns] for columns in blocks))


def built_in_importance(model: Model, X: pd.DataFrame, variables: Mapping[str, Sequence[str]]) -> BuiltIn:
    prepared = _prepared(model, X, "built_in_failed")
    with calling(model.final.estimator, "feature_importances", "built_in_failed"):
        kinds = model.final.built_in(prepared)
    if not kinds:
        raise Unavailable("no_built_in")
    outputs = _traced(model, X, prepared, variables.values())
    sums = {kind: np.array([np.nansum(values[columns]) for columns in outputs]) for kind, values in kinds.items()}
    return {kind: dict(zip(variables, values / (values.sum() or 1), strict=True)) for kind, values in sums.items()}


def fairest(kinds: Collection[str]) -> str:
    """Counts of splits include those that gain nothing."""
    return "gain" if "gain" in kinds else next(iter(kinds))


def stranded_importance(model: Model, X: pd.DataFrame) -> tuple[float, set[str]]:
    """The part of the model's chart that is for prepared columns which never vary, and the inputs that feed none."""
    prepared = _prepared(model, X, "built_in_failed")
    with calling(model.final.estimator, "feature_importances", "built_in_failed"):
        kinds = model.final.built_in(prepared)
    bars = np.nan_to_num(kinds[fairest(kinds)])
    if (owners := trace(model, X, prepared)) is None:
        raise Unavailable("not_traceable")
    return float(bars[owners < 0].sum() / (bars.sum() or 1)), set(X.columns.delete(np.unique(owners[owners >= 0])))


def shap_summary(model: Model, X: pd.DataFrame, variables: Mapping[str, Sequence[str]], most_rows: int) -> ShapSummary:
    prepared = _prepared(model, X, "shap_failed")
    outputs = _traced(model, X, prepared, variables.values())
    rows = evenly_spaced(len(X), min(most_rows, MOST_SHAP_CELLS // prepared.shape[1]))
    # In random order, because an adapter may explain only the first of them.
    explained = take_rows(prepared, np.random.default_rng(0).permutation(rows))
    with calling(model.final.estimator, "shap", "shap_failed"):
        found = model.final.shap(explained)
    if not found.adds_up:
        raise Unavailable("shap_not_additive")
    pushes = {name: found.values[:, columns].sum(axis=1) for name, columns in zip(variables, outputs, strict=True)}
    return ShapSummary(pushes, len(found.values), found.trees)

"""What a composed model knows of each of its columns: its type, its levels, and where its training values lay."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline

from reportgen.arrays import Array
from reportgen.models.adapter import NUMBER, Expected
from reportgen.models.libraries import adapt
from reportgen.models.structure import members, peel

UNKNOWN = Expected()
ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)
MOST_MEMBERS = 10  # more are copies of one model
# What the final estimator expects, given how many columns reach it.
Final = Callable[[int], list[Expected]]


def expectations(estimator: Any, width: int, with_splits: bool = False) -> list[Expected]:
    """Split points take a moment to read, so they are added only on request."""
    steps, final = peel(estimator)

    def of_final(width: int) -> list[Expected]:
        if inner := members(final):
            return _merged([expectations(member, width, with_splits) for member in inner[:MOST_MEMBERS]])
        adapter = adapt(final)
        expected = adapter.expects()
        if expected is None or len(expected) != width:
            return _unknown(width)
        for position, points in (adapter.split_points() if with_splits else {}).items():
            if expected[position] == NUMBER:
                expected[position] = replace(NUMBER, span=(points[0], points[-1]), n_splits=len(points))
        return expected

    return _before(steps, of_final, width)


def _unknown(width: int) -> list[Expected]:
    return [UNKNOWN] * width


def _before(steps: list[Any], final: Final, width: int) -> list[Expected]:
    """What the first of `steps` needs of its columns. A step that only passes them on defers to the next."""
    if not steps:
        return final(width)
    step, *rest = steps
    if isinstance(step, Pipeline):
        return _before([inner for _, inner in step.steps] + rest, final, width)
    if isinstance(step, FeatureUnion):
        return _merged([_before([inner], _unknown, width) for _, inner in step.transformer_list])
    if isinstance(step, ColumnTransformer):
        return _routed(step, rest, final)
    if isinstance(step, ENCODERS):
        return [Expected("category", tuple(levels)) for levels in step.categories_]
    if isinstance(step, SimpleImputer) and step.statistics_.dtype.kind == "O":
        return _before(rest, final, width)
    if isinstance(step, SimpleImputer):
        # It drops the columns that were blank in training.
        kept = step.keep_empty_features | ~np.isnan(step.statistics_.astype(float))
        found = iter(_before(rest, final, len(step.get_feature_names_out())))
        after = [next(found, NUMBER) if is_kept else NUMBER for is_kept in kept]
        return [one if one.levels or one.span else NUMBER for one in after]
    if ends := _scaler_span(step):
        return [replace(NUMBER, span=(low, high) if low < high else None) for low, high in zip(*ends, strict=True)]
    if _passes(step):
        return _before(rest, final, width)
    home = type(step).__module__
    if home.startswith("sklearn.feature_extraction.text"):
        return [Expected("text")] * width
    numeric = home.startswith("sklearn.") and not isinstance(step, preprocessing.FunctionTransformer)
    return [NUMBER if numeric else UNKNOWN] * width


def _scaler_span(step: Any) -> tuple[Array, Array] | None:
    if isinstance(step, preprocessing.StandardScaler) and step.var_ is not None:
        return step.mean_ - 3 * np.sqrt(step.var_), step.mean_ + 3 * np.sqrt(step.var_)
    if isinstance(step, preprocessing.MinMaxScaler):
        return step.data_min_, step.data_max_
    if isinstance(step, preprocessing.RobustScaler) and step.with_centering and step.with_scaling:
        reach = np.where(step.scale_ == 1, 0, 3 * step.scale_)  # 1 stands for no spread
        return step.center_ - reach, step.center_ + reach
    if isinstance(step, preprocessing.QuantileTransformer):
        return step.quantiles_[0], step.quantiles_[-1]
    return None


def _passes(step: Any) -> bool:
    if hasattr(step, "fit_resample"):
        return True
    return step in (None, "passthrough") or (isinstance(step, preprocessing.FunctionTransformer) and step.func is None)


def _routed(router: Any, rest: list[Any], final: Final) -> list[Expected]:
    outputs = max(block.stop for block in router.output_indices_.values())
    downstream = _before(rest, final, outputs)
    opinions = [[UNKNOWN] * router.n_features_in_]
    for name, step, _ in router.transformers_:
        positions = router._transformer_to_input_indices[name]
        if step == "drop" or not len(positions):
            continue
        found = downstream[router.output_indices_[name]] if _passes(step) else _before([step], _unknown, len(positions))
        by_position = dict(zip(np.asarray(positions).tolist(), found, strict=False))
        opinions.append([by_position.get(position, UNKNOWN) for position in range(router.n_features_in_)])
    return _merged(opinions)


def _merged(opinions: list[list[Expected]]) -> list[Expected]:
    return [
        max(column, key=lambda one: (bool(one.levels), bool(one.span), one != UNKNOWN))
        for column in zip(*opinions, strict=False)
    ]

"""Looking inside a composed model: its preparation steps, its final estimator, and what it expects of each column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import preprocessing
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.feature_extraction import text
from sklearn.impute import SimpleImputer
from sklearn.pipeline import FeatureUnion, Pipeline

from reportgen.families.scale import Scale
from reportgen.models.adapter import NUMBER, Expected, predicts_its_own_way
from reportgen.models.libraries import adapt

UNKNOWN = Expected()
ENCODERS = (preprocessing.OneHotEncoder, preprocessing.OrdinalEncoder, preprocessing.TargetEncoder)


def unwrapped(estimator: Any) -> Any:
    """Past the wrappers that only pass predictions on: searches and frozen estimators."""
    if predicts_its_own_way(estimator):
        return estimator
    if type(estimator).__name__ == "FrozenEstimator":
        return unwrapped(estimator.estimator)
    return unwrapped(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else estimator


def peel(estimator: Any) -> tuple[list[Any], Any]:
    """The fitted preparation steps, in order, and the estimator that they feed."""
    estimator = unwrapped(estimator)
    if not isinstance(estimator, Pipeline) or predicts_its_own_way(estimator):
        return [], estimator
    steps, final = peel(estimator.steps[-1][1])
    return [step for _, step in estimator.steps[:-1] if step not in (None, "passthrough")] + steps, final


@dataclass(frozen=True)
class Parts:
    steps: list[Any]
    final: Any
    scale: Scale  # of the target that `final` was fitted to
    n_outer_steps: int  # those that met the target before it was transformed


def peel_target(estimator: Any) -> Parts:
    """Like `peel`, and on through a transformed target. A refit is already in parts."""
    if isinstance(estimator, Parts):
        return estimator
    steps, final = peel(estimator)
    if (
        not isinstance(final, TransformedTargetRegressor)
        or predicts_its_own_way(final)
        or not hasattr(final, "regressor_")
    ):
        return Parts(steps, final, Scale(), 0)
    inner = peel_target(final.regressor_)
    return Parts(steps + inner.steps, inner.final, Scale((final.transformer_, *inner.scale.transformers)), len(steps))


def text_vectoriser(estimator: Any) -> Any:
    """Its first step, if that is a vectoriser, which takes one column of text and no table."""
    steps = peel_target(estimator).steps
    while steps and isinstance(steps[0], Pipeline | FeatureUnion):
        steps = [(steps[0].steps if isinstance(steps[0], Pipeline) else steps[0].transformer_list)[0][1]]
    if not steps:
        return next(map(text_vectoriser, members(peel(estimator)[1])), None)
    return steps[0] if isinstance(steps[0], text.CountVectorizer | text.HashingVectorizer) else None


def members(estimator: Any) -> list[Any]:
    """The fitted models that a meta-estimator hands its own input to."""
    if isinstance(estimator, TransformedTargetRegressor):
        return [estimator.regressor_]
    if isinstance(estimator, CalibratedClassifierCV):
        return [estimator.calibrated_classifiers_[0].estimator]
    if hasattr(estimator, "named_estimators_"):
        return [member for member in estimator.estimators_ if member != "drop"]
    if type(estimator).__name__ in {"TunedThresholdClassifierCV", "FixedThresholdClassifier"}:
        return [getattr(estimator, "estimator_", estimator.estimator)]
    if type(estimator).__name__ in {"OneVsRestClassifier", "OneVsOneClassifier"}:
        return [estimator.estimators_[0]]
    return []


def expectations(estimator: Any, width: int) -> list[Expected]:
    steps, final = peel(estimator)
    return _before(steps, final, width)


def _before(steps: list[Any], final: Any, width: int) -> list[Expected]:
    """What the first of `steps` needs of its columns. A step that only passes them on defers to the next."""
    if not steps:
        if final is None:
            return [UNKNOWN] * width
        if inner := members(final):
            return _merged([expectations(member, width) for member in inner])
        expected = adapt(final).expects()
        return expected if expected is not None and len(expected) == width else [UNKNOWN] * width
    step, *rest = steps
    if isinstance(step, Pipeline):
        return _before([inner for _, inner in step.steps] + rest, final, width)
    if isinstance(step, FeatureUnion):
        return _merged([_before([inner], None, width) for _, inner in step.transformer_list])
    if isinstance(step, ColumnTransformer):
        return _routed(step, rest, final)
    if isinstance(step, ENCODERS):
        return [Expected("category", tuple(levels)) for levels in step.categories_]
    if isinstance(step, SimpleImputer) and step.statistics_.dtype.kind == "O":
        return _before(rest, final, width)
    if isinstance(step, SimpleImputer):
        return [found if found.levels else NUMBER for found in _before(rest, final, width)]
    if _passes(step):
        return _before(rest, final, width)
    home = type(step).__module__
    if home.startswith("sklearn.feature_extraction.text"):
        return [Expected("text")] * width
    numeric = home.startswith("sklearn.") and not isinstance(step, preprocessing.FunctionTransformer)
    return [NUMBER if numeric else UNKNOWN] * width


def _passes(step: Any) -> bool:
    return step in (None, "passthrough") or (isinstance(step, preprocessing.FunctionTransformer) and step.func is None)


def _routed(router: Any, rest: list[Any], final: Any) -> list[Expected]:
    outputs = max(block.stop for block in router.output_indices_.values())
    downstream = _before(rest, final, outputs)
    opinions = [[UNKNOWN] * router.n_features_in_]
    for name, step, _ in router.transformers_:
        positions = router._transformer_to_input_indices[name]
        if step == "drop" or not len(positions):
            continue
        found = downstream[router.output_indices_[name]] if _passes(step) else _before([step], None, len(positions))
        by_position = dict(zip(np.asarray(positions).tolist(), found, strict=False))
        opinions.append([by_position.get(position, UNKNOWN) for position in range(router.n_features_in_)])
    return _merged(opinions)


def _merged(opinions: list[list[Expected]]) -> list[Expected]:
    return [max(column, key=lambda one: (bool(one.levels), one != UNKNOWN)) for column in zip(*opinions, strict=False)]

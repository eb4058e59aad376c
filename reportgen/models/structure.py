"""Looking inside a composed model: its preparation steps, its final estimator and its members."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_extraction import text
from sklearn.pipeline import FeatureUnion, Pipeline

from reportgen.families.scale import Scale
from reportgen.models.adapter import predicts_its_own_way
from reportgen.models.libraries import adapt

# By name, because scikit-learn 1.4 lacks them.
THRESHOLD_WRAPPERS = ("TunedThresholdClassifierCV", "FixedThresholdClassifier")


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
        return [fold.estimator for fold in estimator.calibrated_classifiers_]
    if hasattr(estimator, "named_estimators_"):
        return [member for member in estimator.estimators_ if member != "drop"]
    if type(estimator).__name__ in THRESHOLD_WRAPPERS:
        return [getattr(estimator, "estimator_", estimator.estimator)]
    if type(estimator).__name__ in {"OneVsRestClassifier", "OneVsOneClassifier"}:
        return list(estimator.estimators_)
    return []


def training_rows(estimator: Any) -> int | None:
    """At least how many rows it was trained on, if any part of it says."""
    parts = peel_target(estimator)
    inner = (training_rows(member) for member in members(parts.final))
    counts = (adapt(part).training_rows() for part in (parts.final, *parts.steps))
    return next(filter(None, chain(counts, inner)), None)

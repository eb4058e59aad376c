"""A model that was saved in a dict, beside its column names or other notes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.preprocessing import LabelEncoder

from reportgen.errors import InputError, listed

MODEL_KEYS = ("model", "pipeline", "estimator")
COLUMN_KEYS = ("features", "feature_names", "feature_columns", "feature_cols", "columns", "cols", "predictors")


@dataclass(frozen=True)
class Bundle:
    estimator: Any
    key: str | None = None  # under which it was found
    columns: list[str] | None = None
    labels: list[Any] | None = None  # in the order in which the model numbers them


def can_predict(candidate: Any) -> bool:
    return not isinstance(candidate, type) and (hasattr(candidate, "predict") or hasattr(candidate, "predict_proba"))


def unpacked(saved: Any) -> Bundle:
    if not isinstance(saved, Mapping) or can_predict(saved):
        return Bundle(saved)
    models = [key for key, value in saved.items() if can_predict(value)]
    if not models:
        raise InputError(f"The model is a dict, and its entries ({listed(saved)}) have no predict method.")
    chosen = models if len(models) == 1 else [key for key in models if key in MODEL_KEYS]
    if len(chosen) != 1:
        raise InputError(f"The dict holds several models: {listed(models)}. Save the one to analyse by itself.")
    estimator = saved[chosen[0]]
    encoders = [value for value in saved.values() if isinstance(value, LabelEncoder)]
    own_steps = [id(step) for _, step in getattr(estimator, "steps", ())]
    beside = {key: value for key, value in saved.items() if key not in models and id(value) not in own_steps}
    if steps := [key for key, value in beside.items() if _prepares_columns(value)]:
        raise InputError(
            f"The dict holds {listed(steps)} beside the model, and cannot say how they were applied. Join them with "
            "the model in a scikit-learn Pipeline, or save the model by itself and give the prepared table."
        )
    names = next((saved[key] for key in COLUMN_KEYS if _lists_names(saved.get(key))), None)
    classes = getattr(estimator, "classes_", ())
    numbered = len(encoders) == 1 and np.array_equal(classes, np.arange(len(encoders[0].classes_)))
    labels = encoders[0].classes_.tolist() if numbered else None
    return Bundle(estimator, str(chosen[0]), None if names is None else list(names), labels)


def _prepares_columns(value: Any) -> bool:
    if isinstance(value, Mapping):  # one encoder a column
        return any(hasattr(inner, "fit_transform") for inner in value.values())
    return hasattr(value, "fit_transform") and not isinstance(value, LabelEncoder)


def _lists_names(value: Any) -> bool:
    is_list = isinstance(value, list | tuple) or getattr(value, "ndim", None) == 1
    return is_list and len(value) > 0 and all(isinstance(name, str) for name in value)

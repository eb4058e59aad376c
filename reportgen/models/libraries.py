"""Which adapter serves a model."""

from typing import Any

from reportgen.models.adapter import Adapter
from reportgen.models.catboost import CatBoost
from reportgen.models.lightgbm import LightGBM
from reportgen.models.sklearn import ScikitLearn
from reportgen.models.xgboost import XGBoost

LIBRARIES: dict[str, type[Adapter]] = {
    "lightgbm": LightGBM,
    "xgboost": XGBoost,
    "catboost": CatBoost,
    "sklearn": ScikitLearn,
}


def adapt(estimator: Any) -> Adapter:
    # By module name, so that no booster library is imported for a model that is not its own.
    homes = {cls.__module__.partition(".")[0] for cls in type(estimator).__mro__}
    return next((adapter for library, adapter in LIBRARIES.items() if library in homes), Adapter)(estimator)

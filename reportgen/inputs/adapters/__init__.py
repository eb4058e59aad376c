"""One adapter a model library. Whatever differs between the libraries lives here."""

from typing import Any

from reportgen.inputs.adapters.base import Adapter
from reportgen.inputs.adapters.catboost import CatBoost
from reportgen.inputs.adapters.lightgbm import LightGBM
from reportgen.inputs.adapters.sklearn import ScikitLearn
from reportgen.inputs.adapters.xgboost import XGBoost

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

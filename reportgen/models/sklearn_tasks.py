"""What each of scikit-learn's estimators was fitted to do."""

from typing import Any

import numpy as np
from sklearn import base, compose, dummy, ensemble, linear_model, multioutput, svm

from reportgen.families import AbsoluteError, Family, Huber, SquaredError, Tweedie, quantile, tweedie
from reportgen.models.adapter import OtherTask

# By the value of `loss` or `criterion`. The support vector losses only ignore errors under ε.
BY_SETTING: dict[str, Family] = {
    **dict.fromkeys(("squared_error", "friedman_mse", "squared_epsilon_insensitive"), SquaredError()),
    **dict.fromkeys(("absolute_error", "epsilon_insensitive"), AbsoluteError()),
    "poisson": Tweedie(1),
    "gamma": Tweedie(2),
}
OF_THE_MEDIAN = (svm.SVR, svm.NuSVR, linear_model.TheilSenRegressor, linear_model.RANSACRegressor)


def other_task(estimator: Any) -> OtherTask | None:
    if isinstance(estimator, base.OutlierMixin):
        return "outliers"
    if isinstance(estimator, base.ClusterMixin | base.DensityMixin):
        return "clustering"
    several = (
        type(estimator).__module__ == multioutput.__name__
        or (getattr(estimator, "n_outputs_", 1) > 1 and not hasattr(estimator, "out_activation_"))
        or (getattr(estimator, "out_activation_", "softmax") != "softmax" and estimator.n_outputs_ > 1)
        or getattr(estimator, "multilabel_", False)
        or getattr(estimator, "outputs_2d_", False)
        or (base.is_regressor(estimator) and np.size(getattr(estimator, "intercept_", 0)) > 1)
    )
    return "several_targets" if several else None


def family(estimator: Any) -> Family | str | None:
    # Other libraries' models inherit from the classes in sklearn.base, which say nothing of their loss.
    homes = {cls.__module__ for cls in type(estimator).__mro__ if hasattr(cls, "predict")}
    if not any(home.startswith("sklearn.") for home in homes) or isinstance(
        estimator, compose.TransformedTargetRegressor
    ):
        return None
    if isinstance(estimator, linear_model.PoissonRegressor | linear_model.GammaRegressor):
        return Tweedie(1 if isinstance(estimator, linear_model.PoissonRegressor) else 2)
    if isinstance(estimator, linear_model.TweedieRegressor):
        return tweedie(estimator.power)
    if isinstance(estimator, linear_model.QuantileRegressor):
        return quantile(estimator.quantile)
    if isinstance(estimator, linear_model.HuberRegressor):
        return _huber(estimator.epsilon * estimator.scale_)
    if isinstance(estimator, OF_THE_MEDIAN):
        return AbsoluteError()
    if isinstance(estimator, dummy.DummyRegressor):
        return quantile(estimator.quantile) if estimator.strategy == "quantile" else SquaredError()
    setting = getattr(estimator, "loss", None) or getattr(estimator, "criterion", None)
    is_boosting = isinstance(estimator, ensemble.GradientBoostingRegressor)
    if setting == "quantile":
        return quantile(estimator.alpha if is_boosting else estimator.quantile)
    if setting == "huber":
        # Gradient boosting sets the threshold anew each round; this is the last.
        return _huber(estimator._loss.closs.delta if is_boosting else estimator.epsilon)
    if setting is None or isinstance(estimator, linear_model.LassoLarsIC):  # whose criterion only picks the penalty
        return SquaredError()
    return BY_SETTING.get(setting, setting) if isinstance(setting, str) else None


def _huber(delta: float) -> Family:
    return Huber(float(delta)) if delta > 0 else AbsoluteError()

"""Our TreeSHAP against the shap library's."""

import numpy as np
import pytest
import shap
from helpers import regression
from sklearn import ensemble
from sklearn.tree import DecisionTreeRegressor

from reportgen.models.libraries import adapt

X, Y = regression(500, "a b idle c d e f g")
X = X.to_numpy(np.float32)
GAPPY = np.where(np.random.default_rng(1).random(X.shape) < 0.1, np.nan, X)
CLASSES = np.digitize(Y, [-1, 1])


@pytest.mark.parametrize(
    ("model", "table", "y"),
    [
        (DecisionTreeRegressor(), X, Y),
        (DecisionTreeRegressor(), X, Y * 0),
        (ensemble.RandomForestClassifier(5, class_weight="balanced"), X, Y > 1),
        (ensemble.ExtraTreesClassifier(5), X, CLASSES),
        (ensemble.RandomForestRegressor(5), GAPPY, Y),
        (ensemble.GradientBoostingClassifier(n_estimators=9, subsample=0.5), X, Y > 1),
        (ensemble.HistGradientBoostingClassifier(max_iter=9), GAPPY, CLASSES),
    ],
)
def test_the_values_are_the_library_s(model, table, y):
    model.set_params(random_state=0).fit(table, y)
    ours = adapt(model).shap(table[:40])
    theirs = np.reshape(shap.TreeExplainer(model).shap_values(table[:40], check_additivity=False), (40, 8, -1))
    np.testing.assert_allclose(ours.values, theirs[..., -ours.values.shape[2] :], atol=1e-7)
    assert ours.adds_up


def test_splits_on_categories():
    table = np.column_stack([X[:, 1], np.arange(len(X)) % 6])
    model = ensemble.HistGradientBoostingRegressor(max_iter=60, categorical_features=[1])
    found = adapt(model.fit(table, table[:, 0] + 4 * (table[:, 1] % 2))).shap(table)
    assert found.adds_up
    np.testing.assert_allclose(found.values[:, 1, 0], 4 * (table[:, 1] % 2) - 2, atol=0.15)

"""Shuffles stop once their noise is small, at the same point on every path."""

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from sklearn.linear_model import Ridge
from workloads import table

import reportgen
from reportgen.reliance.stopping import Stopping


class Opaque:
    def __init__(self, inner):
        self.inner, self.feature_names_in_, self.rows = inner, inner.feature_names_in_, 0

    def predict(self, X):
        self.rows += len(X)
        return self.inner.predict(X)


def values(rows, columns):
    X = table(rows, columns)[0]
    return X, X.x0 + X.x1 * X.x2 + np.random.default_rng(1).normal(size=rows)


def test_an_opaque_model_predicts_few_rows_and_gets_the_shortcut_s_numbers():
    X, y = values(10_000, 12)
    trees = LGBMRegressor(n_estimators=20, verbose=-1).fit(X[:7000], y[:7000])
    opaque = Opaque(trees)
    slow, fast = (
        reportgen.diagnose(model, X[7000:], y[7000:], X[:7000], y[:7000], n_jobs=1, loss="squared_error")
        for model in (opaque, trees)
    )
    assert opaque.rows < 10 * X.size / 8
    expected = {f.name: f.importance.model_dump() for f in fast.features}
    for feature in slow.features:
        assert feature.importance.model_dump() == pytest.approx(expected[feature.name], abs=1e-6)


@pytest.mark.parametrize("repeats", [1, 3, 10])
def test_the_interval_is_as_wide_as_the_estimates_vary(repeats):
    X, y = values(60_000, 4)
    model = Ridge().fit(X, y)
    draws = [
        reportgen.permutation_importance(model, X[first::150], y[first::150], n_repeats=repeats, seed=first, n_jobs=1)
        for first in range(150)
    ]
    estimates, errors = np.array([(one.importance, (one.importance - one.low) / 1.96) for one in draws]).swapaxes(0, 1)
    assert 0.88 < np.mean(errors.mean(axis=0) / estimates.std(axis=0)) < 1.12


def test_few_rows_are_shuffled_more_often_than_many(monkeypatch):
    made, shuffled = [], Stopping.shuffled

    def counting(self, outputs_of, scorer, donors):
        outputs = shuffled(self, outputs_of, scorer, donors)
        made.append(len(outputs))
        return outputs

    monkeypatch.setattr(Stopping, "shuffled", counting)
    X, y = values(6000, 4)
    model, most = Ridge().fit(X, y), []
    for rows in (150, 6000):
        made.clear()
        reportgen.diagnose(model, X[:rows], y[:rows], held_out=True)
        most.append(max(made))
    assert most[0] == 10 and most[1] < 5

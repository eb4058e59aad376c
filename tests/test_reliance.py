import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostClassifier
from helpers import coin, diagnose, encoded, features, mixed, notes, numbers, regression, verdicts, with_categories
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import GradientBoostingClassifier, HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures
from xgboost import XGBClassifier

from reportgen import api
from reportgen.models.bundles import Bundle
from reportgen.options import Settings
from reportgen.problem.given import Given
from reportgen.reliance.splits import cross_fitting


def test_split_counts_flatter_many_values_and_gain_does_not():
    X, rng = numbers(1500, "idle")
    X["flag"] = rng.integers(0, 2, len(X))
    found = features(diagnose(LGBMRegressor(n_estimators=30, verbose=-1), X, 3 * X.flag + rng.normal(size=len(X))))
    assert found["idle"].built_in["split"] > found["flag"].built_in["split"]
    assert found["idle"].built_in["gain"] < found["flag"].built_in["gain"]
    assert (found["idle"].move.cause, found["flag"].move.cause) == ("many_values", "few_values")


def test_coefficients_are_scaled_by_their_columns():
    X, y = regression()
    model = LinearRegression()
    found = features(diagnose(model, X.assign(a=1000 * X.a), y))
    assert model.coef_[0] < model.coef_[1]
    assert found["a"].built_in["coefficient"] == pytest.approx(2 / 3, abs=0.04)
    assert found["a"].shap == pytest.approx(2 * np.sqrt(2 / np.pi), rel=0.2)


@pytest.mark.parametrize(
    "model",
    [
        encoded(LogisticRegression()),
        encoded(RandomForestClassifier(20, min_samples_leaf=5, random_state=0)),
        encoded(GradientBoostingClassifier(n_estimators=30)),
        LGBMClassifier(n_estimators=30, verbose=-1),
        XGBClassifier(n_estimators=30, max_depth=3, enable_categorical=True),
        CatBoostClassifier(40, cat_features=["plan", "tier"], verbose=False, allow_writing_files=False),
    ],
    ids=["linear", "forest", "boosting", "lightgbm", "xgboost", "catboost"],
)
def test_every_diagnostic_runs_and_is_traced_to_the_original_columns(model):
    X, y = mixed()
    report = diagnose(model, with_categories(X), y)
    assert set(report.skipped) <= {"larger_leaves"}
    assert list(features(report)) == list(X)
    assert max(report.features, key=lambda f: f.shap).name == "Amount"
    assert all(
        sum(f.built_in[kind] for f in report.features) == pytest.approx(1, abs=1e-4)
        for kind in report.features[0].built_in
    )
    assert max(report.noise_floor.built_in.values()) > 0  # the probes reached the final estimator


def test_a_model_without_its_own_importances_says_so():
    X, y = mixed()
    report = diagnose(HistGradientBoostingClassifier(max_iter=20), X[["Amount", "gappy"]], y)
    assert report.skipped["built_in"] == "no_built_in"
    assert report.shap and report.noise_floor


def test_shap_that_does_not_add_up_is_skipped():
    class Bent(LinearRegression):
        def predict(self, X):
            return np.tanh(super().predict(X))

    report = diagnose(Bent(), *regression())
    assert report.skipped["shap"] == "shap_not_additive" and verdicts(report)["a"] == "matters"


def test_opposite_shap_values_cancel_within_a_group():
    X, y = regression()
    model = LinearRegression().fit(X.assign(twin=X.idle), y)
    model.coef_[2:] = [3, -3]
    report = diagnose(model, X.assign(twin=X.idle), y, fit=False)
    assert features(report)["idle"].shap > 2 and report.groups[0].shap < 1e-9


@pytest.mark.parametrize("step", [PCA(), PolynomialFeatures()])
def test_blended_columns_cannot_be_traced_but_the_rest_stands(step):
    report = diagnose(make_pipeline(step, Ridge()), *regression())
    assert report.skipped["built_in"] == report.skipped["shap"] == "not_traceable"
    assert report.safe_to_drop.drop == ["idle"]


def test_the_core_holds_a_copy_that_this_model_needs():
    X, rng = numbers(3000, "a idle")
    X["a"] = rng.uniform(-2, 2, len(X))
    X["squared"] = X.a**2
    report = diagnose(Ridge(), X, X.squared + X.a + 0.5 * rng.normal(size=len(X)))
    assert verdicts(report)["squared"] == "absorbed"
    assert {member.name for member in report.core} == {"a", "squared"} and report.safe_to_drop.drop == ["idle"]


def test_many_faint_columns_are_not_dropped_all_at_once():
    X, rng = numbers(6000, "a " + " ".join(f"f{i}" for i in range(40)))
    y = 3 * X.a + 0.07 * X.drop(columns="a").sum(axis=1) + 2 * rng.normal(size=len(X))
    report = diagnose(Ridge(), X, y)
    assert list(verdicts(report).values()).count("no_effect") > 25
    assert 0 < len(report.safe_to_drop.drop) * 0.07**2 / 9.2 < 0.012 and report.safe_to_drop.held_back


def test_accuracy_misses_what_the_smooth_loss_sees():
    X, rng = numbers(8000, "a b")
    report = diagnose(LogisticRegression(), X, coin(rng, -4 + 0.9 * X.a))
    assert features(report)["a"].metrics["accuracy"].holds_zero
    assert report.scores.disagreements == ["a"]


def test_per_class_importance():
    X, rng = numbers(1500, "a b")
    y = np.where(X.a + 0.3 * rng.normal(size=len(X)) > 0.5, "high", np.where(X.b > 0, "left", "right"))
    by_class = features(diagnose(LogisticRegression(), X, y))["b"].per_class
    assert min(by_class["left"], by_class["right"]) > 5 * by_class["high"]


def test_subsampling_is_disclosed():
    report = diagnose(KNeighborsRegressor(), *regression(25_000))
    assert {"reference_sampled", "scored_sampled", "refit_sampled"} <= set(notes(report))
    assert (report.study.reference_rows, report.study.scored_rows) == (20_000, 3_000)


def test_folds_respect_entities_and_time():
    X, y = regression()
    entity, when = np.arange(len(y)) % 60, pd.date_range("2020-01-01", periods=len(y))[::-1]
    tables = [Given.of(X, "X", target=y, entity=entity, time=when)]
    problem, _ = api.prepare(Bundle(Ridge().fit(X, y)), tables, False, None, Settings())
    splits = cross_fitting(problem)
    assert len(splits) == 3
    for split in splits:
        assert when[split.train].max() < when[split.test].min()
        assert not set(entity[split.train]) & set(entity[split.test])

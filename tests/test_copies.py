"""A retrained copy is the same model as the original, and a score is the model's own."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from helpers import coin, diagnose, features, numbers, regression
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from imblearn.over_sampling import SMOTE, RandomOverSampler
from imblearn.pipeline import make_pipeline as sampling
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import get_scorer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight

import reportgen
from reportgen.models.refitting import Training, refit
from reportgen.parallel import Workers
from reportgen.problem.given import Given
from reportgen.problem.loss import Wish
from reportgen.problem.matching import match, usable
from reportgen.problem.rows import build_rows
from reportgen.reliance.permutation import draw_donors, permute

X, rng = numbers(900)
Y, RARE = coin(rng, 1.6 * X.a + X.b), coin(rng, 1.6 * X.a + X.b - 2.5)
QUICK = {"effort": "quick", "n_jobs": 1}


def forest(leaf=1):
    return RandomForestClassifier(15, min_samples_leaf=leaf, random_state=0)


def trees(**options):
    return lightgbm.LGBMClassifier(n_estimators=15, verbose=-1, n_jobs=1, **options)


def cat(**options):
    return catboost.CatBoostClassifier(20, depth=3, verbose=False, allow_writing_files=False, **options)


def read(model, table, y):
    tables = [Given.of(table, "X", target=y)]
    built = build_rows(match(usable(model), tables, Wish()), tables)
    return built.model, built.rows.whole()


def copy_of(model, rows, positions=slice(None)):
    rows = rows.take(np.arange(len(rows))[positions])
    return refit(model, Training(rows.X, rows.y, rows.y_given, None, rows.offset), 0)


@pytest.mark.parametrize(
    "wrap",
    [
        lambda inner: FixedThresholdClassifier(
            FrozenEstimator(make_pipeline(StandardScaler(with_mean=False, with_std=False).fit(X), inner))
        ),
        lambda inner: TunedThresholdClassifierCV(inner, cv="prefit", refit=False),
        lambda inner: CalibratedClassifierCV(FrozenEstimator(inner)),
        lambda inner: StackingClassifier([("forest", inner)], cv="prefit"),
        lambda inner: make_pipeline(FrozenEstimator(inner)),
    ],
)
def test_a_frozen_part_is_trained_again(wrap):
    model, rows = read(wrap(forest().fit(X, Y)).fit(X, Y), X, Y)
    unseen = copy_of(model, rows, slice(600)).predict(rows.X[600:])[:, 0]
    assert 0.65 < np.mean((unseen > 0.5) == Y[600:]) < 0.85


class Holder(ClassifierMixin, BaseEstimator):
    def __init__(self, chances):
        self.chances, self.classes_ = chances, np.arange(2)

    def fit(self, X, y):
        return self

    def predict_proba(self, X):
        return self.chances(X)


def test_a_wrapper_that_ignores_fit_is_not_cross_fitted():
    fitted = forest().fit(X, Y)
    with pytest.raises(reportgen.InputError, match="cannot be retrained"):
        reportgen.diagnose(Holder(lambda X: fitted.predict_proba(X)), X, Y, **QUICK)


class Forgetful(RegressorMixin, BaseEstimator):
    """Its penalty is an argument of `fit`, which a copy never gets."""

    def fit(self, X, y, penalty=0):
        self.line_ = Ridge(penalty).fit(X, y)
        return self

    def predict(self, X):
        return self.line_.predict(X)


def test_a_copy_that_predicts_otherwise_is_not_used():
    table, y = regression()
    assert diagnose(Forgetful().fit(table[:840], y[:840]), table, y, fit=False).safe_to_drop
    report = diagnose(Forgetful().fit(table[:840], y[:840], penalty=3000), table, y, fit=False)
    assert report.skipped["safe_to_drop"] == "copy_differs"


def test_copies_without_the_model_s_weights_do_not_take_its_place():
    weight = compute_sample_weight("balanced", RARE)
    model = LogisticRegression().fit(X, RARE, sample_weight=weight)
    with pytest.raises(reportgen.InputError, match="--weight"):
        reportgen.diagnose(model, X, RARE, **QUICK)
    assert reportgen.diagnose(model, X, RARE, weight=weight, **QUICK).safe_to_drop


WORDS = Y.map({0: "no", 1: "yes"})


@pytest.mark.parametrize(
    "options",
    [{"class_names": ["yes", "no"]}, {"class_weights": {"yes": 3, "no": 1}}, {"monotone_constraints": [1, 1, 0]}],
)
def test_a_catboost_copy_keeps_its_classes_and_their_weights(options):
    original = cat(random_seed=0, **options).fit(X, WORDS)
    model, rows = read(original, X, WORDS)
    own = original.predict_proba(X)[:, list(original.classes_).index("yes")]
    assert model.predict(rows.X)[:, 0] == pytest.approx(own)
    assert copy_of(model, rows).predict(rows.X)[:, 0] == pytest.approx(own, abs=0.02)


def test_a_lightgbm_copy_keeps_settings_given_by_alias():
    table, y = regression()
    aliases = {"eta": 0.01, "max_leaf": 4, "min_data": 90, "lambda": 50, "loss": "l1", "verbose": -1}
    booster = lightgbm.train(aliases, lightgbm.Dataset(table, y), 20)
    model, rows = read(booster, table, y)
    assert copy_of(model, rows).predict(rows.X)[:, 0] == pytest.approx(booster.predict(table))


@pytest.mark.parametrize(
    "model",
    [
        trees(interaction_constraints=[[0], [1, 2]], mc=[1, 1, 0]),
        xgboost.XGBClassifier(
            n_estimators=10, interaction_constraints=[["a"], ["b", "idle"]], monotone_constraints="(1,1,0)"
        ),
        HistGradientBoostingClassifier(max_iter=15, monotonic_cst=[1, 1, 0], interaction_cst=[[0], [1, 2]]),
        RandomForestClassifier(10, monotonic_cst=[1, 1, 0], random_state=0),
        sampling(StandardScaler(), SMOTE(random_state=0), forest(5)),
        sampling(RandomOverSampler(random_state=0), StandardScaler(), trees()),
        CalibratedClassifierCV(sampling(RandomUnderSampler(random_state=0), trees()), cv=2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_probes_and_refits_pass_settings_by_column_and_samplers(model):
    report = diagnose(model, X, RARE)
    assert report.safe_to_drop and features(report)["a"].verdict == "matters"
    assert any(report.noise_floor.held_out.values())


def test_weights_travel_through_a_sampler():
    weight = np.where(X.idle > 0, 20.0, 1.0)
    original = sampling(RandomOverSampler(random_state=0), LogisticRegression()).fit(X, RARE)
    picked = original[0].sample_indices_
    expected = LogisticRegression().fit(X.iloc[picked], RARE.iloc[picked], sample_weight=weight[picked])
    model, rows = read(original, X, RARE)
    copy = refit(model, Training(rows.X, rows.y, rows.y_given, weight, rows.offset), 0)
    assert copy.predict(rows.X)[:, 0] == pytest.approx(expected.predict_proba(X)[:, 1])


class Ruled(LogisticRegression):
    """A business rule overrides the probabilities."""

    def predict(self, X):
        return np.where(X.idle > 1, self.classes_[0], super().predict(X))


MODELS = {
    "plain": LogisticRegression,
    "decision values": LinearSVC,
    "rule": Ruled,
    "boosted": trees,
    "tuned threshold": lambda: TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=10),
    "fixed threshold": lambda: FixedThresholdClassifier(LinearSVC(), threshold=0.4),
}
TWO_CLASSES = ["recall", "precision", "f1", "jaccard", "roc_auc", "average_precision"]
ANY_CLASSES = ["accuracy", "balanced_accuracy", "f1_macro", "recall_weighted", "matthews_corrcoef"]


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
    max_examples=30,
    phases=[Phase.generate],
)
@given(
    kind=st.sampled_from(list(MODELS)),
    labels=st.sampled_from([(0, 1), (1, 2), (2, 1), (-1, 1), (False, True), ("no", "yes"), (3, 1, 2), ("c", "a", "b")]),
    weighted=st.booleans(),
)
def test_every_score_and_its_fall_are_those_of_scikit_learn(kind, labels, weighted):
    is_binary, table = len(labels) == 2, X[:300]
    if "threshold" in kind and not is_binary:
        kind = "rule"
    y = pd.Series(np.array(labels)[RARE[:300] if is_binary else (RARE + Y)[:300]])
    original = MODELS[kind]().fit(table, y)
    model, rows = read(original, table, y)
    weight = 1 + weighted * (np.arange(300) % 3.0)
    rows = type(rows)(**vars(rows) | {"weight": weight})
    scores = [*ANY_CLASSES, *(TWO_CLASSES if is_binary and 1 in labels else [])]
    scores += ["neg_log_loss", "neg_brier_score"] if is_binary and 1 in labels and model.gives_probabilities else []
    donors = draw_donors(weight, 1, 0)
    found = permute(model, rows, [["a"]], [model.family.name, *scores], donors, Workers())
    shuffled = table.assign(a=table.a.to_numpy()[donors[0]])
    for name in scores:
        before, after = (get_scorer(name)(original, one, y, sample_weight=weight) for one in (table, shuffled))
        assert found.scores(None)[name] == pytest.approx(before, abs=1e-6), name
        assert found.blocks[0].falls[name].value == pytest.approx(before - after, abs=1e-6), name


@pytest.mark.parametrize("scoring", ["recall", "average_precision"])
def test_yes_is_the_positive_class_where_it_sorts_first(scoring):
    table = X.assign(faint=(X.idle > 1) * 1.0)
    english, russian = (
        diagnose(LogisticRegression(), table, RARE.map(dict(enumerate(labels))), scoring=scoring)
        for labels in (("no", "yes"), ("нет", "да"))
    )
    assert russian.study.positive_class == features(russian)["a"].shape.of_class == "да"
    assert features(russian)["a"].shape.pattern == "rising"
    assert [f.direction for f in russian.features] == [f.direction for f in english.features]
    assert russian.scores.held_out[scoring] == pytest.approx(english.scores.held_out[scoring], abs=1e-3)


@pytest.mark.parametrize("model", [FixedThresholdClassifier(LogisticRegression(), threshold=0.9, pos_label=0), cat()])
def test_a_report_s_accuracy_is_that_of_the_model_s_own_labels(model):
    model.fit(X[:630], RARE[:630])
    getattr(model, "set_probability_threshold", lambda _: None)(0.15)
    report = diagnose(model, X, RARE, fit=False)
    own = model.score(X[630:], RARE[630:])
    assert report.scores.held_out["accuracy"] == pytest.approx(own, abs=1e-5)
    assert report.safe_to_drop.before["accuracy"] == pytest.approx(own, abs=1e-5)

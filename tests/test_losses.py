"""A model is judged by the loss that it was fitted for, or is refused by name."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from helpers import coin, diagnose, encoded, features, flags, notes, numbers, refusal, verdicts, words
from pytest import approx
from scipy.special import expit
from sklearn import ensemble, linear_model, metrics
from sklearn.cluster import KMeans
from sklearn.compose import TransformedTargetRegressor
from sklearn.multioutput import MultiOutputClassifier
from sklearn.preprocessing import PowerTransformer, StandardScaler
from sklearn.svm import LinearSVR

import reportgen
from reportgen.families import AbsoluteError, Fractional, Huber, Quantile, SquaredError, Tweedie
from reportgen.models.files import Loading, load_model
from reportgen.models.losses import fitted_family

X, rng = numbers(3000, "a b idle")
SIGNAL = 0.7 * X.a + 0.4 * X.b
AMOUNT = np.exp(SIGNAL) * rng.gamma(3, 1 / 3, len(X))
FRACTION = pd.Series(rng.binomial(10, expit(SIGNAL)) / 10)
EXPOSURE = rng.uniform(5, 30, len(X))
COUNT = pd.Series(rng.poisson(EXPOSURE * np.exp(SIGNAL - 2)).astype(float))
TRAIN, HELD = slice(0, 2100), slice(2100, None)
KNOWN = {"a": "matters", "b": "matters", "idle": "no_effect"}


def light(objective, kind=lightgbm.LGBMRegressor, **settings):
    return kind(objective=objective, n_estimators=50, num_leaves=8, n_jobs=1, verbose=-1, **settings)


def boost(objective, kind=xgboost.XGBRegressor, **settings):
    return kind(objective=objective, **{"n_estimators": 30, "max_depth": 3, "n_jobs": 1} | settings)


def cat(loss, kind=catboost.CatBoostRegressor):
    return kind(40, 0.2, 3, loss_function=loss, verbose=False, allow_writing_files=False, thread_count=1)


def native(model, folder):
    booster = getattr(model, "booster_", model)
    path = (
        folder / {"lightgbm": "m.txt", "xgboost": "m.json", "catboost": "m.cbm"}[type(model).__module__.split(".")[0]]
    )
    booster.save_model(str(path))
    return path


def sound(report):
    assert verdicts(report) == KNOWN and report.trust == "sound", flags(report)
    assert "shortcut_failed" not in notes(report) and not report.causes
    return report


@pytest.mark.parametrize(
    ("model", "family"),
    [
        (light("l2"), SquaredError()),
        (light("mae"), AbsoluteError()),
        (light("huber", alpha=2), Huber(2)),
        (light("quantile", alpha=0.8), Quantile(0.8)),
        (light("poisson"), Tweedie(1)),
        (light("gamma"), Tweedie(2)),
        (light("tweedie", tweedie_variance_power=1.3), Tweedie(1.3)),
        (light("xentropy"), Fractional()),
        (light("mape"), "mape"),
        (boost("reg:squarederror"), SquaredError()),
        (boost("reg:absoluteerror"), AbsoluteError()),
        (boost("reg:pseudohubererror", huber_slope=2), Huber(2)),
        (boost("reg:quantileerror", quantile_alpha=0.8), Quantile(0.8)),
        (boost("count:poisson"), Tweedie(1)),
        (boost("reg:gamma"), Tweedie(2)),
        (boost("reg:tweedie", tweedie_variance_power=1.3), Tweedie(1.3)),
        (boost("reg:logistic"), Fractional()),
        (cat("RMSE"), SquaredError()),
        (cat("MAE"), AbsoluteError()),
        (cat("Huber:delta=2"), Huber(2)),
        (cat("Quantile:alpha=0.8"), Quantile(0.8)),
        (cat("Poisson"), Tweedie(1)),
        (cat("Tweedie:variance_power=1.3"), Tweedie(1.3)),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_booster_and_its_native_file_name_their_family(model, family, tmp_path):
    model.fit(X[:300], (AMOUNT / (1 + AMOUNT))[:300])
    assert fitted_family(model) == fitted_family(load_model(native(model, tmp_path), Loading())) == family


@pytest.mark.parametrize(
    ("model", "family"),
    [
        (linear_model.Ridge(), SquaredError()),
        (linear_model.LassoLarsIC(), SquaredError()),
        (encoded(linear_model.PoissonRegressor()), Tweedie(1)),
        (linear_model.GammaRegressor(), Tweedie(2)),
        (linear_model.TweedieRegressor(power=1.2), Tweedie(1.2)),
        (linear_model.QuantileRegressor(quantile=0.2), Quantile(0.2)),
        (linear_model.SGDRegressor(loss="huber", epsilon=0.5), Huber(0.5)),
        (LinearSVR(), AbsoluteError()),
        (ensemble.RandomForestRegressor(3, criterion="poisson"), Tweedie(1)),
        (ensemble.GradientBoostingRegressor(n_estimators=3, loss="quantile", alpha=0.7), Quantile(0.7)),
        (ensemble.HistGradientBoostingRegressor("quantile", quantile=0.7, max_iter=3), Quantile(0.7)),
        (ensemble.HistGradientBoostingRegressor("gamma", max_iter=3), Tweedie(2)),
        (ensemble.BaggingRegressor(linear_model.PoissonRegressor(), 2), Tweedie(1)),
        (ensemble.VotingRegressor([("a", light("gamma")), ("b", linear_model.GammaRegressor())]), Tweedie(2)),
        (ensemble.VotingRegressor([("a", light("gamma")), ("b", linear_model.Ridge())]), None),
        (ensemble.StackingRegressor([("a", linear_model.Ridge())], light("quantile", alpha=0.7)), Quantile(0.7)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_scikit_learn_names_its_family(model, family):
    assert fitted_family(model.fit(X[:200], AMOUNT[:200])) == family


def test_the_feature_that_sets_the_spread_matters_to_a_high_quantile_and_not_to_the_median():
    table, rng = numbers(6000, "a spread idle")
    y = 2 * table.a + np.exp(0.7 * table.spread) * rng.normal(size=len(table))
    model = light("quantile", alpha=0.9)
    report = diagnose(model, table, y)
    assert verdicts(report)["spread"] == "matters" and report.safe_to_drop.drop == ["idle"] and report.trust == "sound"
    predicted = model.predict(table[4200:])
    assert report.scores.held_out["quantile"] == approx(metrics.mean_pinball_loss(y[4200:], predicted, alpha=0.9), 1e-5)
    assert report.scores.held_out["skill"] == approx(metrics.d2_pinball_score(y[4200:], predicted, alpha=0.9), 1e-3)
    text = words(report)
    assert "trained to reduce: quantile loss at the 90th percentile" in text and "R²" not in text
    assert f"is at or under its prediction {(y[4200:] <= predicted).mean():.0%} of the time" in text
    assert "the higher the value, the higher the 90th percentile of target" in text
    assert verdicts(diagnose(light("l1"), table, y))["spread"] == "no_effect"


def test_a_robust_model_is_not_judged_on_its_outliers():
    y = 10 + SIGNAL + 0.5 * np.random.default_rng(1).normal(size=len(X))
    sound(diagnose(linear_model.HuberRegressor(), X, y.mask(y.index % 500 == 7, 100 * y)))


@pytest.mark.parametrize(
    "model",
    [linear_model.GammaRegressor(alpha=0), boost("reg:tweedie"), cat("Tweedie:variance_power=1.5")],
    ids=lambda value: str(value)[:20],
)
def test_amounts_are_scored_by_their_deviance(model):
    report = sound(diagnose(model, X, AMOUNT))
    power = report.study.loss.parameter or 2
    expected = metrics.d2_tweedie_score(AMOUNT[HELD], model.predict(X[HELD]), power=power)
    assert report.scores.held_out["skill"] == approx(expected, abs=1e-4)
    assert report.safe_to_drop.before["skill"] == approx(expected, abs=0.01) and report.safe_to_drop.drop == ["idle"]
    assert f"target is {report.scores.held_out['top_tenth']:.1f} times the average" in words(report)
    bins = features(report)["a"].shape.bins
    assert bins[-1].outcome / bins[0].outcome == approx(np.exp(0.7 * (bins[-1].position - bins[0].position)), rel=0.15)


def test_a_log_target_is_judged_on_the_log_scale():
    table, rng = numbers(4000, "size idle")
    table["promo"] = rng.integers(0, 2, len(table))
    y = np.exp(2 * table["size"] + 1.5 * table.promo * (table["size"] < 0) + 0.6 * rng.normal(size=len(table)))
    model = TransformedTargetRegressor(light("l2"), func=np.log, inverse_func=np.exp)
    report = diagnose(model, table, y)
    assert features(report)["promo"].verdict == "matters" and report.safe_to_drop.drop == ["idle"]
    predicted = model.predict(table[2800:])
    assert report.scores.held_out["squared_error"] == approx(np.mean(np.log(predicted / y[2800:]) ** 2), 1e-5)
    assert report.scores.held_out["relative_error"] == approx(np.median(np.abs(predicted / y[2800:] - 1)), 0.01)
    assert "squared error on a log scale" in words(report)
    assert features(report)["size"].shape.bins[-1].outcome > 10  # in the target's own units


@pytest.mark.parametrize(
    ("transformer", "scale"), [(StandardScaler(), "linear"), (PowerTransformer("box-cox"), "other")]
)
def test_any_family_behind_any_transformation(transformer, scale):
    model = encoded(TransformedTargetRegressor(light("quantile", alpha=0.75), transformer=transformer))
    report = sound(diagnose(model, X, AMOUNT))
    assert (report.study.loss.name, report.study.loss.scale) == ("quantile", scale)
    assert report.scores.held_out["coverage"] == approx((AMOUNT[HELD] <= model.predict(X[HELD])).mean(), abs=1e-5)


@pytest.mark.parametrize(
    "model",
    [light("cross_entropy"), boost("binary:logistic"), cat("CrossEntropy", catboost.CatBoostClassifier)],
    ids=lambda value: str(value)[:20],
)
def test_a_fractional_target(model, folder):
    in_memory = sound(diagnose(model, X, FRACTION))
    from_file = folder.report(native(model, folder.path), folder.table(X[HELD], FRACTION[HELD]))
    assert (from_file.study.task, from_file.study.loss.name) == ("regression", "cross_entropy") and not from_file.causes
    assert from_file.scores.held_out == in_memory.scores.held_out


def with_offset(library, offset=np.log(EXPOSURE), y=COUNT):  # noqa: B008
    """A fitted model, and its own predictions for the held-out rows."""
    counts = y is COUNT
    if library == "xgboost":
        model = boost("count:poisson" if counts else "binary:logistic", n_estimators=60)
        model.fit(X[TRAIN], y[TRAIN], base_margin=offset[TRAIN])
        return model, model.predict(X[HELD], base_margin=offset[HELD])
    if library == "lightgbm":
        model = light("poisson" if counts else "binary", learning_rate=0.3 if counts else 0.1)
        raw = model.fit(X[TRAIN], y[TRAIN], init_score=offset[TRAIN]).predict(X[HELD], raw_score=True)
    elif library == "catboost":
        model = cat("Poisson") if counts else cat("Logloss", catboost.CatBoostClassifier)
        raw = model.fit(X[TRAIN], y[TRAIN], baseline=offset[TRAIN]).predict(X[HELD], prediction_type="RawFormulaVal")
    else:
        model = linear_model.PoissonRegressor(alpha=0) if library == "rates" else boost("count:poisson")
        raw = np.log(model.fit(X[TRAIN], (y / EXPOSURE)[TRAIN], sample_weight=EXPOSURE[TRAIN]).predict(X[HELD]))
    return model, (np.exp if counts else expit)(raw + offset[HELD])


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost", "rates", "xgboost rates"])
def test_counts_with_an_offset_or_an_exposure(library):
    model, predicted = with_offset(library)
    report = sound(diagnose(model, X, COUNT, fit=False, offset=np.log(EXPOSURE)))
    assert report.scores.held_out["poisson"] == approx(metrics.mean_poisson_deviance(COUNT[HELD], predicted), 1e-4)
    assert report.safe_to_drop.before["skill"] == approx(report.scores.held_out["skill"], abs=0.03)
    as_exposure = diagnose(model, X, COUNT, fit=False, offset=EXPOSURE)
    assert as_exposure.features == report.features and "exposure" in notes(as_exposure).keys() - notes(report)


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "catboost"])
def test_probabilities_with_a_base_margin(library):
    margin = np.random.default_rng(1).normal(-1, 1.5, len(X))
    y = coin(np.random.default_rng(2), margin + 4 * SIGNAL)
    model, predicted = with_offset(library, margin, y)
    report = sound(diagnose(model, X, y, fit=False, offset=margin))
    assert report.scores.held_out["r2" if library != "catboost" and library != "xgboost" else "roc_auc"] == approx(
        (metrics.r2_score if library == "lightgbm" else metrics.roc_auc_score)(y[HELD], predicted), abs=1e-4
    )
    loss = report.scores.loss
    assert report.safe_to_drop.before[loss] == approx(report.scores.held_out[loss], rel=0.01)


def test_an_offset_on_the_command_line_and_what_is_said_without_it(folder):
    model = folder.model(with_offset("lightgbm")[0])
    table = X.assign(years=EXPOSURE)[HELD]
    data = folder.table(table, COUNT[HELD])
    assert "both allow for years" in words(folder.report(model, data, "--offset", "years"))
    assert "give that with --offset" in refusal(folder.run(model, data))
    gappy = folder.table(table.assign(years=table.years.mask(table.index == 2105)), COUNT[HELD])
    assert "row 7, column 'years': the offset is missing" in refusal(folder.run(model, gappy, "--offset", "years"))


def test_an_offset_that_the_model_was_not_trained_with_is_refused():
    with pytest.raises(reportgen.InputError, match="fits far better without the offset"):
        diagnose(linear_model.PoissonRegressor(alpha=0), X, COUNT, offset=EXPOSURE)
    of_rates = linear_model.Ridge().fit(X, COUNT / EXPOSURE, sample_weight=EXPOSURE)
    with pytest.raises(reportgen.InputError, match="exposure as --weight"):
        diagnose(of_rates, X, COUNT, fit=False, offset=EXPOSURE)


def test_a_falling_transformation_turns_the_quantile_round():
    model = TransformedTargetRegressor(light("quantile", alpha=0.9), func=np.reciprocal, inverse_func=np.reciprocal)
    report = diagnose(model, X, AMOUNT)
    assert report.study.loss.parameter == 0.1 == approx(report.scores.held_out["coverage"], abs=0.04)


class Opaque:
    def __init__(self, shift):
        self.shift = shift

    def predict(self, X):
        return 0.7 * X.a + 0.4 * X.b + self.shift


def test_an_unknown_loss_is_assumed_only_of_a_model_of_the_average():
    y = SIGNAL + np.random.default_rng(1).normal(size=len(X))
    assert "assumed, and not read" in words(diagnose(Opaque(0), X, y, fit=False))
    with pytest.raises(reportgen.InputError, match=r"does not predict the average: (89|90|91)% of the outcomes"):
        diagnose(Opaque(1.28), X, y, fit=False)
    assert diagnose(Opaque(1.28), X, y, fit=False, loss="quantile:0.9").study.loss.source == "stated"


def poisson_objective(y, raw):
    return np.exp(raw) - y, np.exp(raw)


def logistic_objective(y, raw):
    return expit(raw) - y, expit(raw) * (1 - expit(raw))


@pytest.mark.parametrize("make", [light, boost])
def test_a_custom_objective_for_amounts_gets_its_link_from_the_stated_loss(make):
    model = make(poisson_objective).fit(X[TRAIN], AMOUNT[TRAIN])
    with pytest.raises(reportgen.InputError, match="--loss"):
        diagnose(model, X, AMOUNT, fit=False)
    report = diagnose(model, X, AMOUNT, fit=False, loss="poisson")
    expected = metrics.mean_poisson_deviance(AMOUNT[HELD], np.exp(model.predict(X[HELD])))
    assert report.scores.held_out["poisson"] == approx(expected, 1e-4) == report.safe_to_drop.before["poisson"]
    assert set(notes(report)) == {"margins"}


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (light(logistic_objective, lightgbm.LGBMClassifier), 2),
        (light("binary", lightgbm.LGBMClassifier, sigmoid=2), 2),
        (boost(logistic_objective, xgboost.XGBClassifier), 2),
        (boost("binary:logitraw", xgboost.XGBClassifier), 2),
        (boost("multi:softprob", xgboost.XGBClassifier, booster="gblinear", max_depth=None), 3),
        (light("multiclassova", lightgbm.LGBMClassifier), 3),
        (cat("MultiClassOneVsAll", catboost.CatBoostClassifier), 3),
        (linear_model.SGDClassifier("log_loss", alpha=0.01, random_state=0), 3),
    ],
    ids=lambda value: str(value)[:60],
)
def test_unusual_classifiers(model, n_classes):
    y = pd.qcut(SIGNAL + 0.5 * np.random.default_rng(1).normal(size=len(X)), n_classes, labels=False)
    report = sound(diagnose(model, X, y))
    assert report.scores.held_out["accuracy"] > 1.5 / n_classes and report.noise_floor and report.shap


def test_a_native_file_with_a_custom_objective_is_a_classifier_of_a_two_valued_target(folder):
    y = coin(np.random.default_rng(1), 2 * SIGNAL)
    model = light(logistic_objective, lightgbm.LGBMClassifier).fit(X[TRAIN], y[TRAIN])
    report = folder.report(native(model, folder.path), folder.table(X[HELD], y[HELD]))
    expected = metrics.roc_auc_score(y[HELD], model.predict(X[HELD], raw_score=True))
    assert report.scores.held_out["roc_auc"] == approx(expected, abs=1e-5)


def test_a_loss_that_does_not_fit_is_refused():
    with pytest.raises(reportgen.InputError, match="fitted for the loss 'mape'"):
        diagnose(light("mape"), X, AMOUNT)
    with pytest.raises(reportgen.InputError, match="is a classifier"):
        diagnose(linear_model.LogisticRegression(), X, AMOUNT > 1, loss="poisson")
    with pytest.raises(reportgen.InputError, match=r"row \d+, column 'target': the target must be above zero"):
        diagnose(linear_model.Ridge(), X, COUNT, loss="gamma")
    logged = TransformedTargetRegressor(func=np.log, inverse_func=np.exp).fit(X, AMOUNT)
    with pytest.raises(reportgen.InputError, match="outside what the model's transformation"):
        diagnose(logged, X, COUNT, fit=False)


GRADE, TWO = pd.qcut(AMOUNT, 4, labels=False), pd.DataFrame({"u": X.a > 0, "v": X.b > 0}) * 1
OTHER_TASKS = {
    "a ranker": [
        lambda: light("lambdarank", lightgbm.LGBMRanker).fit(X, GRADE, group=[30] * 100).booster_,
        lambda: boost("rank:ndcg", xgboost.XGBRanker).fit(X, GRADE, qid=X.index // 30),
        lambda: cat("YetiRank", catboost.CatBoostRanker).fit(X, GRADE, group_id=list(X.index // 30)),
    ],
    "a survival model": [lambda: boost("survival:cox").fit(X, AMOUNT), lambda: cat("Cox").fit(X[:99], AMOUNT[:99])],
    "an outlier detector": [lambda: encoded(ensemble.IsolationForest(n_estimators=3)).fit(X)],
    "a clustering": [lambda: KMeans(2).fit(X)],
    "a multi-label": [
        lambda: boost("binary:logistic", xgboost.XGBClassifier).fit(X, TWO),
        lambda: boost("reg:quantileerror", quantile_alpha=[0.1, 0.9]).fit(X, AMOUNT),
        lambda: cat("MultiLogloss", catboost.CatBoostClassifier).fit(X, TWO),
        lambda: ensemble.RandomForestClassifier(2).fit(X, TWO),
        lambda: MultiOutputClassifier(linear_model.LogisticRegression()).fit(X, TWO),
    ],
}


@pytest.mark.parametrize(("name", "make"), [(name, make) for name, makers in OTHER_TASKS.items() for make in makers])
def test_other_tasks_are_refused_by_name(name, make):
    with pytest.raises(reportgen.InputError, match=f"is {name}"):
        reportgen.diagnose(make(), X, TWO if "multi" in name else GRADE, held_out=True)

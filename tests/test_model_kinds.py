"""Composed and unusual models, and the tables that come with them, in Python and from files."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import (
    check,
    coin,
    diagnose,
    encoded,
    features,
    mixed,
    notes,
    numbers,
    refusal,
    regression,
    same_results,
    verdicts,
)
from lightgbm import LGBMRegressor
from scipy import sparse
from sklearn import ensemble
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import fbeta_score, make_scorer, r2_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, LabelEncoder, OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import reportgen


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(encoded(LogisticRegression()), {"logisticregression__C": [0.1, 1]}, cv=2),
        CalibratedClassifierCV(encoded(LinearSVC()), cv=2),
        ensemble.StackingClassifier(
            [("a", encoded(LogisticRegression())), ("b", encoded(DecisionTreeClassifier(max_depth=3)))], cv=2
        ),
        encoded(make_pipeline(SelectKBest(k=4), LogisticRegression()), sparse_threshold=1),
        encoded(LinearSVC()),
    ],
    ids=["search", "calibrated", "stacked", "selecting and sparse", "no probabilities"],
)
def test_composed_classifiers_are_scored_through_their_outermost_predict(folder, model):
    X, y = mixed(1500)
    y = y.map({0: "stayed", 1: "left"})
    in_memory = diagnose(model, X, y)
    assert in_memory.scores.held_out["accuracy"] == pytest.approx(model.score(X[1050:], y[1050:]), abs=1e-5)
    assert in_memory.study.positive_class == "stayed" and in_memory.safe_to_drop
    assert features(in_memory)["Amount"].verdict == "matters"
    train = folder.table(X[:1050], y[:1050], "train.csv")
    same_results(
        in_memory,
        folder.report(folder.model(model), folder.table(X[1050:], y[1050:]), "--train", train, held_out=False),
    )


def test_a_transformed_target():
    X, y = regression()
    model = TransformedTargetRegressor(encoded(Ridge()), func=np.log, inverse_func=np.exp)
    report = diagnose(model, X, np.exp(y / 5))
    assert report.scores.held_out["r2"] == pytest.approx(model.score(X[840:], np.exp(y / 5)[840:]), abs=1e-5)
    assert report.noise_floor and report.shap and report.features[0].built_in


def test_a_search_is_not_run_again():
    searches = []

    class Counted(GridSearchCV):
        def fit(self, *arguments):
            searches.append(1)
            return super().fit(*arguments)

    assert diagnose(Counted(Ridge(), {"alpha": [1, 2]}), *regression()).noise_floor
    assert len(searches) == 1


class Rule:
    def __init__(self, kind):
        self.kind = kind

    def predict(self, X):
        score = 2 * X["a"] + X["b"]
        return {"value": score, "chance": 1 / (1 + np.exp(-score)), "label": np.where(score > 0, "yes", "no")}[
            self.kind
        ]


@pytest.mark.parametrize(("kind", "task"), [("value", "regression"), ("chance", "binary"), ("label", "binary")])
def test_any_object_with_predict(folder, kind, task):
    X, y = regression(2500)
    y = y if kind == "value" else np.where(y > 0, "yes", "no")
    report = reportgen.diagnose(Rule(kind), X, y, held_out=True)
    assert report.study.task == task and report.skipped["safe_to_drop"] == "cannot_refit"
    assert verdicts(report) == {"a": "matters", "b": "matters", "idle": "no_effect"}
    files = folder.model(Rule(kind)), folder.table(X, y)
    assert verdicts(folder.report(*files)) == verdicts(report)
    assert "--held-out" in refusal(folder.run(*files, held_out=False))


@pytest.mark.parametrize("parent", [Pipeline, LGBMRegressor])
def test_a_subclass_is_scored_through_its_own_predict(parent):
    class Halved(parent):
        def predict(self, X):
            return super().predict(X) / 2

    X, y = regression()
    model = Halved([("ridge", Ridge())]) if parent is Pipeline else Halved(verbose=-1)
    scored = diagnose(model, X, y).scores.held_out["r2"]
    assert scored == pytest.approx(r2_score(y[840:], model.predict(X[840:])), abs=1e-5)


def test_a_model_that_refuses_shuffled_rows():
    class Strict(Ridge):
        def predict(self, X):
            if (X.a != X.copy_of_a).any():
                raise ValueError("inconsistent row")
            return super().predict(X)

    X, y = regression()
    with pytest.raises(reportgen.InputError, match="inconsistent row"):
        diagnose(Strict(), X.assign(copy_of_a=X.a), y)


def test_probabilities_out_of_range_are_refused():
    class Overconfident(LogisticRegression):
        def predict_proba(self, X):
            return 3 * super().predict_proba(X)

    X, y = regression()
    with pytest.raises(reportgen.InputError, match="between 0 and 1"):
        diagnose(Overconfident(), X, y > 0)


def test_columns_are_matched_by_name_and_rows_by_position():
    X, y = regression()
    model = Ridge().fit(X, y)
    messy = X[["idle", "b", "a"]].rename(columns={"a": " A "}).assign(note="x").set_axis(np.arange(len(X))[::-1] // 2)
    report = diagnose(model, messy, y, fit=False)
    same_results(report, diagnose(model, X, y, fit=False))
    assert report.features[0].name == " A " and notes(report)["extra_columns"].columns == ["note"]
    with pytest.raises(reportgen.InputError, match="lacks columns that the model needs: 'b'"):
        diagnose(model, X.drop(columns="b"), y, fit=False)
    with pytest.raises(reportgen.InputError, match="several columns that could be 'a'"):
        diagnose(model, messy.assign(A=1), y, fit=False)


def test_arrays_sparse_matrices_and_polars(folder):
    X, y = regression()
    expected, bare = diagnose(LinearRegression(), X, y), LinearRegression()
    same_results(expected, diagnose(bare, X.to_numpy(), y.to_numpy()))
    same_results(expected, diagnose(LinearRegression(), pl.from_pandas(X), pl.Series(y)))
    same_results(expected, diagnose(LinearRegression(), sparse.csr_matrix(X), y))
    assert "by_position" in notes(folder.report(folder.model(bare), folder.table(X, y)))
    assert "takes 3 columns" in refusal(folder.run(folder.model(bare), folder.table(X.assign(extra=1), y)))


def month(frame):
    assert [frame[name].dtype.name for name in ("kind", "flag", "count")] == ["category", "boolean", "Int64"]
    return np.column_stack([frame.when.dt.month, frame.flag.fillna(False), frame["count"].fillna(0), frame.a]).astype(
        float
    )


def test_dtypes_survive_shuffling_and_refits():
    X, y = regression()
    rng = np.random.default_rng(1)
    X = X.assign(
        kind=pd.Categorical(rng.choice(list("xyz"), len(y))),
        flag=pd.array(rng.choice([True, False, None], len(y)), "boolean"),
        count=pd.array(rng.choice([1, 2, None], len(y)), "Int64"),
        when=pd.Timestamp("2021-01-01", tz="UTC") + pd.to_timedelta(rng.integers(0, 300, len(y)), "D"),
    )
    report = diagnose(make_pipeline(FunctionTransformer(month), Ridge()), X, y)
    assert report.noise_floor and {"kind", "flag", "count"} <= set(report.safe_to_drop.drop)


def test_a_selector_by_dtype_picks_the_same_columns_from_a_file(folder):
    X, y = mixed()
    chosen = make_column_transformer((OneHotEncoder(), make_column_selector(dtype_include="category")))
    model = make_pipeline(chosen, LogisticRegression()).fit(X.astype({"plan": "category"}), y)
    assert folder.report(folder.model(model), folder.table(X, y), held_out=False).scores.held_out["roc_auc"] > 0.62


@pytest.mark.parametrize("drop_first", [False, True])
def test_one_hot_columns_are_one_variable(drop_first):
    X, y = mixed(2000)
    dummies = pd.get_dummies(X.drop(columns="gappy"), columns=["plan", "tier"], drop_first=drop_first)
    report = diagnose(LogisticRegression(), dummies, y)
    assert [f.name for f in report.features] == list(dummies)
    assert {(f.variable, f.verdict) for f in report.features} == {
        (name, "matters") for name in ("Amount", "plan", "tier")
    }
    assert check(report, "unrealistic_shuffle").status == "passed"
    nameless = diagnose(LogisticRegression(), dummies.to_numpy(dtype=float), y)
    assert len({f.variable for f in nameless.features}) == 3 + drop_first


def test_weights_follow_their_rows(folder):
    X, rng = numbers(3000)
    weight = np.where(X.index % 2, 1, 1e-4)
    y = np.where(weight == 1, X.a, 3 * X.b) + rng.normal(size=len(X))
    model = Ridge().fit(X, y, sample_weight=weight)
    assert verdicts(reportgen.diagnose(model, X, y))["b"] == "matters"
    report = folder.report(folder.model(model), folder.table(X.assign(w=weight), y), "--weight", "w", held_out=False)
    assert not features(report)["b"].confirmed
    assert report.scores.held_out["r2"] == pytest.approx(0.5, abs=0.06)


def test_a_class_too_rare_for_every_fold():
    X, rng = numbers(400)
    y = coin(rng, 2 * X.a).map({0: 3, 1: 7}).mask(X.index == 5, 99)
    report = reportgen.diagnose(LogisticRegression().fit(X, y), X, y)
    assert verdicts(report)["a"] == "matters" and list(report.features[0].per_class) == ["3", "7"]


def test_constant_empty_and_infinite_columns():
    X, y = regression()
    X = X.assign(constant=1.0, empty=np.nan, endless=X.b.mask(X.index % 50 == 0, np.inf)).drop(columns="b")
    found = verdicts(diagnose(LGBMRegressor(n_estimators=20, verbose=-1), X, y))
    assert (found["constant"], found["empty"], found["endless"]) == ("no_effect", "no_effect", "matters")


def test_rows_without_a_target_are_left_out_and_counted():
    X, y = regression()
    report = reportgen.diagnose(Ridge().fit(X, y), X, y.mask(y.index < 25))
    assert notes(report)["no_target"].facts == {"rows": 25} and report.study.data_rows == 1175


def test_limits_are_refused():
    X, y = regression(29)
    with pytest.raises(reportgen.InputError, match="at least 30"):
        reportgen.diagnose(Ridge().fit(X, y), X, y)
    with pytest.raises(reportgen.InputError, match="at most 5,000"):
        reportgen.diagnose(Ridge().fit(X, y), np.broadcast_to(0, (29, 5001)), y)
    with pytest.raises(reportgen.InputError, match="more than 50,000,000 rows"):
        reportgen.diagnose(Ridge().fit(X, y), np.broadcast_to(0, (50_000_001, 3)), y)
    with pytest.raises(reportgen.InputError, match="201 classes"):
        many = np.arange(804.0).reshape(-1, 1)
        reportgen.diagnose(DecisionTreeClassifier().fit(many, np.arange(804) // 4), many, np.arange(804) // 4)


def reviews(rows=1500):
    rng = np.random.default_rng(0)
    happy = rng.random(rows) < 0.5
    text = [
        f"{'lovely' if glad else 'broken'} parcel {k}" for glad, k in zip(happy, rng.permutation(rows), strict=True)
    ]
    return pd.Series(text, name="review"), happy, rng


def test_a_pipeline_that_starts_with_text(folder):
    text, happy, rng = reviews()
    y = coin(rng, 3 * happy - 1.5)
    model = make_pipeline(TfidfVectorizer(min_df=2), LogisticRegression())
    report = diagnose(model, text, y)
    assert report.scores.held_out["accuracy"] == pytest.approx(model.score(text[1050:], y[1050:]), abs=1e-5)
    assert verdicts(report) == {"review": "matters"} and report.noise_floor and report.trust == "sound"
    table = text.to_frame().assign(order=text.index, title=[f"note on order n{k}" for k in text.index])[1050:]
    assert folder.report(folder.model(model), folder.table(table, y[1050:])).scores.held_out == report.scores.held_out
    two = folder.table(table.assign(reply=table.review), y[1050:])
    assert "takes one column of text" in refusal(folder.run(folder.model(model), two))


def test_text_puts_features_and_groups_on_one_scale():
    text, happy, rng = reviews(3000)
    X = numbers(len(text), "a", seed=1)[0].assign(review=text, twin=lambda table: table.a)
    steps = make_column_transformer((TfidfVectorizer(min_df=2), "review"), remainder="passthrough")
    report = diagnose(make_pipeline(steps, Ridge()), X, X.a + 4 * happy + rng.normal(size=len(X)))
    found, (group,) = features(report), report.groups
    assert group.share.estimate == pytest.approx(0.2, abs=0.04) == found["a"].stand_in_share.estimate
    assert found["review"].share.estimate == pytest.approx(0.8, abs=0.08)


def test_a_model_in_a_dict_takes_its_columns_and_labels_from_there(folder):
    X, y = regression()
    labels = np.where(y > 0, "high", "low")
    encoder = LabelEncoder().fit(labels)
    model = LogisticRegression().fit(X.to_numpy(), encoder.transform(labels))
    saved = {"clf": model, "features": list(X), "encoder": encoder, "version": 3}
    report = folder.report(folder.model(saved), folder.table(X[["idle", "b", "a"]].assign(extra=1), labels))
    assert report.scores.held_out["accuracy"] > 0.8 and report.study.classes == ["high", "low"]
    assert notes(report)["from_dict"].facts == {"key": "clf"}
    for more, cause in [({"other": model}, "several models"), ({"scaler": StandardScaler().fit(X)}, "'scaler' beside")]:
        with pytest.raises(reportgen.InputError, match=cause):
            reportgen.diagnose(saved | more, X, labels)


def profit(model, X, y):
    return float(np.mean((model.predict(X) == "yes") * np.where(y == "yes", 1 + X.idle.abs(), -1)))


@pytest.mark.parametrize(
    ("scorer", "name"),
    [(make_scorer(fbeta_score, beta=2, pos_label="no"), "custom_fbeta_score"), (profit, "custom_profit")],
)
def test_a_scorer_object(scorer, name):
    X, y = regression()
    model, y = LogisticRegression(), np.where(y > 1, "yes", "no")
    report = diagnose(model, X, y, scoring=scorer)
    assert report.scores.held_out[name] == pytest.approx(scorer(model, X[840:], y[840:]), abs=1e-5)
    assert report.scores.scoring == name and features(report)["a"].importance.low > 0
    assert reportgen.permutation_importance(model, X, y, scoring=scorer).importance.idxmax() == "a"


def test_what_is_no_usable_scorer_is_refused():
    X, y = regression()
    with pytest.raises(reportgen.InputError, match=r"make_scorer\(r2_score\)"):
        diagnose(Ridge(), X, y, scoring=r2_score)
    with pytest.raises(reportgen.InputError, match="needs more of the model"):
        diagnose(Ridge(), X, y, scoring=lambda model, X, y: r2_score(y, model.predict(X.assign(b=0))))

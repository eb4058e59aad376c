"""The fast paths against the general one, and our scores against scikit-learn's, on the same shuffles."""

import numpy as np
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from helpers import encoded, mixed, regression, with_categories
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.metrics import get_scorer
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Normalizer, PolynomialFeatures
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from xgboost import XGBClassifier, XGBRegressor

import reportgen
from reportgen.models.bundles import Bundle
from reportgen.parallel import Workers
from reportgen.problem.given import Given
from reportgen.problem.loss import Wish
from reportgen.problem.matching import match
from reportgen.problem.rows import build_rows
from reportgen.reliance.permutation import draw_donors, permute

X, BINARY = mixed(500)
TARGETS = {"binary": BINARY, "classes": BINARY + (X.gappy.fillna(1) > 0.5), "value": np.exp(X.Amount / 2) + BINARY}
TABLES = {"numbers": X.drop(columns="plan"), "categories": with_categories(X), "text": X}
SMALL = {"n_estimators": 12, "random_state": 0}


def both_ways(model, table, y, repeats=4):
    tables = [Given.of(table, "X", target=y)]
    matched = match(Bundle(model), tables, Wish())
    rows, loss = build_rows(matched, tables).rows.whole(), matched.model.family.name
    blocks = [[name] for name in table] + [list(table)[:2], list(table)[1:]]
    donors = draw_donors(rows.weight, repeats, 0)
    runs = [
        permute(matched.model, rows, blocks, [loss], donors, Workers(2), use_shortcuts=fast) for fast in (True, False)
    ]
    falls = [np.array([(block.falls[loss].value, block.falls[loss].high) for block in run.blocks]) for run in runs]
    np.testing.assert_allclose(*falls, rtol=1e-4, atol=1e-6)
    assert falls[0][0, 0] > 0
    assert not runs[0].shortcut_failure, runs[0].shortcut_failure
    return runs[0].path


@pytest.mark.parametrize(
    ("model", "table", "target"),
    [
        (DecisionTreeClassifier(random_state=0), "numbers", "binary"),
        (ensemble.RandomForestClassifier(**SMALL), "numbers", "classes"),
        (ensemble.ExtraTreesRegressor(**SMALL), "numbers", "value"),
        (encoded(ensemble.GradientBoostingClassifier(**SMALL)), "text", "classes"),
        (encoded(ensemble.RandomForestClassifier(**SMALL), sparse_threshold=1), "text", "binary"),
        (ensemble.HistGradientBoostingClassifier(max_iter=12), "categories", "classes"),
        (ensemble.HistGradientBoostingRegressor(max_iter=12, loss="poisson"), "numbers", "value"),
        (LGBMClassifier(**SMALL, verbose=-1, min_data_per_group=5), "categories", "binary"),
        (LGBMClassifier(**SMALL, verbose=-1), "categories", "classes"),
        (LGBMRegressor(**SMALL, verbose=-1, boosting_type="rf", subsample=0.7, subsample_freq=1), "numbers", "value"),
        (XGBClassifier(**SMALL, enable_categorical=True), "categories", "classes"),
        (XGBRegressor(**SMALL), "numbers", "value"),
        (encoded(XGBClassifier(**SMALL), sparse_threshold=1), "text", "binary"),
    ],
)
def test_the_tree_kernel_equals_the_model(model, table, target):
    model.fit(TABLES[table], TARGETS[target])
    assert both_ways(model, TABLES[table], TARGETS[target]) == "TreePath"


QUIET = {"iterations": 25, "depth": 4, "verbose": False, "allow_writing_files": False, "thread_count": 1}
NAMED = {"cat_features": ["plan", "tier"], **QUIET}


@pytest.mark.parametrize(
    ("model", "table", "target", "path"),
    [
        (CatBoostClassifier(**QUIET), "numbers", "classes", "ObliviousPath"),
        (CatBoostClassifier(**QUIET, loss_function="MultiClassOneVsAll"), "numbers", "classes", "ObliviousPath"),
        (CatBoostRegressor(**QUIET, loss_function="Poisson"), "numbers", "value", "ObliviousPath"),
        (CatBoostRegressor(**NAMED, one_hot_max_size=3), "text", "value", "ObliviousPath"),
        (CatBoostClassifier(**NAMED, max_ctr_complexity=3), "text", "binary", "ObliviousPath"),
        (CalibratedClassifierCV(CatBoostClassifier(**QUIET), cv=2), "numbers", "binary", "ComposedPath"),
        (CatBoostClassifier(**QUIET, grow_policy="Lossguide"), "numbers", "binary", "BatchPath"),
    ],
)
def test_oblivious_trees_equal_the_model(model, table, target, path):
    assert both_ways(model.fit(TABLES[table], TARGETS[target]), TABLES[table], TARGETS[target]) == path


def test_more_repeats_than_the_kernel_has_lanes():
    model = ensemble.RandomForestClassifier(**SMALL).fit(TABLES["numbers"], BINARY)
    assert both_ways(model, TABLES["numbers"], BINARY, repeats=33) == "TreePath"


@pytest.mark.parametrize(
    ("model", "target", "path"),
    [
        (encoded(LogisticRegression()), "classes", "LinearPath"),
        (encoded(RidgeClassifier()), "binary", "LinearPath"),
        (encoded(Ridge(), sparse_threshold=1), "value", "LinearPath"),
        (encoded(SVC(), sparse_threshold=1), "binary", "BatchPath"),
        (encoded(make_pipeline(PolynomialFeatures(), Ridge())), "value", "BatchPath"),
        (encoded(make_pipeline(Normalizer(), Ridge())), "value", "BatchPath"),
    ],
)
def test_pipelines_take_a_shortcut_only_where_it_is_valid(model, target, path):
    assert both_ways(model.fit(X, TARGETS[target]), X, TARGETS[target]) == path


BOOSTER = LGBMClassifier(**SMALL, verbose=-1)
MEMBERS = [
    ("line", encoded(LogisticRegression())),
    ("trees", encoded(BOOSTER)),
    ("near", encoded(KNeighborsClassifier())),
]
OF_VALUES = [("line", encoded(Ridge())), ("trees", encoded(XGBRegressor(**SMALL)))]


@pytest.mark.parametrize(
    ("model", "target", "path"),
    [
        (encoded(CalibratedClassifierCV(BOOSTER, cv=2)), "binary", "ComposedPath"),
        (CalibratedClassifierCV(encoded(RidgeClassifier()), cv=2, method="isotonic"), "classes", "ComposedPath"),
        (CalibratedClassifierCV(FrozenEstimator(encoded(BOOSTER).fit(X, BINARY))), "binary", "ComposedPath"),
        (FixedThresholdClassifier(CalibratedClassifierCV(encoded(BOOSTER), cv=2)), "binary", "ComposedPath"),
        (ensemble.VotingClassifier(MEMBERS, voting="soft", weights=[1, 2, 3]), "classes", "ComposedPath"),
        (ensemble.StackingClassifier(MEMBERS, cv=2), "binary", "ComposedPath"),
        (ensemble.StackingRegressor(OF_VALUES, cv=2), "value", "ComposedPath"),
        (encoded(OneVsRestClassifier(LogisticRegression())), "classes", "ComposedPath"),
        (ensemble.VotingClassifier(MEMBERS), "binary", "BatchPath"),
        (encoded(ensemble.StackingClassifier([("trees", BOOSTER)], cv=2, passthrough=True)), "binary", "BatchPath"),
    ],
)
def test_a_wrapper_passes_shuffles_down_to_its_members(model, target, path):
    assert both_ways(clone(model).fit(X, TARGETS[target]), X, TARGETS[target]) == path


def test_a_shortcut_gives_way_when_the_model_predicts_otherwise():
    class Capped(ensemble.RandomForestRegressor):
        def predict(self, X):
            return np.minimum(super().predict(X), 2)

    model = Capped(**SMALL).fit(TABLES["numbers"], TARGETS["value"])
    assert both_ways(model, TABLES["numbers"], TARGETS["value"]) == "BatchPath"


SCORERS = {
    "binary": "accuracy roc_auc f1 precision recall balanced_accuracy neg_log_loss neg_brier_score average_precision",
    "classes": "accuracy roc_auc_ovr f1_macro precision_weighted neg_log_loss matthews_corrcoef",
    "value": "r2 neg_root_mean_squared_error neg_mean_absolute_error neg_median_absolute_error",
}
SCORED = [(target, name, None) for target, names in SCORERS.items() for name in names.split()]
SCORED += [
    ("binary", "f1", FixedThresholdClassifier(LogisticRegression(), threshold=0.2)),
    ("binary", "roc_auc", KNeighborsClassifier()),
    ("classes", "accuracy", SVC()),
]


@pytest.mark.parametrize(("target", "scoring", "final"), SCORED)
def test_scores_equal_scikit_learn_s(target, scoring, final):
    y = TARGETS[target]
    model = encoded(final or (Ridge() if target == "value" else LogisticRegression())).fit(X, y)
    scorer, amounts = get_scorer(scoring), X.Amount.to_numpy()
    shuffled = [scorer(model, X.assign(Amount=amounts[rows]), y) for rows in draw_donors(np.ones(len(X)), 3, 0)]
    found = reportgen.permutation_importance(model, X, y, scoring=scoring, n_repeats=3).loc["Amount"]
    assert found.importance == pytest.approx(scorer(model, X, y) - np.mean(shuffled), abs=1e-6)
    assert 0 < found.low < found.importance < found.high < 2 * found.importance


def test_more_repeats_do_not_manufacture_significance():
    table, y = regression(300)
    model = ensemble.RandomForestRegressor(**SMALL).fit(table[:150], y[:150])
    few, many = (reportgen.permutation_importance(model, table[150:], y[150:], n_repeats=n) for n in (10, 300))
    assert ((many.high - many.low) > 0.6 * (few.high - few.low)).all()
    assert many.low["idle"] < 0


def test_intervals_count_entities_and_not_rows():
    table, y = regression(100)
    rows = np.repeat(np.arange(100), 20)
    model = Ridge().fit(table, y)
    by_row, by_entity = (
        reportgen.permutation_importance(model, table.iloc[rows], y[rows], entity=e) for e in (None, rows)
    )
    assert (by_entity.high - by_entity.low)["a"] > 3 * (by_row.high - by_row.low)["a"]


def test_bad_input_is_named():
    table, y = regression(100)
    model = Ridge().fit(table, y)
    with pytest.raises(reportgen.InputError, match="row 4, column 'b': the value is missing"):
        reportgen.permutation_importance(model, table.assign(b=table.b.mask(table.index == 3)), y)
    with pytest.raises(reportgen.InputError, match="does not suit"):
        reportgen.permutation_importance(model, table, y, scoring="accuracy")

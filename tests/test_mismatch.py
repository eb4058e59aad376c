"""A table that is not as the model met it is noticed, and a model that is merely weak or old is not blamed."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from helpers import check, coin, features, numbers, words
from invariants import assert_consistent
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

import reportgen

ROWS, CUT = 1800, 1200
X, rng = numbers(ROWS, "a b idle spare")
ODDS = 1.6 * X.a + X.b
Y = coin(rng, ODDS)
CODES = rng.integers(0, 30, ROWS)
RAW = X.assign(a=45 + 12 * X.a)
SHOPS = X.assign(shop=[f"S{code}" for code in CODES])
BY_SHOP = coin(rng, ODDS + 2 * (CODES % 2) - 1)


def trees(**options):
    return lightgbm.LGBMClassifier(**{"n_estimators": 25, "num_leaves": 6, "verbose": -1, "n_jobs": 1} | options)


def scaled():
    return make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())


def by_shop(step, final):
    return make_pipeline(make_column_transformer((step, ["shop"]), remainder="passthrough"), final)


def hashing():
    return catboost.CatBoostClassifier(20, depth=3, cat_features=["shop"], verbose=False, allow_writing_files=False)


def analysed(model, table, y, given="both", training=None, **options):
    """`given` says which rows the user has: both sets, only the held-out ones, or only the training ones."""
    held, train = (table[CUT:], y[CUT:]), ((table if training is None else training)[:CUT], y[:CUT])
    data = {"both": (*held, *train), "held_out": held, "training": train}[given]
    return reportgen.diagnose(model, *data, held_out=given == "held_out", effort="quick", n_jobs=1, **options)


def renamed(table):
    return table.assign(shop=table.shop.str.replace("S", "Shop "))


MAPPED = FunctionTransformer(lambda frame: frame.shop.map({f"S{k}": k % 2 for k in range(30)}).to_frame())
# The model, its training table, the table as it is given, the rows given, and the sign on each suspect.
MISMATCHED = {
    "scaled apart": (trees, X, RAW, "both", {"a": "out_of_range"}),
    "scaled apart, no refit": (xgboost.XGBClassifier, X, RAW, "held_out", {"a": "out_of_range"}),
    "scaled apart, linear": (LogisticRegression, X, RAW, "training", {"a": "unlike_copy"}),
    "scaled twice": (scaled, RAW, X, "held_out", {"a": "out_of_range"}),
    "scaled for trees that were not": (trees, RAW, X, "training", {"a": "no_response"}),
    "cents": (scaled, RAW, RAW.assign(a=100 * RAW.a), "held_out", {"a": "out_of_range"}),
    "pounds for kilograms": (scaled, RAW, RAW.assign(a=2.2 * RAW.a + 30), "held_out", {"a": "unlike_copy"}),
    "sign reversed": (trees, X, X.assign(b=-X.b), "held_out", {"b": "unlike_copy"}),
    "blank": (trees, X, X.assign(b=np.nan), "both", {"b": "blank"}),
    "blank behind an imputer": (scaled, X, X.assign(b=np.nan), "held_out", {"b": "blank"}),
    "zeros": (trees, X, X.assign(a=0.0), "held_out", {"a": "constant"}),
    "unknown levels": (
        lambda: by_shop(OneHotEncoder(handle_unknown="ignore"), LogisticRegression()),
        *(SHOPS, renamed(SHOPS), "held_out", {"shop": "unknown_levels"}),
    ),
    "unknown hashes": (hashing, SHOPS, renamed(SHOPS), "both", {"shop": "no_response"}),
    "unknown to a function": (lambda: by_shop(MAPPED, trees()), SHOPS, renamed(SHOPS), "both", {"shop": "no_response"}),
}


@pytest.mark.parametrize("case", MISMATCHED)
def test_a_mismatch_is_serious_names_its_column_and_withholds_removal(case):
    make, trained_on, table, given, signs = MISMATCHED[case]
    y = BY_SHOP if "shop" in table else Y
    model = make().fit(trained_on[:CUT], y[:CUT])
    report = analysed(model.get_booster() if "no refit" in case else model, table, y, given)
    found = check(report, "input_mismatch")
    assert found.serious and {one["feature"]: one["sign"] for one in found.findings} == signs
    assert report.advice == "fix_input"
    for name, feature in features(report).items():
        assert feature.action == ("investigate" if name in signs else "keep")
        assert name not in signs or feature.verdict != "no_effect"
    assert_consistent(report)


@pytest.mark.parametrize("given", ["both", "held_out", "training"])
@pytest.mark.parametrize("make", [LogisticRegression, trees])
def test_columns_that_changed_places(make, given):
    report = analysed(make().fit(X[:CUT].to_numpy(), Y[:CUT]), X[["a", "idle", "b", "spare"]], Y, given)
    assert set(check(report, "input_mismatch").features) == {"b", "idle"}
    assert "order" in words(report)


CODED = RAW.assign(flag=rng.integers(0, 2, ROWS), code=rng.choice(4, ROWS, p=[0.5, 0.3, 0.15, 0.05]))
CODED["when"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 9000, ROWS), "h")
AMOUNT = ODDS + 2 * CODED.flag + 2 * (CODED.code % 2) + 2 * (CODED.when.dt.hour > 12) + rng.normal(size=ROWS)


def hourly(final):
    hours = FunctionTransformer(lambda frame: frame.when.dt.hour.to_frame())
    return make_pipeline(make_column_transformer((hours, ["when"]), remainder="passthrough"), final)


@pytest.mark.parametrize(
    ("final", "changed"),
    [
        (Ridge(), {"a": 1.609 * CODED.a}),
        (Ridge(), {"a": CODED.a.mask(CODED.index % 15 == 0, -999)}),
        (lightgbm.LGBMRegressor(n_estimators=30, verbose=-1), {"a": CODED.a.mask(CODED.index % 3 == 0)}),
        (lightgbm.LGBMRegressor(n_estimators=30, verbose=-1), {"flag": 1 - CODED.flag}),
        (lightgbm.LGBMRegressor(n_estimators=30, verbose=-1), {"flag": 1 + CODED.flag}),
        (lightgbm.LGBMRegressor(n_estimators=30, verbose=-1), {"code": CODED.code.map({0: 1, 1: 2, 2: 3, 3: 0})}),
        (lightgbm.LGBMRegressor(n_estimators=30, verbose=-1), {"when": CODED.when + pd.Timedelta(hours=5)}),
        (Ridge(), {"when": CODED.when.dt.normalize()}),
    ],
    ids=["miles", "sentinels", "unfilled", "flipped", "counted from one", "coded anew", "in UTC", "without hours"],
)
def test_held_out_rows_that_were_prepared_otherwise_than_the_training_rows(final, changed):
    model = hourly(final).fit(CODED[:CUT], AMOUNT[:CUT])
    report = analysed(model, CODED.assign(**changed), AMOUNT, training=CODED)
    assert check(report, "input_mismatch").features == list(changed)


def test_a_column_that_has_only_drifted_is_not_blamed():
    order = np.argsort(X.a + rng.normal(size=ROWS)).to_numpy()
    table, y = X.iloc[order], Y.iloc[order]
    assert check(analysed(trees().fit(table[:CUT], y[:CUT]), table, y), "input_mismatch").status == "passed"


def test_the_training_table_shows_how_hashed_levels_are_spelt(folder):
    table = X.assign(shop=np.array(["Full-Time", "Part-Time", "Retired"])[CODES % 3])
    y = coin(np.random.default_rng(0), ODDS + 2 * (CODES % 3 == 0) - 1)
    model = hashing().fit(table[:CUT], y[:CUT])
    given = folder.model(model), folder.table(table[CUT:].replace("Full-Time", "full time"), y[CUT:])
    training = "--train", folder.table(table[:CUT], y[:CUT], "train.csv")
    report = folder.report(*given, *training, held_out=False)
    assert report.scores.held_out["accuracy"] == pytest.approx(model.score(table[CUT:], y[CUT:]), abs=1e-5)
    folder.table(table[CUT:].replace("Full-Time", "FT"), y[CUT:])
    assert check(folder.report(*given, *training, held_out=False), "input_mismatch").features == ["shop"]


def test_held_out_rows_on_another_scale_than_the_training_rows():
    model = KNeighborsClassifier(30).fit(RAW[:CUT], Y[:CUT])
    assert check(analysed(model, RAW.assign(a=RAW.a / 1000), Y, training=RAW), "input_mismatch").features == ["a"]


def test_a_reviewed_mismatch_no_longer_withholds_advice():
    model = trees().fit(X[:CUT], Y[:CUT])
    report = analysed(model, X.assign(spare=np.nan), Y, accept={"input_mismatch:spare": "The feed has ended"})
    assert check(report, "input_mismatch").status == "accepted" and report.advice in ("remove", "retest")


DAY = np.arange(ROWS) // 3
LATER = X.assign(day=DAY, days_ago=DAY.max() - DAY, year=2020 + DAY // 200)
TREND = coin(rng, ODDS + DAY / 150 - 2 + np.sin(DAY / 15))
NEW_SHOPS = X.assign(shop=[f"S{row // 40}" for row in range(ROWS)])
STEPPED = X.assign(a=np.exp(3 * X.a), rare=np.arange(ROWS) % 97 * (np.arange(ROWS) < 60), empty=np.nan)
# The model, the table, the target, and how many rows it is trained on.
SOUND = {
    "a stump": (lambda: DecisionTreeClassifier(max_depth=1), X, Y, CUT),
    "an unlucky seed": (lambda: RandomForestClassifier(2, max_depth=1, max_features=1, random_state=4), X, Y, CUT),
    "a heavy penalty": (lambda: LogisticRegression(C=1e-4), X, Y, CUT),
    "a memorising tree": (lambda: DecisionTreeClassifier(random_state=36), X, Y, CUT),
    "few rows for trees": (trees, X, Y, 60),
    "few rows for a line": (LogisticRegression, X, Y, 40),
    "later rows": (trees, LATER, TREND, CUT),
    "later rows behind a scaler": (scaled, LATER, TREND, CUT),
    "new shops": (hashing, NEW_SHOPS, coin(rng, ODDS + 2 * rng.normal(size=45)[np.arange(ROWS) // 40]), CUT),
    "a step, a rare column and an empty one": (trees, STEPPED, (STEPPED.a > 0.05).astype(int), CUT),
}


@pytest.mark.parametrize("given", ["both", "held_out"])
@pytest.mark.parametrize("case", SOUND)
def test_a_sound_table_raises_nothing(case, given):
    make, table, y, n_rows = SOUND[case]
    # Without the training rows, only the user can tell new shops from respelt ones.
    entity = {"entity": "shop"} if "shop" in table and given == "held_out" else {}
    report = analysed(make().fit(table[:n_rows], y[:n_rows]), table, y, given, **entity)
    assert check(report, "input_mismatch").status == "passed", check(report, "input_mismatch").findings


def test_a_flattened_regressor_is_not_taken_for_one_of_another_scale():
    for y in (AMOUNT, AMOUNT - AMOUNT.mean(), (AMOUNT - AMOUNT.mean()) / AMOUNT.std()):
        for penalty in (4e3, 1e5):
            assert analysed(Ridge(penalty).fit(X[:CUT], y[:CUT]), X, y).advice != "fix_input"


def test_weights_that_the_user_did_not_give_are_no_mismatch():
    y = coin(rng, ODDS - 3)
    model = trees().fit(X[:CUT], y[:CUT], sample_weight=compute_sample_weight("balanced", y[:CUT]))
    assert check(analysed(model, X, y), "input_mismatch").status == "passed"


@pytest.mark.parametrize(
    ("trained_on", "given", "cause"),
    [
        (np.log1p, np.positive, "its logarithm"),
        (np.log10, np.positive, "base 10"),
        (np.positive, np.log, "exponential"),
        (np.sqrt, np.positive, "square root"),
        (lambda y: y / 1000, np.positive, "divided by about 1,000"),
        (lambda y: (y - y.mean()) / y.std(), np.positive, "standardised"),
    ],
)
def test_a_target_on_another_scale_is_named(trained_on, given, cause):
    price = np.exp(12 + (ODDS + X.idle.to_numpy()[::-1]) / 5)
    with pytest.raises(reportgen.InputError, match=f"another scale.*{cause}"):
        analysed(Ridge().fit(X[:CUT], trained_on(price)[:CUT]), X, given(price))

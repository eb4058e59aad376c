"""Where a cell has several readings, the model is the judge, and the report gives the model's own score."""

import decimal

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from helpers import coin, notes, numbers, refusal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from reportgen import InputError
from reportgen.models.bundles import Bundle
from reportgen.options import Reading
from reportgen.problem.given import Given
from reportgen.problem.loss import Wish
from reportgen.problem.matching import match

ROWS = 900
BASE, rng = numbers(ROWS, "a idle")
BASE = BASE.round(4)
STEP = rng.integers(0, 3, ROWS)
DAYS = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 1000, ROWS), "D")
BORN = pd.Timestamp("1940-01-01") + pd.to_timedelta(rng.integers(0, 365 * 64, ROWS), "D")
HOURS = pd.to_timedelta(rng.integers(0, 8000, ROWS), "h")
SECONDS = rng.integers(60, 200_000, ROWS)
AMOUNT = rng.integers(300, 9000, ROWS)
ARREARS = np.where(STEP == 0, 0, AMOUNT)
EARLY = pd.to_datetime({"year": 2024, "month": rng.integers(1, 13, ROWS), "day": rng.integers(1, 13, ROWS)})


def trees():
    return lightgbm.LGBMClassifier(n_estimators=15, num_leaves=6, verbose=-1, n_jobs=1)


def line():
    return make_pipeline(SimpleImputer(), StandardScaler(), LogisticRegression())


def hashing():
    return catboost.CatBoostClassifier(15, depth=3, cat_features=["x"], verbose=False, allow_writing_files=False)


def through(function):
    step = FunctionTransformer(lambda frame: function(frame.x).to_frame())
    return make_pipeline(make_column_transformer((step, ["x"]), remainder="passthrough"), trees())


def trained(model, x, effect=None, prepare=lambda X: X):
    """On a column `x` that counts, by the ranks of `effect`."""
    X = BASE.assign(x=x)
    y = coin(np.random.default_rng(1), X.a + 4 * pd.Series(x if effect is None else effect).rank(pct=True) - 2)
    return model.fit(prepare(X), y), X, y


def matched(tmp_path, model, table, y, suffix="csv", **writing):
    path, bundle = tmp_path / f"data.{suffix}", Bundle(model)
    getattr(table.assign(y=y), f"to_{'excel' if suffix == 'xlsx' else suffix}")(path, index=False, **writing)
    return match(bundle, [Given.read(path, bundle, Reading(), target="y")], Wish())


def assert_as_trained(found, model, X):
    assert found.model.predict(found.X.whole())[:, 0] == pytest.approx(model.predict_proba(X)[:, 1], abs=1e-6)


def levels(*names):
    return np.array(names, dtype=object)[STEP]


def pointed(values):
    return [f"{value:,}".replace(",", ".") for value in values]


def hour(times):
    return times.dt.hour


TOKYO, BERLIN = (pd.Timestamp("2024-01-01", tz=zone) + HOURS for zone in ("Asia/Tokyo", "Europe/Berlin"))
SERIAL = (DAYS - pd.Timestamp("1899-12-30")).days
EPOCH = (DAYS - pd.Timestamp(0)).total_seconds()
# The model, the column in training, what orders its effect, the column in the file, and how the file is written.
CASES = {
    "space after the comma": (hashing, levels(" a", " b", " c"), STEP, None, {}),
    "space skipped in the file": (hashing, levels(" a", " b", " c"), STEP, levels("a", "b", "c"), {}),
    "space skipped in training": (hashing, levels("a", "b", "c"), STEP, levels(" a", " b", " c"), {}),
    "codes as floats": (hashing, STEP, None, STEP + 0.0, {}),
    "codes as floats in Parquet": (hashing, STEP, None, STEP + 0.0, {"suffix": "parquet"}),
    "floats as codes": (hashing, levels("1.0", "2.0", "3.0"), STEP, STEP + 1, {}),
    "lost leading zeros": (hashing, levels("00501", "02134", "90210"), STEP, levels(501, 2134, 90210), {}),
    "blanks that were filled": (hashing, levels("a", "b", "missing"), STEP, levels("a", "b", None), {}),
    "one offset": (lambda: through(hour), TOKYO, TOKYO.hour, None, {}),
    "summer time": (lambda: through(hour), BERLIN, BERLIN.hour, None, {}),
    "trained in UTC": (lambda: through(hour), TOKYO.tz_convert("UTC"), TOKYO.tz_convert("UTC").hour, TOKYO, {}),
    "birth years": (lambda: through(lambda x: x.dt.year), BORN, None, None, {"date_format": "%m/%d/%y"}),
    "day first": (lambda: through(lambda x: x.dt.month), EARLY, EARLY.dt.month, None, {"date_format": "%d/%m/%Y"}),
    "month first": (lambda: through(lambda x: x.dt.month), EARLY, EARLY.dt.month, None, {"date_format": "%m/%d/%Y"}),
    "date serials": (lambda: through(lambda x: x.dt.dayofyear), DAYS, DAYS.dayofyear, SERIAL, {}),
    "dates in Parquet": (lambda: through(lambda x: x.dt.year), DAYS, None, DAYS.date, {"suffix": "parquet"}),
    "dates for serials": (trees, SERIAL, None, DAYS, {}),
    "dates for seconds": (line, EPOCH, None, DAYS, {"suffix": "xlsx"}),
    "durations": (lambda: through(lambda x: x.dt.total_seconds()), pd.to_timedelta(SECONDS, "s"), None, None, {}),
    "durations for minutes": (trees, SECONDS / 60, None, pd.to_timedelta(SECONDS, "s"), {}),
    "thousands points": (trees, AMOUNT, None, pointed(AMOUNT), {"sep": "\t"}),
    "thousands points between commas": (line, AMOUNT, None, pointed(AMOUNT), {}),
    "thousands points between semicolons": (line, AMOUNT, None, pointed(AMOUNT), {"sep": ";"}),
    "thousands points in an idle column": (line, AMOUNT, STEP, pointed(AMOUNT), {}),
    "three decimals": (line, 1 + AMOUNT / 1000, None, [f"{1 + v / 1000:.3f}" for v in AMOUNT], {}),
    "a dash for zero": (line, ARREARS, None, [v or " - " for v in ARREARS], {}),
    "a dash for a blank": (line, np.where(ARREARS, ARREARS, np.nan), AMOUNT, [v or "-" for v in ARREARS], {}),
    "roubles": (line, ARREARS, None, [f"{v:,} ₽".replace(",", "\u00a0") if v else "- ₽" for v in ARREARS], {}),
    "да and нет": (line, STEP == 1, None, levels("нет", "Да", "нет"), {}),
    "per cent as fractions": (trees, AMOUNT / 10_000, None, [f"{v / 100}%" for v in AMOUNT], {}),
    "per cent as points": (trees, AMOUNT / 100, None, [f"{v / 100}%" for v in AMOUNT], {}),
    "decimals": (trees, AMOUNT / 100, None, [decimal.Decimal(int(v)) / 100 for v in AMOUNT], {"suffix": "parquet"}),
    "codes that a function maps": (
        lambda: through(lambda x: x.map({"0": 0, "1": 1, "2": 2})),
        STEP.astype(str),
        STEP,
        None,
        {},
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_the_model_gets_the_column_as_it_was_trained_on_it(tmp_path, case):
    make, x, effect, saved, writing = CASES[case]
    model, X, y = trained(make(), x, effect)
    assert_as_trained(matched(tmp_path, model, X if saved is None else X.assign(x=saved), y, **writing), model, X)


@pytest.mark.parametrize("names", [("économique", "für alle", "señor"), ("базовый", "плюс", "про")])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_categories_that_xgboost_stored_cut_short(tmp_path, names, suffix):
    boosted = xgboost.XGBClassifier(n_estimators=5, enable_categorical=True, n_jobs=1)
    model, X, y = trained(boosted, pd.Categorical(levels(*names)), STEP)
    assert_as_trained(matched(tmp_path, model, X, y, suffix), model, X)


@pytest.mark.parametrize("form", [sparse.csr_matrix, np.asarray])
def test_xgboost_gets_zeros_in_the_form_of_its_training(tmp_path, form):
    boosted = xgboost.XGBClassifier(n_estimators=10, max_depth=3, n_jobs=1)
    model, X, y = trained(boosted, ARREARS, np.where(ARREARS, ARREARS, 10_000), form)
    assert_as_trained(matched(tmp_path, model, X, y), model, form(X))


@pytest.mark.parametrize(
    ("make", "x", "options"),
    [
        (line, levels("basic", "plus", "pro"), {"drop_first": True}),
        (line, levels("basic", None, "pro"), {"dummy_na": True, "prefix_sep": "="}),
        (trees, levels("one year", "two years", " month-to-month"), {}),
        (trees, STEP - 1, {}),
    ],
)
def test_a_raw_table_serves_a_model_fitted_on_dummies(tmp_path, make, x, options):
    def dummies(X):
        return pd.get_dummies(X, columns=["x"], **options)

    model, X, y = trained(make(), x, STEP, dummies)
    found = matched(tmp_path, model, X, y)
    assert_as_trained(found, model, dummies(X))
    assert found.columns == [["a", "idle", "x"]]


def test_made_dummies_are_one_variable_and_the_report_says_what_was_chosen(folder):
    model, X, y = trained(line(), levels("basic", "plus", "pro"), STEP, lambda X: pd.get_dummies(X.assign(z=AMOUNT)))
    report = folder.report(folder.model(model), folder.table(X.assign(z=pointed(AMOUNT)), y))
    assert {f.variable for f in report.features if f.verdict == "matters"} == {"a", "x"}
    assert notes(report)["dummies_made"].columns == ["x"] and notes(report)["judged"].columns == ["z"]


def test_a_made_column_is_not_taken_for_a_dummy(tmp_path):
    model, X, y = trained(line(), AMOUNT % 9, None, lambda X: X.assign(x_2=X.x**2))
    with pytest.raises(InputError, match=r"lacks columns.*'x_2'"):
        matched(tmp_path, model, X, y)


@pytest.mark.parametrize("prepare", [lambda X: X, np.asarray])
def test_words_for_a_model_of_codes_name_the_encoding(folder, prepare):
    model, X, y = trained(line(), STEP, None, prepare)
    message = refusal(folder.run(folder.model(model), folder.table(X.assign(x=levels("Male", "Female", "Other")), y)))
    assert "encoded in training" in message and "--missing" not in message


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_formulas_without_saved_values_are_named_unless_their_column_is_unused(tmp_path, engine):
    model, X, y = trained(trees(), AMOUNT)
    formulas = [f"={value}*1" if row > 800 else value for row, value in enumerate(AMOUNT)]
    with pytest.raises(InputError, match="formulas with no saved value in 'x'"):
        matched(tmp_path, model, X.assign(x=formulas), y, "xlsx", engine=engine, startcol=25)
    assert_as_trained(matched(tmp_path, model, X.assign(note=formulas), y, "xlsx", engine=engine), model, X)

import numpy as np
import pandas as pd
import pytest
from helpers import check, coin, diagnose, encoded, features, flags, numbers, regression, verdicts, words
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import reportgen
from reportgen.information.identifiers import identifier_kind
from reportgen.options import CHECK_CODES
from reportgen.tables.variables import Variable, read_values


def test_a_clean_case_lists_every_check_and_flags_none():
    report = diagnose(Ridge(), *regression())
    assert {check.code: check.status for check in report.checks} == dict.fromkeys(CHECK_CODES, "passed")


def test_no_signal_prints_no_share_and_leaves_every_case_open():
    X, rng = numbers()
    report = diagnose(RandomForestClassifier(20, random_state=0), X, coin(rng, np.zeros(len(X))))
    assert max(f.built_in["impurity"] for f in report.features) > 0.3
    assert report.checks[0].code == "no_skill" and report.checks[0].serious
    assert {(f.verdict, f.confirmed, f.share) for f in report.features} == {("below_noise", False, None)}


def test_a_useless_model_is_flagged_but_the_data_still_speaks():
    X, y = regression()
    report = diagnose(Ridge().fit(X, y.sample(frac=1, random_state=0).to_numpy() * 0), X, y, fit=False)
    assert check(report, "no_skill").facts == {"model_has_skill": False, "data_has_signal": True}
    assert verdicts(report)["a"] == "matters"


def test_identifiers_are_known_by_their_values():
    X, y = regression()
    rng = np.random.default_rng(1)
    X = X.assign(
        c1=rng.permutation(len(X)) + 500,
        c2=[rng.bytes(12).hex() for _ in y],
        c3=rng.integers(1.6e9, 1.7e9, len(X)),
        c4=[f"{code:05d}" for code in rng.integers(1000, 1080, len(X))],
        c5=rng.integers(10**11, 10**12 / 2, len(X)),
        age=rng.integers(18, 90, len(X)),
        salary=rng.lognormal(11, 0.4, len(X)).round(),
    )
    found = check(diagnose(encoded(Ridge()), X, y), "identifier").findings
    kinds = {"c1": "row_number", "c2": "hash", "c3": "timestamp", "c4": "postcode", "c5": "id"}
    assert {one["feature"]: one["kind"] for one in found} == kinds


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (
            "zip ZIP zip_code billingZip billingZIP zipcode BILLINGZIPCODE zip5 homezip postcode PostalCode kunde_plz",
            "postcode",
        ),
        ("id customer_id customerId CustomerID id_client api_key rowHash", "id"),
        ("gzip_bytes zipper_count unzipped zip_size_kb median_income_zip compost_code gzip_code postal_fee", None),
        ("grid paid PAID isValid monkey turkey idle humidity hashtags key_presses", None),
    ],
)
def test_names_count_by_whole_words(names, expected):
    values = np.random.default_rng(0).integers(100, 160, 500)
    for name in names.split():
        column = read_values(Variable(name, (name,), "number"), pd.DataFrame({name: values}))
        assert identifier_kind(column, len(values), is_entity=False) == expected, name


def test_probabilities_worse_than_a_constant_are_miscalibrated():
    X, rng = numbers(2500)
    y = coin(rng, X.a - 2.5)
    report = diagnose(LogisticRegression(class_weight="balanced"), X, y)
    assert report.scores.held_out["roc_auc"] > 0.7 and report.scores.skill.high < 0
    assert (check(report, "no_skill").findings, report.trust) == ([{"fault": "miscalibrated"}], "with_cautions")
    assert "The model is miscalibrated" in words(report)
    assert not flags(diagnose(LogisticRegression(), X, y))


def test_an_identifier_that_the_model_leans_on_is_serious():
    X, y = regression()
    X["n"] = (y + np.random.default_rng(1).normal(size=len(y))).rank().astype(int)
    report = diagnose(Ridge(), X, y)
    assert check(report, "identifier").serious
    assert features(report)["n"].shape is None


@pytest.mark.parametrize("through_missingness", [False, True])
def test_a_leak_is_flagged_and_hides_nothing(through_missingness):
    X, rng = numbers(3000)
    y = coin(rng, 1.5 * X.a + X.b)
    noise = rng.normal(size=len(y))
    X["after"] = np.where(y == 1, noise, np.nan) if through_missingness else y + 0.05 * noise
    report = diagnose(HistGradientBoostingClassifier(max_iter=30), X, y)
    assert features(report)["a"].importance.high < 0.01
    (leak,) = check(report, "target_leak").findings
    assert (leak["feature"], leak["through_missingness"]) == ("after", through_missingness)
    assert features(report)["a"].absorbed_by == features(report)["b"].absorbed_by == ["after"]
    assert features(report)["a"].stand_in_share.estimate > 0.5 and not report.safe_to_drop.drop


def test_repeated_rows_are_set_aside():
    X, y = regression()
    model = RandomForestRegressor(20, random_state=0).fit(X[:800], y[:800])
    report = reportgen.diagnose(model, X[600:], y[600:], X[:800], y[:800], effort="quick")
    assert model.score(X[600:], y[600:]) > model.score(X[800:], y[800:]) + 0.03
    assert check(report, "row_overlap").facts["repeated_rows"] == 200
    assert report.scores.held_out["r2"] == pytest.approx(model.score(X[800:], y[800:]), abs=1e-5)


def test_a_table_that_is_mostly_duplicates():
    X, y = regression(400)
    rows = np.random.default_rng(0).integers(0, 400, 2500)
    report = diagnose(RandomForestRegressor(10, random_state=0), X.iloc[rows], y.iloc[rows])
    assert "row_overlap" in flags(report) and not features(report)["idle"].confirmed
    assert report.scores.held_out["r2"] < 0.87


def test_a_good_model_of_a_heavy_tailed_target_has_skill():
    X, rng = numbers(1500)
    y = np.exp(1.5 * X.a + 0.5 * rng.normal(size=len(X)))
    assert "no_skill" not in flags(diagnose(RandomForestRegressor(20, min_samples_leaf=5, random_state=0), X, y))


def test_a_dominant_cause_does_not_absorb_an_independent_one():
    X, y = regression(3000)
    report = diagnose(Ridge(), X, y + 10 * X.a)
    assert "target_leak" in flags(report)
    assert features(report)["b"].confirmed and verdicts(report)["b"] != "absorbed"


def test_coarse_rows_that_match_by_chance_are_no_overlap():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(0, 3, (1000, 4)), columns=list("abcd"))
    assert X.duplicated().mean() > 0.9
    assert "row_overlap" not in flags(diagnose(LogisticRegression(), X, coin(rng, X.a - X.b)))


def test_a_model_scored_on_its_own_training_rows():
    X, rng = numbers()
    y = coin(rng, X.a)
    model = RandomForestClassifier(30, random_state=0).fit(X, y)
    assert model.score(X, y) > 0.99
    for given in ({}, {"X_train": X, "y_train": y}):
        report = reportgen.diagnose(model, X, y, effort="quick", **given)
        assert report.study.unseen == "cross_fit" and report.scores.held_out["accuracy"] < 0.7
    assert check(reportgen.diagnose(model, X, y, held_out=True, effort="quick"), "row_overlap").facts["seems_seen"]


def test_entity_overlap():
    X, y = regression()
    assert "entity_overlap" in flags(diagnose(Ridge(), X, y, entity=np.arange(len(y)) % 100))
    assert "entity_overlap" not in flags(diagnose(Ridge(), X, y, entity=np.arange(len(y)) // 12))


@pytest.mark.parametrize("by", ["region", None])
def test_copies_that_come_apart_are_not_dropped(by):
    X, y = regression(3000)
    rng = np.random.default_rng(1)
    X["region"] = rng.choice(["north", "south", "isles"], len(X), p=[0.5, 0.42, 0.08])
    apart = X.region == "isles" if by else X.index > 2750
    X["copy"] = np.where(apart, rng.normal(size=len(X)), X.a)
    assert X.a.corr(X["copy"]) > 0.9
    report = diagnose(encoded(Ridge()), X, y)
    (found,) = check(report, "segment_divergence").findings
    assert (found["features"], found["by"], found["level"]) == (["a", "copy"], by, "isles" if by else None)
    assert {"a", "copy"} <= set(report.safe_to_drop.keep)


def test_shuffling_one_copy_is_unrealistic_and_shuffling_both_is_not():
    X, y = regression()
    report = diagnose(Ridge(), X.assign(copy=X.a + 0.05 * np.random.default_rng(1).normal(size=len(X))), y)
    assert [one["feature"] for one in check(report, "unrealistic_shuffle").findings] == ["a", "copy"]
    assert (check(report, "unrealistic_shuffle").status, flags(report), report.trust) == ("noted", set(), "sound")


def test_timestamps_that_count_only_through_their_gap_are_no_serious_identifiers():
    X, rng = numbers(3000, "a")
    start, hours = rng.uniform(1.5e9, 1.7e9, len(X)).round(), rng.gamma(2, 2, len(X))
    X = X.assign(start=start, end=(start + 3600 * hours).round())
    found = check(diagnose(make_pipeline(StandardScaler(), LinearRegression()), X, X.a + hours), "identifier")
    assert (found.features, found.serious) == (["start", "end"], False)

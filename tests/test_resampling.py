"""Training rows that were resampled by class."""

import numpy as np
import pytest
from helpers import coin, features, flags, notes, numbers, words
from imblearn.over_sampling import ADASYN, SMOTE, RandomOverSampler
from imblearn.under_sampling import RandomUnderSampler
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split

import reportgen

X, rng = numbers(4000, "a b " + " ".join(f"idle{i}" for i in range(8)))
Y = coin(rng, 1.6 * X.a + X.b - 3.5)
CUT = 2800


def report_after(sampler, table=X):
    train, y = sampler.fit_resample(table[:CUT], Y[:CUT])
    order = np.random.default_rng(0).permutation(len(y))
    train, y = train.iloc[order], y.iloc[order]
    model = LogisticRegression().fit(train, y)
    return reportgen.diagnose(model, table[CUT:], Y[CUT:], train, y, effort="quick"), len(y)


def confirmed(report):
    return [feature.name for feature in report.features if feature.confirmed]


@pytest.mark.parametrize("sampler", [RandomOverSampler, SMOTE, ADASYN])
def test_made_up_rows_are_found_and_tell_nothing(sampler):
    report, n_rows = report_after(sampler(random_state=0))
    assert notes(report)["made_up_rows"].facts["rows"] == pytest.approx(n_rows - CUT, abs=5)
    assert confirmed(report) == ["a", "b"] and flags(report) <= {"no_skill"} and report.trust != "not_as_it_stands"
    assert "Only the real rows count as evidence" in words(report)


@pytest.mark.parametrize(
    ("sampler", "table"),
    [
        (RandomOverSampler(shrinkage=0.2, random_state=0), X),
        (SMOTE(random_state=0), (30 * X).astype(int)),
        (SMOTE(sampling_strategy=0.3, random_state=0), (X.iloc[:, :5] > 0.5).astype(float).assign(a=X.a)),
    ],
)
def test_where_they_cannot_be_told_apart_only_held_out_rows_count(sampler, table):
    report, _ = report_after(sampler, table)
    assert "training_unused" in notes(report) and report.study.reference_rows == len(X) - CUT
    assert confirmed(report) == ["a", "b"] and flags(report) <= {"no_skill"} and report.trust != "not_as_it_stands"


@pytest.mark.parametrize("is_split", [True, False])
def test_a_table_that_was_oversampled_as_a_whole(is_split):
    table, y = SMOTE(random_state=0).fit_resample(X, Y)
    train, test, y_train, y_test = train_test_split(table, y, random_state=0)
    data = (test, y_test, train, y_train) if is_split else (table, y)
    report = reportgen.diagnose(LogisticRegression().fit(train, y_train), *data, effort="quick")
    assert report.study.reference_rows == pytest.approx(len(X), rel=0.005)
    assert confirmed(report) == ["a", "b"] and "oversample only after splitting" in words(report)


def test_other_class_rates_alone_are_no_overfitting():
    report, n_rows = report_after(RandomUnderSampler(random_state=0))
    assert {"made_up_rows", "training_unused", "class_rates"} & notes(report).keys() == {"class_rates"}
    assert (
        flags(report) <= {"no_skill"}
        and report.trust != "not_as_it_stands"
        and report.study.reference_rows == n_rows + len(X) - CUT
    )
    assert report.scores.training["log_loss"] == pytest.approx(report.scores.held_out["log_loss"], rel=0.25)
    assert features(report)["a"].share.estimate > 0.5

"""When a loss is negligible."""

import numpy as np
import pytest
from helpers import diagnose, features, numbers, words
from sklearn.linear_model import LinearRegression

from reportgen.margin import harmed_class, negligible_share


@pytest.mark.parametrize(
    ("explained", "remaining", "share"), [(0.5, 0.5, 0.01), (0.8, 0.2, 0.01), (0.96, 0.024, 0.001)]
)
def test_the_margin_tightens_once_little_error_is_left(explained, remaining, share):
    assert negligible_share(0.01, explained, remaining) == pytest.approx(share)


def test_a_class_is_harmed_by_a_loss_that_is_both_large_and_clear():
    classes, explained = np.repeat([0, 1, 2], [500, 500, 20]), np.ones(1020)
    noise = np.resize([1.0, -1.0], 1020)
    assert harmed_class((classes == 2) * (0.5 + 0.3 * noise), explained, classes, 0.01) == 2
    assert harmed_class((classes == 2) * (0.5 + 3 * noise), explained, classes, 0.01) is None
    assert harmed_class(np.full(1020, 0.05), explained, classes, 0.01) is None


def test_an_accurate_model_keeps_the_columns_that_make_it_accurate():
    X, rng = numbers(3000, "price freight idle")
    X["rebate"] = X.price + rng.normal(size=len(X))
    report = diagnose(LinearRegression(), X, X.price + X.freight - 0.05 * X.rebate + 0.02 * rng.normal(size=len(X)))
    rebate = features(report)["rebate"]
    assert rebate.share.high < report.margin and rebate.confirmed and report.safe_to_drop.drop == ["idle"]
    assert report.negligible == pytest.approx(0.04 * 0.02**2 / 1.905, rel=0.3)
    assert "stricter here because so little error is left" in words(report)

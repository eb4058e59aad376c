"""A quick, seeded part of benchmarks/calibration.py."""

import calibration
import cases
import numpy as np
import pandas as pd
import pytest
from invariants import assert_consistent


def marks(task, seeds, *arguments):
    return pd.DataFrame([mark for seed in seeds for mark in task(*arguments, seed)])


@pytest.mark.parametrize("make", calibration.CASES)
def test_no_informative_feature_is_dismissed_and_no_idle_one_is_credited(make):
    case = make(np.random.default_rng(0))
    report = calibration.diagnose(case)
    assert_consistent(report)
    found = pd.DataFrame(calibration.marks_of(case, report, make.__name__, 0))
    assert not found["dismissed"].any()
    for fault in ("null called real", "run confirms an idle column", "harmful list", "false serious flag"):
        assert not found.get(fault, pd.Series()).any(), fault
    # There a fibre's length sums up two causes, its area and its width, and so takes their place in the core.
    assert not found["an idle column matters"].any() or make.__name__ == "cell_images"
    # These two hold causes that so few rows cannot confirm.
    assert found["found"].dropna().all() or make.__name__ in ("small_sample", "cell_images")


def test_share_intervals_cover_the_truth():
    found = pd.concat([marks(calibration.verdict_marks, range(12), make) for make in (cases.linear, cases.logistic)])
    assert found["share covered"].astype(float).mean() > 0.88


def test_importance_intervals_cover_the_truth():
    assert 0.9 < marks(calibration.importance_marks, range(80))["importance covered"].mean() < 0.995


def test_the_strongest_features_importance_intervals_allow_for_skew():
    found = marks(lambda seed: calibration.importance_marks(seed, "heavy tails")[:2], range(200))
    assert found["importance covered"].mean() > 0.92


def test_rows_needed_is_enough_and_a_third_of_it_is_not():
    found = marks(calibration.rows_needed_marks, range(6)).drop(columns="case").astype(float).mean()
    assert found["settled at rows_needed"] > 0.65 > found["settled at a third"]


def test_clean_cases_raise_no_flag():
    assert not marks(calibration.alarm_marks, range(6))["false alarm"].any()


@pytest.mark.parametrize("seed", [705, 706])
def test_the_traits_of_a_few_new_sites_are_no_mismatch(seed):
    report = calibration.diagnose(cases.few_uneven_sites(np.random.default_rng(seed)))
    assert not any(check.serious for check in report.checks)

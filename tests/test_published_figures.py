"""Known figures for the churn recipe and for ten identical columns, within sampling error."""

import numpy as np
import pandas as pd
import pytest
from helpers import check, diagnose, features, flags, verdicts
from pytest import approx
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression

import reportgen
from reportgen.demo import churn_table


def churn_report(columns_to_drop):
    table = churn_table(5000).sample(frac=1, random_state=0)
    X = table.drop(columns=["churn", *columns_to_drop])
    return diagnose(RandomForestClassifier(300, random_state=0), X, table.churn, scoring="accuracy", effort="standard")


@pytest.fixture(scope="module")
def plain():
    return churn_report(["income_copy"])


@pytest.fixture(scope="module")
def copied():
    return churn_report([])


def test_impurity_credits_noise_and_is_corrected(plain):
    found = features(plain)
    published = {"income": 0.31, "discount": 0.11, "noise": 0.10, "row_id": 0.10, "gender": 0.015}
    assert {name: found[name].built_in["impurity"] for name in published} == approx(published, abs=0.02, rel=0.08)
    assert found["noise"].move.cause == found["row_id"].move.cause == "many_values"
    assert not found["noise"].confirmed and found["discount"].confirmed and found["discount"].hidden_by_built_in


def test_probes_of_many_values_score_like_noise_and_those_of_few_do_not(plain):
    floor = plain.noise_floor
    assert floor.built_in["impurity"] == approx(0.10, abs=0.025)
    assert floor.built_in_few_values["impurity"] < floor.built_in["impurity"] / 2
    income, noise = features(plain)["income"].retraining, features(plain)["noise"].retraining
    assert income.worst_rank == 1 < noise.best_rank and income.low < income.high


def test_training_rows_flatter_noise(plain):
    noise = features(plain)["noise"]
    assert plain.scores.training["accuracy"] == 1
    assert plain.scores.held_out["accuracy"] == approx(0.76, abs=0.03)
    assert noise.training_importance.estimate == approx(0.05, abs=0.02)
    assert noise.importance.estimate == approx(0, abs=0.01)
    assert noise.memorised and noise.indistinguishable_from_zero and not features(plain)["income"].memorised
    assert flags(plain) == {"overfit", "identifier"}
    assert check(plain, "identifier").features == ["row_id"] and not check(plain, "identifier").serious


def test_larger_leaves_remove_the_noise_and_keep_the_score(plain):
    before, after = plain.larger_leaves.before, plain.larger_leaves.after
    assert after.noise < before.noise / 5
    assert after.held_out["accuracy"] > before.held_out["accuracy"] - 0.015


def test_a_copy_hides_income_and_the_group_restores_it(copied):
    found, (group,) = features(copied), copied.groups
    assert found["age"].metrics["log_loss"].estimate > max(
        found[name].metrics["log_loss"].estimate for name in group.members
    )
    assert group.importance.estimate == approx(0.17, abs=0.03)
    assert group.refits.with_one.scores["accuracy"] == approx(0.76, abs=0.03)
    assert group.refits.with_none.scores["accuracy"] == approx(0.62, abs=0.04)
    assert verdicts(copied)["income"] == verdicts(copied)["income_copy"] == "absorbed"
    assert found["income"].move.cause == "split_credit"
    assert group.shap > found["age"].shap


def test_the_drop_list_never_loses_both_copies(copied):
    drop = copied.safe_to_drop
    assert drop.drop == ["noise", "row_id", "gender", "income_copy"] and not drop.held_back
    assert drop.keep == ["income", "age", "tenure", "discount"]
    assert drop.after.scores["accuracy"] > drop.before["accuracy"] - 0.02


def test_ten_identical_columns():
    line = np.linspace(-1, 1, 100)
    X = pd.DataFrame({f"x{i}": line for i in range(10)})
    model = LinearRegression().fit(X[:70], line[:70])
    found = reportgen.permutation_importance(model, X[70:], line[70:], {"one": ["x0"], "all": list(X)}, "r2", 50)
    assert found.importance.to_dict() == approx({"one": 0.02, "all": 2}, rel=0.15)
    assert set(verdicts(diagnose(model, X, line, fit=False)).values()) == {"absorbed"}

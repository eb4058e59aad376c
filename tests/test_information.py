import learner_race
import numpy as np
import pandas as pd
import pytest
from helpers import check, coin, diagnose, encoded, features, flags, numbers, regression, verdicts, words
from scipy import stats
from scipy.signal import lfilter
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import reportgen
from reportgen.families import SquaredError
from reportgen.information import boosting_kernel
from reportgen.information.additive import Additive, Design
from reportgen.information.outcomes import Outcome


def test_a_feature_that_the_model_ignores_is_not_dismissed():
    X, y = regression()
    report = diagnose(DecisionTreeRegressor(max_depth=1), X, y)
    assert features(report)["b"].importance.estimate == 0
    assert verdicts(report) == {"a": "matters", "b": "matters", "idle": "no_effect"}
    assert check(report, "missed_signal").features == ["b"]


def test_too_few_rows_never_give_no_effect():
    X, y = regression(60)
    idle = features(diagnose(Ridge(), X, y + 1.5 * np.random.default_rng(1).normal(size=60)))["idle"]
    assert (idle.verdict, idle.confirmed) == ("below_noise", False)
    assert idle.rows_needed > 300


def test_absorbed_by_is_the_smallest_cover():
    X, y = regression()
    X = X.assign(copy=X.a, loose=X.a + np.random.default_rng(1).normal(size=len(X)), opposite=-X.b)
    found = features(diagnose(Ridge(), X, y))
    assert {relative.name for relative in found["a"].relatives} == {"copy", "loose"}
    assert found["a"].absorbed_by == ["copy"]
    assert found["opposite"].absorbed_by == ["b"]


def test_a_total_absorbs_parts_that_rank_correlation_misses():
    X, rng = numbers(2000, "p q r s t u idle")
    X["total"] = X[list("pqrstu")].sum(axis=1)
    assert X.corr("spearman").total.drop("total").max() < 0.5
    report = diagnose(Ridge(), X, X.total + rng.normal(size=len(X)))
    assert [member.name for member in report.core] == ["total"] and verdicts(report)["total"] == "matters"
    assert all(features(report)[part].absorbed_by == ["total"] for part in "pqrstu")
    assert [set(group.members) for group in report.groups] == [{*"pqrstu", "total"}]


def test_shares_are_of_everything_when_a_number_is_also_a_code():
    X, rng = numbers(3000, "b")
    code = rng.integers(0, 700, len(X))
    y = code / 100 + 0.6 * rng.normal(size=700)[code] + X.b + 0.5 * rng.normal(size=len(X))
    found = features(diagnose(Ridge(), X.assign(code=code), y))
    assert [found[name].share.estimate for name in ("b", "code")] == pytest.approx([1 / 5.4, 4.4 / 5.4], abs=0.04)


def test_a_handful_of_extreme_rows_forbids_no_effect():
    X, y = regression(3000, "a b edge")
    assert verdicts(diagnose(Ridge(), X, y + 10 * (X.edge.rank() > 2996)))["edge"] != "no_effect"


def test_near_separation_keeps_effects_confirmed():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    found = verdicts(reportgen.diagnose(encoded(LogisticRegression()).fit(X, y), X, y, effort="quick"))
    assert found["worst radius"] == found["worst area"] == "absorbed"
    assert "no_effect" not in (found["worst texture"], found["worst concave points"])


def test_an_undeclared_entity_is_noticed():
    X, rng = numbers(3000, "a")
    client = rng.integers(0, 80, len(X))
    X[["trait1", "trait2", "trait3"]] = rng.normal(size=(80, 3))[client]
    y = X.a + rng.normal(size=80)[client] + 0.3 * rng.normal(size=len(X))
    assert min(stats.pearsonr(X[name], y).pvalue for name in X.columns[1:]) < 1e-4
    report = diagnose(Ridge(), X, y)
    assert (report.study.units, report.study.unit_count) == ("entities", 80)
    assert [f.name for f in report.features if f.confirmed] == ["a"]
    assert "entity_overlap" in flags(report)


def test_order_in_time_is_noticed_even_in_shuffled_rows():
    rng = np.random.default_rng(0)
    drift = lfilter([0.2], [1, -0.98], rng.normal(size=(4, 3000)))
    X = pd.DataFrame({"a": rng.normal(size=3000), "w1": drift[0], "w2": drift[1], "w3": drift[2], "step": range(3000)})
    y = X.a + drift[3]
    assert min(stats.pearsonr(X[name], y).pvalue for name in ("w1", "w2", "w3")) < 1e-4
    order = rng.permutation(3000)
    report = diagnose(Ridge(), X.iloc[order], y.iloc[order])
    assert (report.study.units, report.study.unit_column) == ("blocks", "step")
    assert not any(features(report)[name].confirmed for name in ("w1", "w2", "w3"))


def test_rows_sorted_by_the_target_are_not_a_time_series():
    X, rng = numbers()
    y = coin(rng, X.a).sort_values()
    model = LogisticRegression().fit(X.loc[y.index], y)
    assert reportgen.diagnose(model, X.loc[y.index], y, effort="quick").study.units == "rows"


def test_free_text_is_judged_by_the_model_and_never_dismissed_without_it():
    X, rng = numbers(1500, "a")
    angry = rng.random(len(X)) < 0.4
    filler = [" ".join(f"w{k}" for k in rng.integers(0, 40, 5)) for _ in range(2 * len(X))]
    X["review"] = [f"{words} {'awful' if cross else 'fine'}" for words, cross in zip(filler, angry, strict=False)]
    X["unread"] = filler[len(X) :]
    model = make_pipeline(make_column_transformer((CountVectorizer(), "review"), ("passthrough", ["a"])), Ridge())
    found = features(diagnose(model, X, X.a + 2 * angry + rng.normal(size=len(X))))
    assert (found["review"].verdict, found["review"].evidence) == ("matters", "model")
    assert (found["unread"].verdict, found["unread"].open_reason) == ("below_noise", "unreadable")


def test_shapes_are_named():
    X, rng = numbers(4000, "up down bowl gap left right")
    gone = rng.random(len(X)) < 0.2
    y = X.up - X.down + X.bowl**2 + 2 * gone + X.left * X.right + rng.normal(size=len(X))
    found = features(diagnose(HistGradientBoostingRegressor(max_iter=20), X.assign(gap=X.gap.mask(gone)), y))
    assert [f.shape.pattern for f in found.values()] == ["rising", "falling", "valley", "missing", "joint", "joint"]
    assert found["left"].interacts_with == ["right"]


def test_a_weekday_effect_of_a_date_is_found():
    X, rng = numbers(2000, "a")
    X["day"] = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 900, len(X)), "D")
    model = make_pipeline(make_column_transformer(("passthrough", ["a"])), Ridge())
    y = X.a + (X.day.dt.day_of_week >= 5) + rng.normal(size=len(X))
    assert verdicts(diagnose(model, X, y))["day"] == "matters"


@pytest.mark.parametrize(
    ("threshold", "grouped", "sensitive"), [(0.5, False, None), (0.62, True, True), (0.9, True, False)]
)
def test_the_group_threshold_and_its_sensitivity(threshold, grouped, sensitive):
    X, y = regression(4000)
    X["like"] = 0.42 * X.idle + 0.9 * np.random.default_rng(1).normal(size=len(X))
    groups = diagnose(LinearRegression(), X, y, group_threshold=threshold).groups
    assert [(g.members, g.sensitive_to_threshold) for g in groups] == (
        [(["idle", "like"], sensitive)] if grouped else []
    )


def test_a_declared_group_is_measured_as_one():
    X, y = regression()
    (group,) = diagnose(Ridge(), X, y, groups={"drivers": ["A", "b"]}).groups
    assert (group.name, group.members, group.declared) == ("drivers", ["a", "b"], True)
    assert group.share.low > 0.95
    with pytest.raises(reportgen.InputError, match="unknown: 'c'"):
        diagnose(Ridge(), X, y, groups={"drivers": ["a", "c"]})


def test_an_open_case_gives_its_best_estimate_and_direction():
    X, y = regression(500, "a b faint " + " ".join(f"idle{i}" for i in range(12)))
    report = diagnose(Ridge(), X, y - 0.17 * X.faint)
    faint = features(report)["faint"]
    assert (faint.open_reason, faint.significant_alone, faint.direction) == ("few_rows", True, "falling")
    text = words(report)
    assert "There are signs of an effect" in text and "the target seems lower at higher values" in text
    assert "feature alone, but not the stricter one that allows for testing so many" in text


def test_a_category_of_three_rows_a_level_is_confirmed_when_its_interval_excludes_zero():
    X, y = regression(6000)
    rng = np.random.default_rng(1)
    shop = rng.integers(0, 2000, len(X))
    model = make_pipeline(make_column_transformer(("passthrough", ["a", "b"])), Ridge())
    found = features(diagnose(model, X.assign(shop=shop.astype(str)), y + 0.45 * rng.normal(size=2000)[shop]))["shop"]
    assert found.confirmed and 0.01 < found.share.low < 0.2 / 5.2 < found.share.high


def test_a_column_that_only_mends_the_fit_is_not_confirmed():
    X, rng = numbers(6000, "rate use idle")
    X["grade"] = pd.qcut(X.rate + 0.03 * rng.normal(size=len(X)), 25, labels=False).astype(str)
    y = coin(rng, 4 * ((X.rate > 0.35) & (X.use > 0.2)) - 2.5)
    found = features(diagnose(encoded(LogisticRegression()), X, y))
    assert (found["grade"].verdict, found["grade"].confirmed) == ("absorbed", False)
    assert found["use"].verdict == "matters" and found["rate"].action == "keep"


def test_an_effect_that_only_the_trees_see_is_never_dismissed(monkeypatch):
    monkeypatch.setattr("reportgen.information.interactions.with_products", lambda model, *_: model)
    monkeypatch.setattr("reportgen.information.interactions.with_crossings", lambda model, *_: model)
    monkeypatch.setattr("reportgen.information.learner.TREES_GAIN", np.inf)
    X, y = regression(5000, "a b switch idle")
    found = features(diagnose(Ridge(), X, y + np.sign(X.switch) * X.a))
    assert (found["switch"].verdict, found["idle"].verdict) == ("matters", "no_effect")
    assert found["switch"].share.estimate == pytest.approx(1 / 6, abs=0.04)


@pytest.mark.parametrize(("n_rows", "rows_a_unit"), [(400, 1), (1600, 4)])
def test_the_other_terms_overfit_is_given_back_to_an_effect(n_rows, rows_a_unit):
    """Forty idle terms on 400 units fit a tenth of whatever is left out."""
    units, first, found = np.arange(n_rows) // rows_a_unit, frozenset([0]), []
    for seed in range(30):
        terms = np.random.default_rng(seed).normal(size=(42, 400))[:, units].astype(np.float32)
        outcome = Outcome(slice(None), terms[0] + 0.3 * terms[41], 0 * units, np.ones(n_rows), units, SquaredError())
        model = Additive(Design([terms[:1], terms[1:41]], {}, frozenset([0, 1]), []), [outcome])
        found.append(np.array([model.measure(first).gain, model.hidden_by_overfit(first)]) / (terms[0] @ terms[0]))
    plain, hidden = np.mean(found, axis=0)
    assert plain == pytest.approx(0.9, abs=0.02)
    assert plain + hidden == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("n_columns", [1, 2, 3])
def test_a_tree_finds_exact_steps_whatever_the_number_of_columns(n_columns):
    bins = np.random.default_rng(0).integers(0, 8, (n_columns, 2000)).astype(np.uint16)
    y, eta = 4.0 * (bins[-1] > 4) + np.isin(bins[0], [1, 6]), np.zeros(2000)
    rows, columns, stats = np.arange(2000, dtype=np.uint32), np.arange(n_columns), np.array([y, np.ones(2000)])
    tree = boosting_kernel.grow(bins, rows, np.full(n_columns, 8), columns == 0, columns, stats, np.zeros(2), 1e-6)
    boosting_kernel.add_tree(bins, rows, tree, eta)
    assert eta == pytest.approx(y, abs=1e-6)


def test_the_trees_from_scratch_keep_up_with_lightgbm_where_small_splits_add_up():
    _, X, y = next(table for table in learner_race.tables(fresh=False) if table[0] == "concrete")
    problem = learner_race.as_problem(X, y)
    rival = learner_race.light(X, y, learner_race.own_folds(problem), 0.2, 15, 200, 8)
    assert learner_race.own_trees(problem) > rival - 0.01

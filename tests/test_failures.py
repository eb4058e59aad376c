"""Nothing fails without a trace, and our own bugs are not passed off as the user's."""

import pytest
from helpers import diagnose, features, notes, regression, verdicts, words
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge

from reportgen.models.sklearn import ScikitLearn

X, Y = regression()


class FitsOnce(Ridge):
    def fit(self, X, y):
        if len(X) != 1200:
            raise RuntimeError("a private detail")
        return super().fit(X, y)


def test_a_refit_that_fails_is_named_and_leaves_the_verdicts(caplog):
    report = diagnose(FitsOnce().fit(X, Y), X, Y, fit=False)
    assert report.skipped["noise_floor"] == report.skipped["safe_to_drop"] == "refit_failed"
    assert "retraining a copy of the model failed (RuntimeError in FitsOnce.fit)" in words(report)
    assert verdicts(report)["idle"] == "no_effect" and features(report)["idle"].action == "optional"
    assert "private" not in report.model_dump_json()
    assert [record.levelname for record in caplog.records if "a private detail" in record.message] == ["WARNING"]


def test_debug_adds_the_traceback(folder):
    files = folder.model(FitsOnce().fit(X, Y)), folder.table(X, Y)
    plain, debugged = folder.run(*files).stderr, folder.run(*files, "--debug").stderr
    assert "Warning: Skipped noise_floor, safe_to_drop: RuntimeError in FitsOnce.fit" in plain
    assert "Traceback" not in plain and "Debug" not in folder.run(*files).stderr
    assert 'raise RuntimeError("a private detail")' in debugged and "Finished: Studying the table" in debugged


@pytest.mark.parametrize(
    ("broken", "cause"),
    [(lambda self, X: 1 / 0, "ZeroDivisionError"), (lambda self, X: -X.to_numpy(), "did not predict")],
)
def test_a_broken_fast_path_is_reported_and_changes_no_importance(monkeypatch, caplog, broken, cause):
    model = RandomForestRegressor(5, min_samples_leaf=9, random_state=0)
    expected = diagnose(model, X, Y)
    assert not caplog.records
    monkeypatch.setattr(ScikitLearn, "tree_matrix", broken)
    report = diagnose(model, X, Y, fit=False)
    assert cause in notes(report)["shortcut_failed"].facts["cause"] and "took the slow way" in caplog.text
    assert [f.importance for f in report.features] == [f.importance for f in expected.features]


@pytest.mark.parametrize("place", ["probes.draw_donors", "refits.thinned", "attribution.evenly_spaced"])
def test_our_own_bug_surfaces_with_its_own_exit_code(folder, monkeypatch, place):
    monkeypatch.setattr(f"reportgen.reliance.{place}", None)
    result = folder.run(folder.model(Ridge().fit(X, Y)), folder.table(X, Y), "--fail-on", "no_skill")
    assert result.exit_code == 3 and "Traceback" in result.stderr and "a fault in reportgen" in result.stderr
    assert not (folder.path / "out.json").exists()

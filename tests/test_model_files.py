import gzip
import importlib
import os
import pickle
import shlex
import subprocess
import sys

import catboost
import cloudpickle
import joblib
import lightgbm
import numpy as np
import pytest
import sklearn.base
import skops.io
import xgboost
from helpers import encoded, features, mixed, notes, refusal, regression, with_categories
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score

import reportgen
from reportgen.models.files import Loading, load_model

RAW, Y = mixed(1200)
X = with_categories(RAW)
TRAIN, HELD = slice(0, 700), slice(700, None)


def boosters():
    return {
        "txt": lightgbm.LGBMClassifier(n_estimators=20, verbose=-1),
        "json": xgboost.XGBClassifier(n_estimators=20, enable_categorical=True),
        "ubj": xgboost.XGBClassifier(n_estimators=20, enable_categorical=True),
        "cbm": catboost.CatBoostClassifier(30, cat_features=["plan", "tier"], verbose=False, allow_writing_files=False),
    }


def auc_in_memory(model, rows=X[HELD], y=Y[HELD]):
    return pytest.approx(roc_auc_score(y, model.predict_proba(rows)[:, 1]), abs=1e-5)


@pytest.mark.parametrize(("suffix", "refits"), [("txt", True), ("json", False), ("ubj", False), ("cbm", True)])
def test_native_files_predict_from_csv_as_they_did_in_memory(folder, suffix, refits):
    model, path = boosters()[suffix].fit(X[TRAIN], Y[TRAIN]), folder.path / f"model.{suffix}"
    getattr(model, "booster_", model).save_model(str(path))
    report = folder.report(path, folder.table(RAW[HELD], Y[HELD]))
    assert report.scores.held_out["roc_auc"] == auc_in_memory(model)
    assert features(report)["plan"].confirmed and report.shap
    assert report.skipped.get("noise_floor") == (None if refits else "settings_not_saved")


@pytest.mark.parametrize(
    "model",
    [*list(boosters().values())[:2], HistGradientBoostingClassifier(max_iter=20), encoded(LogisticRegression())],
)
def test_absent_and_new_levels_keep_the_training_coding(folder, model):
    model.fit(X[TRAIN], Y[TRAIN])
    rows = RAW[HELD].assign(plan=RAW.plan[HELD].replace("gold", "brand new"))
    report = folder.report(folder.model(model), folder.table(rows, Y[HELD]))
    in_memory = with_categories(rows.assign(plan=rows.plan.mask(rows.plan == "brand new")))
    assert report.scores.held_out["roc_auc"] == auc_in_memory(model, in_memory)
    assert notes(report)["new_levels"].facts == {"levels": 1, "rows": (rows.plan == "brand new").sum()}
    assert report.noise_floor


def test_lightgbm_s_underscores_and_ordered_categories(folder):
    table = X.assign(plan=X.plan.cat.as_ordered()).rename(columns={"Amount": "Net Amount"})
    model = boosters()["txt"].fit(table[TRAIN], Y[TRAIN])
    assert model.feature_name_[0] == "Net_Amount"
    report = folder.report(folder.model(model), folder.table(table[HELD], Y[HELD]))
    assert report.features[0].name == "Net Amount"
    assert report.scores.held_out["roc_auc"] == auc_in_memory(model, table[HELD])


def test_lost_class_weights_are_not_guessed(folder):
    model = lightgbm.LGBMClassifier(n_estimators=20, class_weight={0: 1, 1: 8}, verbose=-1).fit(X[TRAIN], Y[TRAIN])
    model.booster_.save_model(folder.path / "model.txt")
    data = folder.table(RAW[HELD], Y[HELD])
    assert folder.report(folder.path / "model.txt", data).skipped["safe_to_drop"] == "settings_not_saved"
    message = refusal(folder.run(folder.path / "model.txt", data, held_out=False))
    assert "--train" in message and "--held-out" in message


def test_an_xgboost_wrapper_loaded_from_a_file_is_not_refitted_with_defaults(folder):
    xgboost.XGBClassifier(n_estimators=5, max_depth=2, enable_categorical=True).fit(X, Y).save_model(
        folder.path / "m.json"
    )
    loaded = xgboost.XGBClassifier()
    loaded.load_model(folder.path / "m.json")
    assert (
        reportgen.diagnose(loaded, X, Y, held_out=True, effort="quick").skipped["noise_floor"] == "settings_not_saved"
    )


def test_text_labels_of_a_numbered_model_are_checked_against_its_predictions(folder):
    model = folder.model(boosters()["json"].fit(X[TRAIN], Y[TRAIN]))
    assert folder.report(model, folder.table(RAW[HELD], Y[HELD].map({0: "no", 1: "yes"}))).study.positive_class == "yes"
    data = folder.table(RAW[HELD], Y[HELD].map({0: "stayed", 1: "left"}))
    assert "--classes stayed,left" in refusal(folder.run(model, data))
    assert folder.report(model, data, "--classes", "stayed,left").scores.held_out["roc_auc"] > 0.8


@pytest.mark.parametrize("library", ["lightgbm", "xgboost"])
def test_an_early_stopped_booster_uses_one_range_of_trees(library):
    table, y = regression()
    watched = {"eval_set": [(table[500:700], y[500:700])]}
    if library == "xgboost":
        model = xgboost.XGBRegressor(n_estimators=300, early_stopping_rounds=30).fit(
            table[:500], y[:500], **watched, verbose=False
        )
        assert model.get_booster().num_boosted_rounds() > model.best_iteration + 20
    else:
        model = lightgbm.LGBMRegressor(n_estimators=300, early_stopping_round=30, verbose=-1).fit(
            table[:500], y[:500], **watched
        )
    report = reportgen.diagnose(model, table[700:], y[700:], table[:500], y[:500], effort="quick")
    assert report.scores.held_out["r2"] == pytest.approx(model.score(table[700:], y[700:]), abs=1e-5)
    assert report.safe_to_drop.before["r2"] == pytest.approx(report.scores.held_out["r2"], abs=0.005)
    assert report.shap


def test_skops_lists_untrusted_types_with_the_flag(folder):
    table, y = regression(300)
    skops.io.dump(RandomForestRegressor(5).fit(table, y), folder.path / "model.skops")
    arguments = folder.path / "model.skops", folder.table(table, y)
    types = refusal(folder.run(*arguments)).partition("--trust ")[2]
    assert "Tree" in types
    assert folder.report(*arguments, "--trust", types).study.model == "RandomForestRegressor"


@pytest.mark.parametrize("flavor", ["sklearn", "lightgbm", "xgboost", "catboost"])
def test_an_mlflow_folder(folder, flavor):
    saver = pytest.importorskip(f"mlflow.{flavor}")
    model = {
        "sklearn": encoded(LogisticRegression()),
        "lightgbm": boosters()["txt"],
        "xgboost": boosters()["json"],
        "catboost": boosters()["cbm"],
    }[flavor]
    model.fit(X[TRAIN], Y[TRAIN])
    options = {"serialization_format": "cloudpickle"} if flavor == "sklearn" else {}
    saver.save_model(getattr(model, "booster_", model), str(folder.path / "m"), pip_requirements=[], **options)
    assert folder.report(folder.path / "m", folder.table(RAW[HELD], Y[HELD])).scores.held_out[
        "roc_auc"
    ] == auc_in_memory(model)


class Unloadable:
    def __reduce__(self):
        return int, ("a layout that has changed",)


def test_a_pickle_from_another_scikit_learn_version(folder, monkeypatch):
    table, y = regression(300)
    model = Ridge().fit(table, y)
    with monkeypatch.context() as patch:
        patch.setattr(sklearn.base, "__version__", "1.4.2")
        (folder.path / "old.pkl").write_bytes(pickle.dumps(model))
        joblib.dump([Unloadable(), model], folder.path / "changed.joblib", compress=3)
    arguments = folder.path / "old.pkl", folder.table(table, y)
    command = shlex.split(refusal(folder.run(*arguments)).partition("environment: ")[2])
    assert command[:4] == [sys.executable, "-m", "reportgen.beside", "scikit-learn==1.4.2"]
    assert command[command.index("--") :][:4] == ["--", "run", *map(str, arguments)]
    assert "scikit-learn==1.4.2" in refusal(folder.run(folder.path / "changed.joblib", arguments[1]))
    assert folder.run(*arguments, "--allow-version-mismatch").exit_code == 0


def test_a_missing_library_is_named(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "imblearn", None)
    (folder.path / "model.pkl").write_bytes(b"cimblearn.pipeline\nPipeline\n.")
    assert "pip install imbalanced-learn" in refusal(
        folder.run(folder.path / "model.pkl", folder.table(*regression(50)))
    )


@pytest.mark.parametrize("fault", ["raise ValueError('numpy.dtype size changed')", "import absent", "(1).split"])
@pytest.mark.parametrize("name", ["model.pkl", "model.cbm"])
def test_a_library_that_fails_to_import_is_no_damaged_file(folder, monkeypatch, name, fault):
    (folder.path / "catboost.py").write_text(fault)
    monkeypatch.syspath_prepend(folder.path)
    monkeypatch.delitem(sys.modules, "catboost")
    (folder.path / name).write_bytes(b"CBM1" if name.endswith("cbm") else b"ccatboost\nCatBoost\n.")
    message = refusal(folder.run(folder.path / name, folder.table(*regression(50))))
    assert "needs catboost, which is here but fails to import" in message


class Trap:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


@pytest.mark.parametrize("suffix", ["bst", "model", "SKOPS", "Json", "UBJ", "cbm", "CB", "TXT", "json.gz", "onnx"])
def test_a_file_named_as_a_safe_one_is_never_unpickled(tmp_path, suffix):
    (tmp_path / "MLmodel").write_text(f"flavors: {{xgboost: {{data: m.{suffix}}}}}")
    for content in (pickle.dumps(Trap()), b"N0" + pickle.dumps(Trap(), 0), gzip.compress(pickle.dumps(Trap()))):
        (tmp_path / f"m.{suffix}").write_bytes(content)
        for path in (tmp_path / f"m.{suffix}", tmp_path):
            with pytest.raises(reportgen.InputError):
                load_model(path, Loading())


@pytest.mark.parametrize(
    "suffix", ["txt", "json", "ubj", "cbm", "cat.json", "skops", "joblib", "joblib.z", "joblib.xz"]
)
def test_a_file_that_is_cut_off_anywhere_is_called_damaged(tmp_path, suffix):
    path = tmp_path / f"whole.{suffix}"
    if suffix in boosters():
        model = boosters()[suffix].fit(X[TRAIN], Y[TRAIN])
        getattr(model, "booster_", model).save_model(str(path))
    elif suffix == "cat.json":
        boosters()["cbm"].set_params(cat_features=[]).fit(X[["Amount"]], Y).save_model(str(path), format="json")
    else:
        (skops.io.dump if suffix == "skops" else joblib.dump)(Ridge().fit(*regression(50)), path)
    whole = path.read_bytes()
    assert load_model(path.rename(tmp_path / path.name.upper()), Loading()) is not None
    for length in [0, 3, *range(10, len(whole) - 30, len(whole) // 40), len(whole) - 30]:
        path.write_bytes(whole[:length])
        with pytest.raises(reportgen.InputError, match="damaged"):
            load_model(path, Loading())


OWN_CODE = """
from sklearn.linear_model import Ridge
from {0}_helper import doubled

class Doubling(Ridge):
    def predict(self, X):
        return doubled(super().predict(X))
"""


@pytest.fixture
def own_code(tmp_path, monkeypatch, request):
    """A model in an MLflow folder, whose class and helper are in its `code` and nowhere else."""
    name, code = request.node.name, tmp_path / "m" / "code"
    code.mkdir(parents=True)
    (code / f"{name}.py").write_text(OWN_CODE.format(name))
    (code / f"{name}_helper.py").write_text("def doubled(values):\n    return 2 * values")
    (code.parent / "MLmodel").write_text("flavors: {sklearn: {pickled_model: model.pkl, code: code}}")
    monkeypatch.setattr(sys, "path", [*sys.path, str(code)])
    joblib.dump(importlib.import_module(name).Doubling().fit(*regression(300)), code.parent / "model.pkl")
    del sys.path[-1], sys.modules[name], sys.modules[f"{name}_helper"]
    return code / f"{name}.py"


def test_an_mlflow_folder_s_code_travels_with_the_model(own_code, tmp_path):
    model = load_model(own_code.parents[1], Loading())
    script = "import pickle, sys; print(pickle.load(sys.stdin.buffer).predict([[1, 0, 0]]).round())"
    elsewhere = subprocess.run([sys.executable, "-c", script], input=cloudpickle.dumps(model), capture_output=True)
    assert elsewhere.stdout.strip() == b"[4.]"


def test_a_config_s_import_is_relative_to_it(own_code, folder):
    config = own_code.parents[1] / "settings.toml"
    config.write_text(f'import = ["code/{own_code.name}"]')
    arguments = config.with_name("model.pkl"), folder.table(*regression(300))
    assert "--import" in refusal(folder.run(*arguments))
    assert folder.report(*arguments, "--config", config).study.model == "Doubling"


TRAINING_SCRIPT = """
import joblib, pandas
from sklearn.linear_model import Ridge

class House(Ridge):
    pass

if __name__ == "__main__":
    table = pandas.read_csv("data.csv")
    joblib.dump(House().fit(table.drop(columns="y"), table.y), "model.joblib")
"""


def test_a_class_from_the_training_script(folder):
    folder.table(*regression(300))
    (folder.path / "training.py").write_text(TRAINING_SCRIPT)

    def python(*arguments):
        return subprocess.run(
            [sys.executable, *arguments], cwd=folder.path, capture_output=True, text=True, env=os.environ
        )

    python("training.py")
    run = ["-m", "reportgen", "run", "model.joblib", "data.csv", "--target", "y", "-o", "out.json"]
    refused = python(*run)
    assert refused.returncode == 2 and "'House'" in refused.stderr and "--import" in refused.stderr
    assert python(*run, "--import", "training.py").returncode == 0
    assert reportgen.load(folder.path / "out.json").noise_floor


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("model.pkl", b"", "damaged"),
        ("model.json", b'{"a": 1}', "damaged"),
        ("model.skops", pickle.dumps(Ridge()), "damaged"),
        ("model.pkl", pickle.dumps({"model": 1}), "no predict method"),
        ("model.pkl", pickle.dumps(Ridge()), "not been fitted"),
        ("model.pkl", pickle.dumps(Ridge().fit(regression(50)[0], np.ones((50, 2)))), "one target"),
    ],
    ids=["empty", "other json", "pickle named as skops", "no model", "unfitted", "two targets"],
)
def test_what_is_no_usable_model_is_refused(folder, name, content, cause):
    (folder.path / name).write_bytes(content)
    assert cause in refusal(folder.run(folder.path / name, folder.table(*regression(50))))

"""CatBoost."""

import json
import re
import tempfile
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from reportgen.arrays import Array
from reportgen.families import AbsoluteError, Family, Huber, SquaredError, Tweedie, quantile, tweedie
from reportgen.families.links import LOG, InverseLink, identity, one_against_all, to_probability
from reportgen.models.adapter import (
    NUMBER,
    Adapter,
    Attribution,
    Expected,
    Oblivious,
    OtherTask,
    as_columns,
    from_contributions,
    predicts_its_own_way,
)

# Log-cosh is a smooth form of Huber's loss.
PLAIN_FAMILIES: dict[str, Family] = {
    "RMSE": SquaredError(),
    "MAE": AbsoluteError(),
    "Poisson": Tweedie(1),
    "LogCosh": Huber(1),
}
FAMILIES: dict[str, tuple[Callable[[float], Family | str], str]] = {
    "Tweedie": (tweedie, "variance_power"),
    "Quantile": (quantile, "alpha"),
    "Huber": (Huber, "delta"),
}
OTHER_TASKS: dict[OtherTask, str] = {
    "ranking": "Pair|Yeti|Query|Stochastic|LambdaMart|Group",
    "survival": "Cox|Survival",
    "several_targets": "Multi(?!Class)|RMSEWithUncertainty",
}
# Settings that stop or count the rounds, seed the run, log it, or name columns: a refit sets its own.
REPLACED = {
    *("iterations", "n_estimators", "num_boost_round", "num_trees", "early_stopping_rounds", "use_best_model"),
    *("od_type", "od_wait", "od_pval", "random_seed", "random_state", "verbose", "silent", "logging_level"),
    *("thread_count", "allow_writing_files", "train_dir", "cat_features", "text_features", "learning_rate", "eta"),
    *("classes_count", "save_snapshot", "snapshot_file"),
}


class CatBoost(Adapter):
    library = "catboost"
    offset_argument = "baseline"

    @cached_property
    def _loss(self) -> tuple[str, dict[str, str]]:
        """Its name and settings, from text such as "Quantile:alpha=0.9"."""
        name, _, settings = str(self.estimator.get_all_params().get("loss_function", "")).partition(":")
        return name, dict(re.findall(r"(\w+)=([^;]+)", settings))

    def other_task(self) -> OtherTask | None:
        return next((task for task, pattern in OTHER_TASKS.items() if re.match(pattern, self._loss[0])), None)

    def family(self) -> Family | str | None:
        name, settings = self._loss
        if name in FAMILIES:
            make, setting = FAMILIES[name]
            # Only the quantile's level may be left out, and is then a half.
            return make(float(settings.get(setting, 0.5)))
        return None if not name or "UserDefined" in name else PLAIN_FAMILIES.get(name, name)

    def _threshold(self) -> float:
        return float(self.estimator.get_metadata().get("binclass_probability_threshold", 0.5))

    def labels_follow_outputs(self) -> bool:
        return self._threshold() == 0.5 and super().labels_follow_outputs()

    def takes_fractions(self) -> bool:
        return self._loss[0] == "CrossEntropy"

    def names(self) -> list[Any] | None:
        names = list(self.estimator.feature_names_)
        return None if names == [str(i) for i in range(len(names))] else names

    def training_rows(self) -> int | None:
        return int(self.estimator.get_leaf_weights()[: self.estimator.get_tree_leaf_counts()[0]].sum())

    def width(self) -> int:
        return len(self.estimator.feature_names_)

    def expects(self) -> list[Expected]:
        expected = [NUMBER] * self.width()
        for position in self.estimator.get_cat_feature_indices():
            expected[position] = Expected("category")
        for position in self.estimator.get_text_feature_indices():
            expected[position] = Expected("text")
        return expected

    def classes(self) -> Array | None:
        classes = super().classes()
        return classes if classes is not None and len(classes) else None

    def is_regressor(self) -> bool:
        return self.classes() is None

    def offers(self, method: str) -> bool:
        return method == "predict" or (method == "predict_proba" and self.classes() is not None)

    def _predict(self, X: Any, kind: str) -> Array:
        return np.asarray(self.estimator.predict(X, prediction_type=kind, thread_count=1))

    def _call(self, method: str, X: Any) -> Array:
        if self.classes() is None:
            return self._predict(X, "Exponent" if self._link() is np.exp else "RawFormulaVal")
        return self._predict(X, "Probability" if method == "predict_proba" else "Class")

    def raw(self, X: Any) -> Array:
        return as_columns(self._predict(X, "RawFormulaVal"))

    def _special_columns(self) -> dict[str, Any]:
        return {
            "cat_features": tuple(self.estimator.get_cat_feature_indices()) or None,
            "text_features": tuple(self.estimator.get_text_feature_indices()) or None,
        }

    @cached_property
    def _description(self) -> Any:
        with tempfile.TemporaryDirectory() as folder:
            self.estimator.save_model(f"{folder}/model.json", format="json")
            return json.loads(Path(folder, "model.json").read_bytes())

    def _link(self) -> InverseLink:
        if self.classes() is not None:
            return one_against_all if self._loss[0] == "MultiClassOneVsAll" else to_probability
        return np.exp if getattr(self.family(), "link", None) is LOG else identity

    def oblivious(self) -> Oblivious | None:
        classes, model = self.classes(), self.estimator
        is_plain = not (model.get_text_feature_indices() or model.get_embedding_feature_indices())
        is_in_order = classes is None or np.array_equal(classes, np.sort(classes))
        if not (is_plain and is_in_order and (trees := self._description.get("oblivious_trees"))):
            return None
        read, n_borders = _tested_columns(self._description["features_info"])
        columns = np.zeros((len(read), self.width()), dtype=bool)
        for test, positions in zip(columns, read, strict=True):
            test[positions] = True
        test_of = np.repeat(np.arange(len(read)), n_borders)
        depths = np.array([len(tree["splits"] or ()) for tree in trees])
        tests = np.full((len(trees), depths.max()), -1)
        tests[np.arange(depths.max()) < depths[:, None]] = test_of[
            [split["split_index"] for tree in trees for split in tree["splits"] or ()]
        ]
        values = model.get_leaf_values().reshape((2**depths).sum(), -1).T * model.get_scale_and_bias()[0]
        starts = (np.cumsum(2**depths) - 2**depths).astype(np.uint32)
        return Oblivious(tests, columns, starts, np.ascontiguousarray(values), self._link())

    def leaves(self, X: Any) -> Array:
        return np.asarray(self.estimator.calc_leaf_indexes(X, thread_count=1), dtype=np.uint16)

    def split_points(self) -> dict[int, Array]:
        return {position: np.array(borders) for position, borders in self.estimator.get_borders().items() if borders}

    def built_in(self, X: Any) -> dict[str, Array]:
        change = self.estimator.get_feature_importance(type="PredictionValuesChange", thread_count=1)
        return {"prediction_change": np.asarray(change)}

    def shap(self, X: Any) -> Attribution:
        import catboost

        pool = catboost.Pool(X, **self._special_columns())
        values = self.estimator.get_feature_importance(pool, type="ShapValues", thread_count=1)
        return from_contributions(values, self.raw(X))

    def fresh(self, seed: int, most_trees: int | None) -> Any:
        import catboost

        settings = {name: value for name, value in self.settings().items() if name not in REPLACED}
        if isinstance(weights := settings.get("class_weights"), dict):
            settings |= {"class_names": weights.keys(), "class_weights": weights.values()}
        # As tuples: CatBoost copies lists and dicts, which `clone` then takes for a changed setting.
        settings |= {name: tuple(settings[name]) for name in ("class_names", "class_weights") if settings.get(name)}
        wrapper = catboost.CatBoostRegressor if self.classes() is None else catboost.CatBoostClassifier
        wrapper = type(self.estimator) if predicts_its_own_way(self.estimator) else wrapper
        return wrapper(
            **settings,
            **self._special_columns(),
            iterations=self.estimator.tree_count_,
            learning_rate=self.estimator.learning_rate_,
            random_seed=seed,
            thread_count=1,
            verbose=False,
            allow_writing_files=False,
        )

    def fit(self, fresh: Any, X: Any, y: Array, weight: Array | None, **extras: Any) -> Any:
        fitted = super().fit(fresh, X, y, weight, **extras)
        if self._threshold() != 0.5:
            fitted.set_probability_threshold(self._threshold())
        return fitted

    def binds_columns(self) -> bool:
        positional = {"monotone_constraints", "ignored_features", "feature_weights"} & set(self.settings())
        return bool(positional) or any(self._special_columns().values())


def _tested_columns(features: dict[str, Any]) -> tuple[list[list[int]], list[int]]:
    """In the order in which CatBoost numbers its splits: the columns behind each feature, and its number of splits."""
    numbers, categories = (features.get(kind) or [] for kind in ("float_features", "categorical_features"))
    flat = {
        key: {one["feature_index"]: one["flat_feature_index"] for one in listed}
        for key, listed in (("float_feature_index", numbers), ("cat_feature_index", categories))
    }
    plain = [*((one, "borders") for one in numbers), *((one, "values") for one in categories)]
    columns, counts = [[one["flat_feature_index"]] for one, _ in plain], [len(one.get(key) or ()) for one, key in plain]
    for statistic in features.get("ctrs") or ():
        columns.append([flat[key][part[key]] for part in statistic["elements"] for key in flat if key in part])
        counts.append(len(statistic["borders"]))
    return columns, counts

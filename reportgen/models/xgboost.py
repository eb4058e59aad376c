"""XGBoost, as a scikit-learn wrapper or a native booster."""

import json
from collections.abc import Callable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from reportgen.arrays import Array
from reportgen.errors import Unavailable
from reportgen.families import AbsoluteError, Family, Fractional, Huber, SquaredError, Tweedie, quantile, tweedie
from reportgen.families.links import InverseLink, identity, to_probability
from reportgen.models.adapter import (
    NUMBER,
    Adapter,
    Attribution,
    Ensemble,
    Expected,
    Linear,
    OtherTask,
    Tree,
    as_columns,
    category_codes,
    from_contributions,
)

PLAIN_FAMILIES: dict[str, Family] = {
    "reg:squarederror": SquaredError(),
    "reg:absoluteerror": AbsoluteError(),
    "count:poisson": Tweedie(1),
    "reg:gamma": Tweedie(2),
    "reg:logistic": Fractional(),
}
# Each with the section and the setting that hold its number. Pseudo-Huber is a smooth form of Huber's loss.
FAMILIES: dict[str, tuple[Callable[[float], Family | str], str, str]] = {
    "reg:tweedie": (tweedie, "tweedie_regression_param", "tweedie_variance_power"),
    "reg:quantileerror": (quantile, "quantile_loss_param", "quantile_alpha"),
    "reg:pseudohubererror": (Huber, "pseudo_huber_param", "huber_slope"),
}
UNSTORED = Expected("category", categorical_dtype=True)


class XGBoost(Adapter):
    library = "xgboost"
    offset_argument = "base_margin"
    absent_is_missing = True

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self.native = not hasattr(estimator, "fit")
        self._whole = estimator if self.native else estimator.get_booster()
        self._missing = getattr(estimator, "missing", np.nan)

    @property
    def title(self) -> str:
        return "XGBoost" if self.native else super().title

    @cached_property
    def booster(self) -> Any:
        """A copy that ends at the best round, so that prediction, gain and SHAP use the same trees."""
        best = self._whole.attr("best_iteration")
        rounds = self._whole.num_boosted_rounds() if best is None else int(best) + 1
        booster = self._whole.copy() if self._is_linear else self._whole[:rounds]
        booster.set_param({"nthread": 1})
        return booster

    @cached_property
    def _config(self) -> Any:
        return json.loads(self._whole.save_config())["learner"]

    @property
    def _is_linear(self) -> bool:
        return bool(self._config["gradient_booster"]["name"] == "gblinear")

    @property
    def _objective(self) -> str:
        return str(self._config["objective"]["name"])

    @cached_property
    def _categories(self) -> dict[int, Expected]:
        if "c" not in (self._whole.feature_types or []) or not hasattr(self._whole, "get_categories"):
            return {}
        stored = self._whole.get_categories(export_to_arrow=True)
        columns = [] if stored.empty() else stored.to_arrow()
        return {position: _category(levels) for position, (_, levels) in enumerate(columns) if levels is not None}

    def names(self) -> list[Any] | None:
        return list(self._whole.feature_names) if self._whole.feature_names else None

    def training_rows(self) -> int | None:
        """From the first root's Hessian, to which a row adds 1 under squared error and at most ½ under log loss."""
        if self._is_linear or not (self._objective == "reg:squarederror" or self.classes() is not None):
            return None
        cover = json.loads(self._whole[:1].get_dump(with_stats=True, dump_format="json")[0])["cover"]
        return int(cover * {"reg": 1, "binary": 4, "multi": 2}[self._objective.partition(":")[0]])

    def width(self) -> int:
        return int(self._whole.num_features())

    def expects(self) -> list[Expected]:
        types = self._whole.feature_types or ["q"] * self.width()
        return [
            self._categories.get(position, UNSTORED) if kind == "c" and self.names() else NUMBER
            for position, kind in enumerate(types)
        ]

    def classes(self) -> Array | None:
        if not self._objective.startswith(("binary", "multi")):
            return None
        return np.arange(max(2, int(self._config["learner_model_param"]["num_class"])))

    def is_regressor(self) -> bool:
        return self.classes() is None

    def other_task(self) -> OtherTask | None:
        if self._objective.startswith("rank:") or "XGBRanker" in str(type(self.estimator).__mro__):
            return "ranking"
        if self._objective.startswith("survival:"):
            return "survival"
        return "several_targets" if int(self._config["learner_model_param"].get("num_target", 1)) > 1 else None

    def family(self) -> Family | str | None:
        if callable(getattr(self.estimator, "objective", None)):
            return None
        if self._objective in FAMILIES:
            make, section, setting = FAMILIES[self._objective]
            # It is stored in single precision.
            return make(float(f"{_first_number(self._config['objective'][section][setting]):.6g}"))
        return PLAIN_FAMILIES.get(self._objective, self._objective)

    def may_hide_its_loss(self) -> bool:
        return self._objective == "reg:squarederror" and (self.native or self._loaded_from_file())

    def takes_fractions(self) -> bool:
        return self._objective in ("binary:logistic", "binary:logitraw") and not hasattr(
            self.estimator, "predict_proba"
        )

    def replaceable_intercept(self) -> float:
        base_score = _first_number(self._config["learner_model_param"]["base_score"])
        family = Fractional() if self._objective == "binary:logistic" else self.family()
        return float(family.link.forward(np.array(base_score))) if isinstance(family, Family) else base_score

    def offers(self, method: str) -> bool:
        chances = "decision_function" if self._objective == "binary:hinge" else "predict_proba"
        return method == "predict" or (method == chances and self.classes() is not None)

    def _link(self) -> InverseLink:
        if self.classes() is not None:
            return to_probability if self.offers("predict_proba") else identity
        return family.link.inverse if isinstance(family := self.family(), Family) else identity

    def _table(self, X: Any) -> Any:
        import xgboost

        X, types = self.tree_matrix(X) if hasattr(X, "iloc") else X, self._whole.feature_types
        return xgboost.DMatrix(X, missing=self._missing, feature_types=types, enable_categorical=True, nthread=1)

    def _predict(self, X: Any, kind: str) -> Array:
        if self._is_linear:
            return as_columns(self.booster.predict(self._table(X), kind == "margin", validate_features=False))
        if hasattr(X, "iloc") and all(dtype.kind in "fiub" or dtype.name == "category" for dtype in X.dtypes):
            X = self.tree_matrix(X)  # much quicker than XGBoost's own reading of a frame
        return as_columns(
            self.booster.inplace_predict(X, predict_type=kind, missing=self._missing, validate_features=False)
        )

    def _call(self, method: str, X: Any) -> Array:
        if self.classes() is None:
            return self._predict(X, "value")
        if method == "decision_function":
            return self.raw(X)
        output = to_probability(self.raw(X))
        probabilities = np.hstack([1 - output, output]) if output.shape[1] == 1 else output
        return probabilities if method == "predict_proba" else probabilities.argmax(axis=1)

    def raw(self, X: Any) -> Array:
        return self._predict(X, "margin")

    def ensemble(self) -> Ensemble | None:
        if self._config["gradient_booster"]["name"] != "gbtree":
            return None
        return Ensemble(self._trees, self._link())

    @cached_property
    def _trees(self) -> list[Tree]:
        model = json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]
        return [_tree(tree, output) for tree, output in zip(model["trees"], model["tree_info"], strict=True)]

    def linear(self) -> Linear | None:
        if not self._is_linear:
            return None
        weights = json.loads(self.booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["weights"]
        return Linear(np.reshape(weights, (self.width() + 1, -1))[:-1], self._link())

    def linear_matrix(self, X: Any) -> Any:
        # A missing value adds nothing.
        return super().linear_matrix(X) if sparse.issparse(X) else np.nan_to_num(self.tree_matrix(X)).astype(float)

    def _levels(self, X: Any) -> dict[int, Any]:
        """Those that were not stored whole have been put in the model's order when the table was read."""
        given = {i: dtype.categories for i, dtype in enumerate(getattr(X, "dtypes", ())) if dtype.name == "category"}
        return given | {i: list(one.levels) for i, one in self._categories.items() if i in given and not one.stubs}

    def tree_matrix(self, X: Any) -> Array:
        matrix = category_codes(X, self._levels(X)).astype(np.float32)
        if sparse.issparse(X):
            matrix[matrix == 0] = np.nan  # XGBoost reads an absent entry as missing
        matrix[matrix == self._missing] = np.nan
        return matrix

    def built_in(self, X: Any) -> dict[str, Array]:
        names = self.names() or [f"f{i}" for i in range(self.width())]
        if self._is_linear:
            return self.scaled_coefficients(X)
        kinds = {"average_gain": "gain", "gain": "total_gain", "split": "weight"}
        scores = {kind: self.booster.get_score(importance_type=own) for kind, own in kinds.items()}
        return {kind: np.array([score.get(name, 0.0) for name in names]) for kind, score in scores.items()}

    def shap(self, X: Any) -> Attribution:
        if linear := self.linear():
            return self.linear_shap(X, linear)
        return from_contributions(
            self.booster.predict(self._table(X), pred_contribs=True, validate_features=False), self.raw(X)
        )

    def fresh(self, seed: int, most_trees: int | None) -> Any:
        # A saved booster reports default settings, whatever it was trained with, also once loaded into a wrapper.
        if self.native or not hasattr(self.estimator, "get_params") or self._loaded_from_file():
            raise Unavailable("settings_not_saved")
        rounds = self.booster.num_boosted_rounds()
        changes = {"early_stopping_rounds": None, "callbacks": None, "n_jobs": 1, "verbosity": 0}
        if "XGBRF" not in type(self.estimator).__name__:
            changes["n_estimators"] = rounds
        return super().fresh(seed, most_trees).set_params(**changes)

    def _loaded_from_file(self) -> bool:
        # Fitting leaves `base_score` and `booster` as they were given; `load_model` fills in both.
        return self.estimator.base_score is not None and self.estimator.booster is not None

    def leaf_setting(self) -> tuple[str, float] | None:
        return None if self.native or self._is_linear else ("min_child_weight", self.estimator.min_child_weight or 1)


def _category(stored: Any) -> Expected:
    """XGBoost 3.2 counts the levels' letters but stores as many bytes, so beyond ASCII they are cut short."""
    if not pa.types.is_string(stored.type):
        return Expected("category", tuple(stored.to_pylist()), categorical_dtype=True)
    cuts = list(pairwise(np.frombuffer(stored.buffers()[1], np.int32)[: len(stored) + 1].tolist()))
    data = stored.buffers()[2].to_pybytes()
    letters = data.decode(errors="ignore")
    levels = tuple(data[start:stop].decode(errors="replace") for start, stop in cuts)
    stubs = () if data.isascii() else tuple((letters[start:stop], stop - start) for start, stop in cuts)
    return Expected("category", levels, categorical_dtype=True, stubs=stubs)


def _first_number(stored: str) -> float:
    """Some versions store a number as a list of one."""
    return float(stored.strip("[]() ").split(",")[0])


def _tree(fields: dict[str, Any], output: int) -> Tree:
    left, right = np.array(fields["left_children"]), np.array(fields["right_children"])
    condition = np.array(fields["split_conditions"], dtype=np.float32)
    missing_left = np.array(fields["default_left"], dtype=bool)
    categories = {}
    segments = zip(fields["categories_nodes"], fields["categories_segments"], fields["categories_sizes"], strict=True)
    for node, start, size in segments:
        # XGBoost sends the listed categories to the right.
        categories[node] = np.array(fields["categories"][start : start + size])
        left[node], right[node], missing_left[node] = right[node], left[node], not missing_left[node]
    feature = np.where(left < 0, -1, fields["split_indices"])
    at_most = np.nextafter(condition, np.float32(-np.inf))
    return Tree(feature, at_most, left, right, missing_left, condition[:, None], output, categories)

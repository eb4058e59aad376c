"""LightGBM, as a scikit-learn wrapper or a native booster."""

import re
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from reportgen.arrays import Array
from reportgen.errors import Unavailable
from reportgen.families import AbsoluteError, Family, Fractional, Huber, SquaredError, Tweedie, quantile, tweedie
from reportgen.families.links import InverseLink, identity, logistic, one_against_all, to_probability
from reportgen.models.adapter import (
    NUMBER,
    Adapter,
    Attribution,
    Ensemble,
    Expected,
    OtherTask,
    Tree,
    as_columns,
    category_codes,
    from_contributions,
    predicts_its_own_way,
)

PLAIN_FAMILIES: dict[str, Family] = {
    "regression": SquaredError(),
    "regression_l1": AbsoluteError(),
    "poisson": Tweedie(1),
    "gamma": Tweedie(2),
    "binary": Fractional(),
    "cross_entropy": Fractional(),
}
# Each with the setting that holds its number. The "fair" loss is a smooth form of Huber's.
FAMILIES: dict[str, tuple[Callable[[float], Family | str], str]] = {
    "tweedie": (tweedie, "tweedie_variance_power"),
    "quantile": (quantile, "alpha"),
    "huber": (Huber, "alpha"),
    "fair": (Huber, "fair_c"),
}
# Settings that stop or count the rounds, seed the run, or name threads and columns: a refit sets its own.
REPLACED = re.compile(
    r"early_stop|n_iter|num_(iter|tree|round|boost|thread)|n_estimators|max_iter|nrounds|n_jobs|nthread|seed"
    r"|random_state|verbos|^cat(egorical)?_(feature|column)|force_(col|row)_wise|deterministic"
)


class LightGBM(Adapter):
    library = "lightgbm"
    offset_argument = "init_score"

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self.native = not hasattr(estimator, "fit")
        self.booster = estimator if self.native else estimator.booster_

    @property
    def title(self) -> str:
        return "LightGBM" if self.native else super().title

    @cached_property
    def _description(self) -> str:
        """The model's text, cut to its first round: the header, the objective and every setting."""
        return str(self.booster.model_to_string(num_iteration=1))

    def _setting(self, name: str) -> str:
        found = re.search(rf"^\[{name}: (.*)\]$", self._description, re.MULTILINE)
        return found[1] if found else ""

    @cached_property
    def _sections(self) -> list[dict[str, str]]:
        """The header and then each tree, up to the best round, from LightGBM's text format."""
        parts = self.booster.model_to_string().partition("\nend of trees")[0].split("\nTree=")
        return [dict(line.partition("=")[::2] for line in part.split("\n")) for part in parts]

    @cached_property
    def _objective_line(self) -> str:
        found = re.search(r"^objective=(.+)$", self._description, re.MULTILINE)
        return found[1].strip() if found else "custom"

    @property
    def _objective(self) -> str:
        return self._objective_line.split()[0]

    @cached_property
    def _categorical(self) -> list[int]:
        listed = self._setting("categorical_feature")
        return sorted(map(int, listed.split(","))) if re.fullmatch(r"\d+(,\d+)*", listed) else []

    @cached_property
    def _levels(self) -> dict[int, list[Any]]:
        stored = self.booster.pandas_categorical or []
        return dict(zip(self._categorical, stored, strict=True)) if len(stored) == len(self._categorical) else {}

    def names(self) -> list[Any] | None:
        names = self.booster.feature_name()
        return None if names == [f"Column_{i}" for i in range(len(names))] else list(names)

    def training_rows(self) -> int | None:
        found = re.search(r"^internal_count=(\d+)", self._description, re.MULTILINE)
        return int(found[1]) if found else None

    def width(self) -> int:
        return int(self.booster.num_feature())

    def expects(self) -> list[Expected]:
        expected = [NUMBER] * self.width()
        stored = self.booster.pandas_categorical or []
        if len(stored) > len(self._levels):
            # Ordered categoricals are stored without their place, so the data has to show which they are.
            return [Expected(unplaced_levels=tuple(map(tuple, stored)))] * self.width()
        for position, levels in self._levels.items():
            expected[position] = Expected("category", tuple(levels), categorical_dtype=True)
        return expected

    def classes(self) -> Array | None:
        if not self.native:
            return super().classes()
        if self._objective in ("binary", "multiclass", "multiclassova", "cross_entropy"):
            return np.arange(max(2, self.booster.num_model_per_iteration()))
        return None

    def is_regressor(self) -> bool:
        return self.classes() is None and self._objective != "custom"

    def other_task(self) -> OtherTask | None:
        is_ranker = self._objective in ("lambdarank", "rank_xendcg") or "LGBMRanker" in str(
            type(self.estimator).__mro__
        )
        return "ranking" if is_ranker else None

    def family(self) -> Family | str | None:
        if self._objective_line.endswith(" sqrt"):
            return self._objective_line
        if self._objective in FAMILIES:
            make, setting = FAMILIES[self._objective]
            return make(float(number)) if (number := self._setting(setting)) else self._objective
        return None if self._objective == "custom" else PLAIN_FAMILIES.get(self._objective, self._objective)

    def takes_fractions(self) -> bool:
        return self.native and self._objective == "cross_entropy"

    def offers(self, method: str) -> bool:
        # With a custom objective, LightGBM has no link and gives the trees' sums.
        is_bare = self._objective == "custom" and not predicts_its_own_way(self.estimator)
        chances = "decision_function" if is_bare else "predict_proba"
        return method == "predict" or (method == chances and self.classes() is not None)

    def call(self, method: str, X: Any) -> Array:
        return self.raw(X) if method == "decision_function" else super().call(method, X)

    def _call(self, method: str, X: Any) -> Array:
        output = np.asarray(self.booster.predict(X, num_threads=1))
        classes = self.classes()
        if classes is None:
            return output
        output = logistic(output) if self._objective == "custom" else output
        probabilities = np.column_stack([1 - output, output]) if output.ndim == 1 else output
        return probabilities if method == "predict_proba" else classes[probabilities.argmax(axis=1)]

    def raw(self, X: Any) -> Array:
        return as_columns(self.booster.predict(X, raw_score=True, num_threads=1))

    def _link(self) -> InverseLink:
        if slope := re.search(r"sigmoid:(\S+)", self._objective_line):
            return partial(one_against_all, slope=float(slope[1]))
        family = self.family()
        return (
            to_probability
            if self._objective == "multiclass"
            else family.link.inverse
            if isinstance(family, Family)
            else identity
        )

    def ensemble(self) -> Ensemble | None:
        if self._setting("linear_tree") == "1" or self._objective_line.endswith((" sqrt", "_lambda")):
            return None
        rounds = len(self._trees) / self.booster.num_model_per_iteration()
        divisor = rounds if "average_output" in self._sections[0] else 1.0
        return Ensemble(self._trees, self._link(), divisor, has_offset=False)

    @cached_property
    def _trees(self) -> list[Tree]:
        outputs = self.booster.num_model_per_iteration()
        return [_tree(fields, number % outputs) for number, fields in enumerate(self._sections[1:])]

    def tree_matrix(self, X: Any) -> Array:
        positions = [i for i, dtype in enumerate(getattr(X, "dtypes", [])) if dtype.name == "category"]
        return category_codes(X, dict(zip(positions, self.booster.pandas_categorical or [], strict=False)))

    def built_in(self, X: Any) -> dict[str, Array]:
        return {kind: self.booster.feature_importance(kind).astype(float) for kind in ("split", "gain")}

    def shap(self, X: Any) -> Attribution:
        values = self.booster.predict(X, pred_contrib=True, num_threads=1)
        if isinstance(values, list):
            values = np.hstack([part.toarray() for part in values])
        return from_contributions(values, self.raw(X))

    def settings(self) -> dict[str, Any]:
        import lightgbm

        # Read back from the model's text, each has its main name. A wrapper's own defaults would win over an alias.
        return dict(lightgbm.Booster(model_str=self._description).params) if self.native else super().settings()

    def fresh(self, seed: int, most_trees: int | None) -> Any:
        import lightgbm

        settings = {name: value for name, value in self.settings().items() if not REPLACED.search(name)}
        if self.native and (not settings or self._objective == "custom"):
            raise Unavailable("settings_not_saved")
        rounds = (len(self._sections) - 1) // self.booster.num_model_per_iteration()
        wrapper = lightgbm.LGBMRegressor if self.classes() is None else lightgbm.LGBMClassifier
        wrapper = type(self.estimator) if predicts_its_own_way(self.estimator) else wrapper
        fixed = {"n_jobs": 1, "verbosity": -1, "force_col_wise": True, "deterministic": True}
        return wrapper(**settings, **fixed, n_estimators=rounds, random_state=seed)

    def fit(self, fresh: Any, X: Any, y: Array, weight: Array | None, **extras: Any) -> Any:
        import lightgbm

        if self.takes_fractions() and y.dtype.kind == "f":
            fresh = lightgbm.LGBMRegressor(**fresh.get_params())
        coded = self._categorical if self._coded_categories() else "auto"
        return fresh.fit(X, y, sample_weight=weight, categorical_feature=coded, **extras)

    def _coded_categories(self) -> bool:
        return len(self._categorical) > len(self.booster.pandas_categorical or [])

    def binds_columns(self) -> bool:
        return self._coded_categories() or super().binds_columns()

    def leaf_setting(self) -> tuple[str, float]:
        return "min_data_in_leaf", int(self._setting("min_data_in_leaf") or 20)


def _tree(fields: dict[str, str], output: int) -> Tree:
    def numbers(name: str, dtype: type) -> Array:
        return np.array(fields.get(name, "").split(), dtype=dtype)

    leaves, threshold, flags = numbers("leaf_value", float), numbers("threshold", float), numbers("decision_type", int)
    splits = len(threshold)
    left, right = numbers("left_child", int), numbers("right_child", int)
    is_category = (flags & 1) > 0
    # Where training saw no missing value, LightGBM reads one as zero.
    missing_left = np.where(flags >> 2 == 0, threshold >= 0, (flags & 2) > 0) & ~is_category
    bounds, words = numbers("cat_boundaries", int), numbers("cat_threshold", np.uint32)
    categories = {}
    for node in np.flatnonzero(is_category):
        start, stop = bounds[int(threshold[node]) : int(threshold[node]) + 2]
        categories[int(node)] = np.flatnonzero(np.unpackbits(words[start:stop].view(np.uint8), bitorder="little"))
    at_leaves = np.full(len(leaves), -1)
    columns = (
        numbers("split_feature", int),
        threshold,
        np.where(left < 0, splits + ~left, left),
        np.where(right < 0, splits + ~right, right),
        missing_left,
    )
    feature, threshold, left, right, missing_left = (np.concatenate([column, at_leaves]) for column in columns)
    value = np.concatenate([np.zeros(splits), leaves])[:, None]
    return Tree(feature, threshold, left, right, missing_left, value, output, categories)

"""scikit-learn's own estimators."""

import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn import ensemble, feature_selection, linear_model, svm
from sklearn.base import is_regressor
from sklearn.tree import BaseDecisionTree

from reportgen.arrays import Array, dense, take_rows
from reportgen.families import Family
from reportgen.families.links import InverseLink, identity, one_against_all, to_probability
from reportgen.models import sklearn_tasks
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
)

FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
HISTOGRAM = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
# TreeSHAP's work for one row grows with nodes times depth squared; this much takes about half a second.
SHAP_WORK_PER_ROW = 3_000_000
FEWEST_SHAP_TREES = 10
FEWEST_SHAP_ROWS = 30
MOST_SHAP_BATCHES = 6


class ScikitLearn(Adapter):
    library = "scikit-learn"

    def expects(self) -> list[Expected] | None:
        width = self.width()
        if width is None or not type(self.estimator).__module__.startswith("sklearn."):
            return None
        expected = [NUMBER] * width
        for position, levels in self._histogram_levels().items():
            by_dtype = isinstance(self.estimator.categorical_features, str)
            expected[position] = Expected("category", tuple(levels), categorical_dtype=by_dtype)
        return expected

    def _histogram_levels(self) -> dict[int, Array]:
        if not isinstance(self.estimator, HISTOGRAM) or self.estimator.is_categorical_ is None:
            return {}
        levels = self.estimator._preprocessor.named_transformers_["encoder"].categories_
        return dict(zip(np.flatnonzero(self.estimator.is_categorical_).tolist(), levels, strict=True))

    def labels_follow_outputs(self) -> bool:
        trees = isinstance(self.estimator, (*FORESTS, *BOOSTING, *HISTOGRAM, BaseDecisionTree))
        linear = type(self.estimator).__module__.startswith("sklearn.linear_model")
        by_sign = isinstance(self.estimator, svm.SVC | svm.NuSVC) and not self._is_paired()
        return (trees or linear or by_sign) and super().labels_follow_outputs()

    def forest_size(self) -> int:
        return len(self.estimator.estimators_) if isinstance(self.estimator, FORESTS) else 0

    def training_rows(self) -> int | None:
        model = self.estimator
        if isinstance(model, HISTOGRAM):
            return int(model._predictors[0][0].nodes["count"][0])
        if isinstance(model, (*FORESTS, *BOOSTING, BaseDecisionTree)):
            tree = model if isinstance(model, BaseDecisionTree) else np.ravel(model.estimators_)[0]
            return int(tree.tree_.n_node_samples[0])
        stated = (getattr(model, name, None) for name in ("n_samples_seen_", "n_samples_fit_", "shape_fit_"))
        return next((int(np.ravel(count)[0]) for count in stated if count is not None), None)

    def is_regressor(self) -> bool:
        return bool(is_regressor(self.estimator))

    def other_task(self) -> OtherTask | None:
        return super().other_task() or sklearn_tasks.other_task(self.estimator)

    def family(self) -> Family | str | None:
        return sklearn_tasks.family(self.estimator)

    def averaged_models(self) -> list[Any]:
        pools = ensemble.VotingRegressor, ensemble.BaggingRegressor, ensemble.AdaBoostRegressor
        if isinstance(self.estimator, feature_selection.RFE):
            return [self.estimator.estimator_]
        return list(self.estimator.estimators_) if isinstance(self.estimator, pools) else []

    def raw(self, X: Any) -> Array:
        if isinstance(self.estimator, HISTOGRAM):
            return as_columns(self.estimator._raw_predict(X))
        if self.classes() is None:
            return as_columns(self._inverse_link(self.estimator.predict(X)))
        if self.offers("decision_function"):
            return as_columns(self.estimator.decision_function(X))
        return _without_complement(self.estimator.predict_proba(X))

    def _log_link(self) -> bool:
        loss = getattr(self.estimator, "_loss", None) or getattr(self.estimator, "_base_loss", None)
        return type(getattr(loss, "link", None)).__name__ == "LogLink"

    def _inverse_link(self, prediction: Array) -> Array:
        return np.log(prediction) if self._log_link() else prediction

    def _link(self) -> InverseLink:
        if isinstance(self.estimator, linear_model.SGDClassifier) and self.offers("predict_proba"):
            return one_against_all
        if getattr(self.estimator, "loss", None) == "exponential":
            return partial(one_against_all, slope=2)
        if self.classes() is not None:
            return to_probability if self.offers("predict_proba") else identity
        return np.exp if self._log_link() else identity

    def ensemble(self) -> Ensemble | None:
        model = self.estimator
        if isinstance(model, (*FORESTS, BaseDecisionTree)):
            members = model.estimators_ if isinstance(model, FORESTS) else [model]
            return Ensemble([_plain_tree(member.tree_) for member in members], identity, len(members), False)
        if isinstance(model, BOOSTING):
            trees = [_plain_tree(tree.tree_, k) for stage in model.estimators_ for k, tree in enumerate(stage)]
            return Ensemble(trees, self._link(), 1 / model.learning_rate)
        if isinstance(model, HISTOGRAM):
            # With categories, the model moves those columns to the front.
            flags = np.zeros(model.n_features_in_, bool) if model.is_categorical_ is None else model.is_categorical_
            origin = np.argsort(~flags, kind="stable")
            trees = [_histogram_tree(tree, k, origin) for stage in model._predictors for k, tree in enumerate(stage)]
            return Ensemble(trees, self._link())
        return None

    def tree_matrix(self, X: Any) -> Array:
        if not isinstance(self.estimator, HISTOGRAM):
            return np.asarray(dense(X), dtype=np.float32)
        matrix: Array = self.estimator._preprocess_X(X, reset=False)
        if self.estimator.is_categorical_ is None:
            return matrix
        return matrix[:, np.argsort(np.argsort(~self.estimator.is_categorical_, kind="stable"))]

    def _is_paired(self) -> bool:
        """A support vector classifier decides between pairs of classes, and its probabilities are fitted apart."""
        return isinstance(self.estimator, svm.SVC | svm.NuSVC) and (
            len(self.estimator.classes_) > 2 or self.offers("predict_proba")
        )

    def linear(self) -> Linear | None:
        if not hasattr(self.estimator, "coef_") or self._is_paired():
            return None
        coefficients = np.atleast_2d(dense(self.estimator.coef_)).T
        return Linear(coefficients, self._link()) if len(coefficients) == self.width() else None

    def built_in(self, X: Any) -> dict[str, Array]:
        if hasattr(self.estimator, "feature_importances_"):
            return {"impurity": np.asarray(self.estimator.feature_importances_)}
        return self.scaled_coefficients(X)

    def shap(self, X: Any) -> Attribution:
        if linear := self.linear():
            return self.linear_shap(X, linear)
        if isinstance(self.estimator, (*FORESTS, *BOOSTING, *HISTOGRAM, BaseDecisionTree)):
            return self._tree_shap(X)
        return super().shap(X)

    def _tree_shap(self, X: Any) -> Attribution:
        model = self.estimator
        members = model.estimators_ if isinstance(model, FORESTS) else []
        cost = np.mean([tree.tree_.node_count * tree.tree_.max_depth**2 for tree in members] or [0]) + 1
        n_trees = max(FEWEST_SHAP_TREES, int(SHAP_WORK_PER_ROW / cost))
        if n_trees >= len(members):
            return _explained(model, self.tree_matrix(X), self.raw(X))
        # A forest is an average, so some of its trees are a smaller forest. Each batch of rows gets its own.
        n_rows = min(X.shape[0], max(FEWEST_SHAP_ROWS, int(X.shape[0] * SHAP_WORK_PER_ROW / (cost * n_trees))))
        batches = np.array_split(np.arange(n_rows), min(len(members) // n_trees, MOST_SHAP_BATCHES, n_rows))
        parts = []
        for number, rows in enumerate(batches):
            part, batch = copy.copy(model), take_rows(X, rows)
            part.estimators_, part.n_estimators = members[number * n_trees : (number + 1) * n_trees], n_trees
            part.n_jobs = 1
            found = _explained(part, self.tree_matrix(batch), ScikitLearn(part).raw(batch))
            parts.append((found.values, np.broadcast_to(found.base, found.prediction.shape), found.prediction))
        values, base, prediction = map(np.concatenate, zip(*parts, strict=True))
        return Attribution(values, base, prediction, n_trees)

    def fresh(self, seed: int, most_trees: int | None) -> Any:
        fresh = super().fresh(seed, most_trees)
        if isinstance(fresh, FORESTS):
            fresh.set_params(oob_score=False, n_estimators=min(fresh.n_estimators, most_trees or fresh.n_estimators))
        elif isinstance(fresh, HISTOGRAM):
            fresh.set_params(early_stopping=False, max_iter=self.estimator.n_iter_)
        elif isinstance(fresh, BOOSTING):
            fresh.set_params(n_iter_no_change=None, n_estimators=self.estimator.n_estimators_)
        return fresh

    def binds_columns(self) -> bool:
        return super().binds_columns() or any(
            (name.endswith("max_features") and isinstance(value, int))
            or name.endswith(("transformers", "steps"))
            or (name.endswith(("cat_features", "text_features")) and value is not None)
            for name, value in self.settings().items()
        )

    def leaf_setting(self) -> tuple[str, float] | None:
        size = getattr(self.estimator, "min_samples_leaf", None)
        return ("min_samples_leaf", size) if isinstance(size, int) else None


def _without_complement(probabilities: Array) -> Array:
    return probabilities[..., 1:] if probabilities.shape[-1] == 2 else probabilities


def _explained(model: Any, matrix: Array, prediction: Array) -> Attribution:
    from reportgen.models.tree_shap import tree_shap  # Numba is slow to import

    trees = ScikitLearn(model).ensemble()
    assert trees is not None
    return tree_shap(trees, matrix, prediction)


def _plain_tree(tree: Any, output: int = 0) -> Tree:
    value = _without_complement(tree.value[:, 0, :])
    sides = tree.children_left, tree.children_right, tree.missing_go_to_left
    return Tree(tree.feature, tree.threshold, *sides, value, output, cover=tree.weighted_n_node_samples)


def _histogram_tree(predictor: Any, output: int, origin: Array) -> Tree:
    nodes = predictor.nodes
    categories = {
        int(node): np.flatnonzero(
            np.unpackbits(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]].view(np.uint8), bitorder="little")
        )
        for node in np.flatnonzero(nodes["is_categorical"] > nodes["is_leaf"])
    }
    feature = np.where(nodes["is_leaf"], -1, origin[nodes["feature_idx"]])
    sides = nodes["left"], nodes["right"], nodes["missing_go_to_left"]
    return Tree(feature, nodes["num_threshold"], *sides, nodes["value"][:, None], output, categories, nodes["count"])

"""What every adapter offers. The base class serves any object with `predict`."""

import inspect
import sys
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.arrays import Array, dense
from reportgen.errors import Unavailable
from reportgen.families import Family
from reportgen.families.links import InverseLink
from reportgen.models.settings import refers_to_columns, unfitted

KNOWN_LIBRARIES = ("sklearn", "imblearn", "lightgbm", "xgboost", "catboost")
SURVIVAL_ATTRIBUTES = ("predict_survival_function", "predict_cumulative_hazard_function", "unique_times_")
MOST_TREES_READ = 100
OtherTask = Literal["ranking", "survival", "outliers", "clustering", "several_targets"]


@dataclass(frozen=True)
class Expected:
    """What a model knows about one of its columns."""

    kind: Literal["number", "category", "text", "unknown"] = "unknown"
    levels: tuple[Any, ...] = ()
    categorical_dtype: bool = False
    # The levels of all the categorical columns, where the model has not stored which column has which.
    unplaced_levels: tuple[tuple[Any, ...], ...] = ()
    # Where the levels may have been stored cut short: the start of each, and its length.
    stubs: tuple[tuple[str, int], ...] = ()
    span: tuple[float, float] | None = None  # of most training values, by a scaler's statistics or the split points
    n_splits: int = 0  # the distinct points behind the span; none for a scaler


NUMBER = Expected("number")


@dataclass(frozen=True)
class Tree:
    """Node 0 is the root. A row goes left if its value is at most the threshold, or is one of the categories."""

    feature: Array  # negative at a leaf
    threshold: Array
    left: Array
    right: Array
    missing_left: Array
    value: Array  # (nodes, outputs of this tree)
    output: int = 0
    categories: dict[int, Array] = field(default_factory=dict)
    cover: Array | None = None  # the weight of the training rows at each node


@dataclass(frozen=True)
class Ensemble:
    """Predicts `link(sum of the trees / divisor + a constant)`."""

    trees: list[Tree]
    link: InverseLink
    divisor: float = 1.0
    has_offset: bool = True


@dataclass(frozen=True)
class Oblivious:
    """Trees that make one test a level. Predicts `link(sum of the leaves' values + a constant)`."""

    tests: Array  # (trees, levels), from the lowest bit of a leaf's number; -1 past a tree's depth
    columns: Array  # (tests, columns): which columns each test reads
    starts: Array  # of each tree's leaves
    values: Array  # (outputs, leaves)
    link: InverseLink


@dataclass(frozen=True)
class Attribution:
    """SHAP values as (rows, columns, outputs), their base, and the raw prediction that they must add up to."""

    values: Array
    base: Array
    prediction: Array
    trees: int | None = None

    @property
    def adds_up(self) -> bool:
        """To within what single precision loses."""
        error = np.abs(self.values.sum(axis=1) + self.base - self.prediction).max()
        return bool(error <= 1e-3 * self.prediction.std() + 1e-5 * np.abs(self.prediction).max())


@dataclass(frozen=True)
class Linear:
    """Predicts `link(X @ coefficients + a constant)`."""

    coefficients: Array  # (columns, outputs)
    link: InverseLink


class Adapter:
    library: str | None = None
    offset_argument: str | None = None  # of `fit`
    absent_is_missing = False  # whether a zero that a sparse matrix leaves out is another value than a stored one

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    @property
    def title(self) -> str:
        return type(self.estimator).__name__

    def versions(self) -> dict[str, str]:
        """Of the model's library, where it is one that reportgen does not itself need."""
        return (
            {self.library: sys.modules[self.library].__version__}
            if self.library and self.library in sys.modules
            else {}
        )

    def labels_follow_outputs(self) -> bool:
        return self.library is not None and not predicts_its_own_way(self.estimator)

    def remembers_settings(self) -> bool:
        """Whether its settings are known to say all about how it was trained."""
        return type(self.estimator).__module__.partition(".")[0] in KNOWN_LIBRARIES and hasattr(self.estimator, "fit")

    def forest_size(self) -> int:
        """The number of trees, if refits may use fewer."""
        return 0

    def training_rows(self) -> int | None:
        """At least how many rows it was trained on."""
        return None

    def names(self) -> list[Any] | None:
        names = getattr(self.estimator, "feature_names_in_", None)
        return None if names is None else list(names)

    def width(self) -> int | None:
        return getattr(self.estimator, "n_features_in_", None)

    def expects(self) -> list[Expected] | None:
        """One entry a column, or None where nothing is known."""
        return None

    def classes(self) -> Array | None:
        classes = getattr(self.estimator, "classes_", None)
        return None if classes is None else np.asarray(classes)

    def is_regressor(self) -> bool:
        return False

    def other_task(self) -> OtherTask | None:
        """What it does, if it does not predict one target."""
        if any(hasattr(self.estimator, name) for name in SURVIVAL_ATTRIBUTES):
            return "survival"
        return "outliers" if hasattr(self.estimator, "decision_scores_") else None  # as PyOD's detectors have

    def family(self) -> Family | str | None:
        """A regressor's family; or the library's name for a loss that has none here; or None if it does not say."""
        return None

    def averaged_models(self) -> list[Any]:
        """The models whose loss is this one's, because it only pools their predictions."""
        return []

    def may_hide_its_loss(self) -> bool:
        """Whether it would name the same family after training for a custom objective."""
        return False

    def takes_fractions(self) -> bool:
        """Whether what looks like a classifier of two classes may have been fitted to a target between 0 and 1."""
        return False

    def replaceable_intercept(self) -> float:
        """The constant that the library leaves out of a prediction once it is given an offset."""
        return 0.0

    def offers(self, method: str) -> bool:
        return hasattr(self.estimator, method)

    def call(self, method: str, X: Any) -> Array:
        if predicts_its_own_way(self.estimator):
            return Adapter._call(self, method, X)
        return self._call(method, X)

    def _call(self, method: str, X: Any) -> Array:
        return np.asarray(getattr(self.estimator, method)(X))

    def raw(self, X: Any) -> Array:
        """The sum of the trees or of the linear terms, as (rows, outputs)."""
        raise NotImplementedError

    def ensemble(self) -> Ensemble | None:
        return None

    def oblivious(self) -> Oblivious | None:
        return None

    def leaves(self, X: Any) -> Array:
        """Of oblivious trees, as (rows, trees)."""
        raise NotImplementedError

    def split_points(self) -> dict[int, Array]:
        """The distinct thresholds that each column is compared with, in order."""
        trees = ensemble.trees[:MOST_TREES_READ] if (ensemble := self.ensemble()) else []
        if not trees:
            return {}
        numeric = [np.setdiff1d(np.flatnonzero(tree.feature >= 0), list(tree.categories)) for tree in trees]
        feature = np.concatenate([tree.feature[nodes] for tree, nodes in zip(trees, numeric, strict=True)])
        threshold = np.concatenate([tree.threshold[nodes] for tree, nodes in zip(trees, numeric, strict=True)])
        # A split that only sets missing values apart has a huge threshold.
        real = np.abs(threshold) < 1e30
        return {int(at): np.unique(found) for at, found in pd.Series(threshold[real]).groupby(feature[real])}

    def tree_matrix(self, X: Any) -> Array:
        """The numbers that the trees compare with their thresholds."""
        return dense(X).astype(float)

    def linear(self) -> Linear | None:
        return None

    def linear_matrix(self, X: Any) -> Any:
        """The numbers that the coefficients multiply."""
        return X.tocsc() if sparse.issparse(X) else np.asarray(X, dtype=float)

    def scaled_coefficients(self, X: Any) -> dict[str, Array]:
        if not (linear := self.linear()):
            return {}
        matrix = self.linear_matrix(X)
        squares = matrix.multiply(matrix) if sparse.issparse(matrix) else None
        variance = (
            matrix.var(axis=0)
            if squares is None
            else np.ravel(squares.mean(axis=0)) - np.ravel(matrix.mean(axis=0)) ** 2
        )
        return {"coefficient": np.abs(linear.coefficients).mean(axis=1) * np.sqrt(np.maximum(variance, 0))}

    def linear_shap(self, X: Any, linear: Linear) -> Attribution:
        """With independent columns, a column's SHAP value is its coefficient times its distance from its mean."""
        matrix, raw = dense(self.linear_matrix(X)).astype(float), self.raw(X)
        return Attribution((matrix - matrix.mean(axis=0))[:, :, None] * linear.coefficients, raw.mean(axis=0), raw)

    def built_in(self, X: Any) -> dict[str, Array]:
        """The library's own importances by kind; the first is the one that users see by default."""
        return {}

    def shap(self, X: Any) -> Attribution:
        raise Unavailable("shap_unsupported")

    def fresh(self, seed: int, most_trees: int | None) -> Any:
        """An unfitted estimator with the same settings, which trains on one thread."""
        if not hasattr(self.estimator, "get_params") or not hasattr(self.estimator, "fit"):
            raise Unavailable("cannot_refit")
        return unfitted(self.estimator, seed)

    def fit(self, fresh: Any, X: Any, y: Array, weight: Array | None, **extras: Any) -> Any:
        parameters = inspect.signature(fresh.fit).parameters.values()
        # A model that takes no weights was trained without them.
        takes_weights = any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)
        fitted = fresh.fit(
            X, y, **({"sample_weight": weight} if weight is not None and takes_weights else {}), **extras
        )
        return fresh if fitted is None else fitted

    def binds_columns(self) -> bool:
        """Whether a setting refers to columns by position, so that a refit must keep them all in place."""
        return refers_to_columns(self.settings())

    def settings(self) -> dict[str, Any]:
        return dict(self.estimator.get_params()) if hasattr(self.estimator, "get_params") else {}

    def leaf_setting(self) -> tuple[str, float] | None:
        """The parameter that sets the least size of a leaf, and its value."""
        return None


def predicts_its_own_way(estimator: Any) -> bool:
    """Whether a class from outside the libraries has a say in prediction, so that nothing may go around it."""
    own = [cls for cls in type(estimator).__mro__ if cls.__module__.partition(".")[0] not in KNOWN_LIBRARIES]
    return any(method in vars(cls) for cls in own for method in ("predict", "predict_proba", "decision_function"))


def as_columns(values: Any) -> Array:
    array = np.asarray(values, dtype=float)
    return array.reshape(len(array), -1)


def from_contributions(contributions: Any, prediction: Array) -> Attribution:
    """The boosters all give, for each row and output, one value a column and then the base."""
    table = dense(contributions).reshape(len(prediction), prediction.shape[1], -1)
    return Attribution(table[:, :, :-1].transpose(0, 2, 1), table[:, :, -1], prediction)


def category_codes(X: Any, levels: dict[int, Any]) -> Array:
    """A frame as floats, with each categorical column as its position among the levels seen in training."""
    if not hasattr(X, "iloc"):
        return dense(X).astype(float)
    if not levels:
        return np.asarray(X.to_numpy(dtype=float, na_value=np.nan))
    matrix = np.empty(X.shape)
    for position, (_, column) in enumerate(X.items()):
        if position in levels:
            codes = column.astype("category").cat.set_categories(levels[position]).cat.codes.to_numpy()
            matrix[:, position] = np.where(codes < 0, np.nan, codes)
        else:
            matrix[:, position] = column.to_numpy(dtype=float, na_value=np.nan)
    return matrix

"""A fitted model of any library, behind one way of predicting."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.compose import TransformedTargetRegressor

from reportgen.arrays import Array
from reportgen.families import Family, LogLoss, SquaredError
from reportgen.models.adapter import Adapter, as_columns
from reportgen.models.libraries import adapt
from reportgen.models.structure import peel

# "score" is a probability that comes out of a plain `predict`.
Response = Literal["probability", "decision", "label", "score", "value"]


@dataclass(frozen=True)
class Model:
    """Predictions are (rows, outputs): one output for a value or for the second of two classes, else one a class."""

    estimator: Any
    response: Response
    classes: Array | None
    names: tuple[Any, ...] | None  # the model's own names for the columns; None if it takes a bare array
    takes_sparse: bool = False

    inside_target: bool = False  # stand for the regressor within a transformed target

    @cached_property
    def _parts(self) -> tuple[list[Any], Adapter]:
        steps, final = peel(self.estimator)
        if self.inside_target and isinstance(final, TransformedTargetRegressor):
            inner_steps, final = peel(final.regressor_)
            steps = steps + inner_steps
        return steps, adapt(final)

    @property
    def steps(self) -> list[Any]:
        return self._parts[0]

    @property
    def final(self) -> Adapter:
        return self._parts[1]

    @cached_property
    def explainable(self) -> "Model":
        """The model whose own importances and SHAP values stand for this one's."""
        return (
            replace(self, inside_target=True) if isinstance(self.final.estimator, TransformedTargetRegressor) else self
        )

    @property
    def family(self) -> Family:
        return SquaredError() if self.classes is None else LogLoss(len(self.classes))

    @property
    def familiar_scores(self) -> list[str]:
        return self.family.familiar_scores(has_ranks=self.response != "label")

    @property
    def cutoff(self) -> float:
        """Above this, the single output of a two-class model means its second class."""
        chosen = getattr(self.final.estimator, "best_threshold_", getattr(self.final.estimator, "threshold", None))
        if isinstance(chosen, float) and self.response == "probability":
            return chosen
        return 0.5 if self.gives_probabilities else 0.0

    @property
    def gives_probabilities(self) -> bool:
        return self.response in ("probability", "score")

    def presented(self, X: pd.DataFrame) -> Any:
        """The table as the model met it in training."""
        if self.takes_sparse:
            return sparse.csr_matrix(X.to_numpy())
        return X.to_numpy() if self.names is None else X.set_axis(list(self.names), axis=1)

    def prepare(self, X: pd.DataFrame) -> Any:
        """The input of the final estimator."""
        table = self.presented(X)
        for step in self.steps:
            if hasattr(step, "transform"):  # a resampling step acts only in training
                table = step.transform(table)
        return table

    def predict(self, X: pd.DataFrame) -> Array:
        return self.finish(self.prepare(X))

    def finish(self, prepared: Any) -> Array:
        if self.classes is None:
            return as_columns(self.final.call("predict", prepared))
        if self.response == "label":
            labels = np.ravel(self.final.call("predict", prepared))
            output = np.where(labels[:, None] == self.classes, 1.0, -1.0)
        else:
            method = {"probability": "predict_proba", "decision": "decision_function", "score": "predict"}
            output = self._over_all_classes(as_columns(self.final.call(method[self.response], prepared)))
        return output[:, 1:] if output.shape[1] == 2 else output

    def _over_all_classes(self, output: Array) -> Array:
        """A refit may never have met a rare class."""
        own = self.final.classes()
        if own is None or self.classes is None or len(own) == len(self.classes):
            return output
        if output.shape[1] < len(own):
            output = np.hstack([-output, output])
        full = np.full((len(output), len(self.classes)), 0.0 if self.gives_probabilities else output.min())
        full[:, pd.Index(self.classes).get_indexer(own)] = output
        return full

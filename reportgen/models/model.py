"""A fitted model of any library, behind one way of predicting."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.families import Family
from reportgen.families.links import IDENTITY, identity, normalised
from reportgen.families.scale import Scale
from reportgen.models.adapter import Adapter, as_columns
from reportgen.models.libraries import adapt
from reportgen.models.structure import Parts, peel_target
from reportgen.sparse_table import as_matrix

# Of a classifier: "score" is a probability that comes out of a plain `predict`.
# Of a regressor: "margin" is a value that still needs its family's link.
Response = Literal["probability", "decision", "label", "score", "value", "margin"]
Form = Literal["table", "sparse", "text"]


@dataclass(frozen=True)
class Model:
    """Predictions are (rows, outputs): one output for a value or for the second of two classes, else one a class.

    With a transformed target they are on the scale that the model was fitted on.
    """

    estimator: Any
    response: Response
    classes: Array | None
    family: Family
    names: tuple[Any, ...] | None  # the model's own names for the columns; None if it takes a bare array
    takes: Form = "table"
    offset_replaces_intercept: bool = False

    @cached_property
    def parts(self) -> Parts:
        return peel_target(self.estimator)

    @property
    def steps(self) -> list[Any]:
        return self.parts.steps

    @property
    def scale(self) -> Scale:
        return self.parts.scale

    @cached_property
    def final(self) -> Adapter:
        return adapt(self.parts.final)

    @property
    def familiar_scores(self) -> list[str]:
        return self.family.familiar_scores(has_ranks=self.response != "label")

    @property
    def gives_probabilities(self) -> bool:
        return self.response in ("probability", "score")

    @property
    def needs_calibration(self) -> bool:
        return self.classes is not None and not self.gives_probabilities

    def presented(self, X: pd.DataFrame) -> Any:
        """The table as the model met it in training."""
        if self.takes == "sparse":
            return as_matrix(X)
        if self.takes == "text":
            return X.iloc[:, 0]
        return X.to_numpy() if self.names is None else X.set_axis(list(self.names), axis=1)

    def prepare(self, X: pd.DataFrame) -> Any:
        """The input of the final estimator."""
        table = self.presented(X)
        for step in self.steps:
            if hasattr(step, "transform"):  # a resampling step acts only in training
                table = step.transform(table)
        return table

    def predict(self, X: pd.DataFrame) -> Array:
        """Before any offset."""
        return self.finish(self.prepare(X))

    def finish(self, prepared: Any) -> Array:
        final = self.final
        if self.classes is None:
            # A library takes a model of fractions for a classifier.
            if final.classes() is not None and final.offers("predict_proba"):
                return as_columns(final.call("predict_proba", prepared))[:, 1:]
            return self.linked(as_columns(final.call("predict", prepared)))
        if self.response == "label":
            labels = np.ravel(final.call("predict", prepared))
            output = np.where(labels[:, None] == self.classes, 1.0, -1.0)
        else:
            method = {"probability": "predict_proba", "decision": "decision_function"}.get(self.response, "predict")
            output = as_columns(final.call(method if final.offers(method) else "predict", prepared))
            if self.gives_probabilities and output.shape[1] > 1:
                output = normalised(output)
            output = self._over_all_classes(output)
        return output[:, 1:] if output.shape[1] == 2 else output

    def linked(self, values: Array) -> Array:
        return self.family.link.inverse(values) if self.response == "margin" else values

    def offset_adder(self, offset: Array) -> Callable[[Array], Array]:
        """What turns this model's predictions for some rows into those with the rows' offsets."""
        if self.offset_replaces_intercept:
            offset = offset - self.final.replaceable_intercept()
        link = IDENTITY if self.response == "decision" else self.family.link
        return partial(link.shifted, offset[:, None]) if offset.any() else identity

    def _over_all_classes(self, output: Array) -> Array:
        """A model may have its classes in an order of its own, and a refit may never have met a rare one."""
        own = self.final.classes()
        if own is None or self.classes is None or np.array_equal(own, self.classes):
            return output
        if output.shape[1] < len(own):
            output = np.hstack([1 - output if self.gives_probabilities else -output, output])
        full = np.full((len(output), len(self.classes)), 0.0 if self.gives_probabilities else output.min())
        full[:, pd.Index(self.classes).get_indexer(own)] = output
        return full

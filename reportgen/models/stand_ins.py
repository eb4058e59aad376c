"""A model that pools or calibrates others, with stand-ins in their place that only hand on what they predicted."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from reportgen.models.model import Model, Response
from reportgen.models.structure import members

RESPONSES: dict[str, Response] = {"predict_proba": "probability", "decision_function": "decision", "predict": "value"}


class StandIn:
    """Asks the member itself and notes how, until it is told which columns of its input hold the member's outputs."""

    def __init__(self, member: Any) -> None:
        self.member, self.asked, self.columns = member, set[str](), slice(0)

    def __getattr__(self, name: str) -> Any:
        if name in RESPONSES or name == "member":
            raise AttributeError(name)
        return getattr(self.member, name)

    def _answer(self, method: str, X: Any) -> Any:
        if not self.columns.stop:
            self.asked.add(method)
            return getattr(self.member, method)(X)
        outputs = X[:, self.columns]
        if outputs.shape[1] > 1:
            return outputs
        return np.hstack([1 - outputs, outputs]) if method == "predict_proba" else outputs[:, 0]

    def fit(self, X: Any, y: Any) -> None:
        """scikit-learn takes only what has this method for an estimator."""
        raise NotImplementedError

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def predict(self, X: Any) -> Any:
        return self._answer("predict", X)

    @available_if(lambda self: hasattr(self.member, "predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        return self._answer("predict_proba", X)

    @available_if(lambda self: hasattr(self.member, "decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        return self._answer("decision_function", X)


@dataclass(frozen=True)
class Opened:
    members: list[Model]
    shell: Model  # takes the members' outputs side by side


def opened(model: Model, sample: Any) -> Opened | None:
    """`sample` is a few rows of the final estimator's input. None if its members' outputs are not all that it needs."""
    wrapper = model.final.estimator
    stand_ins = {id(member): StandIn(member) for member in members(wrapper)}
    if not stand_ins or getattr(wrapper, "passthrough", False) or hasattr(wrapper, "regressor_"):
        return None
    shell = replace(model, estimator=copy.deepcopy(wrapper, dict(stand_ins)))
    shell.finish(sample)
    names = tuple(sample.columns) if hasattr(sample, "columns") else None
    found, start = [], 0
    for stand_in in stand_ins.values():
        classes = getattr(stand_in.member, "classes_", None)
        if len(stand_in.asked) != 1 or (classes is not None and "predict" in stand_in.asked):
            return None
        response = RESPONSES[stand_in.asked.pop()]
        found.append(Model(stand_in.member, response, classes, model.family, names))
        width = 1 if classes is None or len(classes) == 2 else len(classes)
        stand_in.columns, start = slice(start, start + width), start + width
    return Opened(found, shell)

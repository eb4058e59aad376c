"""Handing finished predictions to the scorers that we do not compute ourselves: scikit-learn's and the user's."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names
from sklearn.utils.metaestimators import available_if

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.errors import InputError, first_line
from reportgen.models.model import Model
from reportgen.options import Score, score_name
from reportgen.problem.fit_check import predicted
from reportgen.problem.problem import Rows
from reportgen.reliance.metrics import Truth, likeliest, with_ties
from reportgen.tables.levels import affirmative

TRIED_ROWS = 1_000


def check_scoring(score: object) -> None:
    if not callable(score) and not (isinstance(score, str) and score in get_scorer_names()):
        raise InputError(
            f"{score!r} is not a scikit-learn scorer. sklearn.metrics.get_scorer_names() lists them; "
            "in Python, a scorer object from make_scorer will also do."
        )
    if getattr(score, "__module__", "").startswith("sklearn.metrics") and not _is_made_scorer(score):
        raise InputError(f"{score.__name__} is a metric, not a scorer. Give make_scorer({score.__name__}).")  # type: ignore[union-attr]


def _is_made_scorer(score: object) -> bool:
    """One from `make_scorer`, which passes X to the model and uses it for nothing else."""
    return hasattr(score, "_score_func")


def wants_labels(model: Model, score: Score) -> bool:
    return score != model.family.name and getattr(get_scorer(score), "_response_method", None) == "predict"


def by_own_labels(
    model: Model, rows: Rows, scores: Sequence[Score], outputs: Array | None = None
) -> tuple[Model, list[Score]]:
    """The scores that must come from `predict` itself, and the model read that way.

    There are none unless, on these rows, a threshold or a rule makes it give other labels than the likeliest.
    `outputs` are the model's for the rows, if they are known.
    """
    if model.classes is None or model.response in ("label", "score") or rows.offset.any():
        return model, []
    wanted = [score for score in scores if wants_labels(model, score)]
    if not wanted or model.final.labels_follow_outputs() or not model.final.offers("predict"):
        return model, []
    labelling = replace(model, response="label")
    own = likeliest(predicted(labelling, rows.X), are_probabilities=False)
    likely = likeliest(predicted(model, rows.X) if outputs is None else outputs, model.gives_probabilities)
    return (model, []) if np.array_equal(own, likely) else (labelling, wanted)


def positive_class(model: Model) -> int:
    """The one labelled 1, as in scikit-learn, or else the one that the report speaks of."""
    classes = [] if model.classes is None else model.classes.tolist()
    return classes.index(1) if 1 in classes else affirmative(classes)


@dataclass(frozen=True)
class Replay:
    """One scorer on one set of rows."""

    score: Score
    labels: Array | None  # what the scorer calls the classes
    X: Any = None  # for a scorer that reads the table itself

    @classmethod
    def of(cls, score: Score, model: Model, rows: Rows) -> "Replay":
        if isinstance(score, str):
            # Named scorers take the label 1 for the positive class, and refuse two classes without it.
            is_own = model.classes is None or 1 in model.classes.tolist()
            numbers = np.arange(model.family.n_classes)
            return cls(score, model.classes if is_own else numbers if positive_class(model) else numbers[::-1])
        return cls(score, model.classes, None if _is_made_scorer(score) else model.presented(rows.X))

    def __call__(self, truth: Truth, outputs: Array, rows: Array) -> float:
        if self.labels is None:
            stand_in, y = _ReplayedValues(outputs[rows]), truth.y[rows]
        else:
            stand_in, y = _ReplayedClasses(truth, with_ties(outputs[rows]), self.labels), self.labels[truth.y[rows]]
        return self.called(
            stand_in, outputs[rows] if self.X is None else take_rows(self.X, rows), y, truth.weight[rows]
        )

    def called(self, estimator: Any, X: Any, y: Array, weight: Array) -> float:
        name = score_name(self.score)
        # Weights that only undo our sampling of the classes are no less needed than the user's.
        weights = {"sample_weight": weight} if np.ptp(weight) else {}
        try:
            value = float(get_scorer(self.score)(estimator, X, y, **weights))
        except Exception as error:  # the scorer may be anybody's code
            raise InputError(
                f"The scorer {name!r} does not suit this model and target ({first_line(error)})."
            ) from error
        if not np.isfinite(value):
            raise InputError(f"The scorer {name!r} is undefined on these rows. Choose another.")
        return value


def prove_replay(score: Score, model: Model, rows: Rows) -> None:
    """A function gets a stand-in for the model, so it must score that as it scores the model itself."""
    if isinstance(score, str) or _is_made_scorer(score):
        return
    rows = rows.take(evenly_spaced(len(rows), TRIED_ROWS))
    replay, read = Replay.of(score, model, rows), by_own_labels(model, rows, [score])[0]
    truth = Truth(rows.y_given, rows.weight, model.family, (1, 0) if read.needs_calibration else None)
    direct = replay.called(
        model.estimator, replay.X, rows.y_given if model.classes is None else model.classes[rows.y], rows.weight
    )
    replayed = replay(truth, model.scale.inverse(read.predict(rows.X)), np.arange(len(rows)))
    if not np.isclose(direct, replayed, rtol=1e-4, atol=1e-8):
        raise InputError(
            f"The scorer {score_name(score)!r} needs more of the model than its predictions for the rows as given. "
            "Build it with sklearn.metrics.make_scorer."
        )


class _ReplayedValues(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, outputs: Array) -> None:
        self.outputs = outputs

    def predict(self, X: Any) -> Array:
        return self.outputs[:, 0]


class _ReplayedClasses(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    def __init__(self, truth: Truth, outputs: Array, classes_: Array) -> None:
        self.truth, self.outputs, self.classes_ = truth, outputs, classes_

    def predict(self, X: Any) -> Array:
        return np.asarray(self.classes_[self.truth.labels(self.outputs).astype(int)])

    def predict_proba(self, X: Any) -> Array:
        chances = self.truth.probabilities(self.outputs)
        return np.hstack([1 - chances, chances]) if chances.shape[1] == 1 else chances

    @available_if(lambda self: self.truth.calibration is not None)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        return self.outputs[:, 0] if self.outputs.shape[1] == 1 else self.outputs

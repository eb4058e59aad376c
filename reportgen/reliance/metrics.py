"""Scores as one term a row. The terms' weighted mean is the score, and their spread gives its sampling error."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from reportgen.arrays import Array
from reportgen.compiling import kernel
from reportgen.families import Family
from reportgen.families.binomial import true_class_probability
from reportgen.families.links import to_probability
from reportgen.options import Score


@dataclass(frozen=True)
class Truth:
    """The rows' targets, and how to read the model's outputs, which come as (repeats, rows, outputs)."""

    y: Array
    weight: Array
    family: Family
    calibration: tuple[float, float] | None = None  # slope and offset, for outputs that are not probabilities
    positive: int = 1  # the class that precision, recall and F1 are about

    @property
    def n_classes(self) -> int:
        return self.family.n_classes

    @cached_property
    def rates(self) -> Array:
        """Of the classes; for a value, its mean."""
        return self.family.average(self.y, self.weight)

    def probabilities(self, outputs: Array) -> Array:
        return (
            outputs if self.calibration is None else to_probability(self.calibration[0] * outputs + self.calibration[1])
        )

    def labels(self, outputs: Array) -> Array:
        return likeliest(outputs, are_probabilities=self.calibration is None)


def likeliest(outputs: Array, are_probabilities: bool) -> Array:
    if outputs.shape[-1] > 1:
        return np.asarray(outputs.argmax(axis=-1))
    return np.asarray(outputs[..., 0] > (0.5 if are_probabilities else 0))


Terms = Callable[[Truth, Array], Array]


def negative_loss(truth: Truth, outputs: Array) -> Array:
    return -truth.family.loss(truth.y, truth.probabilities(outputs), truth.rates)


def _log_likelihood(truth: Truth, outputs: Array) -> Array:
    eps = np.finfo(float).eps
    return np.asarray(np.log(np.clip(true_class_probability(outputs, truth.y), eps, 1 - eps)))


def _brier(truth: Truth, outputs: Array) -> Array:
    chance = true_class_probability(outputs, truth.y)
    return np.asarray(-((1 - chance) ** 2) if outputs.shape[-1] == 1 else 2 * chance - 1 - (outputs**2).sum(axis=-1))


def _squared_error(truth: Truth, outputs: Array) -> Array:
    return np.asarray(-np.square(outputs[..., 0] - truth.y))


def _r2(truth: Truth, outputs: Array) -> Array:
    return np.asarray(
        1 + _squared_error(truth, outputs) / (np.average((truth.y - truth.rates) ** 2, weights=truth.weight) or 1)
    )


def _root_squared_error(truth: Truth, outputs: Array) -> Array:
    squares = _squared_error(truth, outputs)
    root = np.sqrt(np.maximum(-np.average(squares, axis=1, weights=truth.weight), 1e-300))[:, None]
    return np.asarray((squares / root - root) / 2)


@kernel()
def _placements(scores: Array, order: Array, positive: Array, weight: Array, terms: Array) -> None:
    """DeLong's terms for the area under the ROC curve."""
    n_rows, positives, total = len(weight), 0.0, 0.0
    for row in range(n_rows):
        positives, total = positives + weight[row] * positive[row], total + weight[row]
    negatives = total - positives
    for repeat in range(len(scores)):
        ranked, values, placed = order[repeat], scores[repeat], terms[repeat]
        start, negatives_below, positives_below, area = 0, 0.0, 0.0, 0.0
        while start < n_rows:
            stop, tied_positives, tied = start, 0.0, 0.0
            while stop < n_rows and (stop == start or values[ranked[stop]] == values[ranked[start]]):
                tied_positives += weight[ranked[stop]] * positive[ranked[stop]]
                tied += weight[ranked[stop]]
                stop += 1
            beaten = (negatives_below + (tied - tied_positives) / 2) / negatives
            beating = 1 - (positives_below + tied_positives / 2) / positives
            for place in range(start, stop):
                placed[ranked[place]] = beating + positive[ranked[place]] * (beaten - beating)
            area += tied_positives * beaten / positives
            negatives_below, positives_below = negatives_below + tied - tied_positives, positives_below + tied_positives
            start = stop
        per_negative, per_positive = total / negatives, total / positives
        for row in range(n_rows):
            placed[row] = area + (placed[row] - area) * (per_negative + positive[row] * (per_positive - per_negative))


def with_ties(outputs: Array) -> Array:
    """To twelve digits. A shortcut adds trees up in another order, which would part rows that the model ties."""
    bits = np.ascontiguousarray(outputs, dtype=np.float64).view(np.int64)
    return np.asarray(((bits + 2**11) & -(2**12)).view(np.float64))


def _auc(truth: Truth, outputs: Array) -> Array:
    by_class: list[Array] = []
    for label in [1] if outputs.shape[-1] == 1 else range(truth.n_classes):
        if 0 < truth.rates[label] < 1:
            scores = with_ties(outputs[..., min(label, outputs.shape[-1] - 1)])
            by_class.append(np.empty(scores.shape))
            _placements(scores, scores.argsort(axis=1), (truth.y == label).astype(float), truth.weight, by_class[-1])
    if len(by_class) == 1:
        return by_class[0]
    return np.asarray(np.mean(by_class, axis=0)) if by_class else np.full(outputs.shape[:2], 0.5)


def _from_confusion(score: Callable[[Array, Array, Array], Array], truth: Truth, outputs: Array) -> Array:
    """For scores of each class's hits, actual and predicted shares; a row's term is how it moves the score."""
    k, labels = truth.n_classes, truth.labels(outputs).astype(np.intp)
    hit = labels == truth.y
    share = truth.weight / truth.weight.sum()
    hits = np.array([np.bincount(truth.y, share * row, k) for row in hit])
    predicted = np.array([np.bincount(row, share, k) for row in labels])
    totals = np.stack([hits, np.broadcast_to(truth.rates, hits.shape), predicted])
    value, slopes, step = score(*totals), np.empty_like(totals), 1e-7
    for which, label in np.ndindex(3, k):
        nudged = totals.copy()
        nudged[which, :, label] += step * (totals[1:, :, label].sum(axis=0) > 0)
        slopes[which, :, label] = (score(*nudged) - value) / step
    pull = slopes[0][:, truth.y] * hit + slopes[1][:, truth.y] + np.take_along_axis(slopes[2], labels, axis=1)
    return np.asarray(pull + (value - pull @ share)[:, None])


def _ratio(top: Array, bottom: Array) -> Array:
    return np.asarray(top / np.where(bottom > 0, bottom, 1))


def _averaged(name: str, average: str | int, hits: Array, actual: Array, predicted: Array) -> Array:
    bottom = {"precision": predicted, "recall": actual, "f1": (actual + predicted) / 2}[name]
    by_class = _ratio(hits, bottom)
    if isinstance(average, int):
        return by_class[:, average]
    weights = {"_weighted": actual, "_macro": actual + predicted > 0, "_present": actual > 0}[average]
    return np.asarray(np.average(by_class, axis=1, weights=weights))


def _of_positive_class(name: str, truth: Truth, outputs: Array) -> Array:
    return _from_confusion(partial(_averaged, name, truth.positive), truth, outputs)


VALUE_SCORES: dict[str, Terms] = {
    "r2": _r2,
    "neg_mean_squared_error": _squared_error,
    "neg_root_mean_squared_error": _root_squared_error,
    "neg_mean_absolute_error": lambda truth, outputs: -np.abs(outputs[..., 0] - truth.y),
}
CLASS_SCORES: dict[str, Terms] = {
    "accuracy": lambda truth, outputs: (truth.labels(outputs) == truth.y).astype(float),
    "balanced_accuracy": partial(_from_confusion, partial(_averaged, "recall", "_present")),
    "roc_auc_ovr": _auc,
    **{
        name + average: partial(_from_confusion, partial(_averaged, name, average))
        for name in ("precision", "recall", "f1")
        for average in ("_macro", "_weighted")
    },
}
BINARY_SCORES: dict[str, Terms] = {
    "roc_auc": _auc,
    **{name: partial(_of_positive_class, name) for name in ("precision", "recall", "f1")},
}
PROBABILITY_SCORES: dict[str, Terms] = {"neg_log_loss": _log_likelihood, "neg_brier_score": _brier}


def terms_for(name: Score, truth: Truth) -> Terms | None:
    """None for a score that only its own scorer can give."""
    if not isinstance(name, str):
        return None
    known = VALUE_SCORES if not truth.n_classes else CLASS_SCORES
    if truth.n_classes == 2:
        known = known | BINARY_SCORES
    if truth.n_classes and truth.calibration is None:
        known = known | PROBABILITY_SCORES
    return negative_loss if name == truth.family.name else known.get(name)

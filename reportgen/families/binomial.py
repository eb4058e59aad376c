"""Losses of predicted probabilities."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.arrays import Array
from reportgen.families import plain_scores
from reportgen.families.deviance import Deviance, Standardised
from reportgen.families.family import ROWS_PER_EVENT, Family
from reportgen.families.links import LOGIT
from reportgen.report.results import LossName, Task

# Blending in a little of the base rate keeps one confident mistake from outweighing all other rows.
BLEND = 0.01
LEAST_VARIANCE = 1e-6
LEAST_FRACTION = 1e-9
MOST_CLASSES_FOR_AUC = 10


class Binomial(Family, Deviance):
    link = LOGIT

    @property
    def curvature_follows_fit(self) -> bool:
        return True

    def intercept(self, y: Array, weight: Array, offset: Array) -> float:
        mean = np.average(y, weights=weight)
        if offset.any() and 0 < mean < 1:
            return Deviance.intercept(self, y, weight, offset)
        return float(self.link.forward(mean))

    def standardised(self, y: Array, offset: Array) -> Standardised:
        return Standardised(self, y.astype(float), offset)

    def without_offset(self, y: Array, weight: Array, offset: Array) -> None:
        return None

    def events(self, y: Array) -> float | None:
        return float(min(y.sum(), len(y) - y.sum())) if y.min() == 0 or y.max() == 1 else None

    def deviance(self, y: Array, eta: Array) -> Array:
        """Twice the cross entropy, in a form that cannot overflow."""
        eta = eta.astype(float)
        return np.asarray(2 * (np.maximum(eta, 0) - y * eta + np.log1p(np.exp(-np.abs(eta)))))

    def curvature(self, y: Array, eta: Array) -> Array:
        chance = self.link.inverse(eta)
        return np.asarray(np.maximum(chance * (1 - chance), LEAST_VARIANCE))


@dataclass(frozen=True)
class LogLoss(Binomial):
    """The target holds class positions. The reference learner asks yes-or-no questions of it."""

    classes: int = 2
    leak_threshold = 0.8
    dispersion_is_one = True

    @property
    def name(self) -> LossName:
        return "log_loss"

    @property
    def has_familiar_score(self) -> bool:
        return True

    @property
    def n_classes(self) -> int:
        return self.classes

    @property
    def task(self) -> Task:
        return "binary" if self.classes == 2 else "multiclass"

    def loss(self, y: Array, predicted: Array, average: Array) -> Array:
        return np.asarray(-np.log((1 - BLEND) * true_class_probability(predicted, y) + BLEND * average[y]))

    def average(self, y: Array, weight: Array) -> Array:
        totals = np.bincount(y, weight, minlength=self.classes)
        return np.asarray(totals / totals.sum())

    def constant(self, y: Array, weight: Array, offset: Array) -> Array:
        if offset.any():
            return super().constant(y, weight, offset)
        rates = self.average(y, weight)
        return np.tile(rates[1:] if self.classes == 2 else rates, (len(y), 1))

    def effective_rows(self, y: Array) -> float:
        return min(len(y), ROWS_PER_EVENT * (len(y) - int(np.bincount(y).max())))

    def familiar_scores(self, has_ranks: bool) -> list[str]:
        if not has_ranks or self.classes > MOST_CLASSES_FOR_AUC:
            return ["accuracy"]
        return ["accuracy", "roc_auc" if self.classes == 2 else "roc_auc_ovr"]

    def plain_scores(self, y: Array, predicted: Array, constant: Array, weight: Array) -> dict[str, float]:
        return {}


@dataclass(frozen=True)
class Fractional(Binomial):
    """Cross entropy against a target between 0 and 1, less the target's own entropy (Papke and Wooldridge 1996)."""

    @property
    def name(self) -> LossName:
        return "cross_entropy"

    def loss(self, y: Array, predicted: Array, average: Array) -> Array:
        chance = np.clip(predicted[..., 0], LEAST_FRACTION, 1 - LEAST_FRACTION)
        return self.deviance(y, self.link.forward(chance)) / 2

    def deviance(self, y: Array, eta: Array) -> Array:
        return np.asarray(super().deviance(y, eta) - 2 * (special.entr(y) + special.entr(1 - y)))

    def impossible(self, y: Array) -> tuple[Array, str]:
        return (y < 0) | (y > 1), "from 0 to 1"

    def plain_scores(self, y: Array, predicted: Array, constant: Array, weight: Array) -> dict[str, float]:
        return plain_scores.typical_error(y, predicted, weight)


def true_class_probability(probabilities: Array, y: Array) -> Array:
    """`probabilities` ends in (rows, classes), or in (rows, 1) for the positive class of two."""
    if probabilities.shape[-1] == 1:
        return np.asarray(probabilities[..., 0] * (2.0 * y - 1) + (1.0 - y))
    return probabilities[..., np.arange(len(y)), y]

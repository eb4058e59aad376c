"""Losses of predicted probabilities."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array
from reportgen.families.family import Deviance, Family, Standardised
from reportgen.families.links import LOGIT
from reportgen.report.results import Task

# Blending in a little of the base rate keeps one confident mistake from outweighing all other rows.
BLEND = 0.01
LEAST_VARIANCE = 1e-6
# Each row outside the commonest class is worth about this many. Checked on `rare_and_skewed` in benchmarks/cases.py.
ROWS_PER_EVENT = 3
MOST_CLASSES_FOR_AUC = 10


class Binomial(Family, Deviance):
    link = LOGIT

    def intercept(self, y: Array, weight: Array) -> float:
        return float(self.link.forward(np.average(y, weights=weight)))

    def standardised(self, y: Array) -> Standardised:
        return Standardised(self, y.astype(float), 0.5)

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
    name = "log_loss"
    leak_threshold = 0.8
    dispersion_is_one = True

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

    def constant(self, y: Array, weight: Array) -> Array:
        rates = self.average(y, weight)
        return np.tile(rates[1:] if self.classes == 2 else rates, (len(y), 1))

    def effective_rows(self, y: Array) -> float:
        return min(len(y), ROWS_PER_EVENT * (len(y) - int(np.bincount(y).max())))

    def familiar_scores(self, has_ranks: bool) -> list[str]:
        if not has_ranks or self.classes > MOST_CLASSES_FOR_AUC:
            return ["accuracy"]
        return ["accuracy", "roc_auc" if self.classes == 2 else "roc_auc_ovr"]

    def events(self, y: Array) -> float:
        return float(min(y.sum(), len(y) - y.sum()))


def true_class_probability(probabilities: Array, y: Array) -> Array:
    """`probabilities` ends in (rows, classes), or in (rows, 1) for the positive class of two."""
    if probabilities.shape[-1] == 1:
        return np.asarray(probabilities[..., 0] * (2.0 * y - 1) + (1.0 - y))
    return probabilities[..., np.arange(len(y)), y]

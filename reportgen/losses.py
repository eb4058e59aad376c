"""Per-row losses, and the sampling variance of their sums."""

import numpy as np
from scipy import special

from reportgen.arrays import Array

# Blending in a little of the base rate keeps one confident mistake from outweighing all other rows.
BLEND = 0.01


def class_rates(y: Array, weight: Array, n_classes: int) -> Array:
    totals = np.bincount(y, weight, minlength=n_classes)
    rates: Array = totals / totals.sum()
    return rates


def true_class_probability(probabilities: Array, y: Array) -> Array:
    """`probabilities` ends in (rows, classes), or in (rows, 1) for the positive class of two."""
    if probabilities.shape[-1] == 1:
        return np.asarray(probabilities[..., 0] * (2.0 * y - 1) + (1.0 - y))
    return probabilities[..., np.arange(len(y)), y]


def unit_variance(influence: Array, units: Array) -> float:
    """Variance of a sum of centred per-row terms, when only whole units are independent."""
    sums = np.bincount(units, influence)
    return float(sums @ sums) * len(sums) / max(len(sums) - 1, 1)


def total_and_variance(values: Array, weight: Array, units: Array) -> tuple[float, float]:
    total = float(values @ weight)
    return total, unit_variance(weight * (values - total / weight.sum()), units)


def interval_reach(n_units: int) -> float:
    """Standard errors from an estimate to either end of its 95% interval."""
    return float(special.stdtrit(max(n_units - 1, 1), 0.975))

"""Figures in the target's own units, for readers who have never met a deviance."""

import numpy as np

from reportgen.arrays import Array, weighted_quantile


def typical_error(y: Array, predicted: Array, weight: Array) -> dict[str, float]:
    return {"typical_error": float(np.sqrt(np.average((y - predicted) ** 2, weights=weight)))}


def median_error(y: Array, predicted: Array, weight: Array) -> dict[str, float]:
    return {"median_error": weighted_quantile(np.abs(y - predicted), weight, 0.5)}


def relative_error(y: Array, predicted: Array, weight: Array) -> dict[str, float]:
    return {"relative_error": weighted_quantile(np.abs(predicted / y - 1), weight, 0.5)}


def lift(y: Array, predicted: Array, constant: Array, weight: Array) -> dict[str, float]:
    """The outcome in the tenths that are ranked highest and lowest, as multiples of the average. Ties are shared."""
    place = np.unique(predicted / constant, return_inverse=True)[1]
    expected, actual = (np.append(0, np.cumsum(np.bincount(place, weight * values))) for values in (constant, y))
    if not actual[-1]:
        return {"top_tenth": 1.0, "bottom_tenth": 1.0}
    first, all_but_last = np.interp([0.1, 0.9], expected / expected[-1], actual / actual[-1])
    return {"top_tenth": float(10 * (1 - all_but_last)), "bottom_tenth": float(10 * first)}

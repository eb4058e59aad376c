"""Losses whose best prediction is the mean of an amount."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.arrays import Array
from reportgen.families import plain_scores
from reportgen.families.deviance import Deviance, Standardised
from reportgen.families.family import ROWS_PER_EVENT, Family
from reportgen.families.links import LOG, TINY
from reportgen.report.results import LossName

# A prediction of zero or less would cost infinity, and counts as this part of the average instead.
LEAST_PREDICTION = 1e-6
# Standardised means stay within e to this power, so that no step of a fit can overflow.
LARGEST_LOG = 30


@dataclass(frozen=True)
class SquaredError(Family, Deviance):
    is_quadratic = True

    @property
    def name(self) -> LossName:
        return "squared_error"

    @property
    def has_familiar_score(self) -> bool:
        return True

    def loss(self, y: Array, predicted: Array, average: Array) -> Array:
        return self.deviance(y, predicted[..., 0])

    def intercept(self, y: Array, weight: Array, offset: Array) -> float:
        return float(np.average(y - offset, weights=weight))

    def standardised(self, y: Array, offset: Array) -> Standardised:
        rest = y - offset
        mean, spread = float(rest.mean()), float(rest.std()) or 1
        return Standardised(self, (y - mean) / spread, offset / spread, mean, spread)

    def plain_scores(self, y: Array, predicted: Array, constant: Array, weight: Array) -> dict[str, float]:
        return plain_scores.typical_error(y, predicted, weight)

    def deviance(self, y: Array, eta: Array) -> Array:
        return np.asarray(np.square(eta - y))

    def curvature(self, y: Array, eta: Array) -> Array:
        return np.ones(len(eta))


@dataclass(frozen=True)
class Tweedie(Family, Deviance):
    """The variance grows as the mean to this power: 1 is Poisson, 2 is gamma (Jørgensen 1987)."""

    power: float
    link = LOG

    @property
    def name(self) -> LossName:
        return "poisson" if self.power == 1 else "gamma" if self.power == 2 else "tweedie"

    @property
    def parameter(self) -> float | None:
        return self.power if self.name == "tweedie" else None

    def _unit_deviance(self, y: Array, mean: Array) -> Array:
        p = self.power
        if p == 1:
            return np.asarray(2 * (special.xlogy(y, y) - y * np.log(mean) - y + mean))
        if p == 2:
            return np.asarray(2 * (np.log(mean / y) + y / mean - 1))
        return np.asarray(2 * (y ** (2 - p) / ((1 - p) * (2 - p)) + mean ** (1 - p) * (mean / (2 - p) - y / (1 - p))))

    def loss(self, y: Array, predicted: Array, average: Array) -> Array:
        return self._unit_deviance(y, np.maximum(predicted[..., 0], max(LEAST_PREDICTION * average[0], 1e-100)))

    def impossible(self, y: Array) -> tuple[Array, str]:
        return (y < 0, "zero or more") if self.power < 2 else (y <= 0, "above zero")

    def without_offset(self, y: Array, weight: Array, offset: Array) -> tuple[Array, Array]:
        return y * np.exp(-offset), weight * np.exp((2 - self.power) * offset)

    def intercept(self, y: Array, weight: Array, offset: Array) -> float:
        rates, exposure = self.without_offset(y, weight, offset)
        return float(np.log(max(np.average(rates, weights=exposure), TINY)))

    def standardised(self, y: Array, offset: Array) -> Standardised:
        mean = float(y.mean()) or 1.0
        return Standardised(self, y / mean, offset - offset.mean(), np.log(mean))

    def occurred(self, y: Array) -> Array | None:
        return y > 0 if y.min() == 0 else None

    def effective_rows(self, y: Array) -> float:
        return min(len(y), ROWS_PER_EVENT * int(np.count_nonzero(y)))

    def plain_scores(self, y: Array, predicted: Array, constant: Array, weight: Array) -> dict[str, float]:
        return plain_scores.lift(y, predicted, constant, weight)

    @property
    def curvature_is_exact(self) -> bool:
        return self.power == 1

    @property
    def curvature_follows_fit(self) -> bool:
        return self.power != 2

    def deviance(self, y: Array, eta: Array) -> Array:
        return self._unit_deviance(y, _mean_to_the(1, eta))

    def score(self, y: Array, eta: Array) -> Array:
        return np.asarray((y - _mean_to_the(1, eta)) * _mean_to_the(1 - self.power, eta))

    def curvature(self, y: Array, eta: Array) -> Array:
        return _mean_to_the(2 - self.power, eta)

    def events(self, y: Array) -> float | None:
        return float(np.count_nonzero(y)) if y.min() == 0 else None


def _mean_to_the(power: float, eta: Array) -> Array:
    return np.asarray(np.exp(power * np.clip(eta, -LARGEST_LOG, LARGEST_LOG, dtype=float)))


def tweedie(power: float) -> Family | str:
    """As the libraries mean it, where a power of 0 is squared error."""
    return SquaredError() if power == 0 else Tweedie(float(power)) if power >= 1 else f"Tweedie, power {power:g}"

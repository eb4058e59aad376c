"""Losses whose best prediction is the mean."""

from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array
from reportgen.families.family import Deviance, Family, Standardised


@dataclass(frozen=True)
class SquaredError(Family, Deviance):
    name = "squared_error"
    is_quadratic = True

    def loss(self, y: Array, predicted: Array, average: Array) -> Array:
        return self.deviance(y, predicted[..., 0])

    def intercept(self, y: Array, weight: Array) -> float:
        return float(np.average(y, weights=weight))

    def standardised(self, y: Array) -> Standardised:
        mean, spread = float(y.mean()), float(y.std()) or 1
        return Standardised(self, (y - mean) / spread, float(y.var()), mean, spread)

    def deviance(self, y: Array, eta: Array) -> Array:
        return np.asarray(np.square(eta - y))

    def curvature(self, y: Array, eta: Array) -> Array:
        return np.ones(len(eta))

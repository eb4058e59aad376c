"""Losses that grow only in proportion to a large error, so that outliers cannot dominate them."""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reportgen.arrays import Array, weighted_quantile
from reportgen.families import plain_scores
from reportgen.families.deviance import Deviance, Standardised
from reportgen.families.family import ROWS_PER_EVENT, Family
from reportgen.families.links import IDENTITY
from reportgen.report.results import LossName

# The corner is rounded over as many rows as lie beyond the quantile, but at most this part of them all, and over at
# least this part of a typical residual. Checked on `upper_quantile`, `median_of_skewed` and `outliers` in benchmarks/.
MOST_ROUNDED, LEAST_WIDTH = 0.35, 0.05
# Once the fit is this close on the standardised scale, it is as good as exact.
LEAST_SPREAD = 1e-3


class Robust(Family):
    """Each of these is a multiple of the pinball loss, whose corner may be rounded."""

    # 95% of a squared error is 78% of an absolute one.
    leak_threshold = 0.78

    @property
    @abstractmethod
    def pinball(self) -> tuple[float, float]:
        """The quantile, and the half-width of the rounding."""

    def loss(self, y: Array, predicted: Array, average: Array) -> Array:
        return _pinball(y - predicted[..., 0], *self.pinball)

    def intercept(self, y: Array, weight: Array, offset: Array) -> float:
        level, width = self.pinball
        if not width:
            return weighted_quantile(y - offset, weight, level)
        return RoundedPinball(level, width, np.full(len(y), width), np.ones(len(y))).intercept(y, weight, offset)

    def standardised(self, y: Array, offset: Array) -> Standardised:
        level, width = self.pinball
        centre = float(np.quantile(y - offset, level))
        residual = y - offset - centre
        spread = float(np.median(np.abs(residual[residual != 0]))) if residual.any() else 1.0
        ones = np.ones(len(y))
        rounded = RoundedPinball(level, width / spread, ones, ones).resized(residual / spread, ones)
        return Standardised(rounded, (y - centre) / spread, offset / spread, centre, spread)

    def from_means(self, y: Array, means: Array, weight: Array) -> Array:
        return means + self.intercept(y, weight, means)

    def effective_rows(self, y: Array) -> float:
        level = self.pinball[0]
        return len(y) * min(1, ROWS_PER_EVENT * min(level, 1 - level))

    def plain_scores(self, y: Array, predicted: Array, constant: Array, weight: Array) -> dict[str, float]:
        return plain_scores.median_error(y, predicted, weight)


@dataclass(frozen=True)
class Quantile(Robust):
    level: float

    @property
    def name(self) -> LossName:
        return "quantile"

    @property
    def parameter(self) -> float:
        return self.level

    @property
    def pinball(self) -> tuple[float, float]:
        return self.level, 0

    def plain_scores(self, y: Array, predicted: Array, constant: Array, weight: Array) -> dict[str, float]:
        return {"coverage": float(np.average(y <= predicted, weights=weight))}


@dataclass(frozen=True)
class AbsoluteError(Robust):
    @property
    def name(self) -> LossName:
        return "absolute_error"

    @property
    def pinball(self) -> tuple[float, float]:
        return 0.5, 0

    def loss(self, y: Array, predicted: Array, average: Array) -> Array:
        return 2 * super().loss(y, predicted, average)


@dataclass(frozen=True)
class Huber(Robust):
    """Half the squared error up to `delta`, and a straight line from there (Huber 1964)."""

    delta: float

    @property
    def name(self) -> LossName:
        return "huber"

    @property
    def parameter(self) -> float:
        return self.delta

    @property
    def pinball(self) -> tuple[float, float]:
        return 0.5, self.delta

    def loss(self, y: Array, predicted: Array, average: Array) -> Array:
        return 2 * self.delta * super().loss(y, predicted, average)


def quantile(level: float) -> Family:
    return AbsoluteError() if level == 0.5 else Quantile(float(level))


def _pinball(residual: Array, level: float, width: Array | float) -> Array:
    size = np.abs(residual)
    if np.any(width):
        size = np.where(size < width, residual**2 / (2 * width), size - width / 2)
    return np.asarray((level - 0.5) * residual + size / 2)


@dataclass(frozen=True, eq=False)
class RoundedPinball(Deviance):
    """The pinball loss convolved with a uniform kernel (Fernandes, Guerre and Horta 2021), so that it has a curvature.

    Each row's width follows the size of its noise, as in a location-scale model.
    """

    level: float
    least_width: float
    width: Array
    chance_inside: Array  # in proportion to each row's chance of a residual within its width
    rounded_off: float = 0.0  # changes no fit, but keeps the loss that remains, and so the margin, at its true size
    link = IDENTITY
    depends_on_noise = True

    @property
    def curvature_is_exact(self) -> bool:
        return False

    def deviance(self, y: Array, eta: Array) -> Array:
        return 2 * (_pinball(y - eta, self.level, self.width) + self.rounded_off)

    def score(self, y: Array, eta: Array) -> Array:
        return np.asarray(self.level - 0.5 + np.clip((y - eta) / self.width, -1, 1) / 2)

    def curvature(self, y: Array, eta: Array) -> Array:
        """The residuals' density at zero, by Powell's (1991) kernel estimate pooled over the rows."""
        inside = max(int(np.count_nonzero(np.abs(y - eta) < self.width)), 1)
        return np.asarray(self.chance_inside * (inside / self.chance_inside.sum()) / (2 * self.width))

    def _bracket(self, ends: Array) -> tuple[float, float]:
        return (ends - self.width).min(), (ends + self.width).max()

    def on_rows(self, rows: Array) -> Self:
        return replace(self, width=self.width[rows], chance_inside=self.chance_inside[rows])

    def resized(self, residual: Array, spread: Array) -> Self:
        sizes = np.abs(residual) / spread
        typical = max(float(np.median(sizes)), LEAST_SPREAD)
        rounded = float(np.quantile(sizes, min(self.level, 1 - self.level, MOST_ROUNDED)))
        width = np.maximum(max(rounded, LEAST_WIDTH * typical) * spread, self.least_width)
        off = float(np.mean(_pinball(residual, self.level, self.least_width) - _pinball(residual, self.level, width)))
        return replace(self, width=width, chance_inside=1 - 0.5 ** (width / (typical * spread)), rounded_off=off)

"""Estimates, and the sampling variance of sums over rows of which only whole units are independent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.arrays import Array
from reportgen.report.results import Interval


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float
    n_units: int

    @property
    def half_width(self) -> float:
        return critical_value(self.n_units) * math.sqrt(self.variance)

    @property
    def low(self) -> float:
        return self.value - self.half_width

    @property
    def high(self) -> float:
        return self.value + self.half_width

    @property
    def z(self) -> float:
        return self.value / math.sqrt(self.variance) if self.variance > 0 else 0.0

    @property
    def p_value(self) -> float:
        """Of a one-sided t test."""
        return float(special.stdtr(max(self.n_units - 1, 1), -self.z)) if self.variance > 0 else 1.0

    def interval(self, per: float = 1.0) -> Interval:
        return Interval(estimate=self.value / per, low=self.low / per, high=self.high / per)


def pooled(estimates: Sequence[Estimate], shares: Array) -> Estimate:
    """Over folds with separate rows."""
    values, variances = np.array([(one.value, one.variance) for one in estimates]).T
    return Estimate(float(shares @ values), float(shares**2 @ variances), sum(one.n_units for one in estimates))


def unit_variance(influence: Array, units: Array) -> float:
    """The cluster-robust variance of a sum of centred per-row terms."""
    sums = np.bincount(units, influence)
    return float(sums @ sums) * len(sums) / max(len(sums) - 1, 1)


def total_of(values: Array, units: Array) -> Estimate:
    return Estimate(float(values.sum()), unit_variance(values - values.mean(), units), int(units.max()) + 1)


def critical_value(n_units: int) -> float:
    """Student's t for a 95% interval."""
    return float(special.stdtrit(max(n_units - 1, 1), 0.975))

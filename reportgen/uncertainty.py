"""Estimates, and the sampling variance of sums over rows of which only whole units are independent."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from reportgen.arrays import Array
from reportgen.report.results import Interval

NORMAL_KURTOSIS = 3


@dataclass(frozen=True)
class Estimate:
    value: float
    variance: float
    n_units: float  # the effective number
    third_moment: float = 0.0
    largest_term: float = 0.0  # the most that one unit adds
    shuffle_variance: float = 0.0  # at most this much of the variance would go with more shuffles

    @property
    def half_width(self) -> float:
        return _critical_value(self.n_units) * math.sqrt(self.variance)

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
        """A sample that misses the rare large terms has a low sum, and shows too little variance and skew.

        So the upper end is that of a sample with its largest term once more (Fay and Feuer 1997), and has the
        Cornish-Fisher term of a studentised mean (Johnson 1978).
        """
        t, extra = _critical_value(self.n_units), self.largest_term
        variance, third_moment = self.variance + extra**2, max(self.third_moment + extra**3, 0)
        lean = third_moment / variance * (2 * t * t + 1) / 6 if variance > 0 else 0.0
        high = self.value + extra + t * math.sqrt(variance) + lean
        return Interval(estimate=self.value / per, low=self.low / per, high=high / per)


def pooled(estimates: Sequence[Estimate], shares: Array) -> Estimate:
    """Over folds with separate rows."""
    values, variances, thirds = np.array([(one.value, one.variance, one.third_moment) for one in estimates]).T
    n_units = sum(one.n_units for one in estimates)
    largest = float(np.max(shares * [one.largest_term for one in estimates]))
    return Estimate(float(shares @ values), float(shares**2 @ variances), n_units, float(shares**3 @ thirds), largest)


def with_error(value: float, influence: Array, units: Array) -> Estimate:
    """An estimate whose error is a sum of centred per-row terms, with its cluster-robust variance.

    Where a few units dominate that variance it is itself uncertain, and rests on fewer (Satterthwaite 1946).
    """
    terms = np.bincount(units, influence)
    squares = np.square(terms)
    n_units, total = len(squares), float(squares.sum())
    effective = NORMAL_KURTOSIS / float(np.square(squares / total).sum()) if total > 0 else n_units
    variance = total * n_units / max(n_units - 1, 1)
    return Estimate(value, variance, min(effective, n_units), float(squares @ terms), float(terms.max(initial=0)))


def total_of(values: Array, units: Array) -> Estimate:
    return with_error(float(values.sum()), values - values.mean(), units)


def _critical_value(n_units: float) -> float:
    """Student's t for a 95% interval."""
    return float(special.stdtrit(max(n_units - 1, 1), 0.975))

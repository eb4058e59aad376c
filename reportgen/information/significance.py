"""How large a fall in deviance is, given how much of it chance alone would give."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import sparse, special

from reportgen.arrays import Array

# The tails of a 95% interval. The lower is kept small, so that an effect has to be clear before zero is ruled out.
LOWER_TAIL, UPPER_TAIL = 0.005, 0.025
FAMILY_WISE, POWER = 0.05, 0.8
# The F test for few units is tried only below this p-value for independent rows; it keeps this part of its level and
# of its units. Checked on `few_uneven_sites` and `rare_but_decisive`.
STRIKING, F_TEST_PART, F_TEST_UNITS = 1e-4, 1 / 4, 1 / 2


@dataclass(frozen=True)
class Statistic:
    """A fall in deviance, with its mean and variance where there is no effect."""

    value: float = 0.0
    null_mean: float = 0.0
    null_variance: float = 0.0
    dispersion: float = 0.0  # what one full degree of freedom adds by chance, if rows are independent
    n_terms: float = 0.0  # the degrees of freedom if rows were independent
    n_units: float = 1e9  # how many equally informative units the variance rests on

    def __add__(self, other: "Statistic") -> "Statistic":
        return Statistic(
            self.value + other.value,
            self.null_mean + other.null_mean,
            self.null_variance + other.null_variance,
            max(self.dispersion, other.dispersion),
            self.n_terms + other.n_terms,
            min(self.n_units, other.n_units),
        )

    def scaled(self, factor: float) -> "Statistic":
        moments = self.value * factor, self.null_mean * factor, self.null_variance * factor**2
        return Statistic(*moments, self.dispersion * factor, self.n_terms, self.n_units)

    @property
    def empty(self) -> bool:
        return self.null_mean <= 1e-12 or self.null_variance <= 2e-24

    @property
    def scale(self) -> float:
        """Satterthwaite (1946): the statistic is about scale × χ²(degrees)."""
        return self.null_variance / (2 * self.null_mean)

    @property
    def degrees(self) -> float:
        return 2 * self.null_mean**2 / self.null_variance

    @property
    def gain(self) -> float:
        return self.value - self.null_mean

    @property
    def variance(self) -> float:
        """Of the gain, if it is as large as it looks."""
        return self.null_variance + (0 if self.empty else 4 * self.scale * max(self.gain, 0))

    @property
    def p_value(self) -> float:
        if self.empty:
            return 1.0
        # Next to an exact copy there is almost nothing left to test, and rounding must not pass for an effect:
        # the value has to be significant as one full degree of freedom too.
        value = max(self.value, 0)
        return float(
            max(special.chdtrc(max(self.degrees, 1), value / self.scale), special.chdtrc(1, value / self.dispersion))
        )

    @property
    def significant_if_independent(self) -> bool:
        return not self.empty and special.chdtrc(max(self.n_terms, 1), max(self.value, 0) / self.dispersion) < STRIKING

    def as_f_test(self) -> "Statistic":
        """Shrunk to the value that a χ² test finds as surprising as an F test, on so few units, finds this one."""
        if self.empty:
            return self
        degrees, scale, free = max(self.degrees, 1), max(self.scale, self.dispersion), self.n_units * F_TEST_UNITS - 1
        p_value = min(special.fdtrc(degrees, free, self.value / scale / degrees) / F_TEST_PART, 1) if free > 0 else 1
        return replace(self, value=float(special.chdtri(degrees, max(p_value, 1e-300))) * scale)

    def bounds(self, upper_tail: float = UPPER_TAIL) -> tuple[float, float]:
        """Of the true gain, by inverting the non-central χ² distribution."""
        if self.empty:
            return 0.0, max(self.value, 0.0)
        observed = max(self.value / self.scale, 0)
        low, high = (_noncentrality(observed, self.degrees, level) for level in (1 - LOWER_TAIL, upper_tail))
        return low * self.scale, high * self.scale

    def detectable(self, alpha: float) -> float:
        """The smallest true gain that would usually be significant at this level."""
        return 0.0 if self.empty else _detectable(round(max(self.degrees, 1), 1), alpha) * self.scale


def _noncentrality(observed: float, degrees: float, level: float) -> float:
    if special.chdtr(degrees, observed) <= level:
        return 0.0
    if observed > 1e4:
        return float(observed - degrees - special.ndtri(level) * np.sqrt(4 * observed - 2 * degrees))
    return float(special.chndtrinc(observed, degrees, level))


@lru_cache(4096)
def _detectable(degrees: float, alpha: float) -> float:
    return _noncentrality(float(special.chdtri(degrees, alpha)), degrees, 1 - POWER)


def level_test(bins: Array, residual: Array, variance: Array, units: Array) -> Statistic:
    """Whether residuals agree within the levels of `bins`, counting only pairs of rows from different units.

    Residuals and variances are already weighted. A level that one unit has to itself shows nothing.
    """
    size = np.maximum(np.bincount(bins, variance), 1e-12)
    scores = residual / np.sqrt(size[bins])
    if units.max() + 1 == len(units):
        cell_level, cell_scores, between_levels = bins, scores, 0.0
    else:
        cells = sparse.csr_array((scores, (units, bins)))
        cell_level, cell_scores = cells.indices, cells.data
        between_levels = _between_levels(cells)
    n_cells = np.bincount(cell_level, minlength=len(size))
    shared = n_cells > 1
    squares = cell_scores * cell_scores
    own, fourth = (np.bincount(cell_level, powers, len(size))[shared] for powers in (squares, squares * squares))
    # With rare events most levels hold none, and their squared residuals alone understate the spread.
    dispersion = float(residual @ residual / variance.sum())
    pairs = 1 - 1 / n_cells[shared]
    spread = max(float((own**2 - fourth).sum()) + between_levels, dispersion**2 * float(pairs.sum()))
    value = float((np.bincount(bins, scores)[shared] ** 2).sum())
    return Statistic(value, float(own.sum()), 2 * spread, dispersion)


def _between_levels(cells: sparse.csr_array) -> float:
    """The spread that comes from units which span several levels."""
    if (np.diff(cells.indptr) ** 2.0).sum() > 2e7:
        products = (cells @ cells.T).power(2).sum()
    else:
        products = (cells.T @ cells).power(2).sum()
    squares = cells.power(2)
    within_units, within_levels = (squares.sum(axis=1) ** 2).sum(), (squares.sum(axis=0) ** 2).sum()
    return max(float(products - within_units - within_levels + squares.power(2).sum()), 0.0)

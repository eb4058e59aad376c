"""The reference learner: an additive model with a booster on top, and what it loses without some variables."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from reportgen.arrays import Array
from reportgen.information.additive import NONE, Additive, Variables
from reportgen.information.booster import Boosted, Booster
from reportgen.information.significance import Statistic
from reportgen.parallel import Workers
from reportgen.problem.problem import Rows
from reportgen.uncertainty import critical_value, total_and_variance, unit_variance

# Cross-fitted losses share their training rows, which at worst doubles the variance of their sum.
CROSS_FITTING = 2.0
# Past this many times its noise, a gain is near enough to normal, and the noise of the total matters too.
# Checked on the coverage of `linear`, `logistic` and `weighted`.
LARGE = 30
# The z-scores at which the booster is kept, and a column of it; and the part of the margin that it must gain.
# Checked on `sharp_shapes` and `almost_exact`.
BOOSTER_GAINS, COLUMN_IS_USED, LEAST_BOOST = 2, 2.5, 0.1
MOST_BOOSTED_COLUMNS = 25
# The two ends of an interval, and the variance for a test.
Bounds = tuple[float, float, float]


@dataclass(frozen=True)
class ShareTest:
    """What is lost without some variables, as a share of all that is explained."""

    estimate: float
    low: float
    high: float
    p_value: float
    statistic: Statistic

    def as_part_of(self, part: float) -> "ShareTest":
        estimate, low, high = (min(value / max(part, 1e-3), 1.0) for value in (self.estimate, self.low, self.high))
        return ShareTest(estimate, low, high, self.p_value, self.statistic)


class Learner:
    def __init__(
        self,
        additive: Additive,
        booster: Booster,
        rows: Rows,
        relatives: list[list[int]],
        margin: float,
        alpha: float,
        workers: Workers,
    ) -> None:
        self.additive, self.booster, self.rows, self.relatives, self.margin = additive, booster, rows, relatives, margin
        self.alpha = alpha
        self._ones = np.ones(len(rows))
        self._gains: dict[tuple[Variables, Variables], Array] = {}
        jobs: list[Callable[[], Any]] = [additive.overall, lambda: booster.run(additive.fits(), booster.readable)]
        overall, trial = workers.map(lambda job: job(), jobs)
        self.overall: Statistic = overall
        self.used, self.unresolved = self._boosted_columns(trial, workers)
        self.boosted = booster.run(additive.fits(), sorted(self.used)).gain
        self.explained = additive.constant_deviance - self._additive_deviance(NONE) + self.boosted
        gain, variance = total_and_variance(self.boosted, self._ones, rows.units)
        self.boost_p_value = _p_value(gain, CROSS_FITTING * variance)
        singles = [frozenset([v]) for v in range(len(relatives))]
        tests = workers.map(additive.test, singles, label="Testing features")
        self.real_gains = {v: additive.measure(singles[v]).gain for v, t in enumerate(tests) if t.p_value < alpha}
        # Among many idle columns, the overall gain is noisier than that of one variable which is known to be real.
        self.total = max(self.overall.gain + gain, 1e-9, *self.real_gains.values())

    def _additive_deviance(self, without: Variables) -> Array:
        return self.additive.row_deviance(fit.eta for fit in self.additive.fits(without))

    def _z(self, values: Array) -> float:
        total, variance = total_and_variance(values, self._ones, self.rows.units)
        return float(total / np.sqrt(variance)) if variance > 0 else 0.0

    def _boosted_columns(self, trial: Boosted, workers: Workers) -> tuple[Variables, dict[int, float]]:
        """The columns that the booster really uses, if it gains out of fold; and what the others may be worth."""
        if self._z(trial.gain) < BOOSTER_GAINS or trial.gain.sum() < LEAST_BOOST * self.margin * self.overall.gain:
            return NONE, {}
        split = self.booster.split_columns(trial)
        losses = workers.map(self.booster.shuffled_loss, split, trial)
        found = {column: float(loss.sum()) for column, loss in zip(split, losses, strict=True)}
        certain = [column for column, loss in zip(split, losses, strict=True) if self._z(loss) > COLUMN_IS_USED]
        used = frozenset(sorted(certain, key=lambda column: -found[column])[:MOST_BOOSTED_COLUMNS])
        # Shuffling costs about twice what dropping does.
        return used, {column: max(loss / 2, 0) for column, loss in found.items() if column not in used}

    def _boost_without(self, without: Variables, offered: Variables) -> Array:
        """The booster's gain when these variables are gone, and their relatives may step in."""
        lost = self.additive.deviance(without) - self.additive.deviance()
        informative = without if lost > self.margin * self.total else without & self.used
        stand_ins = {other for v in informative for other in self.relatives[v][:3]} | (offered if informative else NONE)
        columns = frozenset((self.used | stand_ins) - without) & frozenset(self.booster.readable)
        if columns == self.used and not without & self.used:
            return self.boosted
        key = (without & self.additive.design.adjusted, columns)
        if key not in self._gains:
            self._gains[key] = self.booster.run(self.additive.fits(without), sorted(columns)).gain.astype(np.float32)
        return self._gains[key]

    def share(self, tested: Variables, without: Variables = NONE, learnable: bool = False) -> ShareTest:
        """What is lost without `tested`, once `without` is gone too.

        With `learnable`, the upper bound is on what a model could learn from this many rows. A category of many
        levels needs that: no number of rows that people have could rule out a tiny effect in each level.
        """
        statistic, many_levels = (
            self.additive.measure(tested, without),
            tested.intersection(self.additive.design.levels),
        )
        boosted = self._boost_without(without, tested).astype(float) - self._boost_without(without | tested, NONE)
        extra, extra_variance = total_and_variance(boosted, self._ones, self.rows.units)
        if len(tested) == 1 and many_levels and extra > 0:
            extra = max(extra - max(statistic.gain, 0), 0)  # the additive test and the booster both saw the levels
        gain = statistic.gain + extra
        is_large = not statistic.empty and statistic.gain > LARGE * statistic.scale + statistic.null_mean
        if is_large and tested & self.additive.design.adjusted and not many_levels:
            per_row = self._additive_deviance(without | tested) - self._additive_deviance(without) + boosted
            low, high, variance = self._bounds_by_rows(gain, per_row, extra_variance)
        else:
            low, high, variance = self._bounds_by_chi_square(statistic, extra, extra_variance, learnable)
        p_value = self.additive.p_value(tested, without)
        if extra_variance > 0:
            # An additive gain that the booster wins back from relatives is no effect of the variable's own.
            won_back = low <= 0 and extra < 0 and any(self.relatives[v] for v in tested)
            p_value = min(1.0 if won_back else p_value, 2 * _p_value(gain, variance), 1.0)
        high += sum(self.unresolved.get(v, 0.0) for v in tested)
        estimate = float(np.clip(gain / self.total, 0, 1))
        low, high = np.clip(low / self.total, 0, estimate), np.clip(high / self.total, estimate, 1)
        return ShareTest(estimate, float(low), float(high), p_value, statistic)

    def _bounds_by_rows(self, gain: float, per_row: Array, extra_variance: float) -> Bounds:
        """The delta method for a ratio of two sums over the same rows."""
        variance = total_and_variance(per_row, self._ones, self.rows.units)[1]
        relative = per_row - gain / self.total * self.explained
        spread = unit_variance(relative - relative.mean(), self.rows.units)
        half = critical_value(self.rows.n_units) * np.sqrt(spread + min(spread, extra_variance))
        # A sum of squares is skewed, so the interval leans upwards.
        lean = half**2 / (4 * gain) * max(1 - 2 * gain / self.total, 0) if gain > half else 0.0
        return gain - half + lean, gain + half + lean, variance + min(variance, extra_variance)

    def _bounds_by_chi_square(
        self, statistic: Statistic, extra: float, extra_variance: float, learnable: bool
    ) -> Bounds:
        low, high = statistic.bounds()
        # A luckily small statistic must not clear an effect that the data could not have shown.
        high = max(high, statistic.detectable(0.05))
        if learnable and high > 0:
            high = max(high * high / (high + statistic.null_mean), statistic.gain)
        centre = max(statistic.gain, 0)
        noise = critical_value(self.rows.n_units) * np.sqrt(CROSS_FITTING * extra_variance)
        variance = (0 if statistic.empty else 4 * statistic.scale * centre) + statistic.null_variance
        below, above = np.hypot(centre - low, noise), np.hypot(high - centre, noise)
        return centre + extra - below, centre + extra + above, variance + CROSS_FITTING * extra_variance


def _p_value(total: float, variance: float) -> float:
    return float(special.ndtr(-total / np.sqrt(variance))) if variance > 0 else 1.0

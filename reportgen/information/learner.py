"""The reference learner: an additive model with trees on its residuals, and what it loses without some variables."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from reportgen.arrays import Array
from reportgen.families import Family
from reportgen.information.additive import NONE, Additive, Variables
from reportgen.information.booster import ON_RESIDUALS, Boosted, Booster
from reportgen.information.second_opinion import SecondOpinion
from reportgen.information.significance import Statistic
from reportgen.margin import harmed_class, negligible_share
from reportgen.parallel import Workers
from reportgen.problem.problem import Rows
from reportgen.uncertainty import Estimate, total_of

# Cross-fitted losses share their training rows, which at worst doubles the variance of their sum.
CROSS_FITTING = 2.0
# Past this many times its noise, a gain is near enough to normal, and the noise of the total matters too.
# Checked on the coverage of `linear`, `logistic` and `weighted`.
LARGE = 30
# The z-scores at which the trees on the residuals are kept, and a column of them; and the part of the margin that
# they must gain. Checked on `sharp_shapes` and `almost_exact`.
TREES_GAIN, COLUMN_IS_USED, LEAST_BOOST = 2, 2.5, 0.1
MOST_BOOSTED_COLUMNS = 25


@dataclass(frozen=True)
class ShareTest:
    """What is lost without some variables, as a share of all that is explained."""

    estimate: float
    low: float
    high: float
    p_value: float
    statistic: Statistic
    harmed_class: int | None = None
    variance_of_trees: float = 0.0  # in deviance, like the statistic

    def as_part_of(self, part: float) -> "ShareTest":
        estimate, low, high = (min(value / max(part, 1e-3), 1.0) for value in (self.estimate, self.low, self.high))
        return replace(self, estimate=estimate, low=low, high=high)


class Learner:
    def __init__(
        self,
        additive: Additive,
        booster: Booster,
        rows: Rows,
        family: Family,
        relatives: list[list[int]],
        margin: float,
        alpha: float,
        workers: Workers,
    ) -> None:
        self.additive, self.booster, self.rows, self.relatives, self.alpha = additive, booster, rows, relatives, alpha
        self._several_classes, self._nominal_margin = family.n_classes > 2, margin
        self._gains: dict[tuple[Variables, Variables], Array] = {}
        jobs: list[Callable[[], Any]] = [
            lambda: SecondOpinion(additive, booster),
            additive.overall,
            lambda: self._boosted(NONE, booster.readable),
        ]
        second_opinion, overall, trial = workers.map(lambda job: job(), jobs)
        self.second_opinion: SecondOpinion = second_opinion
        self.overall: Statistic = overall
        self.used = self._used_columns(trial, margin, workers)
        self.boosted = self._boosted(NONE, self.used).gain
        self.explained = additive.constant_deviance - self._additive_deviance(NONE) + self.boosted
        singles = [frozenset([v]) for v in range(len(relatives))]
        tests = workers.map(additive.test, singles, label="Testing features")
        self.real_gains = {v: self._real_size(v, NONE).gain for v, t in enumerate(tests) if t.p_value < alpha}
        # Each of these is known to be explained. Among many idle columns, the first is the noisiest.
        in_levels = sum(sum(self._in_levels(v, NONE)) for v in self.real_gains)
        known = [
            self.overall.gain + max(self.boosted.sum(), in_levels),
            self.second_opinion.trees.gain.sum(),
            *self.real_gains.values(),
        ]
        self.total = max(1e-9, *map(float, known))
        self.remaining = max(float(additive.constant_deviance.sum()) - self.total, 0.0)
        self.margin = negligible_share(margin, self.total, self.remaining)

    def _in_levels(self, variable: int, without: Variables) -> tuple[float, float]:
        """What the test of many levels sees, and what it misses: it cannot see an effect in a level's first row."""
        codes = self.additive.design.levels.get(variable)
        if codes is None:
            return 0.0, 0.0
        seen = max(self.additive.between_levels(variable, without).gain, 0)
        return seen, seen * (len(codes) / max(len(codes) - len(np.unique(codes)), len(codes) / 3) - 1)

    def _real_size(self, variable: int, without: Variables) -> Statistic:
        """Of an effect that is confirmed."""
        statistic = self.additive.measure(frozenset([variable]), without)
        seen, missed = self._in_levels(variable, without)
        return statistic.scaled(1 + missed / max(statistic.gain, seen)) if missed else statistic

    def _additive_deviance(self, without: Variables) -> Array:
        return self.additive.row_deviance(fit.eta for fit in self.additive.fits(without))

    def _boosted(self, without: Variables, columns: Variables) -> Boosted:
        return self.booster.run([fit.eta for fit in self.additive.fits(without)], columns, ON_RESIDUALS)

    def cross_fitted(self, per_row: Array) -> Estimate:
        total = total_of(per_row, self.rows.units)
        return replace(total, variance=CROSS_FITTING * total.variance)

    def _used_columns(self, trial: Boosted, margin: float, workers: Workers) -> Variables:
        """The columns that the trees really use, if they gain out of fold. Idle ones would only add noise."""
        gain = total_of(trial.gain, self.rows.units)
        if gain.z < TREES_GAIN or gain.value < LEAST_BOOST * margin * self.overall.gain:
            return NONE
        split = sorted(trial.columns)
        losses = workers.map(lambda column: total_of(self.booster.shuffled_loss(trial, column), self.rows.units), split)
        certain = {column: loss.value for column, loss in zip(split, losses, strict=True) if loss.z > COLUMN_IS_USED}
        return frozenset(sorted(certain, key=lambda column: -certain[column])[:MOST_BOOSTED_COLUMNS])

    def _boost_without(self, without: Variables, offered: Variables) -> Array:
        """The trees' gain when these variables are gone, and their relatives may step in."""
        lost = self.additive.deviance(without) - self.additive.deviance()
        informative = without if lost > self.margin * self.total else without & self.used
        stand_ins = {other for v in informative for other in self.relatives[v][:3]} | (offered if informative else NONE)
        columns = frozenset((self.used | stand_ins) - without) & self.booster.readable
        if columns == self.used and not without & self.used:
            return self.boosted
        key = (without & self.additive.design.adjusted, columns)
        if key not in self._gains:
            gain = self._boosted(without, columns).gain
            # Where the full model needs no trees, a smaller one keeps them only on the same terms.
            is_kept = self.used or total_of(gain, self.rows.units).z >= TREES_GAIN
            self._gains[key] = (gain if is_kept else 0 * gain).astype(np.float32)
        return self._gains[key]

    def share(self, tested: Variables, without: Variables = NONE, learnable: bool = False) -> ShareTest:
        """What is lost without `tested`, once `without` is gone too: the additive model's loss plus the trees'.

        With `learnable`, the upper bound of an effect that is not confirmed is on what a model could learn from this
        many rows. A category of many levels needs that: no table could rule out a tiny effect in each level.
        """
        statistic, by_level = self.additive.measure(tested, without), tested.intersection(self.additive.design.levels)
        p_value = self.additive.p_value(tested, without)
        if len(tested) == 1 and p_value < self.alpha:
            statistic, learnable = self._real_size(min(tested), without), False
        boosted = self._boost_without(without, tested).astype(float) - self._boost_without(without | tested, NONE)
        per_row = self._additive_deviance(without | tested) - self._additive_deviance(without) + boosted
        trees = self.cross_fitted(boosted)
        if len(tested) == 1 and by_level and trees.value > 0:  # both have seen the same levels
            trees = replace(trees, value=max(trees.value - max(statistic.gain, 0), 0))
        gain = statistic.gain + trees.value
        is_large = not statistic.empty and statistic.gain > LARGE * statistic.scale + statistic.null_mean
        if is_large and tested <= self.additive.design.adjusted and not by_level:
            gain += max(self.additive.hidden_by_overfit(tested, without), 0)
            low, high = self._bounds_by_rows(gain, per_row, trees)
        else:
            low, high = _bounds_by_chi_square(statistic, trees, learnable)
        if trees.variance > 0:
            p_value = min(p_value, 2 * replace(trees, value=gain, variance=statistic.variance + trees.variance).p_value)
        estimate = float(np.clip(gain / self.total, 0, 1))
        low, high = np.clip(low / self.total, 0, estimate), np.clip(high / self.total, estimate, 1)
        # Many variables' chance gains, which are in sample here, would add up to a harm.
        by_class = self._several_classes and len(tested) == 1
        harmed = harmed_class(per_row, self.explained, self.rows.y, self._nominal_margin) if by_class else None
        return ShareTest(estimate, float(low), float(high), p_value, statistic, harmed, trees.variance)

    def lost_by_trees(self, reduced: Boosted, fuller: Boosted | None = None) -> Estimate:
        """As a share: what the trees from scratch lose when they are grown on fewer columns."""
        return self.cross_fitted(((fuller or self.second_opinion.trees).gain - reduced.gain) / self.total)

    def _bounds_by_rows(self, gain: float, per_row: Array, trees: Estimate) -> tuple[float, float]:
        """The delta method for a ratio of two sums over the same rows."""
        relative = per_row - gain / self.total * self.explained
        error = total_of(relative, self.rows.units)
        half = replace(error, variance=error.variance + min(error.variance, trees.variance / CROSS_FITTING)).half_width
        share = gain / self.total
        if not 0 < share < 1 / 2:
            return gain - half, gain + half
        # The error of a small share grows with the share, and that of its log odds hardly does.
        reach = half / (gain * (1 - share))
        low, high = self.total * special.expit(special.logit(share) + np.array([-reach, reach]))
        return low, min(high, gain + 2 * half)  # where a few rows make the whole effect, the odds overshoot


def _bounds_by_chi_square(statistic: Statistic, trees: Estimate, learnable: bool) -> tuple[float, float]:
    low, high = statistic.bounds()
    # A luckily small statistic must not clear an effect that the data could not have shown.
    high = max(high, statistic.detectable(0.05))
    if learnable and high > 0:
        high = max(high * high / (high + statistic.null_mean), statistic.gain)
    centre = max(statistic.gain, 0)
    below, above = np.hypot(centre - low, trees.half_width), np.hypot(high - centre, trees.half_width)
    return centre + trees.value - below, centre + trees.value + above

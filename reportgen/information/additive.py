"""The additive part of the reference learner: which terms it holds, and what it loses without some variables."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.arrays import Array, renumbered
from reportgen.information.glm import Fit, fitted
from reportgen.information.outcomes import Outcome
from reportgen.information.significance import Statistic, level_test
from reportgen.tables.packing import PackedList

Variables = frozenset[int]
NONE: Variables = frozenset()
# Between these p-values a second test may change the answer; outside them it only costs time.
WORTH_A_SECOND_LOOK, SURE = 0.1, 1e-7
# The part of a test's level that goes to the trend alone. Checked on `common_factor` and `cell_images`.
TREND_PART = 0.4
# Under this p-value an effect is sized without counting it as noise. Checked on the coverage of `linear` and `panel`.
CLEAR = 0.01


@dataclass(frozen=True)
class Block:
    """Terms that need all of their owners: one variable's basis, or a product of several variables."""

    owners: Variables
    terms: Array


@dataclass(frozen=True)
class Design:
    bases: PackedList  # a variable's own terms; none for free text or a category of many levels
    levels: dict[int, Array]  # level codes of the categories that have no terms
    adjusted: Variables  # the variables that every fit adjusts for; the rest are tested against them one by one
    products: list[Block]

    def partners(self, variable: int) -> list[int]:
        return sorted(
            {other for block in self.products if variable in block.owners for other in block.owners} - {variable}
        )

    @property
    def blocks(self) -> list[Block]:
        return [Block(frozenset([v]), self.bases[v]) for v in sorted(self.adjusted)] + self.products


class Additive:
    def __init__(self, design: Design, outcomes: list[Outcome], near: "Additive | None" = None) -> None:
        self.design = design
        self.n_rows = design.bases[0].shape[1]
        blocks = design.blocks
        terms = np.concatenate([np.ones((1, self.n_rows), dtype=np.float32), *(block.terms for block in blocks)])
        edges = np.cumsum([1, *(len(block.terms) for block in blocks)])
        self._positions: dict[int, set[int]] = {}
        for block, start, stop in zip(blocks, edges, edges[1:], strict=False):
            for owner in block.owners:
                self._positions.setdefault(owner, set()).update(range(start, stop))
        starts = [fit.eta for fit in near.fits()] if near else [None] * len(outcomes)
        self.glms = [fitted(terms, outcome, start) for outcome, start in zip(outcomes, starts, strict=True)]
        self.outcomes = [glm.outcome for glm in self.glms]
        self._fits: dict[Variables, list[Fit]] = {}
        self._tests: dict[tuple[Variables, Variables, bool], Statistic] = {}
        self._unadjusted_tests: dict[tuple[int, Variables], Statistic] = {}
        self._level_tests: dict[tuple[int, Variables], Statistic] = {}

    def extended(self, blocks: list[Block]) -> "Additive":
        adjusted = self.design.adjusted.union(*(block.owners for block in blocks))
        return Additive(
            replace(self.design, adjusted=adjusted, products=self.design.products + blocks), self.outcomes, self
        )

    def positions(self, variables: Iterable[int]) -> Array:
        return np.array(sorted(set().union(*(self._positions.get(v, ()) for v in variables))), dtype=np.intp)

    def fits(self, without: Variables = NONE) -> list[Fit]:
        key = without & self.design.adjusted
        if key not in self._fits:
            self._fits[key] = [glm.without(self.positions(key)) for glm in self.glms]
        return self._fits[key]

    def deviance(self, without: Variables = NONE) -> float:
        return sum(fit.deviance for fit in self.fits(without))

    def row_deviance(self, etas: Iterable[Array]) -> Array:
        total = np.zeros(self.n_rows)
        for outcome, eta in zip(self.outcomes, etas, strict=True):
            total[outcome.rows] += outcome.deviance(eta)
        return total

    @cached_property
    def constant_deviance(self) -> Array:
        return self.row_deviance(np.full(len(outcome.y), outcome.constant) for outcome in self.outcomes)

    def test(self, tested: Variables, without: Variables = NONE) -> Statistic:
        """What the `tested` variables add to a model that lacks both them and `without`.

        The usual test supposes no effect, and so counts a real one as noise: with few units, or few rows that the
        variable touches, nothing could then be confirmed. There a second test takes the noise from the fuller model.
        """
        found = self._statistic(tested, without, supposing_none=True)
        if found.p_value < SURE or not found.significant_if_independent or not tested & self.design.adjusted:
            return found
        return min(
            found, self._statistic(tested, without, supposing_none=False).as_f_test(), key=lambda one: one.p_value
        )

    def p_value(self, tested: Variables, without: Variables = NONE) -> float:
        """Most effects are mainly a trend, which a test of all terms dilutes. The two share the level (Bonferroni)."""
        whole = self.test(tested, without).p_value
        basis = self.design.bases[min(tested)] if len(tested) == 1 else np.empty(0)
        if len(basis) < 2 or not SURE < whole < WORTH_A_SECOND_LOOK:
            return whole
        trend = self.outside_test(basis[:1], self.fits(without | tested)).p_value
        return min(whole / (1 - TREND_PART), trend / TREND_PART)

    def measure(self, tested: Variables, without: Variables = NONE) -> Statistic:
        """Like `test`, for sizing an effect, which must not be counted as noise once it is clear."""
        is_clear = bool(tested & self.design.adjusted) and self.test(tested, without).p_value < CLEAR
        return self._statistic(tested, without, supposing_none=not is_clear)

    def hidden_by_overfit(self, tested: Variables, without: Variables = NONE) -> float:
        """What the fall in deviance lacks: an effect left out becomes noise, and the other terms fit some of it."""
        fits = zip(self.glms, self.fits(without | tested), self.fits(without), strict=True)
        return sum(glm.extra_overfit(small, large) for glm, small, large in fits)

    def overall(self) -> Statistic:
        """What all the terms together add to a constant."""
        return self._term_statistic(self.design.adjusted, NONE, supposing_none=False)

    def _statistic(self, tested: Variables, without: Variables, supposing_none: bool) -> Statistic:
        key = tested, without, supposing_none
        if key not in self._tests:
            many = sorted(tested.intersection(self.design.levels))
            by_level = (self.between_levels(variable, without) for variable in many)
            self._tests[key] = sum(by_level, self._term_statistic(*key))
        return self._tests[key]

    def between_levels(self, variable: int, without: Variables) -> Statistic:
        """The level test of a category of many levels."""
        key = variable, without & self.design.adjusted
        if key not in self._level_tests:
            self._level_tests[key] = self.level_test(self.design.levels[variable], self.fits(without))
        return self._level_tests[key]

    def _term_statistic(self, tested: Variables, without: Variables, supposing_none: bool) -> Statistic:
        reduced, larger = self.fits(without | tested), self.fits(without)
        noise_from = reduced if supposing_none else larger
        positions = np.setdiff1d(self.positions(tested), self.positions(without))
        total = Statistic()
        for glm, small, large, noise in zip(self.glms, reduced, larger, noise_from, strict=True):
            fall = small.deviance - large.deviance
            # The likelihood ratio holds up near separation; the score test only lends its variance.
            value = max(min(fall, fall + small.penalty - large.penalty), 0.0)
            spread = glm.score_test(replace(noise, active=small.active), glm.terms[positions], positions)
            if supposing_none and not glm.outcome.loss.curvature_is_exact and not spread.empty:
                # The two agree where the curvature is right. The score test holds without that, so it sets the scale.
                spread = spread.scaled(max((value + spread.null_mean) / (spread.value + spread.null_mean), 1))
            total += replace(spread, value=value)
        gone = (without | tested) & self.design.adjusted
        for variable in sorted(tested - self.design.adjusted):
            total += self._unadjusted_test(variable, gone)
        return total

    def _unadjusted_test(self, variable: int, without: Variables) -> Statistic:
        """Remembered, because a wide table's idle variables come up again in every list that holds them."""
        if (variable, without) not in self._unadjusted_tests:
            self._unadjusted_tests[variable, without] = self.outside_test(
                self.design.bases[variable], self.fits(without)
            )
        return self._unadjusted_tests[variable, without]

    def outside_test(self, terms: Array, fits: list[Fit]) -> Statistic:
        tests = (glm.score_test(fit, terms[:, glm.outcome.rows]) for glm, fit in zip(self.glms, fits, strict=True))
        return sum(tests, Statistic())

    def level_test(self, bins: Array, fits: list[Fit], by_row: bool = False) -> Statistic:
        total = Statistic()
        for (outcome, units), glm, fit in zip(self._units, self.glms, fits, strict=True):
            residual, variance = glm.full_residuals if fit is glm.full else glm.residuals(fit)
            total += level_test(bins[outcome.rows], residual, variance, np.arange(len(variance)) if by_row else units)
        return total

    @cached_property
    def _units(self) -> list[tuple[Outcome, Array]]:
        return [(outcome, renumbered(outcome.units)) for outcome in self.outcomes]

    def effect(self, variable: int, without: Collection[int]) -> Array:
        """The coefficients of the variable's curve in a model without these others; none if it has no curve."""
        basis = self.design.bases[variable]
        if variable not in self.design.adjusted or not len(basis):
            return np.empty(0)
        own = self.positions([variable])[: len(basis)]
        return np.asarray(max((fit.beta[own] for fit in self.fits(frozenset(without))), key=np.linalg.norm))

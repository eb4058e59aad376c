"""Where the additive model and the trees from scratch must agree: to confirm a suspect effect, and to rule one out."""

from dataclasses import dataclass, replace
from functools import cached_property

from reportgen.arrays import Array
from reportgen.evidence import Doubt
from reportgen.information.learner import Learner, ShareTest
from reportgen.uncertainty import Estimate

# A variable that the others predict less well than this (R²) cannot mop up their misfit. The misfit is taken to be this
# many times what the trees find of it. Both are checked on the real columns of benchmarks/real_cases.py.
PREDICTABLE, MISFIT_MULTIPLE = 0.1, 2
# One-sided, at 5%.
AGREEMENT = 1.645
# Shuffling a variable costs about twice what dropping it does.
SHUFFLE_MULTIPLE = 2


@dataclass(frozen=True)
class Agreement:
    learner: Learner
    predictability: Array  # each variable's R² from the others
    interactions: float  # the deviance that the additive model's interaction terms remove

    @cached_property
    def misfit(self) -> float:
        """The share that the additive model may be missing.

        The trees find some of it. And interactions are only ever approximated, so as much again as was found of them
        may be left, up to the margin.
        """
        learner, found = self.learner, self.learner.second_opinion.misfit
        by_trees = MISFIT_MULTIPLE * found.gain if found.p_value < learner.alpha else 0.0
        return by_trees / learner.total + min(self.interactions / learner.total, learner.margin)

    def to_confirm(self, variable: int, own: ShareTest) -> tuple[ShareTest, Doubt | None]:
        """A likelihood ratio trusts its model, so a column that goes with the causes can pass it by mending the fit.

        Such a column has to gain more than the misfit, or else the trees too must lose over the margin without it.
        """
        margin, is_suspect = self.learner.margin, self.predictability[variable] >= PREDICTABLE and own.low < self.misfit
        if own.p_value >= self.learner.alpha or not is_suspect or own.harmed_class is not None:
            return own, None
        if own.high > margin:
            trees = self._without(variable)
            if trees.value - AGREEMENT * trees.variance**0.5 > margin:
                return own, None
            own = replace(own, estimate=min(own.estimate, max(trees.value, 0)))
        return replace(own, low=0.0, p_value=1.0), "may_be_misfit"

    def to_rule_out(self, variable: int, own: ShareTest) -> tuple[ShareTest, Doubt | None]:
        """For a variable in which the additive model finds nothing: the trees' finding, if they lean on it."""
        learner = self.learner
        if learner.second_opinion.reliance(variable).low <= SHUFFLE_MULTIPLE * learner.margin * learner.total:
            return own, None
        trees = self._without(variable)
        estimate = min(max(trees.value, own.estimate), 1)
        high = min(max(trees.high, own.high), 1)
        if trees.p_value < learner.alpha and trees.low > learner.margin:
            return replace(own, estimate=estimate, low=min(trees.low, estimate), high=high, p_value=trees.p_value), None
        return replace(own, high=high), "trees_disagree" if own.high < learner.margin else None

    def _without(self, variable: int) -> Estimate:
        """As a share."""
        return self.learner.cross_fitted(self.learner.second_opinion.lost_without(variable) / self.learner.total)

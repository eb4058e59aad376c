"""Where the additive model and the trees from scratch must agree: to confirm a suspect effect, and to rule one out."""

from dataclasses import dataclass, replace

from reportgen.arrays import Array
from reportgen.evidence import SHUFFLE_MULTIPLE, Doubt
from reportgen.information.learner import Learner, ShareTest

# The R² from which a variable can mop up the others' misfit, and from which it can mop up more than shows; and how many
# times what the trees find the misfit is taken to be. All are checked on benchmarks/real_cases.py.
PREDICTABLE, WELL_PREDICTED, MISFIT_MULTIPLE = 0.1, 0.5, 2
# One-sided, at 5%.
AGREEMENT = 1.645


@dataclass(frozen=True)
class Agreement:
    learner: Learner
    predictability: Array  # each variable's R² from the others
    interactions: float  # the deviance that the additive model's interaction terms remove

    def misfit(self, variable: int) -> float:
        """The share of the other variables' effects that the additive model may be missing, and this one mending.

        The trees find some of it. Up to a margin more may go unseen: as much as the interaction terms found, since they
        only approximate, and all of it beside a variable that the others predict well.
        """
        learner, found, r2 = self.learner, self.learner.second_opinion.misfit, self.predictability[variable]
        seen = MISFIT_MULTIPLE * found.gain / learner.total if found.p_value < learner.alpha else 0.0
        unseen = learner.margin if r2 >= WELL_PREDICTED else min(self.interactions / learner.total, learner.margin)
        return seen + unseen if r2 >= PREDICTABLE else 0.0

    def to_confirm(self, variable: int, own: ShareTest) -> tuple[ShareTest, Doubt | None]:
        """A likelihood ratio trusts its model, so a column that goes with the causes can pass it by mending the fit.

        Such a column has to gain more than the misfit, or else the trees too must lose over the margin without it.
        """
        margin, misfit = self.learner.margin, self.misfit(variable)
        at_least = max(own.estimate - AGREEMENT * own.statistic.variance**0.5 / self.learner.total, own.low)
        if own.p_value >= self.learner.alpha or at_least >= misfit or own.harmed_class is not None:
            return own, None
        if own.high > margin:
            trees = self.learner.share_by_trees([variable])
            if trees.value - AGREEMENT * trees.variance**0.5 > margin:
                return own, None
            own = replace(own, estimate=min(own.estimate, max(trees.value, 0)))
        return replace(own, low=0.0, p_value=1.0), "may_be_misfit"

    def to_rule_out(self, variable: int, own: ShareTest) -> tuple[ShareTest, Doubt | None]:
        """For a variable in which the additive model finds nothing: the trees' finding, if they lean on it."""
        learner = self.learner
        if learner.second_opinion.reliance(variable).low <= SHUFFLE_MULTIPLE * learner.margin * learner.total:
            return own, None
        trees = self.learner.share_by_trees([variable])
        estimate = min(max(trees.value, own.estimate), 1)
        high = min(max(trees.high, own.high), 1)
        if trees.p_value < learner.alpha and trees.low > learner.margin:
            return replace(own, estimate=estimate, low=min(trees.low, estimate), high=high, p_value=trees.p_value), None
        return replace(own, high=high), "trees_disagree" if own.high < learner.margin else None

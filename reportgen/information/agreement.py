"""Where the additive model and the trees from scratch must agree: to confirm a suspect effect, and to rule one out."""

from dataclasses import dataclass, replace

from reportgen.arrays import Array
from reportgen.evidence import SHUFFLE_MULTIPLE, Doubt
from reportgen.information.additive import NONE, Variables
from reportgen.information.learner import Learner, ShareTest
from reportgen.uncertainty import total_of

# The R² from which a variable can mop up the others' misfit, and from which it can mop up more than shows.
# Both are checked on benchmarks/real_cases.py.
PREDICTABLE, WELL_PREDICTED = 0.1, 0.5
# No misfit is taken to reach this share, which spares the strongest variables a refit of the trees.
BEYOND_MISFIT = 0.2
# One-sided, at 5%.
AGREEMENT = 1.645


@dataclass(frozen=True)
class Agreement:
    learner: Learner
    predictability: Array  # each variable's R² from the others
    interactions: float  # the deviance that the additive model's interaction terms remove

    def to_confirm(self, variable: int, own: ShareTest, without: Variables = NONE) -> tuple[ShareTest, Doubt | None]:
        """A likelihood ratio trusts its model, so a column that goes with the causes can pass it by mending the fit.

        Such a column has to gain more than the misfit that it could be mending, or else both learners must lose more
        than the margin without it. `own` is its share once the variables in `without` are gone.
        """
        learner, r2, gone = self.learner, self.predictability[variable], without | {variable}
        if own.p_value >= learner.alpha or r2 < PREDICTABLE or own.harmed_class is not None:
            return own, None
        at_least = max(own.estimate - AGREEMENT * own.statistic.variance**0.5 / learner.total, own.low)
        if at_least >= BEYOND_MISFIT:
            return own, None
        # Misfit that no learner shows: as much again as the interaction terms found, since they only approximate.
        unseen = learner.margin if r2 >= WELL_PREDICTED else min(self.interactions / learner.total, learner.margin)
        if at_least >= unseen or own.high > learner.margin:
            reduced = learner.second_opinion.without(gone)
            found, left = (learner.second_opinion.misfit(reduced, some) for some in (gone, without))
            # The trees find only part of a misfit, so what the variable is seen to mend counts twice.
            mended = max(found.gain - max(left.gain, 0), 0)
            seen = (found.gain + mended) / learner.total if found.p_value < learner.alpha else 0.0
            trees = learner.lost_by_trees(reduced, learner.second_opinion.remembered(without))
            by_both = min(at_least, trees.value - AGREEMENT * trees.variance**0.5)
            if at_least >= unseen + seen or by_both > learner.margin:
                return own, None
            own = replace(own, estimate=min(own.estimate, max(trees.value, 0)))
        return replace(own, low=0.0, p_value=1.0), "may_be_misfit"

    def to_rule_out(self, variable: int, own: ShareTest) -> tuple[ShareTest, Doubt | None]:
        """For a variable in which the additive model finds nothing: the trees' finding, if they lean on it."""
        learner, second = self.learner, self.learner.second_opinion
        reliance = total_of(learner.booster.shuffled_loss(second.trees, variable) / learner.total, learner.rows.units)
        if reliance.low <= SHUFFLE_MULTIPLE * learner.margin:
            return own, None
        trees = learner.lost_by_trees(second.without(frozenset([variable])))
        estimate = min(max(trees.value, own.estimate), 1)
        high = min(max(trees.high, own.high), 1)
        if trees.p_value < learner.alpha and trees.low > learner.margin:
            return replace(own, estimate=estimate, low=min(trees.low, estimate), high=high, p_value=trees.p_value), None
        return replace(own, high=high), "trees_disagree" if own.high < learner.margin else None

"""Where the additive model and the trees from scratch must agree: to confirm a suspect effect, and to rule one out."""

from dataclasses import replace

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


def reviewed(variable: int, own: ShareTest, learner: Learner, predictability: float) -> tuple[ShareTest, Doubt | None]:
    """A likelihood ratio trusts its model, so a column that goes with the real causes can pass it by mending the fit.

    Where the fit is known to be imperfect, such a column has to gain more than the misfit and the margin, or else the
    trees too have to lose more than the margin without it.
    """
    misfit = learner.second_opinion.misfit
    is_imperfect = bool(learner.additive.design.products) or misfit.p_value < learner.alpha
    if own.p_value >= learner.alpha or predictability < PREDICTABLE or not is_imperfect:
        return own, None
    if own.low > learner.margin + MISFIT_MULTIPLE * max(misfit.gain, 0) / learner.total or own.harmed_class is not None:
        return own, None
    if own.high > learner.margin:
        trees = _without(variable, learner)
        if trees.value - AGREEMENT * trees.variance**0.5 > learner.margin:
            return own, None
        own = replace(own, estimate=min(own.estimate, max(trees.value, 0)))
    return replace(own, low=0.0, p_value=1.0), "may_be_misfit"


def with_trees_say(variable: int, own: ShareTest, learner: Learner) -> tuple[ShareTest, Doubt | None]:
    """For a variable in which the additive model finds nothing: the trees' finding, if they lean on it."""
    if learner.second_opinion.reliance(variable).low <= SHUFFLE_MULTIPLE * learner.margin * learner.total:
        return own, None
    trees = _without(variable, learner)
    estimate, high = min(max(trees.value, own.estimate), 1), min(max(trees.high, own.high), 1)
    if trees.p_value < learner.alpha and trees.low > learner.margin:
        return replace(own, estimate=estimate, low=min(trees.low, estimate), high=high, p_value=trees.p_value), None
    return replace(own, high=high), "trees_disagree" if own.high < learner.margin else None


def _without(variable: int, learner: Learner) -> Estimate:
    """As a share."""
    return learner.cross_fitted(learner.second_opinion.lost_without(variable) / learner.total)

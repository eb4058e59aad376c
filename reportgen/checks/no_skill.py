"""The model is no better than a constant, or the data shows no signal at all."""

from reportgen.checks.context import Context, outcome
from reportgen.report.results import Check


def check(context: Context) -> Check:
    # A classifier may be useful though overconfident; predicted values have to be closer as well as in order.
    usable = context.problem.task != "regression" or context.held_out_gain.estimate > 0
    model_has_skill = context.held_out_gain.low > 0 or (usable and context.ranks_better_than_chance)
    facts = {"model_has_skill": model_has_skill, "data_has_signal": context.data_has_signal}
    return outcome("no_skill", not (model_has_skill and context.data_has_signal), serious=True, facts=facts)

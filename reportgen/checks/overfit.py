"""The model does far better on its training rows than on new ones."""

from reportgen.checks.context import Context, outcome, skipped
from reportgen.report.results import Check

# As a fraction of a constant prediction's loss. Flexible models always show some gap.
LARGE_GAP = 0.3


def check(context: Context) -> Check:
    training, held_out = context.training_gain, context.held_out_gain
    if training is None:
        return skipped("overfit", "no_training_rows")
    gap = training.estimate - held_out.estimate
    return outcome("overfit", gap > LARGE_GAP and training.low > held_out.high, facts={"gap": gap})

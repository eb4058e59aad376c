"""Held-out rows that are in the training set too, or that the model seems to have seen."""

from reportgen.checks.context import Context, outcome, skipped
from reportgen.report.results import Check

# Even at the cautious end, the model's loss is under this fraction of what a copy and the reference learner reach.
TOO_GOOD = 0.7


def check(context: Context) -> Check:
    problem = context.problem
    if problem.unseen == "cross_fit" and not problem.n_repeated:
        return skipped("row_overlap", "no_split")
    if problem.unseen == "held_out" and context.refit_gain is None:
        return skipped("row_overlap", "no_training_rows")
    seems_seen = False
    if context.refit_gain is not None and problem.unseen != "cross_fit":
        honest_loss = 1 - max(context.refit_gain, context.reference_gain)
        seems_seen = honest_loss > 0.05 and 1 - context.held_out_gain.low < TOO_GOOD * honest_loss
    facts = {"repeated_rows": problem.n_repeated, "seems_seen": seems_seen}
    return outcome("row_overlap", bool(problem.n_repeated) or seems_seen, serious=True, facts=facts)

"""Held-out rows that are in the training set too, or that the model seems to have seen."""

from dataclasses import dataclass

from reportgen.checks.outcome import outcome, skipped
from reportgen.evidence import Evidence
from reportgen.report.results import Check

# Even at the cautious end, the model's loss is under this fraction of what a copy and the reference learner reach.
# Checked on the clean tables of benchmarks/calibration.py.
TOO_GOOD = 0.7
# Near a perfect fit, a few more training rows alone change the loss by that much. Set by convention, not tuned.
LEAST_HONEST_LOSS = 0.05


@dataclass(frozen=True)
class Facts:
    repeated_rows: int
    seems_seen: bool


def check(evidence: Evidence) -> Check:
    skill, unseen, repeated = evidence.skill, evidence.separation.unseen, evidence.separation.repeated_rows
    if unseen == "cross_fit" and not repeated:
        return skipped("row_overlap", "no_split")
    if unseen == "held_out" and skill.refit is None:
        return skipped("row_overlap", "no_training_rows")
    seems_seen = False
    if skill.refit is not None and unseen != "cross_fit":
        honest_loss = 1 - max(skill.refit, skill.reference)
        seems_seen = honest_loss > LEAST_HONEST_LOSS and 1 - skill.held_out.low < TOO_GOOD * honest_loss
    return outcome("row_overlap", bool(repeated) or seems_seen, serious=True, facts=Facts(repeated, seems_seen))

"""The model does far better on its training rows than on new ones."""

from dataclasses import dataclass

from reportgen.checks.outcome import outcome, skipped
from reportgen.evidence import Evidence
from reportgen.report.results import Check

# As a fraction of a constant's loss; flexible models always show some gap.
# Checked on the clean tables of benchmarks/calibration.py, and on the demo's fully grown forest.
LARGE_GAP = 0.3


@dataclass(frozen=True)
class Facts:
    gap: float


def check(evidence: Evidence) -> Check:
    training, held_out = evidence.skill.training, evidence.skill.held_out
    if training is None:
        return skipped("overfit", "no_real_rows" if evidence.separation.unseen == "train" else "no_training_rows")
    gap = training.estimate - held_out.estimate
    return outcome("overfit", gap > LARGE_GAP and training.low > max(held_out.high, 0), facts=Facts(gap))

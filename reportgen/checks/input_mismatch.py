"""The table is not as the model met it in training."""

from reportgen.checks.outcome import skipped
from reportgen.evidence import Evidence
from reportgen.report.results import Check


def check(evidence: Evidence) -> Check:
    return skipped("input_mismatch", "cannot_refit")

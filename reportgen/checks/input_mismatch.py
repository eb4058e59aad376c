"""The table is not as the model met it in training, so that nothing measured on it says what can go."""

from dataclasses import dataclass

from reportgen.checks.outcome import outcome
from reportgen.evidence import Evidence
from reportgen.report.results import Check


@dataclass(frozen=True)
class Facts:
    by_position: bool  # the columns were taken in order, so that two may have changed places


def check(evidence: Evidence) -> Check:
    found = evidence.mismatches
    features = evidence.columns(one.feature for one in found if one.feature is not None)
    facts = Facts(evidence.columns_by_position)
    return outcome("input_mismatch", bool(found), serious=True, features=features, facts=facts, findings=found)

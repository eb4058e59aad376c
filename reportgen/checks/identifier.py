"""Columns that name or number a row instead of describing it."""

from dataclasses import dataclass

from reportgen.checks.outcome import outcome
from reportgen.evidence import Evidence, IdentifierKind, VariableEvidence
from reportgen.report.results import Check


@dataclass(frozen=True)
class Finding:
    feature: str
    kind: IdentifierKind
    relied_on: bool


def check(evidence: Evidence) -> Check:
    findings = [
        Finding(name, one.identifier, one.reliance.held_out.low > evidence.margin and not _is_compared(one))
        for name, one in evidence.variables.items()
        if one.identifier
    ]
    features = evidence.columns(finding.feature for finding in findings)
    serious = any(finding.relied_on for finding in findings)
    return outcome("identifier", bool(findings), serious=serious, features=features, findings=findings)


def _is_compared(variable: VariableEvidence) -> bool:
    """It tells something only beside a relative, as an end time does beside a start, so it is not naming rows."""
    return variable.own.confirmed and not variable.stand_in.confirmed

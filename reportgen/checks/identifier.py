"""Columns that name or number a row instead of describing it."""

from dataclasses import dataclass

from reportgen.checks.outcome import outcome
from reportgen.evidence import Evidence, IdentifierKind
from reportgen.report.results import Check


@dataclass(frozen=True)
class Finding:
    feature: str
    kind: IdentifierKind
    relied_on: bool


def check(evidence: Evidence) -> Check:
    findings = [
        Finding(name, one.identifier, one.reliance.held_out.low > evidence.margin)
        for name, one in evidence.variables.items()
        if one.identifier
    ]
    features = evidence.columns(finding.feature for finding in findings)
    serious = any(finding.relied_on for finding in findings)
    return outcome("identifier", bool(findings), serious=serious, features=features, findings=findings)

"""A column, or its missingness, all but gives the answer."""

from dataclasses import dataclass

from reportgen.checks.outcome import outcome
from reportgen.evidence import Evidence
from reportgen.report.results import Check


@dataclass(frozen=True)
class Finding:
    feature: str
    explained: float
    through_missingness: bool


def check(evidence: Evidence) -> Check:
    findings = [
        Finding(name, one.leak.explained, one.leak.through_missingness)
        for name, one in evidence.variables.items()
        if one.leak
    ]
    features = evidence.columns(finding.feature for finding in findings)
    return outcome("target_leak", bool(findings), serious=True, features=features, findings=findings)

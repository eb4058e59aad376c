"""Near copies, one of which could go if they did not come apart in some segment or period."""

from reportgen.checks.outcome import outcome
from reportgen.evidence import Evidence
from reportgen.report.results import Check


def check(evidence: Evidence) -> Check:
    found = evidence.divergences
    features = evidence.columns(name for divergence in found for name in divergence.features)
    return outcome("segment_divergence", bool(found), features=features, findings=found)

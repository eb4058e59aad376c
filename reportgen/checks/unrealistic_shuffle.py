"""Shuffling a feature or a group makes rows that could not occur. That asks nothing of the reader, so it is noted."""

from dataclasses import dataclass

from reportgen.checks.outcome import outcome
from reportgen.evidence import Block, Evidence, GroupEvidence, VariableEvidence
from reportgen.report.results import Check

# Checked on the clean tables of benchmarks/calibration.py, where a pair correlated at 0.5 must raise nothing.
MANY_ROWS = 0.25


@dataclass(frozen=True)
class Finding:
    feature: str
    is_group: bool
    fraction: float


def check(evidence: Evidence) -> Check:
    blocks: list[tuple[VariableEvidence | GroupEvidence, Block]] = [(v, (v.name,)) for v in evidence.variables.values()]
    blocks += [(group, group.members) for group in evidence.groups]
    found = [(one, members) for one, members in blocks if one.reliance.is_used and one.impossible_rows > MANY_ROWS]
    findings = [Finding(one.name, len(members) > 1, one.impossible_rows) for one, members in found]
    features = evidence.columns(member for _, members in found for member in members)
    return outcome("unrealistic_shuffle", bool(found), only_noted=True, features=features, findings=findings)

"""Flags that the user has reviewed. One rule serves every check, so no check knows of it."""

from reportgen.evidence import Evidence
from reportgen.report.results import Acceptance, Check, Fact

UNMATCHED = "unmatched_acceptances"


def reviewed(check: Check, evidence: Evidence) -> Check:
    """Accepted findings are marked, and the check stays raised for the others alone."""
    given = [one for one in evidence.brief.accepted if one.code == check.code]
    subjects = [_variables(finding, evidence) for finding in check.findings]
    is_raised = check.status in ("flagged", "noted")
    matched = [one for one in given if is_raised and any(_covers(one, names) for names in subjects or [[]])]
    if unmatched := [one for one in given if one not in matched]:
        typed = [one.code if one.feature is None else f"{one.code}:{one.feature}" for one in unmatched]
        check = check.model_copy(update={"facts": check.facts | {UNMATCHED: typed}})
    if not matched:
        return check
    findings = [
        finding | {"accepted": True} if any(_covers(one, names) for one in matched) else finding
        for finding, names in zip(check.findings, subjects, strict=True)
    ]
    left = [finding for finding in findings if "accepted" not in finding]
    check = check.model_copy(update={"accepted": matched, "findings": findings})
    if not left:
        return check.model_copy(update={"status": "accepted", "serious": False})
    # Only an identifier's findings differ in how serious they are.
    serious = check.serious and any(finding.get("relied_on", True) for finding in left)
    features = evidence.columns(name for finding in left for name in _variables(finding, evidence))
    return check.model_copy(update={"serious": serious, "features": features})


def _covers(acceptance: Acceptance, variables: list[str]) -> bool:
    return acceptance.feature is None or acceptance.feature in variables


def _variables(finding: dict[str, Fact], evidence: Evidence) -> list[str]:
    """Those that a finding is about: one, a pair, a group's members, or none."""
    named = finding.get("features", finding.get("feature"))
    if not isinstance(named, str):
        return named if isinstance(named, list) else []
    if named in evidence.variables and not finding.get("is_group"):
        return [named]
    return next(list(group.members) for group in evidence.groups if group.name == named)

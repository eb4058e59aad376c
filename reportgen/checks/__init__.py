"""Whether the analysis can be trusted: one file a check, each a pure function of the evidence."""

from importlib import import_module

from reportgen.checks.acceptance import reviewed
from reportgen.evidence import Evidence
from reportgen.options import CHECK_CODES
from reportgen.report.results import Check

ORDER = ("flagged", "accepted", "noted", "skipped", "passed")


def run_checks(evidence: Evidence) -> dict[str, Check]:
    """By code: serious failures, other failures, then those that were accepted, noted, not run or passed."""
    checks = [reviewed(import_module(f"{__name__}.{code}").check(evidence), evidence) for code in CHECK_CODES]
    checks.sort(key=lambda check: (not check.serious, ORDER.index(check.status)))
    return {check.code: check for check in checks}

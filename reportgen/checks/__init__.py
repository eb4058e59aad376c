"""Whether the analysis can be trusted: one file a check."""

from importlib import import_module

from reportgen.checks.context import Context
from reportgen.options import CHECK_CODES
from reportgen.report.results import Check


def run_checks(context: Context) -> list[Check]:
    """Every check once: serious failures, other failures, then those that passed or could not run."""
    checks: list[Check] = [import_module(f"{__name__}.{code}").check(context) for code in CHECK_CODES]
    return sorted(checks, key=lambda check: (not check.serious, ["flagged", "skipped", "passed"].index(check.status)))

"""A column, or its missingness, all but gives the answer."""

from reportgen.checks.context import Context, outcome
from reportgen.report.results import Check


def check(context: Context) -> Check:
    findings = [
        {"feature": context.variables[position].name, "explained": explained, "through_missingness": missingness}
        for position, (explained, missingness) in context.leaks.items()
    ]
    features = context.columns(list(context.leaks))
    return outcome("target_leak", bool(findings), serious=True, features=features, findings=findings)

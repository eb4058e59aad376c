"""Shuffling a feature or a group makes rows that could not occur."""

import numpy as np

from reportgen.checks.context import Context, Subject, outcome
from reportgen.report.results import Check
from reportgen.sampling import stream

MANY_ROWS = 0.25


def _impossible_fraction(context: Context, subject: Subject) -> float:
    """How many shuffled rows lie further from what their relatives predict than almost any real row does."""
    fractions = [0.0]
    for member in subject.members:
        if subject.relatives and (found := context.predicted_by(member, subject.relatives)):
            actual, predicted = found
            furthest = np.quantile(np.abs(actual - predicted), 0.995) + 0.01
            shuffled = stream(context.problem.settings.seed, "realism").permutation(actual)
            fractions.append(float(np.mean(np.abs(shuffled - predicted) > furthest)))
    return max(fractions)


def check(context: Context) -> Check:
    used = [s for s in (*context.variables, *context.groups) if s.reliance.high > s.reliance.low or s.reliance.estimate]
    found = [(subject, part) for subject in used if (part := _impossible_fraction(context, subject)) > MANY_ROWS]
    findings = [{"feature": s.name, "is_group": len(s.members) > 1, "fraction": part} for s, part in found]
    features = context.columns([member for subject, _ in found for member in subject.members])
    return outcome("unrealistic_shuffle", bool(found), features=features, findings=findings)

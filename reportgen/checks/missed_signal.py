"""The data holds an effect that the model does not use."""

from reportgen.checks.context import Context, Subject, outcome, skipped
from reportgen.report.results import Check

# Shuffling a feature that a model uses in full costs about twice its share.
BARELY_USED = 0.5


def check(context: Context) -> Check:
    if not context.data_has_signal:
        return skipped("missed_signal", "no_signal")
    margin = context.problem.settings.margin

    def is_missed(subject: Subject) -> bool:
        return bool(
            subject.share and subject.share.low > margin and subject.reliance.high < BARELY_USED * subject.share.low
        )

    missed = [subject for subject in context.variables if is_missed(subject)]
    named = {subject.members[0] for subject in missed}
    missed += [group for group in context.groups if is_missed(group) and not named.intersection(group.members)]
    findings = [{"feature": subject.name, "share": subject.share and subject.share.estimate} for subject in missed]
    features = context.columns([member for subject in missed for member in subject.members])
    return outcome("missed_signal", bool(missed), features=features, findings=findings)

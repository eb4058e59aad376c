"""The data holds an effect that the model does not use."""

from dataclasses import dataclass

from reportgen.checks.outcome import outcome, skipped
from reportgen.evidence import Evidence, Reliance, Share
from reportgen.report.results import Check

# Shuffling a feature that a model uses in full costs about twice its share, so this is a quarter of full use.
# Checked on the clean tables of benchmarks/calibration.py.
BARELY_USED = 0.5


@dataclass(frozen=True)
class Finding:
    feature: str
    share: float


def check(evidence: Evidence) -> Check:
    if not evidence.has_shares:
        return skipped("missed_signal", "no_signal")

    def is_missed(share: Share, reliance: Reliance) -> bool:
        return share.confirmed and share.low > evidence.margin and reliance.held_out.high < BARELY_USED * share.low

    alone = {name: one.own for name, one in evidence.variables.items() if is_missed(one.own, one.reliance)}
    groups = [g for g in evidence.groups if is_missed(g.share, g.reliance) and alone.keys().isdisjoint(g.members)]
    findings = [Finding(name, share.estimate) for name, share in alone.items()]
    findings += [Finding(group.name, group.share.estimate) for group in groups]
    features = evidence.columns([*alone, *(member for group in groups for member in group.members)])
    return outcome("missed_signal", bool(findings), features=features, findings=findings)

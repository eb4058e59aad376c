"""What changed between two reports."""

from math import hypot
from typing import Any, Literal, Self

from reportgen.report.document import Report
from reportgen.report.results import Check, Feature, Frozen, Interval, Loss, Verdict


class FeatureState(Frozen):
    verdict: Verdict
    confirmed: bool
    share: Interval | None
    stand_in_share: Interval | None


class Change(Frozen):
    name: str
    old: FeatureState | None
    new: FeatureState | None
    moved: Literal["share", "stand_in_share"] | None = None


class Release(Frozen):
    title: str | None
    model: str
    target: str
    created: str
    rows: int
    margin: float
    loss: Loss
    scores: dict[str, float]
    shown: list[str]


class Comparison(Frozen):
    comparison_format: Literal[1] = 1
    old: Release
    new: Release
    same_model: bool
    same_data: bool
    labels: dict[str, str]
    verdicts: list[Change]
    shares: list[Change]
    added: list[Change]
    removed: list[Change]
    new_flags: list[Check]
    cleared_flags: list[Check]

    @property
    def unchanged(self) -> bool:
        return not (self.verdicts or self.shares or self.added or self.removed or self.new_flags or self.cleared_flags)

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @classmethod
    def between(cls, old: Report, new: Report) -> Self:
        before, after = ({feature.variable: _state(feature) for feature in r.features} for r in (old, new))
        both = [
            Change(name=name, old=before[name], new=now, moved=_moved(before[name], now))
            for name, now in after.items()
            if name in before
        ]
        return cls(
            old=_release(old),
            new=_release(new),
            same_model=old.provenance.model_sha256 == new.provenance.model_sha256 is not None,
            same_data=old.provenance.data_sha256 == new.provenance.data_sha256,
            labels=old.labels | new.labels,
            verdicts=[change for change in both if _case(before[change.name]) != _case(after[change.name])],
            shares=[change for change in both if change.moved],
            added=[Change(name=name, old=None, new=now) for name, now in after.items() if name not in before],
            removed=[Change(name=name, old=then, new=None) for name, then in before.items() if name not in after],
            new_flags=_flagged_only_in(new, old),
            cleared_flags=[
                check
                for check in _flagged_only_in(old, new)
                if any(now.code == check.code and now.status != "skipped" for now in new.checks)
            ],
        )


def _state(feature: Feature) -> FeatureState:
    return FeatureState(**{field: getattr(feature, field) for field in FeatureState.model_fields})


def _case(state: FeatureState) -> tuple[str, bool]:
    return state.verdict, state.verdict == "below_noise" and state.confirmed


def _moved(old: FeatureState, new: FeatureState) -> Literal["share", "stand_in_share"] | None:
    if _apart(old.share, new.share):
        return "share"
    return "stand_in_share" if _apart(old.stand_in_share, new.stand_in_share) else None


def _apart(old: Interval | None, new: Interval | None) -> bool:
    if old is None or new is None:
        return False
    lower, upper = sorted((old, new), key=lambda share: share.estimate)
    return upper.estimate - lower.estimate > max(hypot(lower.high - lower.estimate, upper.estimate - upper.low), 1e-3)


def _flagged_only_in(report: Report, other: Report) -> list[Check]:
    known = {check.code: set(check.features) for check in other.checks if check.status == "flagged"}
    return [
        check.model_copy(
            update={"features": [name for name in check.features if name not in known.get(check.code, ())]}
        )
        for check in report.checks
        if check.status == "flagged" and (check.code not in known or set(check.features) - known[check.code])
    ]


def _release(report: Report) -> Release:
    study = report.study
    return Release(
        title=report.title,
        model=study.model,
        target=study.target,
        created=report.provenance.created,
        rows=study.data_rows + study.training_rows,
        margin=report.margin,
        loss=study.loss,
        scores=report.scores.held_out,
        shown=report.scores.shown,
    )

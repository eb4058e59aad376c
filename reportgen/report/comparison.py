"""What changed between two reports."""

from math import hypot
from pathlib import Path
from typing import Any, Literal

from reportgen.report.document import Report
from reportgen.report.results import Check, Feature, Frozen, Interval, Verdict


class Standing(Frozen):
    verdict: Verdict
    confirmed: bool
    share: Interval | None
    stand_in_share: Interval | None


class Change(Frozen):
    name: str
    old: Standing | None
    new: Standing | None
    moved: Literal["share", "stand_in_share"] | None = None


class Release(Frozen):
    title: str | None
    model: str
    target: str
    created: str
    rows: int
    margin: float
    scores: dict[str, float]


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

    def save(self, *paths: str | Path, templates: str | Path | None = None) -> None:
        """Write the comparison; each extension picks a format (html, pdf, json or md)."""
        from reportgen.render.outputs import Outputs

        Outputs.of(paths, templates=templates, comparison=True).write(self)


def compare(old: Report, new: Report) -> Comparison:
    """Verdicts that changed, shares that moved beyond their uncertainty, features added or gone, and flags."""
    before, after = ({feature.variable: _standing(feature) for feature in r.features} for r in (old, new))
    both = [
        Change(name=name, old=before[name], new=now, moved=_moved(before[name], now))
        for name, now in after.items()
        if name in before
    ]
    return Comparison(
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


def _standing(feature: Feature) -> Standing:
    return Standing(**{field: getattr(feature, field) for field in Standing.model_fields})


def _case(standing: Standing) -> tuple[str, bool]:
    return standing.verdict, standing.verdict == "below_noise" and standing.confirmed


def _moved(old: Standing, new: Standing) -> Literal["share", "stand_in_share"] | None:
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
        scores=report.scores.held_out,
    )

"""What changed between two reports."""

from collections.abc import Mapping
from math import hypot
from typing import Any, Literal, Self

from reportgen.errors import InputError
from reportgen.options import check_codes
from reportgen.report.document import Report
from reportgen.report.performance import Performance, performance
from reportgen.report.results import Check, Feature, Frozen, Interval, Loss, Member, Verdict

UNDECIDED = {
    "no_interval": "the score fell, but neither report records its uncertainty",
    "other_target": "the reports are about different targets",
    "other_loss": "the reports judge the model by different losses",
}


class FeatureState(Frozen):
    verdict: Verdict
    confirmed: bool
    is_real: bool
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
    model_version: str | None = None
    purpose: str | None = None
    target: str
    created: str
    rows: int
    margin: float
    loss: Loss
    scores: dict[str, float]
    shown: list[str]
    raised: list[str]  # the codes on which a gate fails
    serious: list[Check]


class Reliance(Frozen):
    """A variable that either model relies on."""

    name: str
    old: Interval | None
    new: Interval | None
    status: Literal["entered", "left"] | None = None  # the core
    replaces: str | None = None  # its substitute, which had its place in the old core
    substitutes: tuple[str, ...] = ()
    moved: bool = False


class Comparison(Frozen):
    comparison_format: Literal[1] = 1
    old: Release
    new: Release
    same_model: bool
    same_data: bool
    labels: dict[str, str]
    language: str = "en"
    performance: Performance
    relies_on: list[Reliance]  # largest first
    measured_by: Literal["parts", "new_parts", "shares"]  # the second where only the new report has a core
    verdicts: list[Change]
    shares: list[Change]
    added: list[Change]
    removed: list[Change]
    new_flags: list[Check]
    cleared_flags: list[Check]
    accepted_flags: list[Check]

    @property
    def unchanged(self) -> bool:
        listed = self.verdicts or self.shares or self.added or self.removed
        flags = self.new_flags or self.cleared_flags or self.accepted_flags
        return not (self.better or self.worse or listed or flags or any(r.status or r.moved for r in self.relies_on))

    @property
    def better(self) -> bool:
        return self.performance.outcome == "better"

    @property
    def worse(self) -> bool:
        """Shown to be, beyond chance."""
        return self.performance.outcome == "worse"

    def failures(self, *codes: str) -> list[str]:
        """Those that fail: `worse`, or a check that the new report raises. An undecidable `worse` is refused."""
        held = {*self.new.raised, *(["worse"] if self.worse else [])}
        failed = [code for code in dict.fromkeys(check_codes(codes, ["worse"])) if code in held]
        result = self.performance
        has_not_fallen = result.outcome == "no_interval" and result.new >= result.old
        if "worse" in codes and not failed and result.outcome in UNDECIDED and not has_not_fallen:
            raise InputError(
                f"Cannot tell whether the model got worse: {UNDECIDED[result.outcome]}. "
                "Make both reports with this version, for one target and loss."
            )
        return failed

    def to_dict(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    @classmethod
    def between(cls, old: Report, new: Report, language: str) -> Self:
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
            same_data=old.provenance.data_sha256 == new.provenance.data_sha256
            or old.provenance.data_file_sha256 == new.provenance.data_file_sha256 is not None,
            labels=old.labels | new.labels,
            language=language,
            performance=performance(old, new),
            relies_on=_by_parts(old.core, new.core) if new.core else _by_shares(before, after, new.negligible),
            measured_by="shares" if not new.core else "parts" if old.core else "new_parts",
            verdicts=[change for change in both if _case(before[change.name]) != _case(after[change.name])],
            shares=[change for change in both if change.moved],
            added=[Change(name=name, old=None, new=now) for name, now in after.items() if name not in before],
            removed=[Change(name=name, old=then, new=None) for name, then in before.items() if name not in after],
            new_flags=_flagged_only_in(new, old),
            cleared_flags=_cleared(old, new),
            accepted_flags=_newly_accepted(old, new),
        )


def raised_codes(report: Report) -> list[str]:
    return [check.code for check in report.checks if check.status in ("flagged", "noted")]


def _by_parts(old: list[Member], new: list[Member]) -> list[Reliance]:
    staying = {member.name: member for member in old}
    gone = [member for member in old if all(member.name != now.name for now in new)]
    rows = []
    for member in new:
        was = staying.get(member.name) or next(
            (one for one in gone if one.name in member.substitutes or member.name in one.substitutes), None
        )
        gone = [one for one in gone if one is not was]
        rows.append(
            Reliance(
                name=member.name,
                old=was.part if was else None,
                new=member.part,
                status="entered" if old and not was else None,
                replaces=was.name if was and was.name != member.name else None,
                substitutes=tuple(member.substitutes),
                moved=was is not None and _apart(was.part, member.part),
            )
        )
    return rows + [Reliance(name=member.name, old=member.part, new=None, status="left") for member in gone]


def _by_shares(old: Mapping[str, FeatureState], new: Mapping[str, FeatureState], negligible: float) -> list[Reliance]:
    """Shares without relatives, since a strong signal that has a copy has no own share."""
    rows = []
    for name in {**new, **old}:
        states = old.get(name), new.get(name)
        then, now = (state.stand_in_share if state else None for state in states)
        if any(
            state and state.verdict in ("matters", "absorbed") and share and share.estimate > negligible
            for state, share in zip(states, (then, now), strict=True)
        ):
            rows.append(Reliance(name=name, old=then, new=now, moved=_apart(then, now)))
    return sorted(rows, key=lambda row: [-share.estimate if share else 1 for share in (row.new, row.old)])


def _state(feature: Feature) -> FeatureState:
    return FeatureState(**{field: getattr(feature, field) for field in FeatureState.model_fields})


def _case(state: FeatureState) -> tuple[str, bool]:
    return state.verdict, state.verdict == "below_noise" and state.is_real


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


def _cleared(old: Report, new: Report) -> list[Check]:
    """A flag that is now accepted, noted or not run has not gone away."""
    checks, variable_of = {check.code: check for check in new.checks}, {f.name: f.variable for f in new.features}
    cleared = []
    for check in _flagged_only_in(old, new):
        now = checks.get(check.code)
        if now and now.status in ("passed", "flagged"):
            accepted = {one.feature for one in now.accepted}
            features = [name for name in check.features if variable_of.get(name, name) not in accepted]
            if features or not check.features:
                cleared.append(check.model_copy(update={"features": features}))
    return cleared


def _newly_accepted(old: Report, new: Report) -> list[Check]:
    known = {(one.code, one.feature) for check in old.checks for one in check.accepted}
    return [
        check.model_copy(update={"accepted": fresh})
        for check in new.checks
        if (fresh := [one for one in check.accepted if (one.code, one.feature) not in known])
    ]


def _release(report: Report) -> Release:
    study = report.study
    return Release(
        title=report.title,
        model=study.model,
        model_version=report.model_version,
        purpose=report.purpose,
        target=study.target,
        created=report.provenance.created,
        rows=study.data_rows + study.training_rows,
        margin=report.margin,
        loss=study.loss,
        scores=report.scores.held_out,
        shown=report.scores.shown,
        raised=raised_codes(report),
        serious=[check for check in report.checks if check.serious],
    )

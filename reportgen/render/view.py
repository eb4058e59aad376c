"""A report arranged for its reader: sorted, grouped and cut to length. Nothing is decided here."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate

from reportgen.render.formats import MINUS, Formats, printable
from reportgen.report.document import Report
from reportgen.report.results import Check, Feature, Group, Interval, Member, Rung

CASES = ("matters", "absorbed", "small", "open", "no_effect")
MOST_LEADERS = 3


@dataclass(frozen=True)
class Entry:
    """A line of the ranking: a feature alone, or a group with its members."""

    subject: Feature | Group
    members: list[Feature]

    @property
    def is_group(self) -> bool:
        return isinstance(self.subject, Group)

    @property
    def names(self) -> list[str]:
        return [member.name for member in self.members]

    @property
    def informative(self) -> bool:
        return self.subject.holds_information if isinstance(self.subject, Group) else self.subject.verdict == "matters"


def case(feature: Feature) -> str:
    """The verdict, with `below_noise` split into `small` (confirmed) and `open`."""
    return feature.verdict if feature.verdict != "below_noise" else "small" if feature.is_real else "open"


def adds(feature: Feature) -> Interval | None:
    """To the core; in a report that has none, to all other features."""
    return feature.beside_core or feature.share


def _size(interval: Interval | None) -> float:
    return interval.estimate if interval else 0.0


class View:
    def __init__(self, report: Report) -> None:
        self.report, self.formats = report, Formats(report.language)
        self.variable_of = {feature.name: feature.variable for feature in report.features}
        self.by_name = {f.variable: f.model_copy(update={"name": f.variable}) for f in report.features}
        self.members: dict[str, Member] = {member.name: member for member in report.core}
        self.core = [self.by_name[name] for name in self.members]

        def place(f: Feature) -> tuple[float, float]:
            """By the figure that the feature's case shows first."""
            size = f.alone or f.stand_in_share if f.verdict == "absorbed" else adds(f)
            return -_size(size), -f.importance.estimate

        ranked = sorted(self.by_name.values(), key=place)
        self.cases = {name: [f for f in ranked if case(f) == name] for name in CASES}
        self.features = [f for features in self.cases.values() for f in features]
        if report.ladder:
            outside = (self.by_name[name] for name in reversed(report.ladder.order) if name not in self.members)
            self.features = [*self.core, *outside]
        self.shown_names = [printable(report.labels.get(name, name)) for name in self.by_name]
        self.checks = {check.code: check for check in report.checks}
        self.flagged = [check for check in report.checks if check.status == "flagged"]
        self.serious = [check for check in self.flagged if check.serious]

    def variables(self, columns: list[str]) -> list[str]:
        return list(dict.fromkeys(self.variable_of.get(column, column) for column in columns))

    def in_table_order(self, features: list[Feature]) -> list[Feature]:
        wanted = {feature.name for feature in features}
        return [self.by_name[name] for name in dict.fromkeys(self.variable_of.values()) if name in wanted]

    def flagged_by(self, code: str) -> list[str]:
        check: Check | None = self.checks.get(code)
        return self.variables(check.features) if check and check.status == "flagged" else []

    @cached_property
    def groups(self) -> list[Entry]:
        entries = [Entry(g, [f for f in self.features if f.name in set(g.members)]) for g in self.report.groups]
        return sorted(entries, key=lambda entry: -(entry.subject.share.estimate if entry.subject.share else 0))

    @cached_property
    def ranking(self) -> list[Entry]:
        """Groups of idle features are left as single features: they have nothing to share."""
        groups = [e for e in self.groups if e.informative or getattr(e.subject, "declared", False)]
        grouped = {name for entry in groups for name in entry.names}
        entries = groups + [Entry(f, [f]) for f in self.features if f.name not in grouped]
        # Bars that may be zero have no order of their own, so they stay in the order of their verdicts.
        return sorted(entries, key=lambda e: -e.subject.importance.estimate if e.subject.importance.low > 0 else 0)

    @cached_property
    def drivers(self) -> list[Entry]:
        return [entry for entry in self.ranking if entry.informative and entry.subject.importance.low > 0]

    def worth(self, feature: Feature) -> Interval | None:
        """What the built-in chart should have shown."""
        if feature.name in self.members:
            return self.members[feature.name].part
        return feature.stand_in_share if feature.verdict == "absorbed" and not self.core else adds(feature)

    @cached_property
    def leaders(self) -> list[Feature]:
        """The fewest members that make up half of the core, and no more than a sentence can name."""
        sums = accumulate(member.part.estimate for member in self.report.core)
        return self.core[: min(1 + sum(total < 0.5 for total in sums), MOST_LEADERS)]

    @cached_property
    def interchangeable(self) -> list[Feature]:
        return [feature for feature in self.core if self.members[feature.name].substitutes]

    @cached_property
    def carried(self) -> list[Feature]:
        """The absorbed features that are not told together with a substitute."""
        told = {name for f in self.interchangeable for name in (f.name, *self.members[f.name].substitutes)}
        return [feature for feature in self.cases["absorbed"] if feature.name not in told]

    def carried_by(self, member: Feature) -> list[Feature]:
        return [f for f in self.cases["absorbed"] if self.variables(f.absorbed_by)[:1] == [member.name]]

    def as_declared(self, names: list[str]) -> list[str]:
        """With each whole declared group under its own name."""
        whole = [g for g in self.report.groups if g.declared and len(g.members) > 1 and set(g.members) <= set(names)]
        return [*(g.name for g in whole), *(name for name in names if not any(name in g.members for g in whole))]

    def covering(self, group: Group) -> list[str]:
        """The declared groups, or else the features, that carry what this one tells."""
        members = (self.by_name[name] for name in group.members)
        carriers = (self.by_name[name] for f in members for name in self.variables(f.absorbed_by)[:1])
        declared = {g.name for g in self.report.groups if g.declared}
        return list(dict.fromkeys(str(f.group) if f.group in declared else f.name for f in carriers))

    def with_action(self, action: str) -> list[Feature]:
        return [feature for feature in self.features if feature.action == action]

    def rung(self, kept: int) -> Rung | None:
        return (
            next((rung for rung in self.report.ladder.rungs if rung.kept == kept), None) if self.report.ladder else None
        )

    @cached_property
    def steps(self) -> list[tuple[Rung, list[str]]]:
        """Each rung, with what it holds beyond the one before it."""
        if not self.report.ladder:
            return []
        rungs, order = self.report.ladder.rungs, self.report.ladder.order[::-1]
        return [(r, order[start : r.kept]) for r, start in zip(rungs, [0, *(r.kept for r in rungs)], strict=False)]

    @cached_property
    def rough(self) -> set[str]:
        """The features and groups whose scrambling makes rows that could not occur."""
        check = self.checks.get("unrealistic_shuffle")
        return {str(finding["feature"]) for finding in check.findings} if check else set()

    def best_for(self, class_name: str) -> list[Feature]:
        return sorted(self.features, key=lambda feature: -feature.per_class[class_name])

    @cached_property
    def dropped(self) -> list[str]:
        return [f.name for f in self.in_table_order(self.features) if f.action == "remove"]

    @cached_property
    def built_in_kind(self) -> str | None:
        return next(iter(self.features[0].built_in), None)

    @cached_property
    def by_built_in(self) -> list[Feature]:
        kind = self.built_in_kind
        return sorted(self.features, key=lambda feature: -feature.built_in[kind]) if kind else []

    @cached_property
    def overrated(self) -> list[Feature]:
        return [f for f in self.by_built_in if f.move and f.move.overrated]

    @property
    def headline(self) -> str:
        return self.report.scores.headline

    def scale(self, metric: str | None = None) -> float:
        """Smooth losses are shown against the error of guessing without any features."""
        scores = self.report.scores
        return scores.constant_loss if (metric or scores.scoring) == scores.loss else 1.0

    def in_percent(self, metric: str | None = None) -> bool:
        metric = metric or self.report.scores.scoring
        return metric == self.report.scores.loss or "accuracy" in metric

    def importance(self, value: float, metric: str | None = None) -> str:
        if self.in_percent(metric):
            return self.formats.percent(value / self.scale(metric))
        return self.formats.score(value, metric or self.report.scores.scoring)

    def oddities(self, importances: Iterable[float], metric: str | None = None) -> list[str]:
        """Whether any of these is printed as negative, or as over 100%."""
        values, scores = [0.0, *importances], self.report.scores
        found = {
            "negative": MINUS in self.importance(min(values), metric),
            "over_100": (metric or scores.scoring) == scores.loss and max(values) > 1.005 * self.scale(metric),
        }
        return [oddity for oddity, is_found in found.items() if is_found]

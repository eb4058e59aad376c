"""A report arranged for its reader: sorted, grouped and cut to length. Nothing is decided here."""

from dataclasses import dataclass
from functools import cached_property

from reportgen.render import formats
from reportgen.report.document import Report
from reportgen.report.results import Check, Feature, Group, Interval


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
    return feature.verdict if feature.verdict != "below_noise" else "small" if feature.confirmed else "open"


def worth(feature: Feature) -> Interval | None:
    return feature.stand_in_share if feature.verdict == "absorbed" else feature.share


class View:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.variable_of = {feature.name: feature.variable for feature in report.features}
        one_each = {f.variable: f.model_copy(update={"name": f.variable}) for f in report.features}
        order = ["matters", "absorbed", "small", "open", "no_effect"]

        def place(feature: Feature) -> tuple[int, float, float]:
            size = worth(feature)
            return order.index(case(feature)), -(size.estimate if size else 0), -feature.importance.estimate

        self.features = sorted(one_each.values(), key=place)
        self.by_name = {feature.name: feature for feature in self.features}
        self.cases = {name: [f for f in self.features if case(f) == name] for name in order}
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
        return self.variables(check.features) if check else []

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

    @cached_property
    def absorbed_elsewhere(self) -> list[Feature]:
        """Absorbed by a suspected leak, or by features outside a declared group."""
        leaks = set(self.flagged_by("target_leak"))

        def behind_leak(feature: Feature) -> bool:
            return feature.name not in leaks and bool(leaks.intersection(self.variables(feature.absorbed_by)))

        return [feature for feature in self.cases["absorbed"] if feature.group is None or behind_leak(feature)]

    @cached_property
    def absorbed_groups(self) -> list[tuple[Entry, list[Feature]]]:
        inside = {f.name for f in self.cases["absorbed"]} - {f.name for f in self.absorbed_elsewhere}
        groups = [(entry, [f for f in entry.members if f.name in inside]) for entry in self.groups]
        return [(entry, features) for entry, features in groups if features]

    @cached_property
    def absorbed_in_groups(self) -> list[Feature]:
        return [feature for _, features in self.absorbed_groups for feature in features]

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
            return formats.percent(value / self.scale(metric))
        return formats.score(value, metric or self.report.scores.scoring)

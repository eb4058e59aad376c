"""Which charts a report has, and what goes into each. Their words come from the templates."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from altair.utils.schemapi import debug_mode

from reportgen.render.bar_chart import COLOURS, Bar, Line, Panel, bar_chart
from reportgen.render.small_charts import correlation_chart, shape_chart
from reportgen.render.svg import to_svg
from reportgen.render.view import Entry, View, case, worth
from reportgen.report.results import Feature, Group, Interval

OVERVIEW_LINES = 17
EVIDENCE_LINES = 14
MEMBERS_SHOWN = 3
MOST_SHAPES = 12
Layout = tuple[list[Line], list[Panel]]


class Charts:
    evidence_lines = EVIDENCE_LINES

    def __init__(self, view: View, words: Any) -> None:
        self.view, self.words, self.report = view, words, view.report
        self._drawn: dict[tuple[str, bool], str] = {}

    @cached_property
    def _rankings(self) -> dict[str, Callable[[], Layout]]:
        first = self.view.features[0]
        offered = {
            "overview": (self._overview, True),
            "built_in": (self._built_in, first.built_in),
            "training": (self._training, first.training_importance),
            "retraining": (self._retraining, first.retraining),
            "shap": (self._shap, self.report.shap),
        }
        return {name: layout for name, (layout, evidence) in offered.items() if evidence}

    @cached_property
    def shapes(self) -> dict[str, Feature]:
        """Chart names never hold users' text, since they become file names. Copies share one picture."""
        real = [f for f in self.view.features if f.shape and f.shape.pattern != "joint"]
        pictured = {f.group for f in real if f.verdict != "absorbed"} - {None}
        chosen = []
        for feature in real:
            if feature.verdict != "absorbed" or feature.group not in pictured:
                chosen.append(feature)
                pictured |= {feature.group} - {None}
        return {f"effect_{i}": feature for i, feature in enumerate(chosen[:MOST_SHAPES], 1)}

    @property
    def names(self) -> list[str]:
        return [*self._rankings, *self.shapes, *(["correlation"] if self.report.correlation else [])]

    def svg(self, name: str, narrow: bool = False) -> str:
        if (name, narrow) not in self._drawn:
            with debug_mode(False):  # Altair would validate every piece against its schema
                self._drawn[name, narrow] = to_svg(*self._chart(name, narrow))
        return self._drawn[name, narrow]

    def _chart(self, name: str, narrow: bool) -> tuple[Any, str]:
        if name in self._rankings:
            lines, panels = self._rankings[name]()
            heading = self.words.tag_heading if name == "overview" else ""
            return bar_chart(lines, panels, narrow, name == "training", heading), self.words.describe(name, lines)
        if correlation := self.report.correlation if name == "correlation" else None:
            groups = Counter(filter(None, (self.view.by_name[feature].group for feature in correlation.names)))
            starts = [sum(list(groups.values())[:i]) for i in range(len(groups))]
            blocks = [
                (self._group_label(group), start, size)
                for (group, size), start in zip(groups.items(), starts, strict=True)
            ]
            names = [self.words.label(feature) for feature in correlation.names]
            return correlation_chart(correlation, names, blocks), self.words.describe(name, [])
        feature = self.shapes[name]
        assert feature.shape
        is_rate, colour = self.report.study.task != "regression", COLOURS[case(feature)]
        chart = shape_chart(feature.shape, colour, is_rate, feature.kind == "date", self.words.missing)
        return chart, self.words.describe_shape(feature)

    def _group_label(self, name: str) -> str:
        return str(self.words.group_label(next(entry for entry in self.view.groups if entry.subject.name == name)))

    def _bar(self, interval: Interval | None, per: float) -> Bar:
        return Bar(interval.estimate / per, interval.low / per, interval.high / per) if interval else Bar(None)

    def _line(self, feature: Feature, *bars: Bar, indented: bool = False, tag: str | None = None) -> Line:
        return Line(
            self.words.label(feature.name), case(feature), bars, tag or self.words.verdicts[case(feature)], indented
        )

    def _importance_panel(self, axis: str, title: str = "", noise: bool = True) -> Panel:
        floor = self.report.noise_floor if noise else None
        level = floor.held_out[self.report.scores.scoring] / self.view.scale() if floor else None
        return Panel(axis, self.view.in_percent(), title, level, self.words.noise_line)

    def _nested(
        self, entries: Sequence[Entry], most: int, bar: Callable[[Feature | Group], Bar], detailed: bool
    ) -> list[Line]:
        """Groups with their members indented. What does not fit is counted, case by case."""
        lines: list[Line] = []
        left = Counter(case(feature) for feature in self.view.features)
        n_groups = sum(entry.is_group for entry in entries)
        whole = sum(len(entry.members) + entry.is_group for entry in entries) <= most
        for entry in entries:
            room = max(MEMBERS_SHOWN, (most - 2 * len(entries)) // n_groups) if entry.is_group else 1
            shown = sorted(entry.members, key=lambda member: -(bar(member).value or 0))
            shown = entry.members if whole or len(shown) <= room + 1 else shown[:room]
            block = [
                self._line(f, bar(f), indented=entry.is_group, tag=self.words.tag(f) if detailed else None)
                for f in shown
            ]
            if entry.is_group:
                tag = self.words.group_tag(entry) if detailed else ""
                block.insert(0, Line(self.words.group_label(entry), "group", [bar(entry.subject)], tag))
            if len(shown) < len(entry.members):
                block.append(Line(self.words.more(len(entry.members) - len(shown)), "no_effect", indented=True))
            after = left - Counter(map(case, entry.members))
            if lines and len(lines) + len(block) + len(after) > most + 2 and not whole:
                break
            lines, left = lines + block, after
        return lines + [Line(self.words.more(n), name, tag=self.words.verdicts[name]) for name, n in left.items()]

    def _overview(self) -> Layout:
        lines = self._nested(
            self.view.ranking, OVERVIEW_LINES, lambda s: self._bar(s.importance, self.view.scale()), True
        )
        return lines, [self._importance_panel(self.words.importance_axis())]

    def _built_in(self) -> Layout:
        kind, floor, words = self.view.built_in_kind or "", self.report.noise_floor, self.words
        # The top of the model's own chart, and the real effects that it buries.
        buried = [f for f in self.view.by_built_in[EVIDENCE_LINES:] if f.confirmed][:4]
        shown = self.view.by_built_in[:EVIDENCE_LINES] + buried
        lines = [self._line(f, Bar(f.built_in[kind]), self._bar(worth(f), 1)) for f in shown]
        own = Panel(
            words.built_in_kinds[kind],
            True,
            words.titles["built_in"],
            floor.built_in.get(kind) if floor else None,
            words.noise_line,
        )
        return lines, [own, Panel(words.share_axis, True, words.titles["corrected"])][
            : 1 + self.report.study.has_shares
        ]

    def _training(self) -> Layout:
        per, words = self.view.scale(), self.words
        ranked = sorted(
            self.view.features, key=lambda f: -f.training_importance.estimate if f.training_importance else 0
        )
        lines = [
            self._line(f, self._bar(f.training_importance, per), self._bar(f.importance, per))
            for f in ranked[:EVIDENCE_LINES]
        ]
        return lines, [
            self._importance_panel(words.short_axis(), words.titles[rows], noise=False)
            for rows in ("training", "held_out")
        ]

    def _retraining(self) -> Layout:
        per = self.view.scale()
        spreads = sorted(
            ((f, f.retraining) for f in self.view.features if f.retraining),
            key=lambda pair: -pair[1].low - pair[1].high,
        )
        lines = [
            self._line(f, Bar(None, r.low / per, r.high / per), tag=self.words.rank_range(r))
            for f, r in spreads[:EVIDENCE_LINES]
        ]
        return lines, [self._importance_panel(self.words.short_axis())]

    def _shap(self) -> Layout:
        entries = sorted(self.view.ranking, key=lambda entry: -(entry.subject.shap or 0))
        return self._nested(entries, EVIDENCE_LINES, lambda s: Bar(s.shap), False), [Panel(self.words.shap_axis, False)]

"""Which charts a report has, and what goes into each. Their words come from the templates."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from altair.utils.schemapi import debug_mode

from reportgen.render import svg
from reportgen.render.bar_chart import COLOURS, Bar, Headings, Line, Panel, bar_chart
from reportgen.render.ladder_chart import ladder_chart
from reportgen.render.small_charts import correlation_chart, shape_chart
from reportgen.render.view import Entry, View, case
from reportgen.report.results import Feature, Group, Interval

RELIANCE_LINES = 17
OVERVIEW_LINES, LEADING = 12, 10
EVIDENCE_LINES = 14
MEMBERS_SHOWN = 3
MOST_SHAPES = 12
LEAST_VISIBLE = 0.005  # of the longest bar
Layout = tuple[list[Line], list[Panel]]


class Charts:
    evidence_lines = EVIDENCE_LINES

    def __init__(self, view: View, words: Any) -> None:
        self.view, self.words, self.report = view, words, view.report
        self._begun: dict[tuple[str, bool], Callable[[], str]] = {}

    @cached_property
    def _rankings(self) -> dict[str, Callable[[], Layout]]:
        first = self.view.features[0]
        offered = {
            "overview": (self._parts if self.report.core else self._reliance, True),
            "reliance": (self._reliance, self.report.core),
            "built_in": (self._built_in, first.built_in),
            "training": (self._training, first.training_importance),
            "retraining": (self._retraining, first.retraining),
            "shap": (self._shap, self.report.shap),
        }
        return {name: layout for name, (layout, evidence) in offered.items() if evidence}

    @cached_property
    def shapes(self) -> dict[str, Feature]:
        """Chart names never hold users' text, since they become file names. Copies share one picture."""
        leading = self.view.core or [entry.members[0] for entry in self.view.ranking if entry.informative]
        small = [f for f in self.view.features if f.is_real and f.verdict != "absorbed" and f not in leading]
        chosen = [f for f in leading if f.shape] + [f for f in small if f.shape and f.shape.pattern != "joint"]
        return {f"effect_{i}": feature for i, feature in enumerate(chosen[:MOST_SHAPES], 1)}

    @property
    def names(self) -> list[str]:
        """In the order of the page, which is written while they are drawn."""
        report, (overview, *rankings) = self.report, self._rankings
        has_ladder = report.ladder and len(report.ladder.rungs) > 1 and report.advice != "fix_input"
        ladder, correlation = ["ladder"] if has_ladder else [], ["correlation"] if report.correlation else []
        return [overview, *ladder, *self.shapes, *rankings, *correlation]

    def begin_all(self, narrow_too: bool = False) -> None:
        """So that a second process, if there is one, can draw while the text is written."""
        for name in self.names:
            self._begin(name, False)
            if narrow_too and (name in self._rankings or name == "ladder"):
                self._begin(name, True)

    def svg(self, name: str, narrow: bool = False) -> str:
        return self._begin(name, narrow)()

    def _begin(self, name: str, narrow: bool) -> Callable[[], str]:
        if (name, narrow) not in self._begun:
            with debug_mode(False):  # Altair would validate every piece against its schema
                self._begun[name, narrow] = svg.begin(*self._chart(name, narrow), self.view.formats)
        return self._begun[name, narrow]

    def oddities(self, name: str) -> list[str]:
        """Whether the chart shows an importance that is negative, or over 100%."""
        if name not in ("reliance", "training", "retraining") and (name != "overview" or self.report.core):
            return []
        bars = [bar for line in self._rankings[name]()[0] for bar in line.bars]
        ends = [end or 0.0 for bar in bars for end in ([bar.low, bar.high] if bar.value is None else [bar.value])]
        least = LEAST_VISIBLE * max(map(abs, ends), default=0)
        return self.view.oddities(end * self.view.scale() for end in ends if abs(end) >= least)

    def _chart(self, name: str, narrow: bool) -> tuple[Any, str]:
        if name in self._rankings:
            lines, panels = self._rankings[name]()
            shown = "parts" if name == "overview" and self.report.core else "reliance" if name == "overview" else name
            chart = bar_chart(
                lines, panels, narrow, self._headings(shown), self.view.shown_names, shared_scale=name == "training"
            )
            return chart, self.words.describe(shown, lines)
        if ladder := self.report.ladder if name == "ladder" else None:
            marks = {rung.kept: mark for rung in ladder.rungs if (mark := self.words.rung_mark(rung))}
            chart = ladder_chart(ladder, marks, self.words.ladder_title(), self.words.ladder_axes, narrow)
            return chart, f"{self.words.describe(name, [])} {self.words.ladder_title()}."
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
        chart = shape_chart(
            feature.shape, colour, is_rate, feature.kind == "date", self.words.missing, self.view.formats
        )
        return chart, self.words.describe_shape(feature)

    def _headings(self, chart: str) -> Headings:
        if chart == "parts":
            return Headings(self.words.parts_title(), self.words.note_heading(), self.words.tag_heading)
        return Headings(tags=self.words.tag_heading if chart == "reliance" else "")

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

    def _nested(self, entries: Sequence[Entry], most: int, bar: Callable[[Feature | Group], Bar]) -> list[Line]:
        """Groups with their members indented. What does not fit is counted, case by case."""
        lines: list[Line] = []
        left = Counter(case(feature) for feature in self.view.features)
        n_groups = sum(entry.is_group for entry in entries)
        whole = sum(len(entry.members) + entry.is_group for entry in entries) <= most
        for entry in entries:
            room = max(MEMBERS_SHOWN, (most - 2 * len(entries)) // n_groups) if entry.is_group else 1
            shown = sorted(entry.members, key=lambda member: -(bar(member).value or 0))
            shown = entry.members if whole or len(shown) <= room + 1 else shown[:room]
            block = [self._line(f, bar(f), indented=entry.is_group) for f in shown]
            if entry.is_group:
                block.insert(0, Line(self.words.group_label(entry), "group", [bar(entry.subject)], self.words.together))
            if len(shown) < len(entry.members):
                block.append(Line(self.words.more(len(entry.members) - len(shown)), "no_effect", indented=True))
            after = left - Counter(map(case, entry.members))
            if lines and len(lines) + len(block) + len(after) > most + 2 and not whole:
                break
            lines, left = lines + block, after
        return lines + [Line(self.words.more(n), name, tag=self.words.verdicts[name]) for name, n in left.items()]

    def _parts(self) -> Layout:
        """The core's members, then the other features by name if there is room, or else counted by their case."""
        view, words, percent = self.view, self.words, self.view.formats.percent
        substitutes = {name for member in self.report.core for name in member.substitutes}
        others = [f for f in view.features if f.name not in view.members and f.name not in substitutes]
        is_whole = len(view.core) + len(others) <= OVERVIEW_LINES
        shown = view.core if is_whole or len(view.core) <= LEADING + 1 else view.core[:LEADING]
        lines = []
        for feature in shown:
            part = view.members[feature.name].part
            bar = Bar(part.estimate, part.low, part.high, percent(part.estimate))
            lines.append(
                Line(words.member(feature), case(feature), [bar], words.member_tag(feature), note=words.note(feature))
            )
        if rest := view.core[len(shown) :]:
            part_of_rest = sum(view.members[feature.name].part.estimate for feature in rest)
            lines.append(
                Line(words.more_members(len(rest)), "no_effect", [Bar(part_of_rest, label=percent(part_of_rest))])
            )
        if is_whole:
            lines += [self._line(feature) for feature in others]
        elif others:
            lines.append(Line(words.outside(len(view.features) - len(view.core)), "no_effect"))
        return lines, [Panel(words.part_axis, True)]

    def _reliance(self) -> Layout:
        def bar(subject: Feature | Group) -> Bar:
            label = self.words.rough if subject.name in self.view.rough else ""
            return replace(self._bar(subject.importance, self.view.scale()), label=label)

        return self._nested(self.view.ranking, RELIANCE_LINES, bar), [
            self._importance_panel(self.words.importance_axis())
        ]

    def _built_in(self) -> Layout:
        kind, floor, words = self.view.built_in_kind or "", self.report.noise_floor, self.words
        # The top of the model's own chart, and the real effects that it buries.
        buried = [f for f in self.view.by_built_in[EVIDENCE_LINES:] if f.is_real][:4]
        shown = self.view.by_built_in[:EVIDENCE_LINES] + buried
        lines = [self._line(f, Bar(f.built_in[kind]), self._bar(self.view.worth(f), 1)) for f in shown]
        own = Panel(
            words.built_in_kinds[kind],
            True,
            words.titles["built_in"],
            floor.built_in.get(kind) if floor else None,
            words.noise_line,
        )
        return lines, [own, Panel(words.corrected_axis, True, words.titles["corrected"])][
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
        return self._nested(entries, EVIDENCE_LINES, lambda s: Bar(s.shap)), [Panel(self.words.shap_axis, False)]

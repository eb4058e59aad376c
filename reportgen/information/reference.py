"""The fitted learner, as the rest of the package sees it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from reportgen.arrays import Array
from reportgen.evidence import BesideCore, GroupInformation, Preferences, Share
from reportgen.families.deviance import Standardised
from reportgen.information.agreement import AGREEMENT, Agreement
from reportgen.information.core import Core
from reportgen.information.elimination import Wishes, removal_order, shortest_rungs
from reportgen.information.grouping import Grouping, find_groups, ward_tree
from reportgen.information.learner import Learner, ShareTest
from reportgen.information.realism import impossible_rows
from reportgen.information.relatives import TWIN, Associations
from reportgen.information.shapes import partial_fits, shape
from reportgen.information.shares import VariableShares
from reportgen.options import FEWEST_ROWS_SHOWN
from reportgen.parallel import Workers
from reportgen.problem.problem import Problem
from reportgen.report.results import Direction, Shape
from reportgen.tables.variables import Values

# The level of a single test, and the z-score from which a slope's sign is worth telling. Conventions, not tuned.
ALONE, LEANING = 0.05, 1.0
# The R² from which a column is taken to be computed from others.
DERIVED = 0.99
SAME_RANKS = 0.9999
# In margins, so that the information itself is bounded at 1.4 of them. Checked by benchmarks/real_tables.py.
MOST_CHANCE = 0.5


@dataclass(frozen=True)
class FittedReference:
    problem: Problem
    sample: Array  # the positions of the rows that were studied
    target: Standardised
    values: list[Values]
    learner: Learner
    agreement: Agreement
    shares: list[VariableShares]
    associations: Associations
    correlation: Array
    has_skill: bool

    @cached_property
    def tree(self) -> Array | None:
        return ward_tree(self.correlation)

    def _positions(self, names: Collection[str]) -> frozenset[int]:
        return frozenset(self.problem.position_of[name] for name in names)

    def judged(self, test: ShareTest) -> Share:
        confirmed, alone = (self.has_skill and test.p_value < level for level in (self.learner.alpha, ALONE))
        harmed = None if test.harmed_class is None else self.problem.class_names[test.harmed_class]
        return Share(test.estimate, test.low, test.high, confirmed, alone, harmed)

    def _ordered(self, names: Iterable[str]) -> list[int]:
        return [self.problem.position_of[name] for name in names]

    def _names(self, positions: Iterable[int]) -> tuple[str, ...]:
        return tuple(self.values[position].name for position in positions)

    def removal_order(self, preferences: Preferences, rows: Array) -> list[str]:
        wishes = Wishes(
            barred=self._ordered(preferences.barred),
            spare=[self._positions(tier) for tier in preferences.spare],
            needed=self._positions(preferences.needed),
            pinned=self._positions(preferences.pinned),
        )
        return list(self._names(removal_order(self.learner, self.shares, np.isin(self.sample, rows), wishes)))

    def shortest_rungs(self, order: Sequence[str], needed: Collection[str]) -> tuple[int, int]:
        return shortest_rungs(self.learner, self.shares, self._ordered(order), self._positions(needed))

    def _core(self, names: Sequence[str]) -> Core:
        return Core(self.agreement, self.shares, self.associations.r2, self._ordered(names))

    def substitutes(self, core: Sequence[str]) -> dict[str, list[str]]:
        found = self._core(core)
        return {name: list(self._names(found.substitutes(v))) for name, v in zip(core, found.members, strict=True)}

    def beside_core(self, core: Sequence[str], workers: Workers) -> dict[str, BesideCore]:
        return {
            values.name: BesideCore(
                adds=self.judged(one.adds),
                alone=self.judged(one.alone),
                carriers=self._names(one.carriers),
                is_substitute=one.is_substitute,
                part=one.part,
                substitutes=self._names(one.substitutes),
                judged_without=self._names(one.judged_without),
            )
            for values, one in zip(
                self.values, self._core(core).place(self.problem.settings.seed, workers), strict=True
            )
        }

    def groups(self, placed: Mapping[str, BesideCore], workers: Workers) -> tuple[GroupInformation, ...]:
        settings, leader_of = self.problem.settings, {}
        for v, one in enumerate(placed.values()):
            for chief in self._ordered(one.carriers[:1]):
                if one.is_substitute or self._follows(v, chief, is_member=bool(one.part)):
                    leader_of[v] = chief
            if one.part:
                leader_of.setdefault(v, v)
        declared = {name: self._ordered(members) for name, members in self.problem.brief.groups.items()}

        def measured(group: Grouping) -> GroupInformation:
            return GroupInformation(
                members=self._names(group.members),
                share=self.judged(self.learner.share(frozenset(group.members))),
                declared_as=group.name,
                sensitive_to_threshold=group.sensitive,
                impossible_rows=impossible_rows(group.members, self.associations, settings.seed),
            )

        groups = find_groups(self.tree, leader_of, declared, settings.group_threshold)
        return tuple(workers.map(measured, groups, label="Measuring groups"))

    def _follows(self, variable: int, chief: int, is_member: bool) -> bool:
        """Whether it belongs in its chief carrier's group: as a near copy, a direct relative or a part of a total."""
        found = self.associations
        if is_member:
            return bool(found.r2[variable, chief] > TWIN)
        is_part = chief in found.relatives[variable] and found.predictability[[variable, chief]].min() > DERIVED
        return chief in found.direct[variable] or bool(is_part)

    def joint_share(self, names: Collection[str], chosen_from: Collection[str], quick: bool) -> Share:
        positions, pool, learner = self._positions(names), self._positions(chosen_from), self.learner
        test = learner.share(positions, learnable=any(self.shares[v].learnable_only for v in positions))
        # Variables that were picked for looking weak are charged at least the average of those they were picked from.
        gains = {v: min(self.shares[v].own.statistic.gain / learner.total, learner.margin) for v in pool}
        picked = [gains[v] for v in positions & pool]
        luck = max(len(picked) * float(np.mean(list(gains.values()))) - sum(picked), 0) if picked else 0.0
        shortfall = min(test.statistic.gain / learner.total, 0) if not test.estimate else 0
        by_trees = (
            0.0 if quick else learner.lost_by_trees(learner.second_opinion.without(self._uncopied(positions))).low
        )
        estimate = max(test.estimate + shortfall + luck, by_trees, 0)
        high = test.high + estimate - test.estimate
        if estimate < learner.margin and not test.statistic.empty:
            high = min(high, self._learnable_bound(test, estimate))
        return self.judged(replace(test, estimate=estimate, high=high))

    def _learnable_bound(self, test: ShareTest, estimate: float) -> float:
        """A test of non-inferiority, one-sided at 5%, on what a model could gain from terms that it has to estimate.

        The best shrinkage realises G² / (G + chance) of a gain G (James and Stein 1961). Chance counts only up to
        a limit, since a gain that lies in a few of the terms is cheaper to learn.
        """
        statistic, total = test.statistic, self.learner.total
        gain = estimate * total
        above = replace(statistic, value=statistic.null_mean + gain).bounds(ALONE)[1] - gain
        bound = gain + float(np.hypot(above, AGREEMENT * test.variance_of_trees**0.5))
        chance = min(statistic.null_mean, MOST_CHANCE * self.learner.margin * total)
        return max(bound**2 / (bound + chance), gain) / total

    def _uncopied(self, positions: frozenset[int]) -> frozenset[int]:
        """Trees see only ranks. Where a column with the same ranks stays, they can lose only by luck."""
        staying = [v for v, one in enumerate(self.values) if one.ordered and v not in positions]
        is_copied = np.abs(self.correlation[:, staying]).max(axis=1, initial=0) > SAME_RANKS
        return frozenset(v for v in positions if not (is_copied[v] and self.values[v].ordered))

    def direction(self, position: int) -> Direction | None:
        """The sign of the variable's slope, with the others held equal."""
        model, line = self.learner.additive, self.learner.additive.design.bases[position][:1]
        if len(model.glms) > 1 or not self.values[position].ordered or not len(line):
            return None
        test = model.outside_test(line, model.fits(frozenset([position])))
        if test.empty or test.value < LEANING**2 * test.null_mean:
            return None
        return "rising" if line[0] @ self._surprises(position) > 0 else "falling"

    def highest_level(self, position: int) -> str | None:
        """The category in which the outcome is furthest above what the other variables predict."""
        values = self.values[position]
        if len(self.learner.additive.glms) > 1 or values.variable.kind != "category" or values.ordered:
            return None
        counts, sums = (np.bincount(values.codes + 1, amounts)[1:] for amounts in (None, self._surprises(position)))
        standardised = np.where(counts >= FEWEST_ROWS_SHOWN, sums / np.sqrt(np.maximum(counts, 1)), 0)
        return str(values.levels[standardised.argmax()]) if standardised.max(initial=0) > 0 else None

    def _surprises(self, position: int) -> Array:
        """Positive where the target, on its own scale, is higher than the other variables predict."""
        model, y = self.learner.additive, self.learner.rows.y
        lowest, highest = self.problem.model.scale.inverse(np.array([y.min(), y.max()]))
        sign = 1 if highest >= lowest and self.problem.positive else -1
        return model.outcomes[0].score(model.fits(frozenset([position]))[0].eta) * sign

    def shape(self, name: str, ignoring: Collection[str]) -> Shape | None:
        position, model = self.problem.position_of[name], self.learner.additive
        # A near copy cannot be held equal, and related categories leave each other only their odd combinations.
        twins = {
            other
            for other in self.associations.direct[position]
            if self.associations.r2[position, other] > TWIN
            or not (self.values[position].ordered or self.values[other].ordered)
        }
        fits = partial_fits(model, position, (self._positions(ignoring) | twins) - {position})
        return shape(self.values[position], model, fits, self.learner.rows, self.target, self.problem)

"""The fitted learner, as the rest of the package sees it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from reportgen.arrays import Array
from reportgen.evidence import Share
from reportgen.families.deviance import Standardised
from reportgen.information.learner import Learner, ShareTest
from reportgen.information.shapes import shape
from reportgen.information.shares import VariableShares
from reportgen.problem.problem import Problem
from reportgen.report.results import Direction, Shape
from reportgen.tables.variables import Values

# The level of a single test, and the z-score from which a slope's sign is worth telling. Conventions, not tuned.
ALONE, LEANING = 0.05, 1.0


@dataclass(frozen=True)
class FittedReference:
    problem: Problem
    sample: Array  # the positions of the rows that were studied
    target: Standardised
    values: list[Values]
    learner: Learner
    shares: list[VariableShares]
    has_skill: bool

    def _positions(self, names: Collection[str]) -> frozenset[int]:
        return frozenset(self.problem.position_of[name] for name in names)

    def judged(self, test: ShareTest) -> Share:
        confirmed, alone = (self.has_skill and test.p_value < level for level in (self.learner.alpha, ALONE))
        harmed = None if test.harmed_class is None else self.problem.class_names[test.harmed_class]
        return Share(test.estimate, test.low, test.high, confirmed, alone, harmed)

    def share(self, name: str, gone: Collection[str]) -> Share:
        learnable = self.shares[self.problem.position_of[name]].learnable_only
        return self.judged(self.learner.share(self._positions([name]), self._positions(gone), learnable))

    def joint_share(self, names: Collection[str], chosen_from: Collection[str]) -> Share:
        positions, pool, learner = self._positions(names), self._positions(chosen_from), self.learner
        test = learner.share(positions, learnable=any(self.shares[v].learnable_only for v in positions))
        # Variables that were picked for looking weak are charged at least the average of those they were picked from.
        gains = {v: min(self.shares[v].own.statistic.gain / learner.total, learner.margin) for v in pool}
        picked = [gains[v] for v in positions & pool]
        luck = max(len(picked) * float(np.mean(list(gains.values()))) - sum(picked), 0) if picked else 0.0
        shortfall = min(test.statistic.gain / learner.total, 0) if not test.estimate else 0
        by_trees = learner.lost_by_trees(learner.second_opinion.without(positions)).low
        estimate = max(test.estimate + shortfall + luck, by_trees, 0)
        return self.judged(replace(test, estimate=estimate, high=test.high + estimate - test.estimate))

    def weakest_first(self, names: Sequence[str], rows: Array) -> list[str]:
        model, counts = self.learner.additive, np.isin(self.sample, rows)
        gains = dict.fromkeys(names, 0.0)
        for glm, fit in zip(model.glms, model.fits(self._positions(names)), strict=True):
            asked, (score, curvature) = glm.outcome.rows, glm.residuals(fit)
            score = (score * counts[asked]).astype(np.float32)
            for name in names:
                terms = model.design.bases[self.problem.position_of[name]][:, asked]
                gains[name] += float(np.sum((terms @ score) ** 2) - len(terms) * (score @ score)) / curvature.sum()
        return sorted(names, key=lambda name: gains[name])

    def direction(self, position: int) -> Direction | None:
        """The sign of the variable's slope, with the others held equal."""
        model, line = self.learner.additive, self.learner.additive.design.bases[position][:1]
        if len(model.glms) > 1 or not self.values[position].ordered or not len(line):
            return None
        score = model.glms[0].outcome.score(model.fits(frozenset([position]))[0].eta)
        test = model.outside_test(line, model.fits(frozenset([position])))
        if test.empty or test.value < LEANING**2 * test.null_mean:
            return None
        y = self.learner.rows.y
        lowest, highest = self.problem.model.scale.inverse(np.array([y.min(), y.max()]))
        return "rising" if (line[0] @ score > 0) == (highest >= lowest) else "falling"

    def shape(self, name: str, among_relatives: bool) -> Shape | None:
        position = self.problem.position_of[name]
        without = frozenset([position, *(self.shares[position].relatives if among_relatives else ())])
        model, rows = self.learner.additive, self.learner.rows
        return shape(self.values[position], model, without, rows, self.target, self.problem)

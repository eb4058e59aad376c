"""The target as one or more simple problems, each with one number to predict.

Several classes become a tree of yes-or-no questions. Their log losses add up to the multiclass log loss,
and the work grows with the depth of the tree, not with the square of the number of classes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.cluster import hierarchy

from reportgen.arrays import Array
from reportgen.families.deviance import Deviance, Standardised
from reportgen.problem.problem import Rows


@dataclass(frozen=True, eq=False)
class Outcome:
    """Scores, curvatures and deviances are each row's, and weighted."""

    rows: Array | slice
    y: Array  # 0 or 1, or a standardised value
    offset: Array  # added to every η
    weight: Array
    units: Array
    loss: Deviance
    sides: tuple[list[int], list[int]] | None = None  # the classes behind 0 and behind 1

    @cached_property
    def constant(self) -> float:
        return self.loss.intercept(self.y, self.weight, self.offset)

    @cached_property
    def by_unit(self) -> sparse.csr_array | None:
        """Sums rows into units; None where every row is its own."""
        units = np.unique(self.units, return_inverse=True)[1]
        if units.max() + 1 == len(units):
            return None
        return sparse.csr_array((np.ones(len(units), dtype=np.float32), (units, np.arange(len(units)))))

    def unit_sums(self, values: Array) -> Array:
        return values if self.by_unit is None else self.by_unit @ values

    def deviance(self, eta: Array) -> Array:
        return np.asarray(self.weight * self.loss.deviance(self.y, eta + self.offset))

    def score(self, eta: Array) -> Array:
        return np.asarray(self.weight * self.loss.score(self.y, eta + self.offset))

    def curvature(self, eta: Array) -> Array:
        return np.asarray(self.weight * self.loss.curvature(self.y, eta + self.offset))

    def part(self, chosen: Array, positions: Array) -> "Outcome":
        """`positions` says where this outcome's rows are among all."""
        y, offset, weight, units = (values[chosen] for values in (self.y, self.offset, self.weight, self.units))
        return Outcome(positions[chosen], y, offset, weight, units, self.loss.on_rows(chosen), self.sides)


def outcomes(target: Standardised, rows: Rows, n_classes: int, lines: Array) -> list[Outcome]:
    """`lines` has a row for each variable's leading term; classes that look alike in them are told apart last."""
    if not n_classes:
        return [Outcome(slice(None), target.y, target.offset, rows.weight, rows.units, target.deviance)]

    def question(no: list[int], yes: list[int]) -> Outcome:
        asked = np.isin(rows.y, no + yes)
        some = slice(None) if asked.all() else np.flatnonzero(asked)
        answer = np.isin(rows.y[some], yes).astype(float)
        return Outcome(
            some, answer, target.offset[some], rows.weight[some], rows.units[some], target.deviance, (no, yes)
        )

    classes = np.unique(rows.y)
    if len(classes) == 2:
        return [question([classes[0]], [classes[1]])]
    centres = np.array([np.append(lines[:, rows.y == label].mean(axis=1), 0) for label in classes])
    _, nodes = hierarchy.to_tree(hierarchy.ward(centres), rd=True)
    splits = [(node.left.pre_order(), node.right.pre_order()) for node in reversed(nodes) if not node.is_leaf()]
    return [question(list(classes[left]), list(classes[right])) for left, right in splits]

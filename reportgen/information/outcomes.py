"""The target as one or more simple problems, each with one number to predict.

Several classes become a tree of yes-or-no questions. Their log losses add up to the multiclass log loss,
and the work grows with the depth of the tree, not with the square of the number of classes.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special
from scipy.cluster import hierarchy

from reportgen.arrays import Array


@dataclass(frozen=True, eq=False)
class Outcome:
    rows: Array | slice
    y: Array  # 0 or 1, or a standardised value
    weight: Array
    units: Array
    sides: tuple[list[int], list[int]] | None  # the classes behind 0 and behind 1; None for a value

    @property
    def binary(self) -> bool:
        return self.sides is not None

    @cached_property
    def constant(self) -> float:
        mean = float(np.average(self.y, weights=self.weight))
        return float(special.logit(mean)) if self.binary else mean

    @cached_property
    def by_unit(self) -> sparse.csr_array | None:
        """Sums rows into units; None where every row is its own."""
        units = np.unique(self.units, return_inverse=True)[1]
        if units.max() + 1 == len(units):
            return None
        return sparse.csr_array((np.ones(len(units), dtype=np.float32), (units, np.arange(len(units)))))

    def unit_sums(self, values: Array) -> Array:
        return values if self.by_unit is None else self.by_unit @ values

    def mean(self, eta: Array) -> Array:
        return 1 / (1 + np.exp(-np.maximum(eta, -30), dtype=float)) if self.binary else eta

    def variance(self, eta: Array) -> Array:
        if not self.binary:
            return np.ones(len(eta))
        mean = self.mean(eta)
        return np.asarray(np.maximum(mean * (1 - mean), 1e-6))

    def deviance(self, eta: Array) -> Array:
        """Each row's weighted squared error, or twice its log loss."""
        if not self.binary:
            return np.asarray(self.weight * (self.y - eta) ** 2)
        margin = (1 - 2 * self.y) * eta
        return np.asarray(2 * self.weight * (np.maximum(margin, 0) + np.log1p(np.exp(-np.abs(margin)))))


def outcomes(y: Array, weight: Array, units: Array, lines: Array) -> list[Outcome]:
    """`lines` has a row for each variable's leading term; classes that look alike in them are told apart last."""
    if y.dtype.kind == "f":
        return [Outcome(slice(None), (y - y.mean()) / (y.std() or 1), weight, units, None)]
    classes = np.unique(y)
    if len(classes) == 2:
        return [_question(y, weight, units, [classes[0]], [classes[1]])]
    centres = np.array([np.append(lines[:, y == label].mean(axis=1), 0) for label in classes])
    _, nodes = hierarchy.to_tree(hierarchy.ward(centres), rd=True)
    splits = [(node.left.pre_order(), node.right.pre_order()) for node in reversed(nodes) if not node.is_leaf()]
    return [_question(y, weight, units, list(classes[left]), list(classes[right])) for left, right in splits]


def _question(y: Array, weight: Array, units: Array, no: list[int], yes: list[int]) -> Outcome:
    asked = np.isin(y, no + yes)
    rows = slice(None) if asked.all() else np.flatnonzero(asked)
    return Outcome(rows, np.isin(y[rows], yes).astype(float), weight[rows], units[rows], (no, yes))

"""The linear algebra of a penalised fit, in which the work done for all terms also serves for most of them."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import linalg

from reportgen.arrays import Array

# Terms are single precision. This part of the diagonal is added to it, to stay above the rounding in their products.
ROUNDING = 4e-6
BLOCK_ROWS = 4096
Solver = Callable[[Array], Array]


def is_most(active: Array, terms: Array) -> bool:
    """Whether it is quicker to take the other terms out of a finished result than to start again."""
    return len(active) > 0.8 * len(terms)


@dataclass(frozen=True)
class Curvature:
    weight: Array
    hessian: Array  # over all terms, without the penalty
    penalty: Array

    def solver(self, active: Array) -> Solver:
        """Multiplies by the inverse of the penalised Hessian of these terms."""
        matrix = _padded(self.hessian.take(active, axis=0).take(active, axis=1), self.penalty[active])
        return partial(linalg.cho_solve, (np.linalg.cholesky(matrix).T, False), check_finite=False)

    @cached_property
    def inverse(self) -> Array:
        return self.solver(np.arange(len(self.hessian)))(np.eye(len(self.hessian)))

    def takeover(self, dropped: Array) -> Array:
        """How far every coefficient falls for each unit by which a dropped one is made to."""
        return np.asarray(np.linalg.solve(self.inverse[np.ix_(dropped, dropped)], self.inverse[dropped]).T)

    def solver_by_inverse(self, active: Array) -> Solver:
        """The same as `solver`, by the formula for the inverse of a block."""
        dropped = np.delete(np.arange(len(self.hessian)), active)
        takeover = self.takeover(dropped)

        def solve(values: Array) -> Array:
            padded = np.zeros((len(self.hessian), *values.shape[1:]))
            padded[active] = values
            free = self.inverse @ padded
            return np.asarray((free - takeover @ free[dropped])[active])

        return solve


@dataclass(frozen=True)
class Whitened:
    """Combinations of some terms whose penalised curvature is the identity."""

    terms: Array
    combinations: Array

    @classmethod
    def of(cls, terms: Array, weight: Array, penalty: Array) -> "Whitened":
        combinations, _ = linalg.lapack.dtrtri(np.linalg.cholesky(_padded(gram(terms, weight), penalty)), lower=True)
        return cls(combinations.astype(np.float32) @ terms, combinations)

    def only(self, active: Array) -> Array:
        """Rows have the same inner products here as if only these terms had been whitened."""
        others = np.linalg.qr(np.delete(self.combinations, active, axis=1))[0].astype(np.float32)
        return np.asarray(self.terms - others @ (others.T @ self.terms))


def _padded(hessian: Array, penalty: Array) -> Array:
    hessian[np.diag_indices_from(hessian)] += penalty + ROUNDING * np.diag(hessian)
    return hessian


def gram(terms: Array, weight: Array | None = None) -> Array:
    """Products in single precision, added up in double, a block of rows at a time."""
    total = np.zeros((len(terms), len(terms)))
    step = max(BLOCK_ROWS, 100_000 // len(terms))
    for start in range(0, terms.shape[1], step):
        block = terms[:, start : start + step]
        block = block if weight is None else block * np.sqrt(weight[start : start + step], dtype=np.float32)
        total += block @ block.T
    return total

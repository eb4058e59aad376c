"""The additive fit's quadratic form, on which variables can be added and removed without a refit."""

from collections.abc import Iterable

import numpy as np

from reportgen.arrays import Array
from reportgen.information.additive import Additive
from reportgen.information.curvature import ROUNDING


def normal_equations(model: Additive) -> tuple[Array, Array, Array]:
    """For each outcome: the penalised Hessian, the coefficients, and the penalty on each term."""
    hessians = np.array([glm.full.curvature.hessian for glm in model.glms])
    penalties = np.array([glm.penalty for glm in model.glms]) + ROUNDING * np.diagonal(hessians, axis1=1, axis2=2)
    terms = np.arange(hessians.shape[1])
    hessians[:, terms, terms] += penalties
    return hessians, np.array([glm.full.beta for glm in model.glms]), penalties


class Sweep:
    """The sweep operator (Goodnight 1979), a block of terms at a time.

    Moving the block B changes the deviance by v_B' M_BB⁻¹ v_B. To remove terms, M is the inverse Hessian and v the
    coefficients; to add them, M is the Hessian and v the score.
    """

    def __init__(self, model: Additive, removing: bool) -> None:
        hessians, betas, self._penalties = normal_equations(model)
        self._model, self._is_left = model, np.ones(hessians.shape[1], dtype=bool)
        if removing:
            self._matrices, self._vectors = np.linalg.inv(hessians), betas
        else:
            self._matrices, self._vectors = hessians, np.einsum("oij,oj->oi", hessians, betas)
            self.move(np.array([0]))

    def terms_of(self, variables: Iterable[int]) -> Array:
        """Those that have not been moved yet, with every product that the variables take part in."""
        positions = self._model.positions(variables)
        return np.asarray(positions[self._is_left[positions]])

    def _solved(self, block: Array, right: Array) -> Array:
        return np.linalg.solve(self._matrices[:, block[:, None], block], right)

    def change(self, block: Array) -> float:
        vectors = self._vectors[:, block, None]
        return float(np.sum(vectors * self._solved(block, vectors)))

    def degrees(self, block: Array) -> float:
        """Those that removing the block frees. Terms that others repeat free none."""
        rows = self._matrices[:, block]
        shrunk = self._solved(block, (rows * self._penalties[:, None]) @ rows.transpose(0, 2, 1))
        return float(len(block) * len(rows) - np.trace(shrunk, axis1=1, axis2=2).sum())

    def move(self, block: Array) -> None:
        rows = self._matrices[:, block]
        weights = self._solved(block, rows).transpose(0, 2, 1)
        self._vectors = self._vectors - (weights @ self._vectors[:, block, None])[:, :, 0]
        for matrix, left, right in zip(self._matrices, weights, rows, strict=True):
            matrix -= left @ right
        self._is_left[block] = False

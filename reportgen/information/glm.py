"""A lightly penalised GLM for one outcome, refitted cheaply without any subset of its terms."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from reportgen.arrays import Array
from reportgen.information.outcomes import Outcome
from reportgen.information.significance import Statistic

# Terms are single precision, so the penalty must stay above the rounding in their products.
LEAST_PENALTY_PER_ROW = 2e-5
# A perfect fit would make every rounding error significant.
LEAST_DISPERSION = 1e-5
MOST_STEPS = 40
BLOCK_ROWS = 4096


@dataclass(frozen=True)
class Curvature:
    weight: Array
    hessian: Array  # over all terms, without the penalty


@dataclass(frozen=True)
class Fit:
    active: Array  # positions of the terms in use
    beta: Array  # over all terms, zero where unused
    eta: Array
    deviance: float
    penalty: float
    curvature: Curvature  # from this fit or from one close enough to it


class Glm:
    def __init__(self, terms: Array, outcome: Outcome) -> None:
        """The first row of `terms` is the constant 1."""
        self.outcome = outcome
        self.terms = terms if isinstance(outcome.rows, slice) else np.ascontiguousarray(terms[:, outcome.rows])
        n_terms, n_rows = self.terms.shape
        strength = LEAST_PENALTY_PER_ROW * n_rows
        if outcome.binary:
            # Near separation only the penalty keeps the fit finite, so it grows as events get scarce.
            events = min(outcome.y.sum(), n_rows - outcome.y.sum())
            strength = strength * outcome.variance(np.array([outcome.constant]))[0] + 0.25 + 5 * n_terms / events
        self.penalty = np.append(1e-9, np.full(n_terms - 1, strength))
        start = np.append(outcome.constant, np.zeros(n_terms - 1))
        self.full = self._minimise(np.arange(n_terms), start, None)

    def _curvature(self, eta: Array) -> Curvature:
        weight = (self.outcome.weight * self.outcome.variance(eta)).astype(np.float32)
        hessian = np.zeros((len(self.terms), len(self.terms)))
        for start in range(0, len(weight), BLOCK_ROWS):
            block = self.terms[:, start : start + BLOCK_ROWS] * np.sqrt(weight[start : start + BLOCK_ROWS])
            hessian += block @ block.T
        return Curvature(weight, hessian)

    def _factor(self, curvature: Curvature, active: Array) -> tuple[Array, bool]:
        matrix = curvature.hessian[np.ix_(active, active)]
        matrix[np.diag_indices_from(matrix)] += self.penalty[active] + 2e-6 * np.diag(matrix)
        return linalg.cho_factor(matrix, check_finite=False)  # type: ignore[no-any-return]

    def _at(self, beta: Array) -> tuple[Array, float, float]:
        eta = beta.astype(np.float32) @ self.terms
        return eta, float(self.outcome.deviance(eta).sum()), float(self.penalty @ beta**2)

    def _minimise(self, active: Array, beta: Array, curvature: Curvature | None) -> Fit:
        """Newton's method. A given curvature is used for as long as it serves, since a new one costs far more than a step."""
        eta, deviance, penalty = self._at(beta)
        renew_always, previous, factor = curvature is None, np.inf, None
        for _ in range(MOST_STEPS):
            if curvature is None or factor is None:
                curvature = curvature or self._curvature(eta)
                factor = self._factor(curvature, active)
            gradient = (self.terms @ self.residual(eta).astype(np.float32) - self.penalty * beta)[active]
            step = np.zeros_like(beta)
            step[active] = linalg.cho_solve(factor, gradient, check_finite=False)
            expected = float(gradient @ step[active])
            if expected < 0.01 * self.dispersion(deviance, len(active)):
                break
            for length in 0.5 ** np.arange(20):
                trial = self._at(beta + length * step)
                if trial[1] + trial[2] < deviance + penalty:
                    break
            else:
                break
            beta, (eta, deviance, penalty) = beta + length * step, trial
            if self.outcome.binary and (renew_always or length < 1 or expected > 0.2 * previous):
                curvature, factor, expected = None, None, np.inf
            previous = expected
        return Fit(active, beta, eta, deviance, penalty, curvature or self._curvature(eta))

    def without(self, dropped: Array) -> Fit:
        if not len(dropped):
            return self.full
        active = np.setdiff1d(self.full.active, dropped)
        beta = self.full.beta.copy()
        beta[dropped] = 0
        # Start from where the other terms take over as much of the dropped ones' work as they can.
        beta -= (
            self._inverse[:, dropped]
            @ np.linalg.solve(self._inverse[np.ix_(dropped, dropped)], self.full.beta[dropped])
            * np.isin(np.arange(len(beta)), active)
        )
        return self._minimise(active, beta, self.full.curvature)

    @cached_property
    def _inverse(self) -> Array:
        factor = self._factor(self.full.curvature, self.full.active)
        return np.asarray(linalg.cho_solve(factor, np.eye(len(self.terms)), check_finite=False))

    def residual(self, eta: Array) -> Array:
        return np.asarray(self.outcome.weight * (self.outcome.y - self.outcome.mean(eta)))

    def dispersion(self, deviance: float, n_terms: int) -> float:
        n_rows = len(self.outcome.y)
        return 1.0 if self.outcome.binary else max(deviance / max(n_rows - n_terms, n_rows / 4), LEAST_DISPERSION)

    @cached_property
    def _unshrink(self) -> Array:
        """Fitting draws each unit's residuals towards zero, by its leverage; this factor undoes that."""
        weight = self.full.curvature.weight
        if self.outcome.by_unit is None:
            return np.array(
                [1 / np.sqrt(1 - min(np.sum(self._inverse * self.full.curvature.hessian) / len(weight), 0.75))]
            )
        sums = self.outcome.unit_sums((self.terms * weight).T)
        leverage = np.einsum("ud,ud->u", sums @ self._inverse, sums) / self.outcome.unit_sums(weight)
        return np.asarray(1 / np.sqrt(1 - np.minimum(leverage, 0.75)))

    def score_test(self, fit: Fit, tested: Array, positions: Array | None = None) -> Statistic:
        """Whether the terms `tested`, with those of `fit` projected out, would improve it.

        The spread is the larger of what the model implies and what the units show: each fails where the other holds.
        `positions` says where the tested terms are among this model's own, if they are.
        """
        if not len(tested):
            return Statistic()
        outcome, curvature = self.outcome, fit.curvature
        cross = curvature.hessian[:, positions] if positions is not None else self.terms @ (tested * curvature.weight).T
        projection = np.zeros((len(self.terms), len(tested)), dtype=np.float32)
        projection[fit.active] = linalg.cho_solve(
            self._factor(curvature, fit.active), cross[fit.active], check_finite=False
        )
        apart = (tested - projection.T @ self.terms).astype(float)
        variance = outcome.weight * outcome.variance(fit.eta)
        information = (apart * variance) @ apart.T + self.penalty[-1] * np.eye(len(tested))
        whitened = np.linalg.inv(np.linalg.cholesky(information)) @ apart
        scores = outcome.unit_sums((whitened * self.residual(fit.eta)).T)
        value = float((scores.sum(axis=0) ** 2).sum())
        scores = scores * self._unshrink[:, None]
        observed = scores.T @ scores
        dispersion = self.dispersion(fit.deviance, len(fit.active))
        implied = dispersion * (whitened * (variance * outcome.weight)) @ whitened.T
        mean, implied_mean = float(np.trace(observed)), float(np.trace(implied))
        if implied_mean <= 0:
            return Statistic()
        spread = float(np.sum(observed**2) - np.sum(np.sum(scores**2, axis=1) ** 2))
        mean = max(mean, implied_mean)
        spread = max(spread, float(np.sum(implied**2)) * (mean / implied_mean) ** 2)
        return Statistic(value, mean, spread, dispersion * float(np.average(outcome.weight, weights=variance)))

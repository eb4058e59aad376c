"""A lightly penalised GLM for one outcome, refitted cheaply without any subset of its terms."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.arrays import Array
from reportgen.families import SquaredError
from reportgen.information.curvature import ROUNDING, Curvature, Solver, Whitened, gram, is_most
from reportgen.information.outcomes import Outcome
from reportgen.information.significance import Statistic

# Terms are single precision, so the penalty must stay above the rounding in their products.
LEAST_PENALTY_PER_ROW = 2e-5
# A perfect fit would make every rounding error significant.
LEAST_DISPERSION = 1e-5
# Newton's method stops when a step would gain under this part of one degree of freedom, and takes a new curvature
# when a step gains more than that part of the last. Both trade time for digits that no verdict needs.
TOLERANCE, SLOW_PROGRESS = 0.01, 0.2
MOST_STEPS = 40
STRETCH_LIMITS = (0.01, 100)
# The ridge near separation: a prior of variance 4 on each term, and more as events for each term get scarce.
# Checked on `rare_and_skewed`, `small_sample` and the breast cancer table.
PRIOR_PRECISION, PENALTY_PER_TERM_AND_EVENT = 0.25, 5
# No row or unit is taken to decide more of its own fit than this. Checked on `few_uneven_sites`.
MOST_LEVERAGE = 0.75
MOST_TERMS_WEIGHED = 100
MOST_UNITS_CORRECTED = 10_000
# A residual counts as at least this part of a typical one. Both are checked on `upper_quantile` and `outliers`.
SMALL_RESIDUAL = 0.2
SIZING_ROUNDS = 2
# Twice the log likelihood ratio for each row. Checked on `rates_by_exposure`, against `weighted` and `heavy_weights`.
CLEARLY_PRECISIONS = 0.1


@dataclass(frozen=True)
class Fit:
    active: Array  # positions of the terms in use
    beta: Array  # over all terms, zero where unused
    eta: Array
    deviance: float
    pearson: float  # the squared scores over the mean curvature; for squared error, the deviance
    penalty: float
    curvature: Curvature  # from this fit or from one close enough to it


class Glm:
    def __init__(self, terms: Array, outcome: Outcome, near: Array | None = None) -> None:
        """The first row of `terms` is the constant 1. `near` holds a similar model's predictions, to start from."""
        self.outcome = outcome
        self._shared: Curvature | None = None
        self.terms = terms if isinstance(outcome.rows, slice) else np.ascontiguousarray(terms[:, outcome.rows])
        n_terms, n_rows = self.terms.shape
        constant, strength = np.full(n_rows, outcome.constant), LEAST_PENALTY_PER_ROW * n_rows
        information = float(outcome.curvature(constant).sum() / outcome.weight.sum())
        strength *= 1 if outcome.loss.is_quadratic else information
        if events := outcome.loss.events(outcome.y):
            per_event = 1 if outcome.loss.dispersion_is_one else information * n_rows / events
            strength += per_event * (PRIOR_PRECISION + PENALTY_PER_TERM_AND_EVENT * n_terms / events)
        self.penalty = np.append(1e-9, np.full(n_terms - 1, strength))
        active, near = np.arange(n_terms), constant if near is None else near
        curvature = self._curvature(near)
        target = self.terms @ (curvature.weight * near).astype(np.float32)
        fit = self._minimise(active, curvature.solver(active)(target), curvature)
        # Every later test leans on this curvature, so it is taken at the optimum itself.
        self.full = fit if outcome.loss.is_quadratic else self._minimise(active, fit.beta, self._curvature(fit.eta))
        self._shared = self.full.curvature

    def _curvature(self, eta: Array) -> Curvature:
        weight = self.outcome.curvature(eta).astype(np.float32)
        return Curvature(weight, gram(self.terms, weight), self.penalty)

    def _solver(self, curvature: Curvature, active: Array) -> Solver:
        """Most fits share the full one's curvature, which is worth inverting for them."""
        return (
            curvature.solver_by_inverse(active)
            if curvature is self._shared and is_most(active, self.terms)
            else curvature.solver(active)
        )

    def _at(self, beta: Array) -> tuple[Array, float, float]:
        eta = beta.astype(np.float32) @ self.terms
        return eta, float(self.outcome.deviance(eta).sum()), float(self.penalty @ beta**2)

    def _minimise(self, active: Array, beta: Array, curvature: Curvature) -> Fit:
        """Newton's method, keeping a curvature for as long as it serves: a new one costs far more than a step.

        Where a new curvature would only be a multiple of the old, the secant rule (Barzilai and Borwein 1988) finds it.
        """
        loss, (eta, deviance, penalty) = self.outcome.loss, self._at(beta)
        previous, solve, stretch, last = np.inf, self._solver(curvature, active), 1.0, None
        for _ in range(MOST_STEPS):
            score = self.outcome.score(eta)
            gradient = (self.terms @ score.astype(np.float32) - self.penalty * beta)[active]
            newton = solve(gradient)
            if last is not None and (turn := float((last[1] - gradient) @ (last[2] - newton))) > 0:
                stretch = float(np.clip(last[0] @ (last[1] - gradient) / turn, *STRETCH_LIMITS))
            step = np.zeros_like(beta)
            step[active] = stretch * newton
            expected = float(gradient @ newton) * max(stretch, 1)
            if expected < TOLERANCE * self.dispersion(self._pearson(score, curvature.weight), len(active)):
                break
            for length in 0.5 ** np.arange(20):
                trial = self._at(beta + length * step)
                if trial[1] + trial[2] < deviance + penalty:
                    break
            else:
                break
            beta, (eta, deviance, penalty) = beta + length * step, trial
            if loss.curvature_follows_fit and (length < 1 or expected > SLOW_PROGRESS * previous):
                curvature, expected = self._curvature(eta), np.inf
                solve = curvature.solver(active)
            elif not loss.curvature_follows_fit and not loss.is_quadratic:
                last = length * step[active], gradient, newton
            previous = expected
        is_known = loss.is_quadratic or loss.dispersion_is_one
        pearson = deviance if is_known else self._pearson(self.outcome.score(eta), self.outcome.curvature(eta))
        return Fit(active, beta, eta, deviance, pearson, penalty, curvature)

    def _pearson(self, score: Array, curvature: Array) -> float:
        return float(score @ (score / self.outcome.weight) / curvature.mean(dtype=float))

    def without(self, dropped: Array) -> Fit:
        if not len(dropped):
            return self.full
        active = np.setdiff1d(self.full.active, dropped)
        beta = self.full.beta.copy()
        # Start from where the other terms take over as much of the dropped ones' work as they can.
        beta -= self.full.curvature.takeover(dropped) @ beta[dropped]
        beta[dropped] = 0
        return self._minimise(active, beta, self.full.curvature)

    def residuals(self, fit: Fit) -> tuple[Array, Array]:
        """Each row's weighted residual, and its weighted variance."""
        return self.outcome.score(fit.eta), self.outcome.curvature(fit.eta)

    @cached_property
    def full_residuals(self) -> tuple[Array, Array]:
        return self.residuals(self.full)

    def extra_overfit(self, small: Fit, large: Fit) -> float:
        """How much more noise the terms of `small` take up there than in `large`. Each is tr(H⁻¹J) (Takeuchi 1976).

        H is the curvature and J the sum of the units' squared scores, with each residual as it was before its own
        leverage drew it in. Among very many units, a sample gives the ratio.
        """
        rows, members, step = self._sample
        traces, is_quadratic = list[float](), self.outcome.loss.is_quadratic
        for fit in (small, large):
            residual, variance = (part[rows] for part in self.residuals(fit))
            if not traces or not is_quadratic:
                if (is_quadratic or fit is self.full) and is_most(small.active, self.terms):
                    white = self._whitened.only(small.active)
                else:
                    white = Whitened.of(
                        self.terms[:, rows][small.active], variance, self.penalty[small.active] / step
                    ).terms
                lengths = np.einsum("tr,tr->r", white, white)
            residual = residual / np.sqrt(1 - np.minimum(variance * lengths, MOST_LEVERAGE))
            if members is None:
                traces.append(float(lengths @ residual**2))
            else:
                traces.append(float(np.square(np.add.reduceat(white * residual, members.indptr[:-1], axis=1)).sum()))
        return traces[0] - traces[1]

    @cached_property
    def _sample(self) -> tuple[Array | slice, Any, int]:
        """The rows of one unit in `step`; the matrix that sums them into units, if one is needed; and `step`."""
        by_unit = self.outcome.by_unit
        step = -(-(len(self.outcome.y) if by_unit is None else by_unit.shape[0]) // MOST_UNITS_CORRECTED)
        members = None if by_unit is None else by_unit[::step]
        return slice(None, None, step) if members is None else members.indices, members, step

    @cached_property
    def _whitened(self) -> Whitened:
        rows, _, step = self._sample
        return Whitened.of(np.ascontiguousarray(self.terms[:, rows]), self.full_residuals[1][rows], self.penalty / step)

    def dispersion(self, pearson: float, n_terms: int) -> float:
        n_rows = len(self.outcome.y)
        if self.outcome.loss.dispersion_is_one:
            return 1.0
        return max(pearson / max(n_rows - n_terms, n_rows / 4), LEAST_DISPERSION)

    @cached_property
    def _weights_sample_rows(self) -> bool:
        """Whether weights say how many rows each stands for. The alternative is that they say how precise it is.

        The squared score over the curvature then does not grow with the weight. A normal likelihood decides.
        """
        weight, (score, curvature) = self.outcome.weight, self.full_residuals
        if self.outcome.loss.dispersion_is_one or not np.ptp(weight):
            return bool(np.ptp(weight))
        squares = score**2 / curvature + 1e-300
        return bool(np.log(np.mean(squares / weight) / squares.mean()) + np.log(weight).mean() < CLEARLY_PRECISIONS)

    @cached_property
    def _leverage_corrections(self) -> tuple[float, Array]:
        """Fitting draws residuals towards zero. These factors undo that, for a row and for each unit's total."""
        weight = self.full.curvature.weight
        by_row = 1 / np.sqrt(
            1 - min(np.sum(self.full.curvature.inverse * self.full.curvature.hessian) / len(weight), MOST_LEVERAGE)
        )
        if self.outcome.by_unit is None:
            return float(by_row), np.empty(0)
        sums = self.outcome.unit_sums((self.terms * weight).T)
        leverage = np.einsum("ud,ud->u", sums @ self.full.curvature.inverse, sums) / self.outcome.unit_sums(weight)
        return float(by_row), np.maximum(1 / np.sqrt(1 - np.minimum(leverage, MOST_LEVERAGE)), by_row)

    def _unit_scores(self, projected: Array, residual: Array, variance: Array, whiten: Array) -> tuple[Array, float]:
        """Each unit's score on each term, and Kish's effective number of units."""
        sums, (by_row, by_unit) = self.outcome.unit_sums, self._leverage_corrections
        scores = sums((projected * residual).T).T
        scores *= np.float32(by_row)
        # Independent coin flips have a known variance, however few rows a term touches.
        known = self.outcome.loss.dispersion_is_one and not np.ptp(self.outcome.weight)
        if (known or len(projected) > MOST_TERMS_WEIGHED) and not len(by_unit):
            return scores, len(residual)
        whiten = whiten.astype(np.float32)
        influence = sums(np.square(whiten @ projected).sum(axis=0) * variance * self.outcome.weight)
        if len(by_unit):
            size = sums(variance)
            means = sums((projected * variance).T).T / size
            scores = (scores + means * sums(residual) * (by_unit - by_row)).astype(np.float32)
            # Where a term differs between units, a unit's influence grows with the square of its size.
            influence = influence + np.square(whiten @ means).sum(axis=0) * size * sums(np.ones(len(residual)))
        return scores, float(influence.sum() ** 2 / max(influence @ influence, 1e-300))

    def score_test(self, fit: Fit, tested: Array, positions: Array | None = None) -> Statistic:
        """Whether the terms `tested`, with those of `fit` projected out, would improve it.

        The variance is the larger of what the model implies and what the units show: each fails where the other holds.
        `positions` says where the tested terms are among this model's own, if they are.
        """
        if not len(tested):
            return Statistic()
        outcome, curvature = self.outcome, fit.curvature
        cross = curvature.hessian[:, positions] if positions is not None else self.terms @ (tested * curvature.weight).T
        projection = np.zeros((len(self.terms), len(tested)), dtype=np.float32)
        projection[fit.active] = self._solver(curvature, fit.active)(cross[fit.active])
        few = fit.active if len(fit.active) < len(self.terms) / 4 else slice(None)  # picking rows copies them
        projected = tested - projection[few].T @ self.terms[few]
        del tested  # which may be a copy of all the terms
        variance = outcome.curvature(fit.eta)
        information = gram(projected, variance)
        padded = information + np.diag(self.penalty[-1] + ROUNDING * np.diag(information))
        whiten = np.linalg.inv(np.linalg.cholesky(padded))
        residual = outcome.score(fit.eta).astype(np.float32)
        value = float(np.sum((whiten @ (projected @ residual)) ** 2))
        scores, n_units = self._unit_scores(projected, residual, variance, whiten)
        observed = whiten @ gram(scores) @ whiten.T
        dispersion = self.dispersion(fit.pearson, len(fit.active))
        noise_weight = outcome.weight if self._weights_sample_rows else None
        if noise_weight is None and np.ptp(outcome.weight):
            dispersion = self.dispersion(float(residual @ residual.astype(float) / variance.mean()), len(fit.active))
        implied = information if noise_weight is None else gram(projected, variance * noise_weight)
        implied = dispersion * whiten @ implied @ whiten.T
        mean, implied_mean = float(np.trace(observed)), float(np.trace(implied))
        if implied_mean <= 0:
            return Statistic()
        # A unit's products with itself are no part of the statistic's variance. Among very many they weigh nothing.
        own = np.square(whiten.astype(np.float32) @ scores[:, :MOST_UNITS_CORRECTED]).sum(axis=0, dtype=float)
        mean = max(mean, implied_mean)
        spread = max(float(np.sum(observed**2) - own @ own), float(np.sum(implied**2)) * (mean / implied_mean) ** 2)
        unit = dispersion * (1 if noise_weight is None else float(np.average(noise_weight, weights=variance)))
        return Statistic(value, mean, 2 * spread, unit, implied_mean / unit, n_units)


def fitted(terms: Array, outcome: Outcome, near: Array | None) -> Glm:
    """Where the loss depends on the size of the noise, the fit and that size are found in turn."""
    glm = Glm(terms, outcome, near)
    for _ in range((SIZING_ROUNDS if near is None else 1) * outcome.loss.depends_on_noise):
        residual = outcome.y - outcome.offset - glm.full.eta
        outcome = replace(outcome, loss=outcome.loss.resized(residual, _relative_spread(terms, outcome, residual)))
        glm = Glm(terms, outcome, glm.full.eta)
    return glm


def _relative_spread(terms: Array, outcome: Outcome, residual: Array) -> Array:
    """How the residuals' size varies with the terms (Harvey 1976), with James-Stein shrinkage towards not at all."""
    size = np.abs(residual)
    logs = np.log(size + max(SMALL_RESIDUAL * float(np.median(size)), 1e-6))
    logs -= logs.mean()
    ones = np.ones(len(logs))
    fit = Glm(terms, Outcome(outcome.rows, logs, 0 * ones, ones, outcome.units, SquaredError())).full
    by_chance = (len(terms) - 1) * fit.deviance / max(len(logs) - len(terms), 1)
    kept = max(1 - by_chance / max(float(logs @ logs) - fit.deviance, 1e-12), 0)
    return np.asarray(np.exp(kept * fit.eta.astype(float)))

"""The direction and shape of a variable's effect: the outcome by bin, with the other variables held equal."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Array, renumbered
from reportgen.families.deviance import Standardised
from reportgen.information.additive import Additive, Variables
from reportgen.information.glm import Fit
from reportgen.options import FEWEST_ROWS_SHOWN
from reportgen.problem.problem import Problem, Rows
from reportgen.report.results import Bin, Pattern, Shape
from reportgen.tables.variables import Values

MOST_BINS = 8
# The z-score that makes a slope; and what makes a turn, in standard errors and as a part of the whole effect.
# Checked on the six shapes of tests/test_information.py.
SLOPE, TURN_IN_ERRORS, TURN_IN_RANGE = 2.5, 3.5, 0.25


def partial_fits(model: Additive, variable: int, without: Variables) -> list[Fit]:
    """The fits less the variable's own curve, which leaves its partial residuals (Larsen and McCleary 1972)."""
    own, fits = model.positions([variable])[: len(model.design.bases[variable])], []
    for glm, fit in zip(model.glms, model.fits(without), strict=True):
        beta = fit.beta.copy()
        beta[own] = 0
        fits.append(replace(fit, beta=beta, eta=fit.eta - fit.beta[own] @ glm.terms[own]))
    return fits


def shape(
    values: Values, model: Additive, fits: list[Fit], rows: Rows, target: Standardised, problem: Problem
) -> Shape | None:
    bins, class_names = _bins(values), problem.class_names
    sizes = np.bincount(bins, rows.weight)
    shown = [b for b, count in enumerate(np.bincount(bins)) if count >= FEWEST_ROWS_SHOWN]
    if len(shown) < 2:
        return None
    averages, surprises = _surprises(model, fits, rows, len(class_names))
    means = np.array([np.bincount(bins, rows.weight * surprise)[shown] / sizes[shown] for surprise in surprises])
    chosen = problem.positive if len(class_names) == 2 else int(np.argmax(means**2 @ sizes[shown]))
    effect, noise = means[chosen], surprises[chosen].std() / np.sqrt(np.bincount(bins)[shown])
    if class_names:
        outcome = np.clip(averages[chosen] + effect, 0, 1)
    else:
        fitted = [_value_if_all_were(bins == b, model, fits[0], target) for b in shown]
        outcome = problem.model.scale.inverse(np.clip(fitted, rows.y.min(), rows.y.max()))
    if values.ordered:
        pattern = _pattern(effect, noise, has_missing=shown[0] == 0)
    else:
        pattern = "categories" if _differ(effect, noise) else "joint"
    cells = [_bin(values, bins == b, float(level)) for b, level in zip(shown, outcome, strict=True)]
    if not values.ordered:
        cells.sort(key=lambda cell: -cell.outcome)
        cells = cells if len(cells) <= MOST_BINS else cells[: MOST_BINS // 2] + cells[-MOST_BINS // 2 :]
    return Shape(pattern=pattern, bins=cells, of_class=class_names[chosen] if class_names else None)


def _bins(values: Values) -> Array:
    if not values.ordered:
        return values.codes + 1
    bins = values.bins(int(np.clip(len(values.codes) // 40, 3, MOST_BINS)))
    return renumbered(np.append(bins, 0))[:-1]


def _bin(values: Values, members: Array, outcome: float) -> Bin:
    codes = values.codes[members]
    if codes[0] < 0:
        return Bin(rows=len(codes), outcome=outcome)
    if not values.ordered:
        return Bin(rows=len(codes), outcome=outcome, label=str(values.levels[codes[0]]))
    # A rounded mean, never a value that one row holds.
    mean = float(np.clip(values.levels[codes], -1e300, 1e300).mean())
    spread = float(
        np.subtract(*np.clip(values.levels[[len(values.levels) * 3 // 4, len(values.levels) // 4]], -1e300, 1e300))
    )
    return Bin(rows=len(codes), outcome=outcome, position=round(mean, 2 - int(np.floor(np.log10(spread or 1)))))


def _value_if_all_were(members: Array, model: Additive, fit: Fit, target: Standardised) -> float:
    """The average prediction for all rows, if each were shifted by as much as these rows need."""
    outcome = model.outcomes[0]
    eta = fit.eta + outcome.offset
    shift = outcome.loss.on_rows(members).intercept(outcome.y[members], outcome.weight[members], eta[members])
    predictions = outcome.loss.link.inverse(target.location + target.stretch * (eta + shift))
    return float(np.average(predictions, weights=outcome.weight))


def _surprises(model: Additive, fits: list[Fit], rows: Rows, n_classes: int) -> tuple[Array, Array]:
    """Each class's rate, and how far each row lies from what the other variables predict; one line a class."""
    if not n_classes:
        (outcome,), (fit,) = model.outcomes, fits
        return np.zeros(1), (outcome.score(fit.eta) / outcome.weight)[None]
    observed = (rows.y == np.arange(n_classes)[:, None]).astype(float)
    expected = np.ones_like(observed) * observed.any(axis=1, keepdims=True)
    for outcome, fit in zip(model.outcomes, fits, strict=True):
        assert outcome.sides is not None
        yes = outcome.loss.link.inverse(fit.beta.astype(np.float32) @ model.glms[0].terms + rows.offset)
        expected[outcome.sides[0]] *= 1 - yes
        expected[outcome.sides[1]] *= yes
    return np.average(observed, axis=1, weights=rows.weight), observed - expected


def _differ(effect: Array, noise: Array) -> bool:
    precision = 1 / np.maximum(noise, 1e-150) ** 2
    spread = precision @ (effect - np.average(effect, weights=precision)) ** 2
    return bool(spread > len(effect) - 1 + 2 * np.sqrt(2 * (len(effect) - 1)))


def _pattern(effect: Array, noise: Array, has_missing: bool) -> Pattern:
    curve, wobble = effect[int(has_missing) :], noise[int(has_missing) :]
    if has_missing and (len(curve) < 2 or abs(effect[0] - curve.mean()) > max(np.ptp(curve), 3 * noise[0])):
        return "missing"
    steps = np.linspace(-1, 1, len(curve))
    slope = steps @ curve / max(float(np.linalg.norm(steps * wobble)), 1e-150)
    if abs(slope) < SLOPE and not _differ(curve, wobble):
        return "joint"
    # A turn counts only if it is large beside both the noise and the whole effect.
    least = max(TURN_IN_ERRORS * float(np.median(wobble)), TURN_IN_RANGE * float(np.ptp(curve)))

    def fall(values: Array) -> float:
        return float((np.maximum.accumulate(values) - values).max())

    if min(fall(curve), fall(-curve)) < least:
        return "rising" if slope > 0 else "falling"
    turns: dict[Pattern, Array] = {"peak": curve, "valley": -curve}
    for pattern, heights in turns.items():
        top = int(heights.argmax())
        if max(fall(heights[: top + 1]), fall(-heights[top:])) < least:
            return pattern
    return "uneven"

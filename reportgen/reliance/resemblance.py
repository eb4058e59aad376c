"""Proving that a copy is the same model as the original, before anything rests on it."""

from dataclasses import replace

import numpy as np

from reportgen.arrays import Array, evenly_spaced
from reportgen.errors import Unavailable
from reportgen.models.model import Model
from reportgen.problem.levelling import constant_losses, row_losses
from reportgen.problem.problem import Problem, Rows
from reportgen.reliance.splits import predictions, train_copy
from reportgen.sampling import stream
from reportgen.uncertainty import Estimate, total_of

# All of these are checked on the true and the false copies of tests/test_copies.py.
# How far a copy's mean probability may be from the model's: this part of the rate, plus so many standard errors.
# The first is for a file that may have lost its class weights, the second for a copy that takes the model's place.
STRICT_RATE, LOOSE_RATE = (0.1, 0.5), (0.5, 2)
# The most that either's predictions may be a multiple of the other's, and the correlation at which they are opposed.
STEEPEST, OPPOSED = 2, -0.5
# The saved model is the one at fault if it loses this part of what the copy explains, beyond so many standard errors.
WORSE, STANDARD_ERRORS = 0.1, 3
TRIED_ROWS = 1_000


def prove(problem: Problem, copy: Model, train: Rows, test: Rows, outputs: Array) -> None:
    """`outputs` are the copy's on the `test` rows. Raises `Unavailable` for a copy that is no copy."""
    model, remembers = problem.model, problem.model.final.remembers_settings()
    original = predictions(model, test)
    if not remembers and np.allclose(original, outputs, rtol=1e-6, atol=0):
        _require_learning(problem, train, test, outputs)
    is_native = not hasattr(model.final.estimator, "fit")
    if model.gives_probabilities and is_native and _rates_differ(test, outputs, original, *STRICT_RATE):
        raise Unavailable("settings_not_saved")
    lost, explained = shortfall(model, test, original, outputs)
    is_misfed = lost.z > STANDARD_ERRORS and lost.value > WORSE * explained
    if is_misfed and (remembers or _likeness(original, outputs)[0] < -OPPOSED):
        return  # the table is in doubt rather than the copy, and `input_mismatch` says so
    stands_in = problem.unseen == "cross_fit"
    if model.gives_probabilities and stands_in and _rates_differ(test, outputs, original, *LOOSE_RATE):
        raise Unavailable("copy_differs")
    # Fewer rows alone make a regularised model flatter, which counts only if the settings are in doubt.
    steepest = STEEPEST if not remembers or len(train) == problem.n_training else np.inf

    def differs(theirs: Array, ours: Array) -> bool:
        correlation, slope = _likeness(theirs, ours)
        return bool(slope > steepest or (correlation < OPPOSED and explained < 0 < explained - lost.value))

    # The model may have been trained on the test rows, so the copy's own training rows get a say too.
    seen = train.take(evenly_spaced(len(train), TRIED_ROWS))
    if differs(original, outputs) and differs(predictions(model, seen), predictions(copy, seen)):
        raise Unavailable("copy_differs")


def shortfall(model: Model, rows: Rows, original: Array, outputs: Array) -> tuple[Estimate, float]:
    """How much more the original loses than a copy does, and how much less than a constant the copy does."""
    share = rows.weight / rows.weight.sum()
    theirs, ours = (share * row_losses(model, rows.y, values, rows.weight) for values in (original, outputs))
    constant = share @ constant_losses(model, rows.y, rows.weight, rows.offset)
    return total_of(theirs - ours, rows.units), float(constant - ours.sum())


def _require_learning(problem: Problem, train: Rows, test: Rows, outputs: Array) -> None:
    """A wrapper around a fitted model may ignore `fit`, and would then be scored on its own training rows."""
    rows = train.take(evenly_spaced(len(train), TRIED_ROWS))
    order = stream(problem.settings.seed, "shuffled target").permutation(len(rows))
    confused = train_copy(problem, replace(rows, y=rows.y[order], y_given=rows.y_given[order]), 0, 10)
    if np.ptp(outputs) and np.allclose(predictions(confused, test), outputs, rtol=1e-6, atol=0):
        raise Unavailable("cannot_refit")


def _rates_differ(rows: Rows, outputs: Array, original: Array, part: float, errors: float) -> bool:
    ours, theirs = (np.average(table, axis=0, weights=rows.weight) for table in (outputs, original))
    rarer = np.min([ours, theirs, 1 - ours, 1 - theirs], axis=0)
    allowed = part * rarer + errors * np.sqrt(np.maximum(ours, theirs) / len(rows))
    return bool(np.any(np.abs(ours - theirs) > allowed))


def _likeness(theirs: Array, ours: Array) -> tuple[float, float]:
    """Their correlation, and the steeper of their slopes on each other, which noise in either only flattens."""
    theirs, ours = (values - values.mean(axis=0) for values in (theirs, ours))
    shared, sizes = float((theirs * ours).sum()), [float((values**2).sum()) for values in (theirs, ours)]
    return (shared / np.sqrt(np.prod(sizes)), shared / min(sizes)) if min(sizes) > 1e-12 * max(sizes) else (0.0, 0.0)

"""Noticing a model that was fitted to the target on another scale than the table gives it."""

from collections.abc import Iterator

import numpy as np
from scipy import stats

from reportgen.arrays import Array, evenly_spaced
from reportgen.errors import InputError
from reportgen.models.model import Model
from reportgen.problem.fit_check import predicted
from reportgen.problem.levelling import constant_losses, row_losses
from reportgen.problem.problem import Rows

TRIED_ROWS = 1_000
# On the right scale the predictions explain at least this part of what their best straight line would.
# Checked in tests/test_mismatch.py.
FITS = 0.5
OTHER_UNIT, STANDARD_ERRORS = 5, 4


def require_same_scale(model: Model, rows: Rows, n_training: int, target: str) -> None:
    if model.classes is not None or rows.offset.any():
        return
    sample = rows.take(evenly_spaced(n_training or len(rows), TRIED_ROWS))
    outputs = predicted(model, sample.X)
    y, predictions = sample.y_given, model.scale.inverse(outputs)[:, 0]
    if not np.isfinite(predictions).all() or not np.ptp(predictions) or not np.ptp(y):
        return
    # Only a model that puts the rows in order, and is yet hardly closer than a constant, is suspected.
    ours = sample.weight @ row_losses(model, sample.y, outputs, sample.weight, levelled=False)
    theirs = sample.weight @ constant_losses(model, sample.y, sample.weight, sample.offset)
    order = stats.spearmanr(y, predictions)[0]
    if order * np.sqrt(len(y)) < STANDARD_ERRORS or 1 - ours / theirs > FITS * order**2:
        return
    if predictions.std() < y.std() and abs(y.mean() - predictions.mean()) < STANDARD_ERRORS * stats.sem(y):
        return  # a heavy penalty flattens the predictions, but leaves their mean alone
    if _fit(y - y.mean() + predictions.mean(), predictions) > FITS:
        return  # only the level is off, as after drift
    with np.errstate(all="ignore"):
        fits = {
            name: _fit(scaled, predictions) for name, scaled in _scales(y, predictions) if np.isfinite(scaled).all()
        }
    best = max(fits, key=lambda name: np.nan_to_num(fits[name], nan=-np.inf))
    if fits[best] > FITS:
        raise InputError(
            f"The model was trained on another scale than {target!r} has here: its predictions fit {best}. Give the "
            "target on that scale, or wrap the model in scikit-learn's TransformedTargetRegressor. If it was trained "
            "with an exposure, give that with --offset."
        )


def _fit(y: Array, predictions: Array) -> float:
    return float((1 - np.mean((y - predictions) ** 2) / y.var()) / np.corrcoef(y, predictions)[0, 1] ** 2)


def _scales(y: Array, predictions: Array) -> Iterator[tuple[str, Array]]:
    yield "its logarithm", np.log(y)
    yield "its logarithm, after adding 1", np.log1p(y)
    yield "its logarithm to base 10", np.log10(y + (y.min() == 0))
    yield "its logarithm to base 2", np.log2(y + (y.min() == 0))
    yield "its square root", np.sqrt(y)
    yield "its exponential, as if the table held logarithms", np.exp(y)
    yield "its standardised values", (y - y.mean()) / y.std()
    yield "its values scaled to lie between 0 and 1", (y - y.min()) / np.ptp(y)
    # Any other unit, unless it is so close that the model may only be overconfident.
    factor = np.polyfit(predictions, y, 1)[0]
    if factor > OTHER_UNIT or 0 < factor < 1 / OTHER_UNIT:
        rounded = float(f"{max(factor, 1 / factor):.1g}")
        yield f"it {'divided by' if factor > 1 else 'times'} about {rounded:,.0f}", y / factor

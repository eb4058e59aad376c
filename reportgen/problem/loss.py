"""Settling the loss that a model is judged by, and how its predictions and the offset are to be read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from reportgen.arrays import Array, evenly_spaced
from reportgen.errors import InputError
from reportgen.families import Family, Fractional, LogLoss, SquaredError
from reportgen.families.links import IDENTITY, LOG
from reportgen.models.losses import fitted_family
from reportgen.models.model import Model, Response
from reportgen.options import LOSSES
from reportgen.problem import target
from reportgen.problem.fit_check import predicted
from reportgen.problem.problem import Rows
from reportgen.report.results import LossSource, Note

TRIED_ROWS = 3_000
# Another use of the offset is the model's own if it leaves under this part of the loss. Set by convention, not tuned.
FAR_BETTER = 0.8
# A model predicts neither the mean nor the median if its bias is over this part of its error, and the part of the
# outcomes below it is this far from a half, both beyond so many standard errors. For normal noise, that is outside
# the 35th to 65th percentile. Checked on the models of unknown loss in tests/test_families.py.
BIAS, LOPSIDED, STANDARD_ERRORS = 0.25, 0.1, 3


@dataclass(frozen=True)
class Wish:
    """What the user asks of the loss."""

    stated: Family | None = None
    is_needed: bool = True  # False where only a scorer of the user's choice is computed


def with_family(model: Model, wish: Wish, targets: Sequence[target.Source]) -> tuple[Model, LossSource]:
    stated = wish.stated
    if model.classes is not None and not (model.final.takes_fractions() and target.holds_fractions(targets)):
        if stated and not isinstance(stated, LogLoss):
            raise InputError(f"{model.final.title} is a classifier, which is judged by log loss. Leave out --loss.")
        return replace(model, family=LogLoss(len(model.classes))), "model"
    own = Fractional() if model.classes is not None else fitted_family(model.parts.final)
    stated = Fractional() if isinstance(stated, LogLoss) else stated
    if isinstance(own, str) and not stated and wish.is_needed:
        raise InputError(
            f"{model.final.title} was fitted for the loss {own!r}, which reportgen does not have. To judge it by "
            f"another, name that with --loss (in Python, loss=): {LOSSES}."
        )
    family = stated or (own if isinstance(own, Family) else SquaredError())
    source: LossSource = "model" if family == own else "stated" if stated else "assumed"
    return replace(model, response="value", classes=None, family=family), source


def settled(
    model: Model, source: LossSource, wish: Wish, rows: Rows, n_training: int
) -> tuple[Model, Rows, list[Note]]:
    """Where the predictions or the offset can be read in several ways, the way in which the model does best."""
    family, has_offset = model.family, bool(rows.offset.any())
    if has_offset and (family.n_classes > 2 or model.response == "label"):
        raise InputError("An offset needs a regressor, or a classifier of two classes that gives probabilities.")
    responses: list[Response] = [model.response]
    if source == "stated" and family.link is not IDENTITY:
        responses.append("margin")
    as_exposure = [False, True] if family.link is LOG and rows.offset.min() > 0 else [False]
    replacing = [True, False] if has_offset and model.final.replaceable_intercept() else [False]
    readings = list(product(responses, replacing, as_exposure))
    is_doubtful = not wish.stated and (source == "assumed" or model.final.may_hide_its_loss())
    if len(readings) == 1 and not has_offset and not (is_doubtful and wish.is_needed):
        return model, rows, []
    # Training rows where there are any, since the model's level may have drifted on others.
    sample = rows.take(evenly_spaced(n_training or len(rows), TRIED_ROWS))
    outputs, average = predicted(model, sample.X), family.average(sample.y, sample.weight)

    def read(reading: tuple[Response, bool, bool]) -> tuple[Model, Array]:
        reader = replace(model, response=reading[0], offset_replaces_intercept=reading[1])
        offset = np.log(sample.offset) if reading[2] else sample.offset
        return reader, reader.offset_adder(offset)(reader.linked(outputs))

    with np.errstate(all="ignore"):
        losses = [sample.weight @ family.loss(sample.y, read(reading)[1], average) for reading in readings]
    best = readings[int(np.argmin(np.nan_to_num(losses, nan=np.inf)))]
    model, predictions = read(best)
    if has_offset and model.response != "decision":
        _require_offset_helps(model, sample, model.linked(outputs), predictions)
    if is_doubtful and wish.is_needed:
        _require_central(model, sample, predictions[:, 0])
    notes = [Note(code=code) for code, holds in {"margins": best[0] == "margin", "exposure": best[2]}.items() if holds]
    return model, replace(rows, offset=np.log(rows.offset)) if best[2] else rows, notes


def _require_offset_helps(model: Model, rows: Rows, without: Array, added: Array) -> None:
    average = model.family.average(rows.y, rows.weight)

    def is_far_better(predictions: Array) -> bool:
        theirs, ours = (rows.weight @ model.family.loss(rows.y, values, average) for values in (predictions, added))
        return bool(theirs < FAR_BETTER * ours)

    if model.family.link is IDENTITY and is_far_better(without * rows.offset[:, None]):
        raise InputError(
            "The model's predictions fit when they are multiplied by the offset, but its loss adds an offset. "
            "Give the rate as the target and the exposure as --weight, or judge it as a count with --loss poisson."
        )
    if is_far_better(without):
        raise InputError(
            "The model fits far better without the offset, so it was not trained with this one. Leave --offset out, "
            "or give the column that was its base margin."
        )


def _require_central(model: Model, rows: Rows, predictions: Array) -> None:
    """Squared error is assumed only of a model that aims at the middle of the outcomes."""
    error, share = predictions - rows.y, rows.weight / rows.weight.sum()
    noise = STANDARD_ERRORS * np.sqrt(share @ share)
    bias, size = abs(share @ error), np.sqrt(share @ error**2)
    below = float(share @ ((error > 0) + (error == 0) / 2))
    is_exact = size < 1e-3 * rows.y.std()
    if not is_exact and bias > (BIAS + noise) * size and abs(below - 0.5) > LOPSIDED + noise / 2:
        raise InputError(
            f"{model.final.title} does not say what loss it was fitted for, and it does not predict the average: "
            f"{below:.0%} of the outcomes lie below its predictions. Name its loss with --loss (in Python, loss=): "
            f"{LOSSES}. If it was trained with an offset, give that with --offset; if it is only a poor fit, "
            "use --loss squared_error."
        )

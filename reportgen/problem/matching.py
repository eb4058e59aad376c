"""From a model and tables as given to features and a target that are known to fit the model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.errors import InputError, is_our_bug
from reportgen.families import LogLoss, SquaredError
from reportgen.models.adapter import Expected
from reportgen.models.bundles import Bundle, can_predict, unpacked
from reportgen.models.expectations import expectations
from reportgen.models.libraries import adapt
from reportgen.models.losses import refuse_other_tasks
from reportgen.models.model import Form, Model
from reportgen.models.structure import members, peel, text_vectoriser
from reportgen.problem import columns, fit_check, judging, target
from reportgen.problem.conversion import settle
from reportgen.problem.dummies import with_dummies
from reportgen.problem.given import Given
from reportgen.problem.joining import Draft, drafts, joined, reading_notes, rows_with_new_levels
from reportgen.problem.loss import Wish, with_family
from reportgen.report.results import Kind, LossSource, Note
from reportgen.sparse_table import SparseTable
from reportgen.tables.stack import Stack

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Matched:
    model: Model
    loss_source: LossSource
    wish: Wish
    parts: list[Draft]
    y: Array  # NaN where a row has no target
    class_names: list[str]
    columns: list[list[str]]  # each table's own names for the columns that X is read or made from
    dummies: dict[str, str]  # the columns that were made, and from which
    expected: list[Expected]
    notes: list[Note]

    @cached_property
    def X(self) -> Stack | SparseTable:
        return joined(self.parts)

    @property
    def kinds(self) -> dict[str, Kind]:
        wanted = zip(self.X, self.expected, strict=True)
        return {
            name: "category" if want.levels else "text" for name, want in wanted if want.levels or want.kind == "text"
        }


def usable(saved: Any) -> Bundle:
    """The fitted model of one target in what was saved."""
    bundle = unpacked(saved)
    if not can_predict(bundle.estimator):
        raise InputError(f"The model is a {type(saved).__name__}, which has no predict method. Give a fitted model.")
    final = peel(bundle.estimator)[1]
    unfitted = hasattr(final, "is_fitted") and callable(final.is_fitted) and not final.is_fitted()
    if isinstance(final, BaseEstimator) and type(final).__module__.startswith(("sklearn", "lightgbm", "xgboost")):
        try:
            check_is_fitted(final)
        except NotFittedError:
            unfitted = True
    if unfitted:
        raise InputError("The model has not been fitted. Fit it first, then give it again.")
    refuse_other_tasks(bundle.estimator)
    return bundle


def match(
    bundle: Bundle,
    tables: Sequence[Given],
    wish: Wish,
    class_order: Sequence[Any] | None = None,
    try_model: bool = True,
) -> Matched:
    """`tables` is the training table, if there is one, and then DATA; their rows are joined in that order.

    Without `try_model`, a model that says what it predicts is taken at its word, and the caller meets any failure.
    """
    estimator, data = bundle.estimator, tables[-1]
    notes = [Note(code="from_dict", facts={"key": bundle.key})] if bundle.key else []
    wanted, form = columns.signature(bundle), _form(estimator, data)
    if form == "text" and wanted.names is None and data.cells.table.named:
        wanted = columns.text_column(data.cells, data.reserved, text_vectoriser(estimator))
    tables, sources = zip(*(_with_dummies(given, wanted.names or ()) for given in tables), strict=True)
    data = tables[-1]
    shown = columns.match_columns(data.cells.table, wanted, [*data.reserved, *sources[-1].values()], notes)
    by_name = columns.Signature(shown, len(shown)) if wanted.names is None and data.cells.table.named else wanted
    own_names = [
        *(columns.match_columns(given.cells.table, by_name, given.reserved, []) for given in tables[:-1]),
        shown,
    ]
    target_cells, target_name = data.roles["target"]
    if target_cells is data.cells and target_name in shown:
        raise InputError(f"The target {target_name!r} is one of the model's inputs. Name the column that it predicts.")
    if not shown:
        raise InputError(f"{data.cells.table.source} has no feature columns.")
    if not data.cells.table.named and wanted.names is not None:
        shown = [str(name) for name in wanted.names]
    expected = settle(expectations(estimator, len(shown)), tables[0].cells, own_names[0])
    own = columns.own_signature(estimator)
    takes_frame = own.names is not None or (own.width is None and data.cells.table.named)
    model = Model(estimator, "value", None, SquaredError(), tuple(own.names or shown) if takes_frame else None, form)
    parts = drafts(tables, own_names, shown, expected, notes)
    targets = [given.roles["target"] for given in tables]
    class_order = class_order or target.labels_if_used(bundle.labels, targets)

    def matched(model: Model, source: LossSource, y: Array, class_names: list[str], known: list[Expected]) -> Matched:
        used = [
            list(dict.fromkeys(made.get(name, name) for name in names))
            for names, made in zip(own_names, sources, strict=True)
        ]
        if sources[-1]:
            notes.append(Note(code="dummies_made", columns=list(dict.fromkeys(sources[-1].values()))))
        notes.extend(reading_notes(parts, expected))
        return Matched(model, source, wish, parts, y, class_names, used, sources[-1], known, notes)

    is_settled = not any(part.readings for part in parts)
    if not try_model and is_settled and wanted.width and (known := target.known_response(model.final)):
        said, source = with_family(replace(model, response=known[0], classes=known[1]), wish, targets)
        untried = list[Note]()
        y, class_names = target.read_target(said, targets, class_order, untried)
        if not untried:
            return matched(said, source, y, class_names, expected)
    for part in parts:
        model, source = _tried(model, part, expected, targets, wish, notes, may_be_bare=own.names is None)
    y, class_names = target.read_target(model, targets, class_order, notes)
    if any(note.code == "labels_numbered" for note in notes):
        rows = evenly_spaced(len(y), fit_check.TRIED_ROWS)
        target.check_label_order(fit_check.predicted(model, take_rows(joined(parts), rows)), y[rows], class_names)
    spans = expectations(estimator, len(shown), with_splits=try_model)
    expected = [replace(want, span=s.span, n_splits=s.n_splits) for want, s in zip(expected, spans, strict=True)]
    model = _judged(model, parts, y, dict(zip(shown, expected, strict=True)), notes, may_change_form=try_model)
    return matched(model, source, y, class_names, expected)


def _with_dummies(given: Given, wanted: Sequence[Any]) -> tuple[Given, dict[str, str]]:
    cells, sources = with_dummies(given.cells, wanted, given.reserved)
    roles = {role: (cells if own is given.cells else own, name) for role, (own, name) in given.roles.items()}
    return replace(given, cells=cells, roles=roles), sources


def _form(estimator: Any, data: Given) -> Form:
    is_sparse = isinstance(data.cells.table.frame, SparseTable)
    return "text" if text_vectoriser(estimator) else "sparse" if is_sparse else "table"


def _tried(
    model: Model,
    part: Draft,
    expected: list[Expected],
    targets: list[target.Source],
    wish: Wish,
    notes: list[Note],
    may_be_bare: bool,
) -> tuple[Model, LossSource]:
    """The model, once it is seen to predict from this table, in some form and reading."""
    rows = fit_check.rows_to_try(part.X, rows_with_new_levels(part.X, expected))

    def accepts(subject: Model, sample: pd.DataFrame) -> bool:
        try:
            _understood(subject, sample, targets, wish)
        except Exception as error:
            if isinstance(error, InputError) or is_our_bug(error):
                raise
            log.debug("The model refused the table in one form.", exc_info=True)
            return False
        return True

    with fit_check.explained_failure(model, part.X, part.locate, notes):
        try:
            model, source, outputs = _understood(model, take_rows(part.X, rows), targets, wish)
        except InputError:
            raise
        except Exception:
            # A bare function does not say whether it takes an array.
            if may_be_bare and model.names and accepts(replace(model, names=None), take_rows(part.X, rows)):
                model = replace(model, names=None)
            elif not judging.make_acceptable(part, rows, partial(accepts, model)):
                raise
            model, source, outputs = _understood(model, take_rows(part.X, rows), targets, wish)
    fit_check.check_outputs(model, outputs, len(rows))
    return model, source


def _understood(
    model: Model, sample: pd.DataFrame, targets: list[target.Source], wish: Wish
) -> tuple[Model, LossSource, Array]:
    prepared, known = model.prepare(sample.copy()), target.known_response(model.final)
    if not known and wish.stated and not isinstance(wish.stated, LogLoss):
        known = "value", None
    response, classes = known or target.infer_response(model.final, prepared, targets)
    model, source = with_family(replace(model, response=response, classes=classes), wish, targets)
    return model, source, model.finish(prepared)


def _judged(
    model: Model, parts: list[Draft], y: Array, known: dict[str, Expected], notes: list[Note], may_change_form: bool
) -> Model:
    """Settles the parts' readings, and the form in which the model gets them."""
    y = judging.scorable(model, y)
    for number, (part, own_y) in enumerate(zip(parts, np.split(y, [len(parts[0].X)]), strict=False)):
        if not np.isfinite(own_y).any():
            continue
        if number:
            judging.spell_as_in(parts[0], part, known)
        if any(one.others for one in part.readings.values()) or part.chosen:
            judging.choose_readings(part, model, own_y, known, parts[0] if number else None)
        finals = [model.final, *map(adapt, members(model.parts.final))]
        if may_change_form and not number and model.names is None and any(one.absent_is_missing for one in finals):
            form, model = model.takes, judging.as_trained(model, part.X, own_y)
            notes += [Note(code="form", facts={"sparse": model.takes == "sparse"})] if model.takes != form else []
    return model

"""From a model and tables as given to features and a target that are known to fit the model."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from reportgen.arrays import Array, take_rows
from reportgen.errors import InputError
from reportgen.families import LogLoss, SquaredError
from reportgen.models.bundles import Bundle, can_predict, unpacked
from reportgen.models.losses import refuse_other_tasks
from reportgen.models.model import Form, Model
from reportgen.models.structure import expectations, peel, text_vectoriser
from reportgen.problem import columns, fit_check, target
from reportgen.problem.given import Given
from reportgen.problem.joining import join_features, rows_with_new_levels
from reportgen.problem.loss import Wish, with_family
from reportgen.report.results import Kind, LossSource, Note

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Matched:
    model: Model
    loss_source: LossSource
    wish: Wish
    X: pd.DataFrame
    y: Array  # NaN where a row has no target
    class_names: list[str]
    columns: list[list[str]]  # each table's own names for the columns of X
    kinds: dict[str, Kind]
    notes: list[Note]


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
    shown = columns.match_columns(data.cells.table, wanted, data.reserved, notes)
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
    expected = columns.settle(expectations(estimator, len(shown)), tables[0].cells, own_names[0])
    own = columns.own_signature(estimator)
    takes_frame = own.names is not None or (own.width is None and data.cells.table.named)
    names = tuple(own.names or shown) if takes_frame else None
    kinds: dict[str, Kind] = {name: "category" for name, want in zip(shown, expected, strict=True) if want.levels}
    kinds |= {name: "text" for name, want in zip(shown, expected, strict=True) if want.kind == "text"}

    X = join_features(tables, own_names, shown, expected, notes)
    model = Model(estimator, "value", None, SquaredError(), names, form)
    targets = [given.roles["target"] for given in tables]
    class_order = class_order or target.labels_if_used(bundle.labels, targets)
    if not try_model and wanted.width and (known := target.known_response(model.final)):
        said, source = with_family(replace(model, response=known[0], classes=known[1]), wish, targets)
        untried = list[Note]()
        y, class_names = target.read_target(said, targets, class_order, untried)
        if not untried:
            return Matched(said, source, wish, X, y, class_names, own_names, kinds, notes)
    rows = fit_check.rows_to_try(X, rows_with_new_levels(X, expected, notes))

    def locate(row: int, name: str) -> str:
        index = int(row >= len(tables[0].cells.table.frame))
        return tables[index].cells.table.place(row - index * len(tables[0].cells.table.frame), name)

    with fit_check.explained_failure(model, X, locate, notes):
        try:
            model, source, outputs = _tried(model, take_rows(X, rows), targets, wish)
        except InputError:
            raise
        except Exception as error:
            # A file cannot say whether its dates were text in training, or whether a bare function takes an array.
            if data.cells.table.is_text and any(dtype.kind == "M" for dtype in X.dtypes):
                X = join_features(tables, own_names, shown, expected, [], dates_as_text=True)
            elif own.names is None and names is not None:
                model = replace(model, names=None)
            else:
                raise
            log.debug("The model refused the table, and gets it in another form.", exc_info=True)
            try:
                model, source, outputs = _tried(model, take_rows(X, rows), targets, wish)
            except Exception:
                log.debug("The model refused that form too.", exc_info=True)
                raise error from None
    fit_check.check_outputs(model, outputs, len(rows))
    y, class_names = target.read_target(model, targets, class_order, notes)
    if any(note.code == "labels_numbered" for note in notes):
        target.check_label_order(outputs, y[rows], class_names)
    return Matched(model, source, wish, X, y, class_names, own_names, kinds, notes)


def _form(estimator: Any, data: Given) -> Form:
    return "text" if text_vectoriser(estimator) else "sparse" if data.was_sparse else "table"


def _tried(
    model: Model, sample: pd.DataFrame, targets: list[target.Source], wish: Wish
) -> tuple[Model, LossSource, Array]:
    prepared, known = model.prepare(sample), target.known_response(model.final)
    if not known and wish.stated and not isinstance(wish.stated, LogLoss):
        known = "value", None
    response, classes = known or target.infer_response(model.final, prepared, targets)
    model, source = with_family(replace(model, response=response, classes=classes), wish, targets)
    return model, source, model.finish(prepared)

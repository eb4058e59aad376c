"""From a model and tables as given to features and a target that are known to fit the model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import check_is_fitted

from reportgen.arrays import Array, take_rows
from reportgen.errors import InputError
from reportgen.inputs import columns, fit_check, target
from reportgen.inputs.adapters.base import Expected
from reportgen.inputs.cells import Cells
from reportgen.inputs.model import Model
from reportgen.inputs.structure import expectations, peel
from reportgen.inputs.table import Table, from_memory
from reportgen.report.results import Kind, Note


@dataclass(frozen=True)
class Given:
    """One table, and where its target, entity, time and weight are: in it, or in a one-column table of their own."""

    cells: Cells
    roles: dict[str, target.Source]
    was_sparse: bool = False

    @classmethod
    def of(cls, X: Any, source: str, **roles: Any) -> "Given":
        """Each role is the name of a column, or its values."""
        cells = Cells(X if isinstance(X, Table) else from_memory(X, source))
        found = {role: _role(cells, role, value) for role, value in roles.items() if value is not None}
        return cls(cells, found, sparse.issparse(X))

    @property
    def reserved(self) -> list[str]:
        return [name for cells, name in self.roles.values() if cells is self.cells]


def _role(cells: Cells, role: str, value: Any) -> target.Source:
    if isinstance(value, str):
        return cells, cells.table.require(value, role)
    value = value.to_pandas() if hasattr(value, "to_pandas") else value
    if not isinstance(value, pd.Series | pd.DataFrame):
        value = pd.Series(value) if np.ndim(value) < 2 else pd.DataFrame(value)
    frame = pd.DataFrame(value).reset_index(drop=True)
    if frame.shape != (len(cells.table.frame), 1):
        raise InputError(
            f"The {role} must be one value for each of the {len(cells.table.frame)} rows of {cells.table.source}, "
            f"but it has shape {np.shape(value)}."
        )
    name = frame.columns[0] if isinstance(frame.columns[0], str) and frame.columns[0] else role
    return Cells(Table(f"the {role} of {cells.table.source}", frame.set_axis([name], axis=1))), name


@dataclass(frozen=True)
class Matched:
    model: Model
    X: pd.DataFrame
    y: Array  # NaN where a row has no target
    class_names: list[str]
    columns: list[list[str]]  # each table's own names for the columns of X
    kinds: dict[str, Kind]
    notes: list[Note] = field(default_factory=list)


def check_is_model(estimator: Any) -> None:
    if isinstance(estimator, type) or not (hasattr(estimator, "predict") or hasattr(estimator, "predict_proba")):
        raise InputError(
            f"The model is a {type(estimator).__name__}, which has no predict method. Give a fitted model."
        )
    final = peel(estimator)[1]
    unfitted = hasattr(final, "is_fitted") and callable(final.is_fitted) and not final.is_fitted()
    if isinstance(final, BaseEstimator) and type(final).__module__.startswith(("sklearn", "lightgbm", "xgboost")):
        try:
            check_is_fitted(final)
        except NotFittedError:
            unfitted = True
    if unfitted:
        raise InputError("The model has not been fitted. Fit it first, then give it again.")


def match(
    estimator: Any, tables: Sequence[Given], class_order: Sequence[Any] | None = None, try_model: bool = True
) -> Matched:
    """`tables` is the training table, if there is one, and then DATA; their rows are joined in that order.

    Without `try_model`, a model that says what it predicts is taken at its word, and the caller meets any failure.
    """
    check_is_model(estimator)
    data, notes = tables[-1], list[Note]()
    wanted = columns.signature(estimator)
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
    takes_frame = wanted.names is not None or (wanted.width is None and data.cells.table.named)
    names = tuple(wanted.names or shown) if takes_frame else None
    kinds: dict[str, Kind] = {name: "category" for name, want in zip(shown, expected, strict=True) if want.levels}
    kinds |= {name: "text" for name, want in zip(shown, expected, strict=True) if want.kind == "text"}

    X, new_rows = _features(tables, own_names, shown, expected, notes, dates_as_text=False)
    model = Model(estimator, "value", None, names, data.was_sparse)
    targets = [given.roles["target"] for given in tables]
    if not try_model and wanted.width and (known := target.known_response(model.final)):
        model, untried = replace(model, response=known[0], classes=known[1]), list[Note]()
        y, class_names = target.read_target(model, targets, class_order, untried)
        if not untried:
            return Matched(model, X, y, class_names, own_names, kinds, notes)
    rows = fit_check.rows_to_try(X, new_rows)

    def locate(row: int, name: str) -> str:
        index = int(row >= len(tables[0].cells.table.frame))
        return tables[index].cells.table.place(row - index * len(tables[0].cells.table.frame), name)

    with fit_check.explained_failure(model, X, locate, notes):
        try:
            model, outputs = _tried(model, take_rows(X, rows), targets)
        except InputError:
            raise
        except Exception as error:
            # A file cannot say whether its dates were text in training, or whether a bare function takes an array.
            if data.cells.table.is_text and any(dtype.kind == "M" for dtype in X.dtypes):
                X, _ = _features(tables, own_names, shown, expected, [], dates_as_text=True)
            elif wanted.names is None and names is not None:
                model = replace(model, names=None)
            else:
                raise
            try:
                model, outputs = _tried(model, take_rows(X, rows), targets)
            except Exception:
                raise error from None
    fit_check.check_outputs(model, outputs, len(rows))
    y, class_names = target.read_target(model, targets, class_order, notes)
    if any(note.code == "labels_numbered" for note in notes):
        target.check_label_order(outputs, y[rows], class_names)
    return Matched(model, X, y, class_names, own_names, kinds, notes)


def _tried(model: Model, sample: pd.DataFrame, targets: list[target.Source]) -> tuple[Model, Array]:
    prepared = model.prepare(sample)
    response, classes = target.known_response(model.final) or target.infer_response(model.final, prepared, targets)
    model = replace(model, response=response, classes=classes)
    return model, model.finish(prepared)


def _features(
    tables: Sequence[Given],
    own_names: list[list[str]],
    shown: list[str],
    expected: list[Expected],
    notes: list[Note],
    dates_as_text: bool,
) -> tuple[pd.DataFrame, list[int]]:
    """The joined feature table, and a row with an unknown level for each column that has any."""
    untouched = all(
        not given.cells.table.is_text and all(dtype.kind in "fiub" for dtype in given.cells.table.frame.dtypes)
        for given in tables
    ) and not any(want.levels for want in expected)
    contents = [
        tables[0].cells.content(name) if want.kind == "unknown" else ""
        for name, want in zip(own_names[0], expected, strict=True)
    ]
    contents = ["words" if dates_as_text and content == "date" else content for content in contents]
    parts = []
    for given, names in zip(tables, own_names, strict=True):
        table = given.cells.table
        if untouched:
            part = table.frame[names].set_axis(shown, axis=1)
        else:
            converted = (
                columns.convert(given.cells, *column, notes) for column in zip(names, expected, contents, strict=True)
            )
            part = pd.DataFrame(dict(zip(shown, converted, strict=True)), copy=False)
        if table.is_text:
            columns.refuse_totals_row(table, part)
        parts.append(part)
    X = pd.concat(parts, ignore_index=True) if len(parts) > 1 else parts[0]
    if tables[-1].cells.table.is_text and (
        restored := [name for name, want in zip(shown, expected, strict=True) if want.levels]
    ):
        notes.append(Note(code="levels_restored", columns=restored))
    read_as = {name: tables[-1].cells.converted.get(own) for name, own in zip(shown, own_names[-1], strict=True)}
    for kind in dict.fromkeys(filter(None, read_as.values())):
        notes.append(
            Note(code="converted", columns=[name for name in shown if read_as[name] == kind], facts={"kind": kind})
        )
    with_new = {name for note in notes if note.code == "new_levels" for name in note.columns}
    unknown = (~X[name].isin(want.levels) for name, want in zip(shown, expected, strict=True) if name in with_new)
    return X, [int(rows.argmax()) for rows in unknown]

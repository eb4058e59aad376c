"""Trying the model on the data before any long work, and naming the cause if they do not fit."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import pandas as pd

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.errors import InputError, first_line, is_our_bug
from reportgen.models.model import Model
from reportgen.report.results import Note
from reportgen.tables.variables import as_numbers

TRIED_ROWS = 300
MOST_SUSPECTS = 50
Locate = Callable[[int, str], str]


def awkward_cells(X: pd.DataFrame) -> Iterator[tuple[int, str, str]]:
    """The first missing and the first infinite cell of each column."""
    infinite = []
    for name, column in X.items():
        if (missing := np.asarray(column.array.isna())).any():
            yield int(missing.argmax()), name, "missing"
        if (is_infinite := _is_infinite(column)).any():
            infinite.append((int(is_infinite.argmax()), name, "infinite"))
    yield from infinite


def _is_infinite(column: pd.Series) -> Array:
    return np.isinf(as_numbers(column)) if column.dtype.kind == "f" else np.zeros(len(column), dtype=bool)


def rows_to_try(X: pd.DataFrame, also: list[int]) -> Array:
    return np.union1d(evenly_spaced(len(X), TRIED_ROWS), [*also, *(row for row, *_ in awkward_cells(X)), 0])


@contextmanager
def explained_failure(model: Model, X: pd.DataFrame, locate: Locate, notes: list[Note]) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        if is_our_bug(error):
            raise
        new_levels = [note.columns[0] for note in notes if note.code == "new_levels"]
        if new_levels and "unknown categor" in str(error).lower():
            raise InputError(
                f"Column {new_levels[0]!r} holds categories that the model never saw and cannot take "
                f"({first_line(error)}). Remove those rows, or train with handle_unknown='ignore'."
            ) from error
        if words := re.search(r"could not convert string to float: .{0,70}", str(error)):
            raise InputError(
                f"The model takes numbers where the table has words ({words[0]}): they were encoded in training. "
                "Give the encoded table, or save the encoder and the model together as a scikit-learn Pipeline."
            ) from error
        if culprit := _refused_cell(model, X):
            row, name, fault = culprit
            if X[name].isna().all():
                raise InputError(
                    f"{locate(row, name)}: this and every other cell of the column is blank. Export the table again."
                ) from error
            raise InputError(
                f"{locate(row, name)}: the value is {fault}, which this model cannot take. Fill in or remove such rows."
            ) from error
        raise InputError(
            f"The model cannot predict from this data ({first_line(error)}). "
            "Give the columns as they were in training; the model must also accept them shuffled."
        ) from error


def by_name(row: int, name: str) -> str:
    return f"Column {name!r}"


def predicted(model: Model, X: pd.DataFrame) -> Array:
    with explained_failure(model, X, by_name, []):
        outputs = model.predict(X)
    check_outputs(model, outputs, len(X))
    return outputs


def _refused_cell(model: Model, X: pd.DataFrame) -> tuple[int, str, str] | None:
    """A missing or infinite cell that makes an otherwise ordinary row fail."""
    cells = list(awkward_cells(X))
    ordinary, unsound = {}, set()
    for name, column in X.items():
        sound = column.notna() & ~column.isin([np.inf, -np.inf])
        ordinary[name] = int(sound.argmax())
        unsound |= set() if sound.any() else {name}

    def fails(rows: dict[str, int]) -> bool:
        try:
            model.predict(pd.DataFrame({name: take_rows(X[name], np.array([row])) for name, row in rows.items()}))
        except Exception as error:
            return "nan" in str(error).lower() or "inf" in str(error).lower()
        return False

    if cells and fails(ordinary):
        return next((cell for cell in cells if cell[1] in unsound), None)
    return next((cell for cell in cells[:MOST_SUSPECTS] if fails(ordinary | {cell[1]: cell[0]})), None)


def check_outputs(model: Model, outputs: Array, n_rows: int) -> None:
    n_outputs = len(model.classes) if model.classes is not None and len(model.classes) > 2 else 1
    if outputs.shape != (n_rows, n_outputs):
        raise InputError(
            f"The model gave {outputs.shape[0]} x {outputs.shape[1]} predictions for {n_rows} rows, not "
            f"{n_rows} x {n_outputs}. Give a model of one target."
        )
    if not np.isfinite(outputs).all():
        raise InputError("The model predicts NaN or infinity for some rows. Check the data for values it cannot take.")
    if model.gives_probabilities and (outputs.min() < -1e-6 or outputs.max() > 1 + 1e-6):
        raise InputError("The model's probabilities do not lie between 0 and 1. Check predict_proba.")

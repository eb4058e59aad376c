"""Each row's target, weight, offset, entity and time, and which rows take part."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.arrays import Array
from reportgen.errors import InputError, first_line
from reportgen.models.model import Model
from reportgen.problem.given import Given
from reportgen.problem.loss import settled
from reportgen.problem.matching import Matched
from reportgen.problem.problem import Rows
from reportgen.report.results import Note
from reportgen.tables.variables import as_numbers, kind_of


@dataclass(frozen=True)
class Built:
    model: Model
    rows: Rows  # those that have a target and some weight
    kept: Array  # their positions among all that were given
    n_training: int
    notes: list[Note]


def build_rows(matched: Matched, tables: Sequence[Given]) -> Built:
    n_rows = len(matched.y)
    weight = _weights(tables) if _has(tables, "weight") else np.ones(n_rows)
    units = _entities(tables) if _has(tables, "entity") else np.arange(n_rows)
    time = _times(tables) if _has(tables, "time") else None
    is_kept = ~np.isnan(matched.y) & (weight > 0)
    offset = _offsets(tables, is_kept) if _has(tables, "offset") else np.zeros(n_rows)
    y_given = np.nan_to_num(matched.y).astype(np.intp) if matched.class_names else matched.y
    rows = Rows(
        matched.X, _fitted_target(matched.model, tables, y_given, is_kept), y_given, offset, weight, units, time
    )
    kept = np.flatnonzero(is_kept)
    if not len(kept):
        raise InputError("No row has both a target and a weight above zero.")
    n_training = int((kept < n_rows - len(tables[-1].cells.table.frame)).sum())
    rows = rows if is_kept.all() else rows.only(kept)
    model, rows, notes = settled(matched.model, matched.loss_source, matched.wish, rows, n_training)
    return Built(model, rows, kept, n_training, notes)


def _fitted_target(model: Model, tables: Sequence[Given], y_given: Array, is_kept: Array) -> Array:
    y = y_given
    if model.scale.transformers and is_kept.any():
        y = np.full(len(y), np.nan)
        try:
            y[is_kept] = model.scale.forward(y_given[is_kept])
        except ValueError as error:
            raise InputError(
                f"The model cannot transform this target ({first_line(error)}). Check its values."
            ) from error
        _refuse(tables, "target", is_kept & ~np.isfinite(y), "is outside what the model's transformation of it allows")
    wrong, needed = model.family.impossible(y)
    _refuse(tables, "target", is_kept & wrong, f"must be {needed} for this loss; --loss can name another")
    return y


def _has(tables: Sequence[Given], role: str) -> bool:
    given = [role in table.roles for table in tables]
    if any(given) and not all(given):
        raise InputError(f"Give the {role} for both sets of rows: {role} and {role}_train.")
    return all(given)


def _refuse(tables: Sequence[Given], role: str, is_wrong: Array, fault: str) -> None:
    parts = np.split(is_wrong, [len(table.cells.table.frame) for table in tables[:-1]])
    for table, wrong in zip(tables, parts, strict=True):
        if wrong.any():
            cells, name = table.roles[role]
            raise InputError(
                f"{cells.table.place(int(wrong.argmax()), name)}: the {role} {fault}. Correct or remove the row."
            )


def _numbers(tables: Sequence[Given], role: str) -> Array:
    return np.concatenate([as_numbers(cells.numbers(name)) for cells, name in (table.roles[role] for table in tables)])


def _weights(tables: Sequence[Given]) -> Array:
    weight = _numbers(tables, "weight")
    _refuse(tables, "weight", ~(np.isfinite(weight) & (weight >= 0)), "is missing, infinite or negative")
    return weight


def _offsets(tables: Sequence[Given], is_kept: Array) -> Array:
    offset = _numbers(tables, "offset")
    _refuse(tables, "offset", is_kept & ~np.isfinite(offset), "is missing or infinite")
    return offset


def _entities(tables: Sequence[Given]) -> Array:
    # As text, so that 7, 7.0 and "7" are one entity whatever each file's format.
    sources = (table.roles["entity"] for table in tables)
    parts = [
        cells.table.frame[name].astype("string").str.strip().str.replace(r"\.0$", "", regex=True)
        for cells, name in sources
    ]
    _refuse(tables, "entity", (pd.concat(parts).fillna("") == "").to_numpy(bool), "is missing")
    return np.asarray(pd.factorize(pd.concat(parts))[0])


def _times(tables: Sequence[Given]) -> Array:
    parts = []
    for cells, name in (table.roles["time"] for table in tables):
        column = cells.table.frame[name]
        if cells.table.is_text or kind_of(column) not in ("number", "date"):
            if isinstance(column.dtype, pd.PeriodDtype):
                column = column.dt.to_timestamp()
            elif column.astype(str).str.fullmatch(r"\d{4}-\d\d").all():
                column = pd.to_datetime(column.astype(str), format="%Y-%m", errors="coerce")
            else:
                column = cells.numbers(name) if cells.content(name) == "number" else cells.dates(name)
        parts.append(as_numbers(column))
    _refuse(tables, "time", ~np.isfinite(np.concatenate(parts)), "is missing")
    return np.concatenate(parts)

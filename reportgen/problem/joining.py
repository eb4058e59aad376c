"""One table of features, in the model's types, from the training table and DATA."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.models.adapter import Expected
from reportgen.problem import conversion
from reportgen.problem.given import Given
from reportgen.report.results import Note
from reportgen.sparse_table import SparseTable
from reportgen.tables.cells import Cells
from reportgen.tables.readings import Matter, Readings
from reportgen.tables.stack import Stack
from reportgen.tables.table import Table


@dataclass
class Draft:
    """One table's features, while some may still be read in another way."""

    cells: Cells
    own_names: dict[str, str]  # the table's, by the names that the report shows
    X: pd.DataFrame
    readings: dict[str, Readings]  # of the columns that have several
    chosen: dict[str, tuple[Matter, str]] = field(default_factory=dict)  # where the model had a say

    def locate(self, row: int, name: str) -> str:
        return self.cells.table.place(row, self.own_names[name])


def drafts(
    tables: Sequence[Given], own_names: list[list[str]], shown: list[str], expected: list[Expected], notes: list[Note]
) -> list[Draft]:
    """`own_names` holds each table's names for the columns that are `shown`."""
    found: list[Draft] = []
    for given, names in zip(tables, own_names, strict=True):
        cells, table = given.cells, given.cells.table
        if unsaved := [name for name in (*names, *given.reserved) if name in table.unsaved_formulas]:
            raise InputError(
                f"{table.source} has formulas with no saved value in {listed(unsaved)}. Open it in a spreadsheet "
                "program and save it again, or write the values themselves."
            )
        if isinstance(table.frame, SparseTable) or _are_all_numbers(table, expected):
            X, readings = table.frame[names].set_axis(shown, axis=1), {}
            if isinstance(X, SparseTable) and not isinstance(tables[-1].cells.table.frame, SparseTable):
                X = X.to_frame()  # DATA decides the form
        else:
            readings = {
                label: conversion.convert(
                    cells, name, want, _content(tables, cells, first, name, want), not found, notes
                )
                for label, name, first, want in zip(shown, names, own_names[0], expected, strict=True)
            }
            X = pd.DataFrame({label: one.usual for label, one in readings.items()}, copy=False)
        if table.is_text:
            conversion.refuse_totals_row(table, X.set_axis(names, axis=1))
        several = {label: one for label, one in readings.items() if one.others or one.if_refused}
        found.append(Draft(cells, dict(zip(shown, names, strict=True)), X, several))
    return found


def _are_all_numbers(table: Table, expected: list[Expected]) -> bool:
    is_typed = not table.is_text and all(dtype.kind in "fiub" for dtype in table.frame.dtypes)
    return is_typed and all(want.kind == "number" for want in expected)


def _content(tables: Sequence[Given], cells: Cells, first: str, name: str, want: Expected) -> str:
    """The first table decides, except that either may hold dates as a spreadsheet's numbers."""
    if want.kind != "unknown" or not cells.table.is_text:
        return ""
    ours, theirs = cells.content(name), tables[0].cells.content(first)
    return ours if {ours, theirs} == {"number", "date"} else theirs


def joined(parts: Sequence[Draft]) -> Stack | SparseTable:
    frames = [part.X for part in parts]
    if any(isinstance(frame, SparseTable) for frame in frames):
        return SparseTable.joined(frames)
    for name in {name for frame in frames for name in frame.select_dtypes("datetimetz")}:
        # A winter's and a summer's offset make no one type, but their times of day go together.
        if all(f[name].dtype.kind == "M" for f in frames) and len({str(f[name].dt.tz) for f in frames}) > 1:
            frames = [frame.assign(**{name: frame[name].dt.tz_localize(None)}) for frame in frames]
    return Stack.of(frames)


def reading_notes(parts: Sequence[Draft], expected: list[Expected]) -> list[Note]:
    data = parts[-1]
    restored = [name for name, want in zip(data.X, expected, strict=True) if want.levels]
    notes = [Note(code="levels_restored", columns=restored)] if restored and data.cells.table.is_text else []
    judged = {name: matter for part in parts for name, (matter, _) in part.chosen.items()}
    written = {name: data.cells.notation(own) for name, own in data.own_names.items() if name not in judged}
    for code, kinds in (("converted", written), ("judged", judged)):
        for kind in dict.fromkeys(filter(None, kinds.values())):
            notes.append(Note(code=code, columns=[name for name in kinds if kinds[name] == kind], facts={"kind": kind}))
    return notes


def rows_with_new_levels(X: pd.DataFrame, expected: list[Expected]) -> list[int]:
    """One row for each column that holds a level which the model does not know."""
    columns = ((X[name], want.levels) for name, want in zip(X, expected, strict=True) if want.levels)
    return [int((~column.isin(levels) & column.notna()).argmax()) for column, levels in columns]

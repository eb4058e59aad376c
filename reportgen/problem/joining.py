"""One table of features, in the model's types, from the training table and DATA."""

from collections.abc import Sequence

import pandas as pd

from reportgen.models.adapter import Expected
from reportgen.problem import columns
from reportgen.problem.given import Given
from reportgen.report.results import Note
from reportgen.tables.cells import Cells


def join_features(
    tables: Sequence[Given],
    own_names: list[list[str]],
    shown: list[str],
    expected: list[Expected],
    notes: list[Note],
    dates_as_text: bool = False,
) -> pd.DataFrame:
    """`own_names` holds each table's names for the columns that are `shown`."""
    contents = [
        tables[0].cells.content(name) if want.kind == "unknown" else ""
        for name, want in zip(own_names[0], expected, strict=True)
    ]
    contents = ["words" if dates_as_text and content == "date" else content for content in contents]
    parts = [
        _converted(given.cells, names, expected, contents, notes).set_axis(shown, axis=1)
        for given, names in zip(tables, own_names, strict=True)
    ]
    data = tables[-1].cells
    restored = [name for name, want in zip(shown, expected, strict=True) if want.levels]
    if restored and data.table.is_text:
        notes.append(Note(code="levels_restored", columns=restored))
    read_as = {name: data.notation(own) for name, own in zip(shown, own_names[-1], strict=True)}
    for kind in dict.fromkeys(filter(None, read_as.values())):
        alike = [name for name in shown if read_as[name] == kind]
        notes.append(Note(code="converted", columns=alike, facts={"kind": kind}))
    return pd.concat(parts, ignore_index=True) if len(parts) > 1 else parts[0]


def _converted(
    cells: Cells, names: list[str], expected: list[Expected], contents: list[str], notes: list[Note]
) -> pd.DataFrame:
    table = cells.table
    if (
        not table.is_text
        and all(dtype.kind in "fiub" for dtype in table.frame.dtypes)
        and not any(want.levels for want in expected)
    ):
        return table.frame[names]
    wanted = zip(names, expected, contents, strict=True)
    frame = pd.DataFrame({column[0]: columns.convert(cells, *column, notes) for column in wanted}, copy=False)
    if table.is_text:
        columns.refuse_totals_row(table, frame)
    return frame


def rows_with_new_levels(X: pd.DataFrame, expected: list[Expected], notes: list[Note]) -> list[int]:
    """One row for each column that holds a level which the model does not know."""
    named = {name for note in notes if note.code == "new_levels" for name in note.columns}
    wanted = dict(zip(X.columns, expected, strict=True))
    return [int((~X[name].isin(wanted[name].levels) & X[name].notna()).argmax()) for name in sorted(named)]

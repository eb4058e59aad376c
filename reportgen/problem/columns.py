"""Finding the model's columns in a table."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.models.bundles import Bundle
from reportgen.models.expectations import expectations
from reportgen.models.libraries import adapt
from reportgen.models.structure import members, peel, text_vectoriser
from reportgen.report.results import Note
from reportgen.tables.cells import Cells
from reportgen.tables.table import Table, name_key

# A column is a rival if the model knows this much as many of its words. Set by convention, not tuned.
RIVAL_VOCABULARY = 0.5


@dataclass(frozen=True)
class Signature:
    names: list[Any] | None
    width: int | None


def signature(bundle: Bundle) -> Signature:
    """The columns to look for. A list that was saved with the model serves where the model has no names itself."""
    own = Signature(None, 1) if text_vectoriser(bundle.estimator) else own_signature(bundle.estimator)
    listed_beside = own.names is None and bundle.columns and own.width in (None, len(bundle.columns))
    return Signature(bundle.columns, len(bundle.columns or ())) if listed_beside else own


def text_column(cells: Cells, reserved: Sequence[str], vectoriser: Any) -> Signature:
    """For a model that takes one column of text and has no name for it: the only one whose words it knows."""
    table = cells.table
    columns = [name for name in table.frame.columns if name not in reserved]
    if len(columns) > 1:
        known = {name: _known_words(cells.text(name), vectoriser) for name in columns if cells.content(name) == "words"}
        columns = [name for name in known if known[name] >= RIVAL_VOCABULARY * max(known.values())] or columns
    if len(columns) != 1:
        raise InputError(
            f"The model takes one column of text, but {table.source} has {listed(columns) or 'none'}. "
            "Leave only that column beside the target."
        )
    return Signature(columns, 1)


def _known_words(texts: pd.Series, vectoriser: Any) -> float:
    vocabulary, analyse = getattr(vectoriser, "vocabulary_", ()), vectoriser.build_analyzer()
    found = [word in vocabulary for text in texts.dropna().head(500) for word in analyse(text)]
    return float(np.mean(found)) if found else 0.0


def own_signature(estimator: Any) -> Signature:
    steps, final = peel(estimator)
    first = adapt(steps[0] if steps else final)
    if first.names() is None and not steps and (inner := members(final)):
        return own_signature(inner[0])
    return Signature(first.names(), first.width())


def number_test(bundle: Bundle, reserved: Collection[str]) -> Callable[[str], bool]:
    """Whether the model takes the column of this `name_key` as numbers."""
    wanted = signature(bundle)
    width = len(wanted.names or ()) or wanted.width
    are_numbers = [want.kind == "number" for want in expectations(bundle.estimator, width)] if width else []
    if wanted.names is None:
        roles = set(map(name_key, reserved))
        return lambda key: bool(are_numbers) and all(are_numbers) and key not in roles
    keys = [name_key(name) for name in wanted.names]
    others = {key for key, is_number in zip(keys, are_numbers, strict=True) if not is_number}
    return (set(keys) - others).__contains__


def match_columns(table: Table, wanted: Signature, reserved: Sequence[str], notes: list[Note]) -> list[str]:
    """The table's names for the model's columns, in the model's order."""
    available = list(table.frame.columns)
    if wanted.names is None or not table.named:
        columns = [name for name in available if name not in reserved]
        if wanted.width not in (None, len(columns)) and wanted.width == len(available) - 1:
            columns = [name for name in available if name not in reserved[:1]]
        if wanted.width not in (None, len(columns)):
            words = [name for name in columns if Cells(table).content(name) == "words"]
            encoded = f", with {listed(words)} encoded as in training" if words and wanted.width > len(columns) else ""
            raise InputError(
                f"The model takes {wanted.width} columns, matched by position, but {table.source} has "
                f"{len(columns)}: {listed(columns)}. Give exactly the training columns, in their order{encoded}."
            )
        if repeated := [name for name in set(columns) if columns.count(name) > 1]:
            raise InputError(f"{table.source} has several columns named {listed(repeated)}. Rename them.")
        notes.append(Note(code="by_position"))
        return columns
    found = {name: table.find(name) for name in wanted.names}
    if missing := [name for name, column in found.items() if column is None]:
        raise InputError(
            f"{table.source} lacks columns that the model needs: {listed(missing)}. Add or rename them; "
            "if the training script made or encoded them, give the table as it was after that."
        )
    columns = [str(column) for column in found.values()]
    if len(set(columns)) < len(columns):
        twice = next(column for column in columns if columns.count(column) > 1)
        raise InputError(f"Column {twice!r} of {table.source} fits several of the model's. Use their exact names.")
    if respelt := [str(column) for name, column in found.items() if column != name]:
        notes.append(Note(code="names_matched", columns=respelt))
    taken = {*columns, *reserved}
    if extra := [name for name in available if name not in taken]:
        notes.append(Note(code="extra_columns", columns=extra))
    return columns

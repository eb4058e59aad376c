"""Making, from a raw table, the 0/1 columns of a model that was fitted on `pandas.get_dummies`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.tables.cells import Cells
from reportgen.tables.levels import MISSING_VALUE, NEW_LEVEL, level_positions

SEPARATORS = re.compile(r"[_=:.\s-]+")
# Beside the level that `drop_first` leaves out, at most this part of the rows is new. Set by convention, not tuned.
MOST_NEW = 0.2
BLANK = "nan"


def with_dummies(cells: Cells, wanted: Sequence[Any], reserved: Sequence[str]) -> tuple[Cells, dict[str, str]]:
    """The table with those columns added, and the column that each is made from."""
    table = cells.table
    by_source: dict[str, dict[str, str]] = {}
    for name in (str(name) for name in wanted if table.named and table.find(name) is None):
        # The longest name first: `plan_type_a` is a level of `plan_type` rather than of `plan`.
        for cut in reversed([cut for run in SEPARATORS.finditer(name) for cut in range(*run.span())]):
            if (source := table.find(name[:cut])) and source not in reserved:
                by_source.setdefault(source, {})[name] = name[cut + 1 :]
                break
    made = {source: _flags(cells, source, levels) for source, levels in by_source.items()}
    if source := next((name for name, flags in made.items() if not flags and cells.content(name) == "words"), None):
        raise InputError(
            f"{table.source} lacks columns that the model needs: {listed(by_source[source])}. If they are dummies of "
            f"{source!r}, spell its values ({listed(table.frame[source].dropna().unique(), 3)}) as in training."
        )
    sources = {name: source for source, flags in made.items() for name in flags}
    if not sources:
        return cells, {}
    added = pd.DataFrame({name: flag for flags in made.values() for name, flag in flags.items()})
    return Cells(replace(table, frame=pd.concat([table.frame, added], axis=1))), sources


def _flags(cells: Cells, source: str, levels: dict[str, str]) -> dict[str, Any]:
    """Nothing, unless the names' endings are this column's values."""
    column, endings = cells.table.frame[source], list(levels.values())
    positions = level_positions(cells, source, endings)
    codes, distinct = pd.factorize(column)
    # Boosters refuse some characters in names, so scripts strip or replace them.
    stripped = [_letters(ending) for ending in endings]
    by_letters = [stripped.index(one) if stripped.count(one) == 1 else NEW_LEVEL for one in map(_letters, distinct)]
    positions = np.where(positions == NEW_LEVEL, np.append(by_letters, NEW_LEVEL)[codes], positions)
    if BLANK in endings:
        positions[positions == MISSING_VALUE] = endings.index(BLANK)
    unmatched = np.bincount(codes[positions == NEW_LEVEL], minlength=1)
    if not (positions >= 0).any() or unmatched.sum() - unmatched.max() > MOST_NEW * len(column):
        return {}
    return {name: positions == position for position, name in enumerate(levels)}


def _letters(value: object) -> str:
    return re.sub(r"[\W_]+", "", str(value)).casefold()

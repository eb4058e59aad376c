"""The user's table of features: a row a feature, with its label, description, source, cost and whether to keep it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.errors import InputError, listed
from reportgen.options import Reading
from reportgen.tables.cells import BOOLEANS, Cells
from reportgen.tables.files import read_table
from reportgen.tables.numbers import CURRENCY
from reportgen.tables.table import Table, from_memory, name_key
from reportgen.tables.text_rows import NoHeader

HEADINGS = ("name", "label", "description", "source", "cost", "keep")
KEEP = BOOLEANS | dict.fromkeys(("x", "keep", "✓", "✔"), True)


@dataclass(frozen=True)
class Entry:
    place: str  # of its name, for messages
    name: str
    label: str | None
    description: str | None
    source: str | None
    cost: float | None
    keep: bool


@dataclass(frozen=True)
class FeatureList:
    source: str
    entries: list[Entry]
    ignored: list[str]  # the headings that mean nothing to us
    currency: str | None


def read_feature_list(given: Any, reading: Reading) -> FeatureList:
    """`given` is a path or a frame, and `reading` is that of the data."""
    table = _table(given, Reading(encoding=reading.encoding, missing=reading.missing, is_data=False))
    name = table.require("name", "name")
    found = {heading: table.find(heading) for heading in HEADINGS[1:]}
    if not any(found.values()):
        raise InputError(
            f"{table.source} needs one of the columns {', '.join(found)} beside name. "
            f"Its columns are {listed(table.frame.columns, 12)}."
        )
    cells, blank = Cells(table, {}), [None] * len(table.frame)
    columns = zip(
        table.frame[name].astype("string").str.strip().fillna(""),
        *(_texts(cells, found[key]) for key in ("label", "description", "source")),
        _costs(table, found["cost"], reading.decimal) if found["cost"] else blank,
        [_keep(word, table, row, found["keep"]) for row, word in enumerate(_texts(cells, found["keep"]))],
        strict=True,
    )
    entries = [Entry(table.place(row, name), *values) for row, values in enumerate(columns) if any(values)]
    if nameless := [entry for entry in entries if not entry.name]:
        raise InputError(f"{nameless[0].place}: the name is missing. Name the feature, or remove the row.")
    ignored = [one for one in table.frame if name_key(one) not in HEADINGS]
    return FeatureList(table.source, entries, ignored, _currency(table, found["cost"]) if found["cost"] else None)


def _table(given: Any, reading: Reading) -> Table:
    if isinstance(given, str | os.PathLike):
        path = Path(given)
        try:
            return read_table(path, HEADINGS, reading)
        except NoHeader as error:
            raise InputError(
                f"{path.name} has no header line with the column name, and any of {', '.join(HEADINGS[1:])}. "
                "Add one, or check its --encoding."
            ) from error
    if not hasattr(given, "columns"):
        raise InputError(f"features must be a path or a DataFrame, not a {type(given).__name__}.")
    if isinstance(given, pd.DataFrame) and name_key(given.index.name) == "name" and given.index.name not in given:
        given = given.reset_index()
    return replace(from_memory(given, "features"), reading=reading)


def _texts(cells: Cells, column: str | None) -> list[str | None]:
    if column is None:
        return [None] * len(cells.table.frame)
    return [" ".join(text.split()) or None for text in cells.text(column).fillna("")]


def _keep(word: str | None, table: Table, row: int, column: str | None) -> bool:
    if word is not None and word.casefold() not in KEEP:
        raise InputError(f"{table.place(row, str(column))}: {word[:60]!r} is not yes or no. Write yes, no or nothing.")
    return word is not None and KEEP[word.casefold()]


def _costs(table: Table, column: str, decimal: str | None) -> list[float | None]:
    text = Cells(table, {}).text(column).fillna("")
    mark = _decimal_mark(text, table.delimiter, decimal)
    costs = Cells(table, {mark: 1} if mark else {}).numbers(column).to_numpy(dtype=float, na_value=np.nan)
    # The reader takes yes and no for numbers.
    wrong = ((text != "") & ~text.str.contains(r"\d")).to_numpy(bool) | (costs < 0) | np.isinf(costs)
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(
            f"{table.place(row, column)}: {text.iloc[row][:60]!r} is no cost. Write 0 or more, or nothing."
        )
    return [None if np.isnan(cost) else float(cost) for cost in costs]


def _currency(table: Table, column: str) -> str | None:
    signs = Cells(table, {}).text(column).fillna("").str.extract(f"({CURRENCY})")[0].dropna()
    signs = signs.str.replace(r"руб\.?", "₽", regex=True).unique()
    if len(signs) > 1:
        raise InputError(f"{table.source} has costs in {listed(signs)}. They are added up, so use one currency.")
    return next(iter(signs), None)


def _decimal_mark(costs: pd.Series, delimiter: str | None, stated: str | None) -> str | None:
    """For when no cost settles it. Prices seldom have three decimals, so $1,200 and 1.200 € are both thousands."""
    if costs.str.contains(r"\d\.\d{3}\D*€|€\D*[1-9]\d*\.\d{3}").any():
        return ","
    if costs.str.contains("₽|руб").any():
        return stated
    if costs.str.contains(CURRENCY).any() or delimiter != ";":
        return "."
    return stated

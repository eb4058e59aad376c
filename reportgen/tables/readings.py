"""The ways in which a column could be read, where its cells leave that open. The model chooses between them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Literal

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.tables import dates, numbers
from reportgen.tables.cells import Ambiguous, Cells, Style

# What is open, as the report's notes name it.
Matter = Literal[
    "decimal_mark",
    "dash",
    "percent",
    "date_order",
    "century",
    "time_zone",
    "date_number",
    "duration",
    "spelling",
    "type",
]
Ways = dict[tuple[Matter, str], Callable[[], pd.Series | None]]
BLANK_WORDS = ("nan", "None", "NA", "missing", "Missing", "unknown", "Unknown")
FEW_CODES = 50


@dataclass(frozen=True)
class Readings:
    usual: pd.Series
    others: Ways = field(default_factory=dict)
    if_refused: Ways = field(default_factory=dict)  # tried only if the model cannot predict from the usual one
    doubt: InputError | None = None  # stops the run unless the model tells the readings apart
    is_guess: bool = False  # nothing speaks for the usual one


def of_numbers(cells: Cells, name: str) -> Readings:
    """For a column that the model takes as numbers, and that may be written as dates or durations."""
    column = cells.table.frame[name]
    if column.dtype.kind in "fiub":
        return Readings(column)
    if column.dtype.kind in "mM":
        return Readings(column, if_refused=_counted(column))
    if not cells.table.is_text and pd.api.types.infer_dtype(column) not in ("string", "mixed", "mixed-integer", "date"):
        return Readings(without_decimals(column))
    try:
        return _written_numbers(cells, name)
    except InputError:
        text = cells.text(name)
        if _all_match(text, numbers.DURATION):
            ways = _counted(numbers.durations(text))
        elif _all_match(text, dates.DATE):
            ways = _counted(cells.dates(name))
        else:
            raise
        return Readings(next(iter(ways.values()))(), ways, is_guess=True)


def of_anything(cells: Cells, name: str, content: str) -> Readings:
    """For a column of which the model says nothing."""
    column = cells.table.frame[name]
    if not cells.table.is_text:
        column = without_decimals(column)
        return Readings(column, if_refused=_retyped(column))
    words = _text(cells, name)
    if content == "words":
        others = _spellings(cells, name, words) if words.nunique() <= FEW_CODES else {}
        others = {way: read for way, read in others.items() if way[1] in ("untrimmed", "padded", "blanks")}
        return Readings(words, others, _retyped(words))
    found = _written_dates(cells, name) if content == "date" else _written_numbers(cells, name)
    as_text: Ways = {("type", "text"): lambda: words}
    is_code = content == "number" and found.usual.dtype.kind == "i" and found.usual.nunique() <= FEW_CODES
    others = found.others | (as_text if is_code else {})
    return Readings(found.usual, others, as_text | _retyped(found.usual), found.doubt)


def of_hashed_levels(cells: Cells, name: str) -> Readings:
    """For a category that the model knows by its exact text, without saying which texts those are."""
    column = cells.table.frame[name]
    if not cells.table.is_text:
        text = column.astype(object).map(str, na_action="ignore").fillna("nan")
        return Readings(column, if_refused={("type", "text"): lambda: text, **_respelt(text)})
    words = column.str.strip().astype(object).infer_objects()
    return Readings(words, _spellings(cells, name, words) | _respelt(words))


def without_decimals(column: pd.Series) -> pd.Series:
    """A database's exact decimals, which no model takes."""
    is_decimal = column.dtype == object and pd.api.types.infer_dtype(column) == "decimal"
    return column.astype(float) if is_decimal else column


def _all_match(text: pd.Series, pattern: str) -> bool:
    present = text.dropna()
    return len(present) > 0 and all(part.str.fullmatch(pattern).all() for part in (present[:20], present))


def _text(cells: Cells, name: str) -> pd.Series:
    """Only a blank is missing: "NA" or "None" may be a real category."""
    text = cells.table.frame[name].str.strip()
    blank = text.isin(["", *cells.table.reading.missing]).to_numpy()
    return pd.Series(np.where(blank, np.nan, text.to_numpy(dtype=object))).infer_objects()


def _written_numbers(cells: Cells, name: str) -> Readings:
    column = cells.table.frame[name]
    if column.dtype.kind in "fiub":
        return Readings(column)
    doubt = None
    try:
        usual, style = cells.numbers(name), Style()
    except Ambiguous as error:
        doubt, style = error, Style(decimal=".")
        usual = cells.numbers(name, style)
    ways: Ways = {}
    text = column.astype("string[pyarrow]").str.strip()
    is_dressed = cells.notation(name) is not None or doubt
    if not cells.table.reading.decimal:
        present = cells.text(name) if is_dressed or usual.isna().any() else text
        if numbers.leaves_mark_open(numbers.undressed(present) if is_dressed else present):
            ways = {("decimal_mark", mark): partial(cells.numbers, name, Style(decimal=mark)) for mark in ".,"}
    dashes = [dash for dash in numbers.DASHES if dash not in cells.table.reading.missing]
    if usual.isna().any() and (is_dash := text.isin(dashes).to_numpy(bool)).any():
        ways["dash", "zero"] = lambda: usual.mask(is_dash, 0)
    if is_dressed and text.str.endswith("%").any():
        ways["percent", "points"] = partial(cells.numbers, name, Style(style.decimal, percent_points=True))
    return Readings(usual, ways, doubt=doubt)


def _written_dates(cells: Cells, name: str) -> Readings:
    doubt = None
    try:
        orders = [cells.day_first(name)]
    except Ambiguous as error:
        doubt, orders = error, [True, False]
    distinct = pd.Series(cells.text(name).dropna().unique(), dtype=object)
    centuries: list[int | None] = [*dates.first_years(distinct)] or [None]
    is_zoned = distinct.str.extract(dates.ZONE)[1].notna().any()
    clocks: list[dates.Clock] = ["as_written", "utc", "wall", "naive_utc"] if is_zoned else ["as_written"]
    ways: Ways = {}
    for order, century, clock in product(orders, centuries, clocks):
        matter: Matter = "date_order" if doubt else "century" if clock == "as_written" else "time_zone"
        style = Style(day_first=order, first_year=century, clock=clock)
        ways[matter, f"{order} {century} {clock}"] = partial(cells.dates, name, style)
    return Readings(ways.pop(next(iter(ways)))(), ways, doubt=doubt)


def _counted(column: pd.Series) -> Ways:
    """Dates or durations as the numbers that a training script may have made of them."""
    if column.dtype.kind == "m":
        units = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}
        return {("duration", unit): partial(column.dt.total_seconds().div, size) for unit, size in units.items()}
    counts = (*dates.COUNTS, "ordinal", "digits")
    return {("date_number", count): partial(dates.as_count, column, count) for count in counts}


def _retyped(column: pd.Series) -> Ways:
    if column.dtype.kind in "mM":
        return _counted(column)
    if column.dtype.kind in "fiu":
        counts = ("spreadsheet", "seconds", "milliseconds", "digits")
        return {("date_number", count): partial(dates.from_count, column, count) for count in counts}
    content = pd.api.types.infer_dtype(column)
    if content in ("date", "datetime"):
        return {("type", "date"): partial(pd.to_datetime, column)}
    if content != "string":
        return {}
    if _all_match(column, numbers.DURATION):
        lengths = numbers.durations(column)
        return {("type", "duration"): lambda: lengths, **_counted(lengths)}
    if _all_match(column, r"\d{4}-\d\d-\d\d.*"):
        return {("type", "date"): partial(pd.to_datetime, column, format="ISO8601")}
    return {("type", "category"): partial(column.astype, "category")}


def _spellings(cells: Cells, name: str, words: pd.Series) -> Ways:
    """What differs with the options of the reader that the training script used."""
    untrimmed, blank = cells.table.frame[name].astype(object), cells.text(name).isna().to_numpy()
    # A reader may or may not skip the space after a comma.
    ways: Ways = {("spelling", "padded"): lambda: " " + words}
    if (untrimmed != words.fillna("")).any():
        ways["spelling", "untrimmed"] = lambda: untrimmed.mask(words.isna()).infer_objects()
    if blank.any():
        ways["spelling", "blanks"] = lambda: words.mask(blank)
        ways |= {("spelling", word): partial(words.mask, blank, word) for word in BLANK_WORDS}
    return ways


def _respelt(words: pd.Series) -> Ways:
    """What a spreadsheet or a data frame does to codes on their way to a file."""
    distinct = pd.Series(words.unique(), dtype=object)
    whole = distinct.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    is_code = whole.str.fullmatch(r"\d+").astype(bool)
    is_truth = distinct.str.lower().isin(["true", "false"])
    spellings = {
        "whole": whole,
        "decimal": whole.mask(is_code, whole + ".0"),
        "zeros": whole.mask(is_code, whole.str.zfill(int(whole[is_code].str.len().max()) if is_code.any() else 0)),
        "title": distinct.mask(is_truth, distinct.str.title()),
        "lower": distinct.mask(is_truth, distinct.str.lower()),
    }
    return {
        ("spelling", way): partial(words.map, dict(zip(distinct, spelt, strict=True)))
        for way, spelt in spellings.items()
        if (spelt != distinct).any()
    }

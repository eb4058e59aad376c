"""Turning cells of text into numbers, booleans and dates, without guessing where they are ambiguous."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.arrays import evenly_spaced
from reportgen.errors import InputError
from reportgen.options import Reading
from reportgen.tables import dates
from reportgen.tables.dates import DATE, DAY_AND_MONTH
from reportgen.tables.numbers import NUMBER, cast, leaves_mark_open, proven_marks, undressed
from reportgen.tables.table import TOP_ROWS, Table

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "nat", "<na>", "\\n", "-", "–", "—", "?", ".", "н/д"}
    # A spreadsheet's errors, which are missing in its own file too.
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#н/д", "#дел/0!", "#знач!"}
)
TRUE = ("true", "t", "yes", "y", "1", "1.0", "on", "wahr", "ja", "vrai", "oui", "verdadero", "да", "истина")
FALSE = ("false", "f", "no", "n", "0", "0.0", "off", "falsch", "nein", "faux", "non", "falso", "нет", "ложь")
BOOLEANS = dict.fromkeys(TRUE, True) | dict.fromkeys(FALSE, False)
# Every number and date starts so: with anything but a Latin letter, or with a month, a weekday or infinity.
MAY_BE_TYPED = rf"(?i)(?:[^a-z]|{dates.MONTH} |[a-z]+, |i)"
Content = Literal["number", "boolean", "date", "words"]
TYPED: dict[str, Content] = {"b": "boolean", "M": "date", "f": "number", "i": "number", "u": "number"}


class Ambiguous(InputError):
    """The cells could be read in two ways, and nothing in the file says which."""


@dataclass(frozen=True)
class Style:
    """One way of reading a column. What is None is left to the cells and the user's options."""

    decimal: str | None = None
    percent_points: bool = False  # 12% is 12, and not 0.12
    day_first: bool | None = None
    first_year: int | None = None
    clock: dates.Clock = "as_written"


USUAL = Style()


def missing_words(reading: Reading) -> frozenset[str]:
    return MISSING | {word.strip().casefold() for word in reading.missing}


class Cells:
    """Reads the columns of one table. A column that already has a type keeps it."""

    def __init__(self, table: Table, marks_in_file: dict[str, int] | None = None) -> None:
        self.table = table
        self.missing = missing_words(table.reading)
        self._numbers: dict[str, pd.Series] = {}
        self._dates: dict[tuple[str, Style], pd.Series] = {}
        self._notations: dict[str, str | None] = {}
        self._contents: dict[str, Content] = {}
        self._given_marks = marks_in_file

    def text(self, name: str) -> pd.Series:
        return self.cleaned(self.table.frame[name])

    def cleaned(self, cells: pd.Series) -> pd.Series:
        """Trimmed, with every spelling of a missing value made missing."""
        text = cells.astype("string[pyarrow]").str.strip()
        return text.mask(text.str.lower().isin(self.missing))

    def content(self, name: str) -> Content:
        """What a column of text holds, where the model does not say."""
        if name not in self._contents:
            self._contents[name] = self._content(name)
        return self._contents[name]

    def _content(self, name: str) -> Content:
        column = self.table.frame[name]
        if not self.table.is_text or column.dtype.kind in TYPED:
            return TYPED.get(column.dtype.kind, "words")
        sample = self.cleaned(column.iloc[evenly_spaced(len(column), 2000)]).dropna()
        if sample.empty:
            sample = self.text(name).dropna()
        if sample.empty:
            return "number"
        if sample.str.lower().isin(["true", "false"]).all():
            return "boolean"
        codes, found = pd.factorize(sample)
        distinct = pd.Series(found)

        # A few stray words do not make a column of words: they are reported when it is read.
        def is_mostly(fits: pd.Series) -> bool:
            return bool(fits.to_numpy(bool)[codes].mean() > 0.8 and (~fits).sum() <= 3)

        if not is_mostly(distinct.str.match(MAY_BE_TYPED)):
            return "words"
        if distinct.str.fullmatch(r"[+-]?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?").all():
            return "number"
        if distinct.str.fullmatch(r"0\d+").any():
            return "words"
        if is_mostly(distinct.str.fullmatch(DATE)):
            return "date"
        plain = undressed(distinct)
        return "number" if is_mostly(plain.str.fullmatch(NUMBER["."]) | plain.str.fullmatch(NUMBER[","])) else "words"

    def numbers(self, name: str, style: Style = USUAL) -> pd.Series:
        column = self.table.frame[name]
        if column.dtype.kind in "fiub":
            return column
        if style != USUAL:
            return self._parse_numbers(name, style)
        if name not in self._numbers:
            self._numbers[name] = self._parse_numbers(name, style)
        return self._numbers[name]

    def dates(self, name: str, style: Style = USUAL) -> pd.Series:
        column = self.table.frame[name]
        if column.dtype.kind == "M":
            return column
        if (name, style) not in self._dates:
            self._dates[name, style] = self._parse_dates(name, style)
        return self._dates[name, style]

    def notation(self, name: str) -> str | None:
        """How a column was written, unless plainly, going by its first reading."""
        return self._notations.get(name)

    def _plain_numbers(self, name: str) -> pd.Series | None:
        column, reading = self.table.frame[name].astype("string[pyarrow]"), self.table.reading
        if reading.missing or self.table.delimiter == ";" or "," in (reading.decimal or self._marks_in_file):
            return None
        try:
            return cast(column.mask(column == ""))
        except pa.ArrowInvalid:
            return None

    def _parse_numbers(self, name: str, style: Style) -> pd.Series:
        if not style.decimal and (numbers := self._plain_numbers(name)) is not None:
            return numbers
        text = self.text(name)
        present = text.dropna().str.lower()
        if len(present) and present.isin(BOOLEANS).all() and not present.str.fullmatch(NUMBER["."]).all():
            truth = text.str.lower().isin(TRUE).astype(bool)
            return truth if len(present) == len(text) else truth.astype(float).mask(text.isna())
        plain = undressed(text)
        decimal = style.decimal or self._decimal_mark(name, plain)
        stray = ~plain.str.fullmatch(NUMBER[decimal]).fillna(True)
        if stray.any():
            raise self._stray(name, int(stray.argmax()), "a number")
        numbers = cast(plain.str.replace("," if decimal == "." else ".", "").str.replace(",", ".").str.lstrip("+"))
        dressed = (plain != text).any() or plain.str.contains(",").any()
        self._notations.setdefault(name, "decimal_comma" if decimal == "," else "number" if dressed else None)
        is_percent = text.str.contains("%", regex=False).fillna(False).to_numpy(bool)
        return numbers / np.where(is_percent, 100, 1) if is_percent.any() and not style.percent_points else numbers

    def _decimal_mark(self, name: str, plain: pd.Series) -> str:
        if self.table.reading.decimal:
            return self.table.reading.decimal
        if proven := proven_marks(plain):
            return max(proven, key=lambda mark: proven[mark])
        if not leaves_mark_open(plain):
            return "."
        if len(self._marks_in_file) == 1:
            return next(iter(self._marks_in_file))
        if self.table.delimiter != ";" and not plain.str.contains(",").any():
            return "."
        row = int(plain.str.contains("[.,]").fillna(False).argmax())
        raise Ambiguous(
            f"{self.table.place(row, name)}: {plain.iloc[row]!r} could hold a decimal mark or a thousands separator. "
            "Say which mark is the decimal one with --decimal , or --decimal ."
        )

    @cached_property
    def _marks_in_file(self) -> dict[str, int]:
        if self._given_marks is not None or not self.table.is_text:
            return self._given_marks or {}
        top = self.table.top_cells
        if top is None:
            top = pd.concat([column for _, column in self.table.frame.head(TOP_ROWS).items()], ignore_index=True)
        return (
            proven_marks(undressed(top.str.strip()))
            if top.str.contains(r"\d,\d").any() or self.table.delimiter == ";"
            else {}
        )

    def _parse_dates(self, name: str, style: Style) -> pd.Series:
        codes, found = pd.factorize(self.text(name))
        distinct = pd.Series(found, dtype=object)
        day_first = self.day_first(name) if style.day_first is None else style.day_first
        times = dates.parsed(distinct, day_first, style.first_year, style.clock)
        if times.isna().any():
            raise self._stray(name, int(np.argmax(codes == times.isna().argmax())), "a date")
        is_ordered = distinct.str.match(DAY_AND_MONTH).any()
        self._notations.setdefault(name, "date" if not is_ordered else "day_first" if day_first else "month_first")
        return pd.Series(times.array.take(codes, allow_fill=True))

    def day_first(self, name: str) -> bool:
        if self.table.reading.date_order:
            return self.table.reading.date_order == "dmy"
        text = self.text(name)
        distinct = pd.Series(text.dropna().unique(), dtype=object)
        parts = distinct.str.extract("^" + DAY_AND_MONTH).dropna()
        first, second = parts[0].astype(int), parts[2].astype(int)
        if (first > 12).any() or (second > 12).any() or (first == second).all():
            return bool((first > 12).sum() > (second > 12).sum())
        if (parts[1] == ".").all():
            return True
        value = distinct[(first != second).idxmax()]
        raise Ambiguous(
            f"{self.table.place(int((text == value).fillna(False).argmax()), name)}: {value!r} could start with "
            "the day or the month. Say which with --date-order dmy or --date-order mdy."
        )

    def _stray(self, name: str, row: int, wanted: str) -> InputError:
        value = str(self.table.frame[name].iloc[row]).strip()[:60]
        fix = f"Correct it, or use --missing {value!r} if it stands for a missing value."
        if (below := len(self.table.frame) - row) <= 3 and self.table.reading.is_data:
            fix += f" If the row is a total or a note, use --skip-footer {below + self.table.reading.skip_footer}."
        return InputError(f"{self.table.place(row, name)}: {value!r} is not {wanted}. {fix}")

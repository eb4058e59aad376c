"""Turning cells of text into numbers, booleans and dates, without guessing where they are ambiguous."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.arrays import evenly_spaced
from reportgen.errors import InputError
from reportgen.tables.table import Table

MISSING = frozenset(
    {"", "na", "n/a", "n.a.", "nan", "null", "none", "nat", "<na>", "#n/a", "\\n", "-", "–", "—", "?", "."}
)
BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1", "1.0", "on", "wahr", "ja", "vrai", "oui", "verdadero"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0", "0.0", "off", "falsch", "nein", "faux", "non", "falso"), False),
}
MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY_AND_MONTH = r"(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d\d)\b"
DATE = (
    rf"(?i)(?:\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|{DAY_AND_MONTH}"
    rf"|(?:[a-z]+, )?(?:\d{{1,2}}[- ]{MONTH}[- ]\d{{2,4}}|{MONTH} \d{{1,2}},? \d{{4}}))(?:[T ,]+\d{{1,2}}:.*)?"
)
Content = Literal["number", "boolean", "date", "words"]
TYPED: dict[str, Content] = {"b": "boolean", "M": "date", "f": "number", "i": "number", "u": "number"}


def _number_pattern(decimal: str) -> str:
    point, group = re.escape(decimal), re.escape("," if decimal == "." else ".")
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d+)"
    pattern = rf"(?i)[+-]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)?|inf|infinity)"
    return pattern.replace(r"\d", "[0-9]")  # Arrow cannot cast the digits of other scripts


NUMBER = {decimal: _number_pattern(decimal) for decimal in ".,"}
EITHER_WAY = r"[+-]?(?:[1-9]\d{0,2}[.,]\d{3}|\d+)"


def _plain(text: pd.Series) -> pd.Series:
    """Numbers without their currency signs and grouping spaces, and with a plain leading minus."""
    text = text.str.replace("−", "-").str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    text = text.str.replace("[\\s\u00a0\u202f]*[$€£¥][\\s\u00a0\u202f]*", "", regex=True)
    for _ in range(2):  # matches cannot overlap, so one pass leaves every other separator
        text = text.str.replace("(\\d)[ '’\u00a0\u202f\u2009](\\d{3})", r"\1\2", regex=True)
    return text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)


def _cast(text: pd.Series) -> pd.Series:
    cells = pa.array(text)
    values = cells.cast(pa.float64()).to_numpy(zero_copy_only=False)
    whole = bool(np.all(np.abs(values) < 2**53) and np.all(values == np.round(values)))
    if whole and not text.str.contains(".", regex=False).any():
        return pd.Series(values.astype(np.int64))
    return pd.Series(values)


@dataclass(frozen=True)
class Parsed:
    values: pd.Series
    notation: str | None = None


class Cells:
    """Reads the columns of one table. A column that already has a type keeps it."""

    def __init__(self, table: Table, marks_in_file: dict[str, int] | None = None) -> None:
        self.table = table
        self.missing = MISSING | {word.strip().casefold() for word in table.reading.missing}
        self._numbers: dict[str, Parsed] = {}
        self._dates: dict[str, Parsed] = {}
        self._marks_in_file = self._find_marks() if marks_in_file is None else marks_in_file

    def text(self, name: str) -> pd.Series:
        """Trimmed, with every spelling of a missing value made missing."""
        text = self.table.frame[name].astype("string[pyarrow]").str.strip()
        return text.mask(text.str.lower().isin(self.missing))

    def content(self, name: str) -> Content:
        """What a column of text holds, where the model does not say."""
        column = self.table.frame[name]
        if not self.table.is_text or column.dtype.kind in TYPED:
            return TYPED.get(column.dtype.kind, "words")
        sample = column.iloc[evenly_spaced(len(column), 2000)].str.strip()
        sample = sample[~sample.str.lower().isin(self.missing)]
        if sample.empty:
            sample = self.text(name).dropna()
        if sample.empty:
            return "number"
        if sample.str.lower().isin(["true", "false"]).all():
            return "boolean"
        if sample.str.fullmatch(r"[+-]?(?:0|[1-9]\d*)(?:\.\d+)?(?:e[+-]?\d+)?").all():
            return "number"
        if sample.str.fullmatch(r"0\d+").any():
            return "words"
        kinds: dict[Content, pd.Series] = {
            "date": sample.str.fullmatch(DATE),
            "number": _plain(sample).str.fullmatch(NUMBER["."]) | _plain(sample).str.fullmatch(NUMBER[","]),
        }
        # A few stray words do not make a column of words: they are reported when it is read.
        return next(
            (kind for kind, fits in kinds.items() if fits.mean() > 0.8 and sample[~fits].nunique() <= 3), "words"
        )

    def numbers(self, name: str) -> pd.Series:
        column = self.table.frame[name]
        if column.dtype.kind in "fiub":
            return column
        if name not in self._numbers:
            self._numbers[name] = self._parse_numbers(name)
        return self._numbers[name].values

    def dates(self, name: str) -> pd.Series:
        column = self.table.frame[name]
        if column.dtype.kind == "M":
            return column
        if name not in self._dates:
            self._dates[name] = self._parse_dates(name)
        return self._dates[name].values

    def notation(self, name: str) -> str | None:
        """How a column that has been read was written, unless plainly."""
        parsed = self._dates.get(name) or self._numbers.get(name)
        return parsed.notation if parsed else None

    def with_plain_numbers(self, names: Iterable[str]) -> "Cells":
        """The table with these columns as numbers, where plainly written: their text takes three times the memory."""
        plain = {name: self._plain_numbers(name) for name in names if self.content(name) == "number"}
        frame = self.table.frame.copy(deep=False)
        for name, numbers in plain.items():
            if numbers is not None:
                frame[name] = numbers
        return Cells(replace(self.table, frame=frame), self._marks_in_file)

    def _plain_numbers(self, name: str) -> pd.Series | None:
        column, reading = self.table.frame[name].astype("string[pyarrow]"), self.table.reading
        if reading.missing or self.table.delimiter == ";" or "," in (reading.decimal or self._marks_in_file):
            return None
        try:
            return _cast(column.mask(column == ""))
        except pa.ArrowInvalid:
            return None

    def _parse_numbers(self, name: str) -> Parsed:
        if (numbers := self._plain_numbers(name)) is not None:
            return Parsed(numbers)
        text = self.text(name)
        present = text.dropna().str.lower()
        if len(present) and present.isin(BOOLEANS).all() and not present.str.fullmatch(NUMBER["."]).all():
            truth = text.str.lower().isin([word for word, value in BOOLEANS.items() if value]).astype(bool)
            return Parsed(truth if len(present) == len(text) else truth.astype(float).mask(text.isna()))
        plain = _plain(text)
        decimal = self._decimal_mark(name, plain)
        stray = ~plain.str.fullmatch(NUMBER[decimal]).fillna(True)
        if stray.any():
            raise self._stray(name, int(stray.argmax()), "a number")
        numbers = _cast(plain.str.replace("," if decimal == "." else ".", "").str.replace(",", ".").str.lstrip("+"))
        dressed = (plain != text).any() or plain.str.contains(",").any()
        return Parsed(numbers, "decimal_comma" if decimal == "," else "number" if dressed else None)

    def _decimal_mark(self, name: str, plain: pd.Series) -> str:
        if self.table.reading.decimal:
            return self.table.reading.decimal
        if proven := _proven_marks(plain):
            return max(proven, key=lambda mark: proven[mark])
        doubtful = plain.str.fullmatch(EITHER_WAY).fillna(False) & plain.str.contains("[.,]").fillna(False)
        if not doubtful.any():
            return "."
        if len(self._marks_in_file) == 1:
            return next(iter(self._marks_in_file))
        if self.table.delimiter != ";" and not plain.str.contains(",").any():
            return "."
        row = int(doubtful.argmax())
        raise InputError(
            f"{self.table.place(row, name)}: {plain.iloc[row]!r} could hold a decimal mark or a thousands separator. "
            "Say which mark is the decimal one with --decimal , or --decimal ."
        )

    def _find_marks(self) -> dict[str, int]:
        if not self.table.is_text:
            return {}
        top = pd.concat([column for _, column in self.table.frame.head(500).items()], ignore_index=True)
        return (
            _proven_marks(_plain(top.str.strip()))
            if top.str.contains(r"\d,\d").any() or self.table.delimiter == ";"
            else {}
        )

    def _parse_dates(self, name: str) -> Parsed:
        text = self.text(name)
        codes, distinct = pd.factorize(text)
        distinct = pd.Series(distinct, dtype=object)
        parts = distinct.str.extract("^" + DAY_AND_MONTH)
        day_first = self._day_first(name, text, distinct, parts.dropna())
        if parts[0].notna().any():
            order = r"\3/\1/" if day_first else r"\1/\3/"
            distinct = distinct.str.replace(r"^(\d{1,2})([-/.])(\d{1,2})[-/.]", order, regex=True)
        zoned = bool(distinct.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|UTC|[+-]\d\d:?\d\d)$").any())
        parsed = pd.to_datetime(distinct, format="mixed", errors="coerce", utc=zoned)
        wrong = parsed.isna() | ~distinct.str.fullmatch(DATE).astype(bool)
        wrong |= pd.to_numeric(parts[2 if day_first else 0]) > 12
        if wrong.any():
            raise self._stray(name, int(np.argmax(codes == wrong.argmax())), "a date")
        notation = "date" if parts[0].isna().all() else "day_first" if day_first else "month_first"
        return Parsed(pd.Series(parsed.array.take(codes, allow_fill=True)), notation)

    def _day_first(self, name: str, text: pd.Series, distinct: pd.Series, parts: pd.DataFrame) -> bool:
        if self.table.reading.date_order:
            return self.table.reading.date_order == "dmy"
        first, second = parts[0].astype(int), parts[2].astype(int)
        if (first > 12).any() or (second > 12).any() or (first == second).all():
            return bool((first > 12).sum() > (second > 12).sum())
        if (parts[1] == ".").all():
            return True
        value = distinct[(first != second).idxmax()]
        raise InputError(
            f"{self.table.place(int((text == value).fillna(False).argmax()), name)}: {value!r} could start with "
            "the day or the month. Say which with --date-order dmy or --date-order mdy."
        )

    def _stray(self, name: str, row: int, wanted: str) -> InputError:
        value = str(self.table.frame[name].iloc[row]).strip()[:60]
        fix = f"Correct it, or use --missing {value!r} if it stands for a missing value."
        if (below := len(self.table.frame) - row) <= 3 and self.table.reading.is_data:
            fix += f" If the row is a total or a note, use --skip-footer {below + self.table.reading.skip_footer}."
        return InputError(f"{self.table.place(row, name)}: {value!r} is not {wanted}. {fix}")


def _proven_marks(plain: pd.Series) -> dict[str, int]:
    """How many cells are numbers with only this decimal mark."""
    point, comma = (plain.str.fullmatch(NUMBER[mark]).fillna(False) for mark in ".,")
    counts = {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}
    return {mark: count for mark, count in counts.items() if count}

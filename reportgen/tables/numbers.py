"""Numbers as people write them."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.arrays import Array

CURRENCY = r"[$€£¥₽₹₩₴₸₺₪]|руб\.?"
SPACE = "[\\s\u00a0\u202f]*"
DASHES = "-–—"
DASH = f"[{DASHES}]"
# Whole, or with one mark that could be the decimal one or a thousands separator.
EITHER_WAY = r"[+-]?(?:[1-9]\d{0,2}[.,]\d{3}|\d+)"
DURATION = r"(?:-?\d+ days?,? )?[+-]?\d+:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?|-?\d+ days?|-?P(?:\d+D)?T[\d.HMS]+"


def _pattern(decimal: str) -> str:
    point, group = re.escape(decimal), re.escape("," if decimal == "." else ".")
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{2,3}})*{group}\d{{3}}|\d+)"
    pattern = rf"(?i)[+-]?(?:(?:{whole}(?:{point}\d*)?|{point}\d+)(?:e[+-]?\d+)?|inf|infinity)"
    return pattern.replace(r"\d", "[0-9]")  # Arrow cannot cast the digits of other scripts


NUMBER = {decimal: _pattern(decimal) for decimal in ".,"}


def undressed(text: pd.Series) -> pd.Series:
    """Without signs of currency or per cent and grouping spaces, and with a plain leading minus."""
    text = text.str.replace(f"^(?:{CURRENCY}){SPACE}{DASH}$|^{DASH}{SPACE}(?:{CURRENCY})$", "0", regex=True)
    text = text.str.replace(f"{SPACE}(?:{CURRENCY}|%){SPACE}", "", regex=True)
    text = text.str.replace("−", "-").str.replace(r"^\((.*)\)$", r"-\1", regex=True)
    for _ in range(2):  # matches cannot overlap, so one pass leaves every other separator
        text = text.str.replace("(\\d)[ '’\u00a0\u202f\u2009](\\d{3})", r"\1\2", regex=True)
    return text.str.replace(r"^([\d.,]+)-$", r"-\1", regex=True)


def cast(text: pd.Series) -> pd.Series:
    values = pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    return pd.Series(values if text.str.contains(".", regex=False).any() else narrowed(values))


def narrowed(values: Array) -> Array:
    """As integers, if they all are."""
    is_whole = np.all(np.abs(values) < 2**53) and np.all(values == np.round(values))
    return values.astype(np.int64) if is_whole else values


def proven_marks(plain: pd.Series) -> dict[str, int]:
    """How many cells are numbers with only this decimal mark."""
    point, comma = (plain.str.fullmatch(NUMBER[mark]).fillna(False) for mark in ".,")
    counts = {".": int((point & ~comma).sum()), ",": int((comma & ~point).sum())}
    return {mark: count for mark, count in counts.items() if count}


def leaves_mark_open(plain: pd.Series) -> bool:
    """Whether the cells are all numbers with either decimal mark, and some are then different ones."""
    present = plain.dropna()
    fits = all(part.str.fullmatch(EITHER_WAY).all() for part in (present[:100], present))
    return fits and bool(present.str.contains("[.,]").any())


def durations(text: pd.Series) -> pd.Series:
    return pd.to_timedelta(text.str.replace(r"^([+-]?\d+:\d\d)$", r"\1:00", regex=True).astype(object))

"""Dates as people write them, and as spreadsheets and programs number them."""

from typing import Literal

import numpy as np
import pandas as pd

MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DAY_AND_MONTH = r"(\d{1,2})([-/.])(\d{1,2})[-/.](?:\d{4}|\d\d)\b"
DATE = (
    rf"(?i)(?:\d{{4}}[-/.]\d{{1,2}}[-/.]\d{{1,2}}|{DAY_AND_MONTH}"
    rf"|(?:[a-z]+, )?(?:\d{{1,2}}[- ]{MONTH}[- ]\d{{2,4}}|{MONTH} \d{{1,2}},? \d{{4}}))(?:[T ,]+\d{{1,2}}:.*)?"
)
SHORT_YEAR = rf"(?i)^(\d{{1,2}}[-/.]\d{{1,2}}[-/.]|(?:[a-z]+, )?\d{{1,2}}[- ]{MONTH}[- ])(\d\d)\b"
ZONE = r"(:\d\d(?:\.\d+)?) ?(Z|UTC|[+-]\d\d(?::?\d\d)?)$"
# "as_written" keeps an offset that all cells share, and is otherwise UTC. "wall" is the time of day as it was written.
Clock = Literal["as_written", "utc", "naive_utc", "wall"]
# Each way of counting time: where it starts, and its unit.
COUNTS = {
    "spreadsheet": (pd.Timestamp("1899-12-30"), "D"),
    "days": (pd.Timestamp(0), "D"),
    "seconds": (pd.Timestamp(0), "s"),
    "milliseconds": (pd.Timestamp(0), "ms"),
    "microseconds": (pd.Timestamp(0), "us"),
    "nanoseconds": (pd.Timestamp(0), "ns"),
}
ORDINAL_OF_1970 = 719_163
PLAUSIBLE = pd.Timestamp("1900-01-01"), pd.Timestamp("2100-01-01")


def parsed(distinct: pd.Series, day_first: bool, first_year: int | None, clock: Clock) -> pd.Series:
    """NaT where a cell is no date. Two-digit years fall in the century that starts with `first_year`."""
    wrong = ~distinct.str.fullmatch(DATE).astype(bool)
    wrong |= pd.to_numeric(distinct.str.extract("^" + DAY_AND_MONTH)[2 if day_first else 0]) > 12
    if first_year is not None:
        distinct = distinct.str.replace(
            SHORT_YEAR, lambda found: f"{found[1]}{first_year + (int(found[2]) - first_year) % 100}", regex=True
        )
    distinct = distinct.str.replace(
        r"^(\d{1,2})([-/.])(\d{1,2})[-/.]", r"\3/\1/" if day_first else r"\1/\3/", regex=True
    )
    zones = distinct.str.extract(ZONE)[1].dropna()
    if clock == "wall":
        distinct = distinct.str.replace(ZONE, r"\1", regex=True)
    shares_zone = clock == "as_written" and len(zones) == len(distinct) and zones.nunique() == 1
    to_utc = len(zones) > 0 and clock != "wall" and not shares_zone
    times = pd.to_datetime(distinct, format="mixed", errors="coerce", utc=to_utc).mask(wrong)
    return times.dt.tz_localize(None) if clock == "naive_utc" else times


def first_years(distinct: pd.Series) -> list[int]:
    """Where two-digit years could start, if they run on without a break. The likelier century comes first."""
    years = np.unique(pd.to_numeric(distinct.str.extract(SHORT_YEAR)[1].dropna()))
    if not len(years):
        return []
    after_gap = int(np.argmax(np.diff(years, prepend=years[-1] - 100)))
    first, span = int(years[after_gap]), int(years[after_gap - 1] - years[after_gap]) % 100
    return [2000 + first, 1900 + first] if first + span < 50 else [1900 + first, 2000 + first]


def as_count(times: pd.Series, count: str) -> pd.Series:
    times = times if times.dt.tz is None else times.dt.tz_convert(None)
    if count == "digits":
        return times.dt.year * 10_000 + times.dt.month * 100 + times.dt.day
    if count == "ordinal":
        return as_count(times, "days") + ORDINAL_OF_1970
    origin, unit = COUNTS[count]
    return (times - origin).dt.total_seconds() / (pd.Timedelta(1, unit).value / 1e9)


def from_count(column: pd.Series, count: str) -> pd.Series | None:
    """None unless they are all plausible dates."""
    numbers = column.to_numpy(dtype=float, na_value=np.nan)
    low, high = as_count(pd.Series(PLAUSIBLE), count)
    if column.isna().all() or not low <= np.nanmin(numbers) <= np.nanmax(numbers) <= high:
        return None
    if count == "digits":
        return pd.to_datetime(pd.Series(numbers).round().astype("Int64").astype(str), format="%Y%m%d", errors="coerce")
    origin, unit = COUNTS[count]
    # A spreadsheet's fraction of a day is a little off the second.
    return (origin + pd.to_timedelta(pd.Series(numbers), unit)).dt.round("ms")

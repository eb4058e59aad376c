"""From rows of text cells, as in a CSV file or a sheet, to a table: finding the header and what lies under it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from reportgen.arrays import Array
from reportgen.errors import InputError, listed
from reportgen.options import Reading
from reportgen.tables.cells import missing_words
from reportgen.tables.plain_numbers import PlainNumbers
from reportgen.tables.table import TOP_ROWS, Table, check_size, name_key

DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50
BATCH_ROWS = 2_000
CELLS = pa.large_list(pa.large_string())
# The rows' numbers in the file, and a list of cells for each.
Batch = tuple[Array, pa.Array]


@dataclass(frozen=True)
class Wanted:
    """Columns, by `name_key`."""

    keys: set[str]
    is_number: Callable[[str], bool]  # to the model

    def with_text(self, keys: set[str]) -> "Wanted":
        return replace(self, is_number=lambda key: key not in keys and self.is_number(key))


class TextNeeded(Exception):
    """These columns began as plain numbers and did not stay so. Their text is gone, and has to be read again."""

    def __init__(self, keys: set[str]) -> None:
        self.keys = keys


class NoHeader(InputError):
    """No line of the file holds any of the names that are wanted."""


def header_fit(cells: list[str], keys: set[str]) -> tuple[int, int]:
    # Cells are counted too, so that a title which happens to be one column's name loses to the header.
    named = len(keys.intersection(map(name_key, cells)))
    return named, sum(bool(cell.strip()) for cell in cells) if named else 0


def find_header(source: str, readings: dict[str, list[list[str]]], keys: set[str]) -> tuple[str, int]:
    """The reading (a delimiter or a sheet) and the line in it that hold most of the wanted names."""
    if not any(any(cells) for lines in readings.values() for cells in lines):
        raise InputError(f"{source} is empty.")
    fits = {(way, i): header_fit(cells, keys) for way, lines in readings.items() for i, cells in enumerate(lines)}
    best = max(fits, key=lambda place: fits[place])
    if not fits[best][0]:
        raise NoHeader(
            f"{source} has no header line with the columns {listed(sorted(keys))}. "
            "Check --target, that the file has a header, and its --encoding."
        )
    return best


def batched(rows: Iterator[tuple[int, list[str]]]) -> Iterator[Batch]:
    while batch := list(islice(rows, BATCH_ROWS)):
        yield np.array([number for number, _ in batch]), pa.array([cells for _, cells in batch], CELLS)


def collect(
    source: str, header: list[str], batches: Iterable[Batch], expected_rows: int, wanted: Wanted, reading: Reading
) -> Table:
    header = [name.strip("\ufeff").strip() for name in header]
    while not header[-1]:
        header.pop()
    check_size(source, 0, len(header))
    names = [name or f"Unnamed: {i}" for i, name in enumerate(header)]
    keys = {i: name_key(name) for i, name in enumerate(names) if header[i] or name_key(name) in wanted.keys}
    columns, lines, top = _Columns(keys, expected_rows, wanted, reading), [np.empty(0, dtype=int)], []
    for numbers, cells, starts in _data_rows(source, batches, len(names), reading):
        if room := max(TOP_ROWS - columns.n_rows, 0):
            top.append(cells.take((starts[:room, None] + list(keys)).ravel()))
        lines.append(numbers)
        columns.add(cells, starts)
        check_size(source, columns.n_rows, 0)
    frame = columns.frame().set_axis([names[i] for i in keys], axis=1)
    return Table(source, frame, reading, np.concatenate(lines), top_cells=pd.Series(_strings(top)))


class _Columns:
    """The cells so far, by their position in a row."""

    def __init__(self, keys: dict[int, str], expected_rows: int, wanted: Wanted, reading: Reading) -> None:
        self.keys, self.n_rows, self.lost = keys, 0, set[str]()
        missing = missing_words(reading)
        castable = [i for i, key in keys.items() if reading.decimal != "," and wanted.is_number(key)]
        self.numbers = {i: PlainNumbers(missing, bool(reading.missing), expected_rows) for i in castable}
        self.texts: dict[int, list[pa.Array]] = {i: [] for i in keys if i not in self.numbers}

    def add(self, cells: pa.Array, starts: Array) -> None:
        for position, numbers in list(self.numbers.items()):
            if not numbers.add(cells.take(starts + position)):
                del self.numbers[position]
                if self.n_rows:
                    self.lost.add(self.keys[position])
                else:
                    self.texts[position] = []
        for position, parts in self.texts.items():
            parts.append(cells.take(starts + position))
        self.n_rows += len(starts)

    def frame(self) -> pd.DataFrame:
        if self.lost:
            raise TextNeeded(self.lost)
        columns = {i: _strings(self.texts[i]) if i in self.texts else self.numbers.pop(i).values() for i in self.keys}
        return pd.DataFrame(columns, copy=False)


def _strings(parts: list[pa.Array]) -> pd.arrays.ArrowStringArray:
    return pd.arrays.ArrowStringArray(pa.chunked_array(parts, pa.large_string()))


def _data_rows(
    source: str, batches: Iterable[Batch], width: int, reading: Reading
) -> Iterator[tuple[Array, pa.Array, Array]]:
    """Batches of the rows above the footer: their numbers, all cells, and where each row starts among those."""
    waiting: list[tuple[Array, pa.Array, Array]] = []  # as long as the footer may reach into them
    misfits: dict[int, list[str]] = {}
    for numbers, rows in batches:
        kept = _usable(numbers, rows, width, misfits)
        if len(misfits) > reading.skip_footer:
            raise _misfit(source, misfits, width, reading)
        waiting.append((numbers[kept], rows.values, rows.offsets.to_numpy()[:-1][kept]))
        while waiting and sum(len(later) for later, *_ in waiting[1:]) >= reading.skip_footer:
            yield waiting.pop(0)
    last = sorted([*misfits, *(number for numbers, *_ in waiting for number in numbers)])
    footer = min(last[-reading.skip_footer :], default=0)
    if min(misfits, default=footer) < footer:
        raise _misfit(source, misfits, width, reading)
    yield from ((numbers[numbers < footer], cells, starts[numbers < footer]) for numbers, cells, starts in waiting)


def _usable(numbers: Array, rows: pa.Array, width: int, misfits: dict[int, list[str]]) -> Array:
    """Which rows hold data. Blank ones are passed over; those that do not fit the header go into `misfits`."""
    offsets = rows.offsets.to_numpy()
    filled = compute.binary_length(compute.utf8_trim_whitespace(rows.values)).to_numpy() > 0
    filled_before = np.append(0, np.cumsum(filled))
    starts, stops = offsets[:-1], offsets[1:]
    blank = filled_before[stops] == filled_before[starts]
    fits = (stops - starts >= width) & (filled_before[stops] == filled_before[np.minimum(starts + width, stops)])
    misfits |= {int(numbers[row]): rows[int(row)].as_py() for row in np.flatnonzero(~blank & ~fits)}
    return np.asarray(fits & ~blank)


def _misfit(source: str, misfits: dict[int, list[str]], width: int, reading: Reading) -> InputError:
    number, cells = min(misfits.items())
    return InputError(
        f"{source}, row {number}: {len(cells)} cell{'s' * (len(cells) != 1)} under {width} column names, "
        f"starting {cells[0][:40]!r}. "
        f"Mend the row, or {'use --skip-footer N' if reading.is_data else 'remove it'} if it is a note below the table."
    )

"""From rows of text cells, as in a CSV file or a sheet, to a table: finding the header and what lies under it."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from reportgen.arrays import Array
from reportgen.errors import InputError, listed
from reportgen.options import Reading
from reportgen.tables.table import Table, check_size, name_key

DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50
BATCH_ROWS = 2_000
CELLS = pa.large_list(pa.large_string())
# The rows' numbers in the file, and a list of cells for each.
Batch = tuple[Array, pa.Array]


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


def collect(source: str, header: list[str], batches: Iterable[Batch], keys: set[str], reading: Reading) -> Table:
    header = [name.strip("\ufeff").strip() for name in header]
    while not header[-1]:
        header.pop()
    check_size(source, 0, len(header))
    names = [name or f"Unnamed: {i}" for i, name in enumerate(header)]
    columns: dict[int, list[pa.Array]] = {i: [] for i, name in enumerate(names) if header[i] or name_key(name) in keys}
    kept_numbers, misfits, n_rows = [np.empty(0, dtype=int)], dict[int, list[str]](), 0
    for numbers, rows in batches:
        kept = _usable(numbers, rows, len(names), misfits)
        if len(misfits) > reading.skip_footer:
            raise _misfit(source, misfits, len(names), reading)
        kept_numbers.append(numbers[kept])
        n_rows += int(kept.sum())
        check_size(source, n_rows, 0)
        starts = rows.offsets.to_numpy()[:-1][kept]
        for position, parts in columns.items():
            parts.append(rows.values.take(starts + position))
    lines = np.concatenate(kept_numbers)
    if reading.skip_footer:
        footer = min(sorted([*lines[-reading.skip_footer :], *misfits])[-reading.skip_footer :], default=0)
        if min(misfits, default=footer) < footer:
            raise _misfit(source, misfits, len(names), reading)
        lines = lines[lines < footer]
    cells = {i: pa.chunked_array(parts, pa.large_string())[: len(lines)] for i, parts in columns.items()}
    frame = pd.DataFrame({i: pd.arrays.ArrowStringArray(column) for i, column in cells.items()})
    return Table(source, frame.set_axis([names[i] for i in columns], axis=1), reading, lines)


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
        f"{source}, row {number}: {len(cells)} cells under {width} column names, starting {cells[0][:40]!r}. "
        f"Mend the row, or {'use --skip-footer N' if reading.is_data else 'remove it'} if it is a note below the table."
    )

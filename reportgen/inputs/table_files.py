"""Reading table files. The header is the line that holds the names we are looking for."""

import csv
import gzip
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import replace
from datetime import date
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.errors import InputError, first_line, listed
from reportgen.inputs.hashes import file_sha256
from reportgen.inputs.table import Table, check_size, name_key
from reportgen.options import MAX_FILE_BYTES, MAX_ROWS, Reading

DELIMITERS = ",;\t|"
HEADER_SEARCH_LINES = 50
CHUNK_CELLS = 200_000
Line = tuple[int, list[str]]


class NoHeader(InputError):
    """No line of the file holds any of the names that are wanted."""


def read_table(path: Path, wanted: Collection[object], reading: Reading) -> Table:
    suffix = path.name.lower().removesuffix(".gz").rpartition(".")[2]
    if suffix not in READERS:
        raise InputError(f"{path.name} is not a supported table. Use a name that ends in {', '.join(READERS)}.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path.name} is over {MAX_FILE_BYTES // 10**9} GB, the most that is supported.")
        table = READERS[suffix](path, {name_key(name) for name in wanted}, reading)
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {reading.encoding.removesuffix('-sig')} text. "
            "Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from error
    except (OSError, EOFError, zlib.error, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"Cannot read {path.name}: {cause}. Check the path and that the file is whole.") from error
    if table.frame.empty:
        raise InputError(f"{path.name} has no rows of data.")
    return replace(table, file_sha256=file_sha256(path))


def _read_parquet(path: Path, keys: set[str], reading: Reading) -> Table:
    from pyarrow import parquet

    file = parquet.ParquetFile(path)
    check_size(path.name, file.metadata.num_rows, file.metadata.num_columns)
    return _typed(path, file.read(), keys, reading)


def _read_feather(path: Path, keys: set[str], reading: Reading) -> Table:
    from pyarrow import feather

    table = feather.read_table(path, memory_map=True)
    check_size(path.name, table.num_rows, table.num_columns)
    return _typed(path, table, keys, reading)


def _typed(path: Path, table: pa.Table, keys: set[str], reading: Reading) -> Table:
    frame = table.to_pandas(self_destruct=True, split_blocks=True)
    index_is_wanted = any(name_key(name) in keys for name in frame.index.names if name not in frame.columns)
    frame = frame.reset_index(drop=not index_is_wanted).rename(columns=str)
    return Table(path.name, frame.iloc[: len(frame) - reading.skip_footer], reading)


def _read_delimited(path: Path, keys: set[str], reading: Reading) -> Table:
    csv.field_size_limit(2**30)
    zipped = path.suffix.lower() == ".gz"
    if not zipped and path.stat().st_size > 2 * MAX_ROWS:
        with path.open("rb") as raw:
            check_size(path.name, sum(block.count(b"\n") for block in iter(lambda: raw.read(2**24), b"")) - 1, 0)
    with (gzip.open if zipped else open)(path, "rt", encoding=reading.encoding, newline="") as file:
        top = list(islice(file, HEADER_SEARCH_LINES))
        splits = {mark: [_header_cells(top, start, mark) for start in range(len(top))] for mark in DELIMITERS}
        delimiter, start = _find_header(path.name, splits, keys)
        reader = csv.reader(chain(top[start:], file), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            table = _collect(path.name, ((start + reader.line_num, cells) for cells in reader), keys, reading)
        except csv.Error as error:
            raise InputError(
                f"{path.name}, row {start + reader.line_num}: a quotation mark is unclosed or misplaced ({error})."
            ) from error
    return replace(table, delimiter=delimiter)


def _header_cells(lines: list[str], start: int, delimiter: str) -> list[str]:
    return next(csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True), [])


def _read_workbook(path: Path, keys: set[str], reading: Reading) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        if reading.sheet is not None and reading.sheet not in book.sheet_names:
            raise InputError(f"{path.name} has no sheet {reading.sheet!r}. Its sheets are {listed(book.sheet_names)}.")
        names = book.sheet_names if reading.sheet is None else [reading.sheet]
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except CalamineError as error:
        raise InputError(f"Cannot read {path.name} as a workbook: {first_line(error)}.") from error
    tops = {name: [list(map(_cell_text, row)) for row in rows[:HEADER_SEARCH_LINES]] for name, rows in sheets.items()}
    sheet, start = _find_header(path.name, tops, keys)
    best = _matches(tops[sheet][start], keys)
    rivals = [name for name, top in tops.items() if any(_matches(cells, keys) == best for cells in top)]
    if len(rivals) > 1:
        raise InputError(f"{path.name} has the columns on sheets {listed(rivals)}. Choose one with --sheet.")
    lines = enumerate((list(map(_cell_text, row)) for row in sheets[sheet][start:]), start + 1)
    return _collect(path.name, lines, keys, reading)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _matches(cells: list[str], keys: set[str]) -> tuple[int, int]:
    # Cells are counted too, so that a title which happens to be one column's name loses to the header.
    named = len(keys.intersection(map(name_key, cells)))
    return named, sum(bool(cell.strip()) for cell in cells) if named else 0


def _find_header(source: str, readings: dict[str, list[list[str]]], keys: set[str]) -> tuple[str, int]:
    scores = {(way, i): _matches(cells, keys) for way, lines in readings.items() for i, cells in enumerate(lines)}
    if not any(any(cells) for lines in readings.values() for cells in lines):
        raise InputError(f"{source} is empty.")
    best = max(scores, key=lambda place: scores[place])
    if not scores[best][0]:
        raise NoHeader(
            f"{source} has no header line with the columns {listed(sorted(keys))}. "
            "Check --target, that the file has a header, and its --encoding."
        )
    return best


def _collect(source: str, lines: Iterable[Line], keys: set[str], reading: Reading) -> Table:
    filled = (line for line in lines if any(map(str.strip, line[1])))
    header = [name.strip("\ufeff").strip() for name in next(filled)[1]]
    while not header[-1]:
        header.pop()
    check_size(source, 0, len(header))
    names = [name or f"Unnamed: {i}" for i, name in enumerate(header)]
    kept = [i for i, name in enumerate(names) if header[i] or name_key(name) in keys]
    numbers: list[int] = []
    chunks: list[list[pa.Array]] = [[] for _ in kept]
    rows = _without_footer(filled, reading.skip_footer)
    while batch := list(islice(rows, max(1, CHUNK_CELLS // len(names)))):
        numbers += [number for number, _ in batch]
        check_size(source, len(numbers), 0)
        cells = [row if len(row) == len(names) else _fitted(source, number, row, names) for number, row in batch]
        flat = pa.array(list(chain.from_iterable(cells)), pa.large_string())
        for column, position in zip(chunks, kept, strict=True):
            column.append(flat.take(np.arange(position, len(flat), len(names))))
    columns = [pd.array(pa.chunked_array(parts, pa.large_string()), dtype="string[pyarrow]") for parts in chunks]
    frame = pd.DataFrame(dict(enumerate(columns))).set_axis([names[i] for i in kept], axis=1)
    return Table(source, frame, reading, np.array(numbers))


def _without_footer(lines: Iterator[Line], count: int) -> Iterator[Line]:
    held = list(islice(lines, count))
    for line in lines:
        held.append(line)
        yield held.pop(0)


def _fitted(source: str, number: int, cells: list[str], names: list[str]) -> list[str]:
    if len(cells) < len(names) or any(map(str.strip, cells[len(names) :])):
        raise InputError(
            f"{source}, row {number}: {len(cells)} cells under {len(names)} column names, starting {cells[0][:40]!r}. "
            "Mend the row, or use --skip-footer N if it is a note below the table."
        )
    return cells[: len(names)]


READERS: dict[str, Callable[[Path, set[str], Reading], Table]] = {
    **dict.fromkeys(("csv", "tsv", "tab", "txt"), _read_delimited),
    **dict.fromkeys(("parquet", "pq"), _read_parquet),
    **dict.fromkeys(("feather", "arrow"), _read_feather),
    **dict.fromkeys(("xlsx", "xlsm"), _read_workbook),
}

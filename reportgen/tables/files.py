"""Reading table files. The header is the line that holds the names we are looking for."""

import csv
import gzip
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from datetime import date
from itertools import chain, islice
from pathlib import Path
from time import monotonic

import numpy as np
import pyarrow as pa
from pyarrow import compute

from reportgen.errors import InputError, first_line, listed
from reportgen.hashes import file_sha256
from reportgen.options import MAX_FILE_BYTES, Reading
from reportgen.progress import Step, doing
from reportgen.tables import footprint
from reportgen.tables.formulas import unsaved_formulas
from reportgen.tables.table import Table, check_size, name_key
from reportgen.tables.text_rows import (
    DELIMITERS,
    HEADER_SEARCH_LINES,
    Batch,
    TextNeeded,
    Wanted,
    batched,
    collect,
    find_header,
    header_fit,
)

BATCH_CHARACTERS = 4_000_000
Reader = Callable[[Path, Wanted, Reading], Table]


def read_table(
    path: Path, wanted: Collection[object], reading: Reading, is_number: Callable[[str], bool] = lambda key: False
) -> Table:
    """`is_number` says, by its `name_key`, whether a column's text is of no use if it holds plain numbers."""
    suffix = path.name.lower().removesuffix(".gz").rpartition(".")[2]
    if suffix not in READERS:
        raise InputError(f"{path.name} is not a supported table. Use a name that ends in {', '.join(READERS)}.")
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path.name} is over {MAX_FILE_BYTES // 10**9} GB, the most that is supported.")
        table = _read(READERS[suffix], path, Wanted({name_key(name) for name in wanted}, is_number), reading)
    except UnicodeError as error:
        raise InputError(
            f"{path.name} is not {reading.encoding.removesuffix('-sig')} text. "
            "Name its encoding with --encoding, such as cp1252 or utf-16."
        ) from error
    except (OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or first_line(error)
        raise InputError(f"Cannot read {path.name}: {cause}. Check the path and that the file is whole.") from error
    if table.frame.empty:
        raise InputError(f"{path.name} has no rows of data.")
    pa.default_memory_pool().release_unused()  # it would keep what reading took, which NumPy cannot use
    return replace(table, file_sha256=file_sha256(path))


def _read(reader: Reader, path: Path, wanted: Wanted, reading: Reading) -> Table:
    try:
        return reader(path, wanted, reading)
    except TextNeeded as needed:
        wanted = wanted.with_text(needed.keys)
    return reader(path, wanted, reading)


def _read_parquet(path: Path, wanted: Wanted, reading: Reading) -> Table:
    from pyarrow import parquet

    footprint.check_parquet(path)
    return _typed(path, parquet.ParquetFile(path, pre_buffer=False).read(), wanted, reading)


def _read_feather(path: Path, wanted: Wanted, reading: Reading) -> Table:
    from pyarrow import feather

    footprint.check_feather(path)
    table = feather.read_table(path, memory_map=True)
    check_size(path.name, table.num_rows, table.num_columns)
    return _typed(path, table, wanted, reading)


def _typed(path: Path, table: pa.Table, wanted: Wanted, reading: Reading) -> Table:
    frame = table.to_pandas(self_destruct=True, split_blocks=True)
    index_is_wanted = any(name_key(name) in wanted.keys for name in frame.index.names if name not in frame.columns)
    frame = frame.reset_index(drop=not index_is_wanted).rename(columns=str)
    return Table(path.name, frame.iloc[: len(frame) - reading.skip_footer], reading)


def _read_delimited(path: Path, wanted: Wanted, reading: Reading) -> Table:
    csv.field_size_limit(2**30)
    zipped = path.suffix.lower() == ".gz"
    n_lines = footprint.check_delimited(path)
    with (gzip.open if zipped else open)(path, "rt", encoding=reading.encoding, newline="") as file:
        top = list(islice(file, HEADER_SEARCH_LINES))
        splits = {mark: [_header_cells(top, start, mark) for start in range(len(top))] for mark in DELIMITERS}
        delimiter, start = find_header(path.name, splits, wanted.keys)
        lines = chain(top[start:], file)
        header = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        names = next(header)
        batches = _split(path.name, lines, delimiter, start + header.line_num)
        # The pace is trusted once a twentieth has been read.
        with doing(step := Step("Reading the files", total=n_lines, at_once=n_lines // 20 + 1)):
            table = collect(path.name, names, _counted(batches, step), n_lines, wanted, reading)
    return replace(table, delimiter=delimiter)


def _counted(batches: Iterator[Batch], step: Step) -> Iterator[Batch]:
    for batch in batches:
        yield batch
        step.finish_task(monotonic() - step.started, count=len(batch[0]))


def _split(source: str, lines: Iterator[str], delimiter: str, before: int) -> Iterator[Batch]:
    """Until the first quotation mark a line is a row, which Arrow splits many times faster than `csv` does."""
    size = 100
    while (batch := list(islice(lines, size))) and not any('"' in line for line in batch):
        text = compute.utf8_rtrim(pa.array(batch, pa.large_string()), "\r\n")
        yield np.arange(len(batch)) + before + 1, compute.split_pattern(text, delimiter)
        before, size = before + len(batch), 1 + BATCH_CHARACTERS * len(batch) // sum(map(len, batch))
    reader = csv.reader(chain(batch, lines), delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        yield from batched((before + reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise InputError(
            f"{source}, row {before + reader.line_num}: a quotation mark is unclosed or misplaced ({error})."
        ) from error


def _header_cells(lines: list[str], start: int, delimiter: str) -> list[str]:
    return next(csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True), [])


def _read_workbook(path: Path, wanted: Wanted, reading: Reading) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook

    footprint.check_workbook(path, only_sheet=reading.sheet is not None)
    try:
        book = CalamineWorkbook.from_path(path)
        if reading.sheet is not None and reading.sheet not in book.sheet_names:
            raise InputError(f"{path.name} has no sheet {reading.sheet!r}. Its sheets are {listed(book.sheet_names)}.")
        names = book.sheet_names if reading.sheet is None else [reading.sheet]
        sheets = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    except CalamineError as error:
        raise InputError(f"Cannot read {path.name} as a workbook: {first_line(error)}.") from error
    tops = {name: [list(map(_cell_text, row)) for row in rows[:HEADER_SEARCH_LINES]] for name, rows in sheets.items()}
    sheet, start = find_header(path.name, tops, wanted.keys)
    best = header_fit(tops[sheet][start], wanted.keys)
    rivals = [name for name, top in tops.items() if any(header_fit(cells, wanted.keys) == best for cells in top)]
    if len(rivals) > 1:
        fix = "Choose one with --sheet" if reading.is_data else "Save the right one as a file of its own"
        raise InputError(f"{path.name} has the columns on sheets {listed(rivals)}. {fix}.")
    rows = enumerate((list(map(_cell_text, row)) for row in sheets[sheet][start + 1 :]), start + 2)
    table = collect(path.name, tops[sheet][start], batched(rows), len(sheets[sheet]), wanted, reading)
    # A totals row under the data does not count.
    last = table.lines[-1] if table.lines is not None and len(table.lines) else 0
    header, unsaved = tops[sheet][start], unsaved_formulas(path, sheet, range(start + 2, last + 1))
    return replace(table, unsaved_formulas=frozenset(header[i].strip() for i in unsaved if i < len(header)))


def _cell_text(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return cell.isoformat() if isinstance(cell, date) else str(cell)


READERS: dict[str, Reader] = {
    **dict.fromkeys(("csv", "tsv", "tab", "txt"), _read_delimited),
    **dict.fromkeys(("parquet", "pq"), _read_parquet),
    **dict.fromkeys(("feather", "arrow"), _read_feather),
    **dict.fromkeys(("xlsx", "xlsm"), _read_workbook),
}

"""The memory that a table will take, told before it is loaded.

Each estimate is a lower bound, so that what fits is not refused.
"""

import gzip
import re
import zipfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from reportgen import memory
from reportgen.compression import BLOCK
from reportgen.tables.table import check_size
from reportgen.tables.text_rows import DELIMITERS

CELL_BYTES = 8  # for its number, or for where its text is
LONGEST_NUMBER = 25  # in characters, with its separator; what goes beyond that is kept as text
SHEET_CELL_BYTES = 32  # for every cell of the rectangle in use, filled or not
SHEET_XML_FACTOR = 2
SAMPLED_ROWS = 1000
FILLED_CELL = re.compile(rb'<c r="([A-Z]+)(\d+)"[^>/]*>')
DIMENSION = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')


def check_delimited(path: Path) -> int:
    """Returns the lines, counted block by block, so that a huge file is refused once its first part is too much."""
    size = lines = cells = 0
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        while block := file.read(BLOCK):
            characters = np.frombuffer(block, np.uint8)
            newlines, *marks = (int(np.count_nonzero(characters == mark)) for mark in f"\n{DELIMITERS}".encode())
            size, lines, cells = size + len(block), lines + newlines, cells + newlines + max(marks)
            check_size(path.name, lines - 1, 0)
            memory.require(path.name, CELL_BYTES * (lines + cells) + max(size - LONGEST_NUMBER * cells, 0))
    return lines


def check_parquet(path: Path) -> None:
    from pyarrow import parquet

    with parquet.ParquetFile(path, pre_buffer=False) as file:
        _check_typed(path, file.metadata.num_rows, file.schema_arrow)
        _check_sample(path, file.metadata.num_rows, next(file.iter_batches(SAMPLED_ROWS), None))


def check_feather(path: Path) -> None:
    from pyarrow import dataset, ipc

    with pa.memory_map(str(path)) as source:
        if source.read(4) == b"FEA1":  # the first version, which is never compressed
            return memory.require(path.name, source.size())
        file, rows = ipc.open_file(source), dataset.dataset(path, format="feather").count_rows()
        _check_typed(path, rows, file.schema)
        _check_sample(path, rows, file.get_batch(0) if rows else None)


def _check_typed(path: Path, rows: int, schema: pa.Schema) -> None:
    check_size(path.name, rows, len(schema))
    widths = [max(1, kind.bit_width // 8) if pa.types.is_primitive(kind) else 1 for kind in schema.types]
    memory.require(path.name, rows * sum(widths))


def _check_sample(path: Path, rows: int, sample: pa.RecordBatch | None) -> None:
    """A long text that repeats takes almost no room in the file, and all of it in memory."""
    if sample is not None and len(sample):
        plain = sum(column.nbytes for column in sample.columns if not pa.types.is_dictionary(column.type))
        memory.require(path.name, plain * rows / len(sample))


def check_workbook(path: Path, only_sheet: bool) -> None:
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as book:
        sheets = [part for part in book.infolist() if re.fullmatch(r"xl/worksheets/[^/]+\.xml", part.filename)]
        sizes = [part.file_size for part in sheets]
        words = sum(part.file_size for part in book.infolist() if part.filename == "xl/sharedStrings.xml")
        memory.require(path.name, words + SHEET_XML_FACTOR * (min(sizes, default=0) if only_sheet else sum(sizes)))
        for sheet in [] if only_sheet and len(sheets) > 1 else sheets:
            with book.open(sheet) as file:
                stated = DIMENSION.findall(file.read(2000))
            # The stated corner may be that of empty cells which only have a colour.
            if stated and _rectangle_bytes(stated) > memory.available():
                filled = _rectangle_bytes(FILLED_CELL.findall(book.read(sheet)))
                memory.require(path.name, filled, "Delete any stray cell far below or beside the table")


def _rectangle_bytes(cells: list[tuple[bytes, bytes]]) -> int:
    last_column = max((letters for letters, _ in cells), key=lambda letters: (len(letters), letters), default=b"")
    width = sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(last_column)))
    return int(SHEET_CELL_BYTES * width * max((int(row) for _, row in cells), default=0))

"""A digest of a column's values that survives saving the table in another format, and depends on no model.

A spreadsheet keeps 15 digits and whole milliseconds, and any fixed rounding would tip some value of a long column
over an edge. So values are rounded to the finest grid that has no edge near any of them, and the digest names the grid.
"""

import hashlib
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from reportgen.arrays import Array
from reportgen.tables.cells import Cells
from reportgen.tables.content_hash import Plain, plain_values

# Values may move by half of 2 to this power: in the last binary digit of a number, or in milliseconds.
NUMBER_SLACK, DATE_SLACK = 8, 2
DIGITS = 24


@dataclass(frozen=True)
class Column:
    exact: bytes  # the words, or which values are missing
    ticks: Array  # the numbers or dates that are there, as integers in their order
    slack: int

    @classmethod
    def of(cls, cells: Cells, name: str) -> "Column":
        return cls.of_values(plain_values(cells, name))

    @classmethod
    def of_values(cls, plain: Plain) -> "Column":
        content, values = plain
        if isinstance(values, bytes):
            return cls(values, np.empty(0, np.int64), 0)
        missing = np.isnan(values)
        present = values[~missing] if missing.any() else values
        where = np.packbits(missing).tobytes() + str(len(values)).encode()
        if content == "date":
            return cls(where, np.round(present * 1000).astype(np.int64), DATE_SLACK)
        return cls(where, _as_written(present).view(np.int64), NUMBER_SLACK)

    def digest(self, like: str | None = None) -> str:
        """`like` is an earlier digest, on whose grid this one is to be made."""
        bits, gap = map(int, like.split(".")[:2]) if like else self._grid()
        rounded = self.ticks - ((gap << self.slack) + (1 << self.slack) // 2)
        rounded >>= bits + self.slack
        digest = hashlib.sha256(self.exact)
        digest.update(rounded.astype("<i8", copy=False).data)
        return f"{bits}.{gap}.{digest.hexdigest()[:DIGITS]}"

    def _grid(self) -> tuple[int, int]:
        """A cell of the grid has 2**bits places, and its edge lies in the middle of one that no value is in."""
        bits = len(self.ticks).bit_length()
        taken: Array = np.zeros(1 << bits, dtype=bool)
        taken[(self.ticks >> self.slack) & (len(taken) - 1)] = True
        while bits and not (halved := np.logical_or(*taken.reshape(2, -1))).all():
            taken, bits = halved, bits - 1
        return bits, int(taken.argmin())


def _as_written(values: Array) -> Array:
    """Single precision reaches one file as 0.1 and another as 0.100000001490116. Both become the first."""
    is_small_and_whole = np.array_equal(values, np.trunc(values)) and np.all(np.abs(values) < 2**24)
    if is_small_and_whole or not (_is_single(values[:100]) and _is_single(values)):
        return values
    codes, distinct = pd.factorize(values.astype(np.float32))
    return np.asarray(pa.array(distinct).cast(pa.string()).cast(pa.float64()).to_numpy()[codes])


def _is_single(values: Array) -> bool:
    with np.errstate(over="ignore"):
        return bool(np.allclose(values.astype(np.float32).astype(float), values, rtol=2e-14, atol=0))

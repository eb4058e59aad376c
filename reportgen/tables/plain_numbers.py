"""Casting a column of plainly written numbers while its file is read, since the text takes three times the memory."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import compute

from reportgen.arrays import Array
from reportgen.tables.numbers import DASHES, leaves_mark_open, narrowed


class PlainNumbers:
    """Takes only cells that have one reading, so that the numbers are those that `Cells` would find in the text."""

    def __init__(self, missing: Collection[str], is_any_missing_a_number: bool, expected_rows: int) -> None:
        # One array, because the memory of many small parts would not go back to the system after they were joined.
        self._values, self._size = np.empty(expected_rows), 0
        # A dash may also stand for zero.
        self._missing = pa.array(sorted(set(missing) - set(DASHES)), pa.large_string())
        self._has_blanks, self._has_point = is_any_missing_a_number, False

    def add(self, cells: pa.Array) -> bool:
        """Whether these cells were plain. If not, the whole column has to stay text."""
        if self._has_blanks:
            cells = compute.if_else(compute.is_in(compute.ascii_lower(cells), self._missing), None, cells)
        try:
            numbers = cells.cast(pa.float64())
        except pa.ArrowInvalid:
            had_blanks, self._has_blanks = self._has_blanks, True
            return not had_blanks and self.add(cells)
        if _has_code(cells):
            return False
        if not self._has_point and compute.match_substring(cells, ".").true_count:
            if leaves_mark_open(pd.Series(pd.arrays.ArrowStringArray(cells))):
                return False
            self._has_point = True
        start, self._size = self._size, self._size + len(numbers)
        if self._size > len(self._values):
            self._values = np.append(self._values, np.empty(self._size))
        self._values[start : self._size] = numbers.to_numpy(zero_copy_only=False)
        return True

    def values(self) -> Array:
        values = self._values[: self._size]
        return values if self._has_point else narrowed(values)


def _has_code(cells: pa.Array) -> bool:
    """Such as 007. Digits sort between the point and the letters, which is quicker to test than a pattern."""
    return bool(compute.and_(compute.greater_equal(cells, "00"), compute.less(cells, "0:")).true_count)

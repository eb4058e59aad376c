"""Keeping arrays in which nearly all rows of the table are alike, such as a sparse column's, in little memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array, evenly_spaced

# Packing pays if at most this part of the rows is unusual.
MOST_UNUSUAL = 0.2


@dataclass(frozen=True)
class Packed:
    """The table's rows run along the last axis."""

    n_rows: int
    usual: Array
    places: Array
    others: Array


def packed(array: Array) -> Array | Packed:
    """Loses nothing."""
    if not array.size:
        return array
    lines, probed = np.atleast_2d(array), evenly_spaced(array.shape[-1], 31)
    # A value that most rows have is the median.
    middle = probed[np.argsort(lines[0, probed])[len(probed) // 2]]
    if np.mean(lines[0, probed] == lines[0, middle]) < 0.5:
        return array
    places = np.flatnonzero((lines != lines[:, [middle]]).any(axis=0))
    if len(places) > MOST_UNUSUAL * array.shape[-1]:
        return array
    return Packed(array.shape[-1], array[..., [middle]], places, array[..., places])


def unpacked(stored: Array | Packed) -> Array:
    if not isinstance(stored, Packed):
        return stored
    array = np.empty((*stored.usual.shape[:-1], stored.n_rows), stored.usual.dtype)
    array[:] = stored.usual
    array[..., stored.places] = stored.others
    return array


class PackedList:
    """Arrays that are unpacked one at a time, as they are read."""

    def __init__(self, stored: Iterable[Array | Packed]) -> None:
        self._stored = list(stored)

    def __len__(self) -> int:
        return len(self._stored)

    def __iter__(self) -> Iterator[Array]:
        return map(unpacked, self._stored)

    def __getitem__(self, position: int) -> Array:
        return unpacked(self._stored[position])

    def __setitem__(self, position: int, array: Array) -> None:
        self._stored[position] = packed(array)

    def copy(self) -> "PackedList":
        return PackedList(self._stored)

"""Tables that count as one, each below the last, without being copied."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.arrays import Array, take_rows


@dataclass(frozen=True, eq=False)
class Stack:
    """No stage needs more than a sample of the rows, or one column, at a time."""

    parts: list[pd.DataFrame]  # with the same columns and types
    kept: Array | None = None  # the positions of the rows that count, unless all do

    @classmethod
    def of(cls, frames: Sequence[pd.DataFrame]) -> "Stack":
        """Columns whose types may differ get the one that they would have in a joined frame."""
        types = zip(frames[0].columns, *(frame.dtypes for frame in frames), strict=True)
        mixed = [name for name, first, *rest in types if any(not _is_same(first, other) for other in rest)]
        if not mixed:
            return cls(list(frames))
        whole, parts, start = pd.concat([frame[mixed] for frame in frames]), [], 0
        for frame in frames:
            own = whole.iloc[start : start + len(frame)]
            columns = {name: own.get(name, column) for name, column in frame.items()}
            parts.append(pd.DataFrame(columns, copy=False))
            start += len(frame)
        return cls(parts)

    @property
    def columns(self) -> pd.Index:
        return self.parts[0].columns

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self.columns)

    def __len__(self) -> int:
        return sum(map(len, self.parts)) if self.kept is None else len(self.kept)

    def __iter__(self) -> Iterator[str]:
        yield from self.columns

    def __getitem__(self, names: str | list[str]) -> "pd.Series | Stack":
        pieces = [part[names] for part in self.parts]
        if isinstance(names, list):
            return replace(self, parts=pieces)
        column = _joined(pieces)
        return column if self.kept is None else take_rows(column, self.kept)

    def items(self) -> Iterator[tuple[str, pd.Series]]:
        return ((name, self[name]) for name in self)

    def only(self, rows: Array) -> "Stack":
        return replace(self, kept=self._positions(rows))

    def whole(self) -> pd.DataFrame:
        return _joined(self.parts) if self.kept is None else self.rows_at(np.arange(len(self)))

    def rows_at(self, rows: Array) -> pd.DataFrame:
        positions, starts = self._positions(rows), np.cumsum([0, *map(len, self.parts[:-1])])
        owner = np.searchsorted(starts, positions, side="right") - 1
        needed = np.unique(owner).tolist() or [0]
        taken = _joined([take_rows(self.parts[n], positions[owner == n] - starts[n]) for n in needed])
        is_in_order = np.all(np.diff(owner) >= 0)
        return taken if is_in_order else take_rows(taken, np.argsort(np.argsort(owner, kind="stable")))

    def _positions(self, rows: Array) -> Array:
        return rows if self.kept is None else np.asarray(self.kept[rows])


def _is_same(one: object, other: object) -> bool:
    """Categories are equal in any order."""
    return one == other and (not isinstance(one, pd.CategoricalDtype) or one.categories.equals(other.categories))  # type: ignore[attr-defined]


def _joined(pieces: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(pieces, ignore_index=True) if len(pieces) > 1 else pieces[0]

"""The variables of a table: its columns, with one-hot blocks joined, each as numbers or level codes."""

import math
import os
import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.arrays import Array, evenly_spaced, take_rows
from reportgen.report.results import Kind
from reportgen.sparse_table import SparseTable
from reportgen.tables.packing import Packed, packed, unpacked

INSPECTED_ROWS = 20_000
DUMMY_NAME = re.compile(r"[_=:.\[]")


@dataclass(frozen=True)
class Variable:
    name: str
    columns: tuple[str, ...]
    kind: Kind


@dataclass(frozen=True)
class Values:
    """A variable's values. `codes` number the distinct ones in order, and are -1 where missing."""

    variable: Variable
    stored: Array | Packed
    levels: Array

    @property
    def codes(self) -> Array:
        return unpacked(self.stored)

    @property
    def name(self) -> str:
        return self.variable.name

    @property
    def ordered(self) -> bool:
        return self.variable.kind in ("number", "date")

    @property
    def is_whole(self) -> bool:
        return self.ordered and bool(np.isfinite(self.levels).all() and not np.any(self.levels % 1))

    @property
    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    @property
    def numbers(self) -> Array:
        """The values of an ordered variable; dates are in seconds."""
        return np.asarray(np.append(self.levels.astype(float), np.nan)[self.codes])

    @property
    def ranks(self) -> Array:
        """Mid-ranks between 0 and 1, and a half where missing."""
        return np.asarray(self.level_ranks[self.codes])

    @property
    def level_ranks(self) -> Array:
        """The same for each code."""
        counts = self.counts
        return np.append((np.cumsum(counts) - counts / 2) / max(counts.sum(), 1), 0.5)

    @property
    def ticks_per_second(self) -> int | None:
        """If these numbers all lie between the years 1989 and 2052 as times since 1970, the unit that makes them so."""
        return next(
            (per for per in (1, 10**3, 10**6, 10**9) if 6e8 < self.levels[0] / per <= self.levels[-1] / per < 2.6e9),
            None,
        )

    def bins(self, most: int) -> Array:
        """Codes from 1 to at most `most`, with 0 for missing: quantiles if ordered, else the commonest levels."""
        if len(self.levels) <= most:
            return self.codes + 1
        if self.ordered:
            return np.asarray(np.append(1 + (self.level_ranks[:-1] * most).astype(np.intp), 0)[self.codes])
        place = np.argsort(np.argsort(-self.counts, kind="stable"))
        return np.asarray(np.append(np.minimum(place + 1, most), 0)[self.codes])


def read_values(variable: Variable, X: pd.DataFrame) -> Values:
    if len(variable.columns) > 1:
        codes = np.full(len(X), -1)
        for position, name in reversed(list(enumerate(variable.columns))):
            codes[as_numbers(X[name]) != 0] = position
        return Values(variable, codes, np.array(variable.columns, dtype=object))
    column = X[variable.columns[0]]
    if variable.kind in ("number", "date"):
        codes, levels = pd.factorize(as_numbers(column), sort=True)
        return Values(variable, packed(codes), levels)
    # Levels are numbered as they first appear, so that their spelling changes nothing.
    codes, levels = pd.factorize(hashable(column))
    return Values(variable, codes, np.asarray(levels, dtype=object))


def hashable(column: pd.Series) -> pd.Series:
    holds_containers = column.dtype == object and any(isinstance(v, list | dict | np.ndarray) for v in column[:200])
    return column.astype(str) if holds_containers else column


def as_numbers(column: pd.Series) -> Array:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiub":
        return np.asarray(column.to_numpy(), dtype=float)
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    elif kind_of(column) == "date":
        column = (pd.to_datetime(column, utc=True, format="ISO8601") - pd.Timestamp(0, tz="UTC")).dt.total_seconds()
    return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))


def kind_of(column: pd.Series) -> Kind:
    if column.dtype.kind in "fiubm":
        return "number"
    if column.dtype.kind == "M":
        return "date"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    present = column.dropna()
    content = pd.api.types.infer_dtype(present)
    if content in ("integer", "floating", "mixed-integer-float", "decimal", "boolean"):
        return "number"
    if content in ("date", "datetime"):
        return "date"
    sample = present.iloc[evenly_spaced(len(present), 2000)]
    if content != "string" or sample.empty:
        return "category" if hashable(column) is column else "text"
    if sample.str.match(r"\d{4}-\d\d-\d\d").all():
        parsed = pd.to_datetime(present, utc=True, format="ISO8601", errors="coerce")
        return "date" if parsed.notna().all() else "category"
    wordy = sample.str.count(r"\s+").mean() >= 1
    return "text" if wordy and sample.nunique() > max(50, len(sample) / 2) else "category"


def find_variables(X: pd.DataFrame, known_kinds: dict[str, Kind], made_from: dict[str, str]) -> list[Variable]:
    """`made_from` names the column that each known dummy stands for."""
    sample = take_rows(X, evenly_spaced(len(X), 1_000))
    # Only the type of a column of objects depends on its values.
    kinds = {
        name: known_kinds.get(name) or kind_of(X[name] if one.dtype.kind == "O" else one)
        for name, one in sample.items()
    }
    numbers = [name for name in X if kinds[name] == "number" and name not in made_from]
    flags = [name for name in numbers if _is_flag(sample[name]) and _is_flag(X[name])]
    known = [[name for name in X if made_from.get(name) == source] for source in dict.fromkeys(made_from.values())]
    block_of: dict[str, Variable] = {}
    taken = set(X.columns)
    for block in [*(block for block in known if len(block) > 1), *_one_hot_blocks(X[flags])]:
        name = made_from.get(block[0]) or _stem(block) or f"{block[0]} … {block[-1]}"
        while name in taken:
            name += "_*"
        taken.add(name)
        block_of |= dict.fromkeys(block, Variable(name, tuple(block), "category"))
    return list(dict.fromkeys(block_of.get(name) or Variable(name, (name,), kinds[name]) for name in X))


def _is_flag(column: pd.Series) -> bool:
    return column.dtype.kind in "fiub" and bool((((values := as_numbers(column)) == 0) | (values == 1)).all())


def _stem(names: list[str]) -> str:
    shared = os.path.commonprefix(names)  # noqa: RUF071 (these are no paths)
    return shared[: max((match.start() for match in DUMMY_NAME.finditer(shared)), default=0)]


def _one_hot_blocks(flags: pd.DataFrame) -> list[list[str]]:
    """Sets of 0/1 columns of which at most one is set in any row, where that is no accident."""
    if flags.shape[1] < 2:
        return []
    names = list(flags.columns)
    together = _rows_in_common(flags)
    counts = np.diag(together).astype(float)

    def is_block(members: list[int], fewest_clashes: float) -> bool:
        clashes_by_chance = (counts[members].sum() ** 2 - (counts[members] ** 2).sum()) / 2 / len(flags)
        if len(members) < 2 or clashes_by_chance < fewest_clashes:
            return False
        return bool(together[np.ix_(members, members)].sum() == counts[members].sum())

    by_prefix: dict[str, list[int]] = defaultdict(list)
    for position, name in enumerate(names):
        for separator in DUMMY_NAME.finditer(name):
            by_prefix[name[: separator.end()]].append(position)
    blocks: list[list[int]] = []
    free = set(range(len(names)))
    for prefix in sorted(by_prefix, key=len):
        if free.issuperset(by_prefix[prefix]) and is_block(by_prefix[prefix], 2):
            blocks.append(by_prefix[prefix])
            free -= set(by_prefix[prefix])
    # Without telling names the evidence must be stronger, and two opposite columns stay two variables.
    by_size = np.array(sorted((at for at in free if counts[at]), key=lambda at: -counts[at]), dtype=np.intp)
    for first in by_size.tolist():
        members, others = [first], by_size if first in free else by_size[:0]
        while len(others := others[together[members[-1], others] == 0]):
            members.append(int(others[0]))
        # Among many rare flags, such as words, a search finds sets that never meet by chance. Each set is one more try.
        tries = math.log(math.comb(len(by_size), len(members))) if len(members) > 2 else math.inf
        if is_block(members, max(15, 7 + tries)):
            blocks.append(sorted(members))
            free -= set(members)
            by_size = by_size[~np.isin(by_size, members)]
    return [[names[position] for position in block] for block in blocks]


def _rows_in_common(flags: pd.DataFrame) -> Array:
    """For each pair of 0/1 columns, in how many rows both are set."""
    if isinstance(flags, SparseTable):
        matrix = flags.matrix.astype(np.int32)
        return np.asarray((matrix.T @ matrix).toarray())
    together = np.zeros((flags.shape[1], flags.shape[1]), dtype=np.int32)
    for start in range(0, len(flags), INSPECTED_ROWS):
        part = take_rows(flags, np.arange(start, min(start + INSPECTED_ROWS, len(flags)))).to_numpy(dtype=np.float32)
        together += (part.T @ part).astype(np.int32)
    return together

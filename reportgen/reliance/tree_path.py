"""The fast path for tree ensembles: their trees in one flat form, and the rows as integer codes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from reportgen.arrays import Array, take_rows
from reportgen.models.adapter import Adapter, Ensemble, Tree
from reportgen.parallel import Workers
from reportgen.reliance import tree_kernel as kernel
from reportgen.reliance.rounds import Round

MOST_OUTPUT_CELLS = 32_000_000
CACHE_BYTES = 400_000
CategorySplit = tuple[int, Tree, int]  # its number among all nodes, its tree, and its number there


class TreePath:
    def __init__(self, final: Adapter, ensemble: Ensemble, prepared: Any) -> None:
        trees, matrix = ensemble.trees, final.tree_matrix(prepared)
        self.link, self.divisor = ensemble.link, ensemble.divisor
        sizes = [len(tree.feature) for tree in trees]
        starts = np.cumsum([0, *sizes[:-1]])

        def joined(field: str, dtype: type) -> Array:
            return np.concatenate([getattr(tree, field) for tree in trees], dtype=dtype, casting="unsafe")

        feature = joined("feature", np.int64)
        splits = [
            (start + node, tree, node) for start, tree in zip(starts, trees, strict=True) for node in tree.categories
        ]
        category_row = np.full(len(feature), -1)
        category_row[[place for place, *_ in splits]] = np.arange(len(splits))
        # The kernel's columns are those that some tree tests: twice, where missing values go left at some nodes only.
        goes_right = (
            np.asarray(np.isnan(matrix).any(axis=0))[np.maximum(feature, 0)]
            & ~joined("missing_left", bool)
            & (category_row < 0)
        )
        variant = np.where(feature < 0, -1, 2 * feature + goes_right)
        in_use = np.bincount(variant + 1, minlength=2)[1:] > 0
        column = np.append(np.cumsum(in_use) - 1, -1)[variant]
        self.inputs, self.n_inputs = np.flatnonzero(in_use) // 2, matrix.shape[1]
        self.codes, levels = _coded(matrix[:, self.inputs], np.flatnonzero(in_use) % 2 == 1)
        ends = np.cumsum([0, *map(len, levels)])
        children = np.array([joined("left", np.int64), joined("right", np.int64)]) + np.repeat(starts, sizes)
        all_levels, edges = np.concatenate([np.empty(0), *levels]), np.array([ends[:-1], ends[1:]])
        nodes = np.zeros((len(column), 4), dtype=np.int32)
        kernel.pack(column, joined("threshold", float), children, category_row, all_levels, edges, nodes)
        self.forest = (
            nodes.ravel(),
            np.ascontiguousarray(joined("value", float).T),
            np.where(feature[starts] >= 0, starts, ~starts),
            np.array([tree.output for tree in trees]),
            _category_table(splits, column, levels),
        )
        self.n_outputs = max(tree.output for tree in trees) + trees[0].value.shape[1]
        self.offset = None
        if ensemble.has_offset:
            # Boosters start from a constant, which is read off the model's own answer for one row.
            own_sum = self._walk([], np.empty((0, 1), np.intp), Workers())[0][0]
            self.offset = final.raw(take_rows(prepared, np.arange(1)))[0] - own_sum / self.divisor

    def _walk(self, groups: Sequence[Array], donors: Array, workers: Workers) -> tuple[Array, Array]:
        repeats, n_rows = donors.shape
        group_of = np.full(self.n_inputs, len(groups))
        for number, columns in enumerate(groups):
            group_of[columns] = number
        row_bytes = kernel.LANES * (4 * len(self.inputs) + 8 * len(groups) * self.n_outputs) + 1
        size = int(np.clip(CACHE_BYTES // row_bytes, 48, kernel.MOST_BLOCK_ROWS))
        starts = np.arange(0, n_rows, size)
        blocks = np.column_stack([starts, np.minimum(starts + size, n_rows)])
        base, shuffled = np.zeros((n_rows, self.n_outputs)), np.empty((len(groups), repeats, n_rows, self.n_outputs))
        shares = np.array_split(blocks, min(workers.count, len(blocks)))
        workers.map(
            lambda some: kernel.walk(self.forest, self.codes, donors, group_of[self.inputs], some, base, shuffled),
            shares,
        )
        return base, shuffled

    def _outputs(self, sums: Array, repeats: slice = slice(None)) -> Array:
        sums = sums[repeats]
        # A forest's votes are divided, not multiplied, so that a tie stays exactly one half.
        if self.divisor != 1:
            sums /= self.divisor
        if self.offset is not None:
            sums += self.offset
        return self.link(sums)

    def rounds(self, blocks: Sequence[Array], donors: Array, workers: Workers) -> Iterator[Round]:
        room = max(MOST_OUTPUT_CELLS, 3 * self.codes.size // 2)
        most = int(np.clip(room // (donors.size * self.n_outputs), 1, kernel.MOST_GROUPS - 1))
        for run in _disjoint_runs(blocks, most):
            walks = [self._walk(run, donors[i : i + kernel.OWN], workers) for i in range(0, len(donors), kernel.OWN)]
            sums = walks[0][1] if len(walks) == 1 else np.concatenate([shuffled for _, shuffled in walks], axis=1)
            yield Round(self._outputs(walks[0][0]), self._outputs, list(sums))


def _coded(matrix: Array, missing_is_highest: Array) -> tuple[Array, list[Array]]:
    """Each value as its rank among its column's distinct values, with missing first or last; and those values."""
    codes, levels = np.empty(matrix.shape, dtype=np.int32), []
    for position, column in enumerate(np.ascontiguousarray(matrix.T)):
        distinct, ranks = np.unique(column, return_inverse=True)
        codes[:, position] = ranks if missing_is_highest[position] else np.where(np.isnan(column), -1, ranks)
        levels.append(distinct[~np.isnan(distinct)].astype(float))
    return codes, levels


def _category_table(splits: list[CategorySplit], column: Array, levels: list[Array]) -> Array:
    """For each categorical split, whether missing and then each code goes right."""
    table = np.ones((len(splits), 1 + max((len(levels[column[place]]) for place, *_ in splits), default=0)), np.uint8)
    for row, (place, tree, node) in zip(table, splits, strict=True):
        seen = levels[column[place]]
        row[0], row[1 : 1 + len(seen)] = (
            not tree.missing_left[node],
            (seen[:, None] != tree.categories[node]).all(axis=1),
        )
    return table


def _disjoint_runs(blocks: Sequence[Array], most: int) -> Iterator[list[Array]]:
    """One walk handles only groups that share no column."""
    run: list[Array] = []
    taken: set[int] = set()
    for columns in blocks:
        if len(run) == most or taken.intersection(columns.tolist()):
            yield run
            run, taken = [], set()
        run.append(columns)
        taken.update(columns.tolist())
    yield run

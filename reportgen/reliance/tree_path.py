"""The fast path for tree ensembles: their trees in one flat form, and the rows as integer codes."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from reportgen.arrays import Array, take_rows
from reportgen.inputs.adapters.base import Adapter, Ensemble, Tree
from reportgen.reliance import tree_kernel as kernel

MOST_OUTPUT_CELLS = 16_000_000
CACHE_BYTES = 400_000


class TreePath:
    def __init__(self, final: Adapter, ensemble: Ensemble, prepared: Any) -> None:
        trees, matrix = ensemble.trees, final.tree_matrix(prepared)
        self.link, self.divisor = ensemble.link, ensemble.divisor
        sizes = [len(tree.feature) for tree in trees]
        starts = np.cumsum([0, *sizes[:-1]])

        def joined(field: str, dtype: type) -> Array:
            return np.concatenate([getattr(tree, field) for tree in trees], dtype=dtype, casting="unsafe")

        feature = joined("feature", np.int64)
        children = np.array([joined("left", np.int64), joined("right", np.int64)]) + np.repeat(starts, sizes)
        category_row = np.full(len(feature), -1)
        splits = [
            (start + node, tree, node) for start, tree in zip(starts, trees, strict=True) for node in tree.categories
        ]
        category_row[[place for place, *_ in splits]] = np.arange(len(splits))
        # Only the columns that some tree tests are kept.
        is_split = feature >= 0
        self.columns = np.flatnonzero(np.bincount(feature[is_split], minlength=1))
        feature[is_split] = np.cumsum(np.bincount(feature[is_split], minlength=1) > 0)[feature[is_split]] - 1
        self.codes, levels = _coded(matrix[:, self.columns])
        self.categories = _category_table(splits, feature, levels)
        edges = np.cumsum([0, *map(len, levels)])
        splitting = joined("threshold", float), children, joined("missing_left", bool), category_row
        self.nodes = kernel.pack(feature, *splitting, np.concatenate([np.empty(0), *levels]), edges)
        self.values = joined("value", float)
        self.roots = np.where(is_split[starts], starts, ~starts)
        self.first_output = np.array([tree.output for tree in trees])
        self.n_outputs = int(self.first_output.max()) + self.values.shape[1]
        self.depth = max(sizes) // 2 + 1  # an upper bound is all that the kernel needs
        self.offset = np.zeros(self.n_outputs)
        self.n_inputs = matrix.shape[1]
        # Boosters start from a constant, which is read off the model's own answer for one row.
        if ensemble.has_offset:
            own_sum = self._walk([], np.empty((0, 1), np.intp), self.codes[:1])[0][0]
            self.offset = final.raw(take_rows(prepared, np.arange(1)))[0] - own_sum / self.divisor

    def _walk(self, blocks: Sequence[Array], donors: Array, codes: Array) -> tuple[Array, Array]:
        group_of = np.full(self.n_inputs, len(blocks))
        for number, columns in enumerate(blocks):
            group_of[columns] = number
        row_bytes = kernel.LANES * (4 * len(self.columns) + 8 * len(blocks) * self.n_outputs) + 1
        block = int(np.clip(CACHE_BYTES // row_bytes, 24, kernel.MOST_BLOCK_ROWS))
        base = np.zeros((len(codes), self.n_outputs))
        shifts = np.empty((len(blocks), len(donors), len(codes), self.n_outputs))
        forest = self.nodes, self.values, self.roots, self.first_output, self.categories
        kernel.walk(*forest, codes, donors, group_of[self.columns], self.depth, block, base, shifts)
        return base, shifts

    def _outputs(self, sums: Array) -> Array:
        # A forest's votes are divided, not multiplied, so that a tie stays exactly one half.
        return self.link(sums / self.divisor + self.offset)

    def baseline(self) -> Array:
        return self._outputs(self._walk([], np.empty((0, len(self.codes)), np.intp), self.codes)[0])

    def shuffled(self, blocks: Sequence[Array], donors: Array) -> Iterator[Array]:
        most = int(np.clip(MOST_OUTPUT_CELLS // (donors.size * self.n_outputs), 1, kernel.MOST_GROUPS - 1))
        for batch in _disjoint_runs(blocks, most):
            walks = [
                self._walk(batch, donors[i : i + kernel.OWN], self.codes) for i in range(0, len(donors), kernel.OWN)
            ]
            for number in range(len(batch)):
                parts = [shifts[number] for _, shifts in walks]
                yield self._outputs(walks[0][0] + (parts[0] if len(parts) == 1 else np.concatenate(parts)))


def _coded(matrix: Array) -> tuple[Array, list[Array]]:
    """Each value as its rank among its column's distinct values, or -1 if missing; and those values."""
    codes, levels = np.empty(matrix.shape, dtype=np.int32), []
    for position, column in enumerate(np.ascontiguousarray(matrix.T)):
        distinct, ranks = np.unique(column, return_inverse=True)
        codes[:, position] = np.where(np.isnan(column), -1, ranks)
        levels.append(distinct[~np.isnan(distinct)].astype(float))
    return codes, levels


def _category_table(splits: list[tuple[int, Tree, int]], feature: Array, levels: list[Array]) -> Array:
    """For each categorical split, whether missing and then each code goes left."""
    table = np.zeros((len(splits), 1 + max((len(levels[feature[place]]) for place, *_ in splits), default=0)), np.uint8)
    for row, (place, tree, node) in zip(table, splits, strict=True):
        seen = levels[feature[place]]
        row[0], row[1 : 1 + len(seen)] = tree.missing_left[node], (seen[:, None] == tree.categories[node]).any(axis=1)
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
    if run:
        yield run

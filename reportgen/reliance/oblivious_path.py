"""The fast path for oblivious trees, as CatBoost grows them.

All nodes of a level make the same test, so each bit of a leaf's number depends on that test's columns alone. A shuffled
row's leaf is its own, with the shuffled columns' bits taken from the leaf of the row that lends them.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from reportgen.arrays import Array, take_rows
from reportgen.compiling import njit
from reportgen.models.adapter import Adapter, Oblivious
from reportgen.parallel import Workers
from reportgen.reliance.rounds import Path, Round


class ObliviousPath:
    def __init__(self, final: Adapter, forest: Oblivious, prepared: object, general: Path) -> None:
        """`general` serves the blocks that hold only some of a test's columns."""
        self.forest, self.general, self.leaves = forest, general, final.leaves(prepared)
        self.raw = _sums(self.leaves, forest.starts, forest.values)
        self.raw += final.raw(take_rows(prepared, np.arange(1)))[0] - self.raw[0]

    def rounds(self, blocks: Sequence[Array], donors: Array, workers: Workers) -> Iterator[Round]:
        masks = [self._masks(block) for block in blocks]
        mixed = [block for block, mask in zip(blocks, masks, strict=True) if mask is None]
        (slow,) = self.general.rounds(mixed, donors, workers) if mixed else (None,)
        finish = partial(self._shuffled, donors.astype(np.uint32), slow)
        yield Round(
            self.forest.link(self.raw), finish, list(zip(blocks, masks, strict=True)), slow.seconds if slow else 0
        )

    def _masks(self, block: Array) -> Array | None:
        """For each tree, the bits that the block decides."""
        inside = self.forest.columns[:, block].sum(axis=1)
        if ((inside > 0) & (inside < self.forest.columns.sum(axis=1))).any():
            return None
        is_moved = np.append(inside > 0, False)[self.forest.tests]
        return np.asarray(is_moved @ (1 << np.arange(is_moved.shape[1])), dtype=np.uint16)

    def _shuffled(self, donors: Array, slow: Round | None, part: tuple[Array, Array | None]) -> Array:
        block, masks = part
        if masks is None:
            assert slow
            return slow.finish(block)
        trees = np.flatnonzero(masks)
        own = np.ascontiguousarray(self.leaves[:, trees])
        return self.forest.link(
            _mixed(own, masks[trees], self.forest.starts[trees], self.forest.values, donors, self.raw)
        )


@njit(nogil=True, cache=True)
def _sums(leaves: Array, starts: Array, values: Array) -> Array:
    sums = np.zeros((len(leaves), len(values)))
    for output in range(len(values)):
        for row in range(len(leaves)):
            for tree in range(len(starts)):
                sums[row, output] += values[output, starts[tree] + leaves[row, tree]]
    return sums


@njit(nogil=True, cache=True, fastmath={"reassoc"})
def _mixed(leaves: Array, masks: Array, starts: Array, values: Array, donors: Array, raw: Array) -> Array:
    """`leaves` is (rows, trees), for only the trees that the block moves."""
    shuffled = np.empty((*donors.shape, len(values)))
    for output in range(len(values)):
        table = values[output]
        for row in range(len(leaves)):
            own, rest = leaves[row], raw[row, output]
            for repeat in range(len(donors)):
                lent, change = leaves[donors[repeat, row]], 0.0
                for tree in range(len(masks)):
                    leaf = own[tree] ^ ((own[tree] ^ lent[tree]) & masks[tree])
                    change += table[np.uint32(starts[tree] + leaf)] - table[np.uint32(starts[tree] + own[tree])]
                shuffled[repeat, row, output] = rest + change
    return shuffled

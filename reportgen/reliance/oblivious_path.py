"""The fast path for oblivious trees, as CatBoost grows them.

All nodes of a level make the same test, so each bit of a leaf's number depends on that test's columns alone. A shuffled
row's leaf is its own, with the shuffled columns' bits taken from the leaf of the row that lends them.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from reportgen.arrays import Array
from reportgen.compiling import inner, kernel
from reportgen.models.adapter import Adapter, Oblivious
from reportgen.parallel import Workers
from reportgen.reliance.rounds import Path, Round


class ObliviousPath:
    def __init__(self, final: Adapter, forest: Oblivious, prepared: object, general: Path) -> None:
        """`general` serves the blocks that hold only some of a test's columns."""
        self.forest, self.general, self.raw = forest, general, final.raw(prepared)
        self.leaves = np.ascontiguousarray(final.leaves(prepared).T)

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

    def _shuffled(self, donors: Array, slow: Round | None, part: tuple[Array, Array | None], repeats: slice) -> Array:
        (block, masks), donors = part, donors[repeats]
        if masks is None:
            assert slow
            return slow.finish(block, repeats)
        trees = np.flatnonzero(masks)
        leaves, shuffled = self.leaves[trees], np.empty((*donors.shape, self.raw.shape[1]))
        moved = leaves & masks[trees, None]
        kept = self.forest.starts[trees, None] + (leaves ^ moved)
        _mix(kept.T.copy(), moved.T.copy(), self.forest.values, donors, self.raw, shuffled)
        return self.forest.link(shuffled)


@inner(fastmath={"reassoc"})
def _sum(values: Array, kept: Array, moved: Array) -> float:
    total = 0.0
    for tree in range(len(kept)):
        total += values[np.uint32(kept[tree] + moved[tree])]
    return total


@kernel()
def _mix(kept: Array, moved: Array, values: Array, donors: Array, raw: Array, shuffled: Array) -> None:
    """A leaf's place in `values` is the sum of a part that the row keeps and one that moves. Both are (rows, trees)."""
    for output in range(len(values)):
        for row in range(len(kept)):
            own = _sum(values[output], kept[row], moved[row])
            for repeat in range(len(donors)):
                lent = _sum(values[output], kept[row], moved[donors[repeat, row]])
                shuffled[repeat, row, output] = raw[row, output] + (lent - own)

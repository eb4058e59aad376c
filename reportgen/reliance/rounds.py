"""What every way of predicting shuffled rows hands back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from reportgen.arrays import Array
from reportgen.parallel import Workers


@dataclass(frozen=True)
class Round:
    """Some blocks of columns, ready to be finished in parallel."""

    baseline: Array
    finish: Callable[[Any, slice], Array]  # a part's (repeats, rows, outputs), for repeats not yet asked for
    parts: Sequence[Any]  # one a block
    seconds: float = 0.0  # about how long one repeat of them all will take, where that means calling the model


class Path(Protocol):
    def rounds(self, blocks: Sequence[Array], donors: Array, workers: Workers) -> Iterator[Round]:
        """Rounds that cover the blocks in order, with each block's values taken from the rows `donors`."""

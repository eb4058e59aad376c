"""Showing how far a long step has come: a bar on a terminal or in a notebook, and plain lines in a file."""

import sys
from collections.abc import Iterable, Iterator
from time import monotonic
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
SECONDS_BETWEEN_LINES = 2.0


def with_progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        yield from tqdm(items, label, total, leave=False, delay=0.5, mininterval=0.2)
        return
    last = monotonic()
    for done, item in enumerate(items, 1):
        if monotonic() - last >= SECONDS_BETWEEN_LINES:
            print(f"{label}: {done} of {total}", file=sys.stderr, flush=True)
            last = monotonic()
        yield item

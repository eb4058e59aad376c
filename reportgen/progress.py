"""Showing how far a long step has come: a bar on a terminal or in a notebook, and plain lines in a file."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from gettext import NullTranslations
from time import monotonic
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")
SECONDS_BETWEEN_LINES = 2.0
_catalogue: ContextVar[NullTranslations | None] = ContextVar("catalogue", default=None)


@contextmanager
def translated(catalogue: NullTranslations) -> Iterator[None]:
    """Progress inside this block is worded from the catalogue. `templates/progress.j2` lists its messages."""
    token = _catalogue.set(catalogue)
    try:
        yield
    finally:
        _catalogue.reset(token)


def with_progress(items: Iterable[Item], total: int, label: str) -> Iterator[Item]:
    say = (_catalogue.get() or NullTranslations()).gettext
    if sys.stderr.isatty() or "ipykernel" in sys.modules:
        yield from tqdm(items, say(label), total, leave=False, delay=0.5, mininterval=0.2)
        return
    last = monotonic()
    for done, item in enumerate(items, 1):
        if monotonic() - last >= SECONDS_BETWEEN_LINES:
            line = say("%(step)s: %(done)s of %(total)s") % {"step": say(label), "done": done, "total": total}
            print(line, file=sys.stderr, flush=True)
            last = monotonic()
        yield item

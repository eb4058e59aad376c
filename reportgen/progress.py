"""Showing what a long run is doing and how long that will take: a bar on a terminal, and plain lines in a file.

A thread of its own does the showing, so that one slow call of the model cannot leave the user in silence.
"""

import math
import shutil
import sys
import threading
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from gettext import NullTranslations
from time import monotonic
from typing import TypeVar

Item = TypeVar("Item")
SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_BARS = 1.9, 0.5


@dataclass
class Step:
    label: str
    total: int = 0  # of its tasks; 0 if they cannot be counted
    at_once: int = 1
    seconds_each: float = 0.0  # 0 while it is unknown
    done: int = 0
    started: float = field(default_factory=monotonic)
    last_done: float = 0.0  # in seconds from the start

    def finish_task(self, elapsed: float, count: int = 1) -> None:
        self.done, self.last_done = self.done + count, elapsed
        if self.done >= self.at_once:
            self.seconds_each = elapsed * self.at_once / self.done

    def sentence(self, catalogue: NullTranslations, elapsed: float) -> str:
        say, waited = catalogue.gettext, elapsed - self.last_done
        turns = math.ceil((self.total - self.done) / self.at_once)
        if turns > 0 and waited < min(turns, 2) * self.seconds_each:
            words, seconds = (
                say("%(step)s: %(done)s of %(total)s, about %(time)s left"),
                turns * self.seconds_each - waited,
            )
        elif turns > 1:  # the tasks under way have not ended, and those to come are taken to be as long
            words, seconds = say("%(step)s: %(done)s of %(total)s, at least %(time)s left"), (turns - 1) * waited
        else:
            words, seconds = say("%(step)s: %(time)s so far"), elapsed
        return words % {"step": say(self.label), "done": self.done, "total": self.total, "time": _minutes(seconds)}


class _Display:
    def __init__(self, catalogue: NullTranslations) -> None:
        self.catalogue, self.ended = catalogue, threading.Event()
        self.steps: tuple[Step, ...] = ()
        self.seconds_each: dict[Hashable, float] = {}

    def _every(self, seconds: float) -> Iterator[tuple[float, str]]:
        """The part of the innermost step that is done, and its sentence."""
        while not self.ended.wait(seconds):
            for step in self.steps[-1:]:
                yield step.done / max(step.total, 1), step.sentence(self.catalogue, monotonic() - step.started)

    def show(self) -> None:
        if not (sys.stderr.isatty() or "ipykernel" in sys.modules):
            for _, sentence in self._every(SECONDS_BETWEEN_LINES):
                print(sentence, file=sys.stderr, flush=True)
            return
        from tqdm import tqdm

        ticks = self._every(SECONDS_BETWEEN_BARS)
        if first := next(ticks, None):
            # Left to itself, tqdm draws nothing on a terminal that does not tell its size.
            shape = {"ncols": shutil.get_terminal_size().columns - 1, "nrows": 2, "bar_format": "{bar:20} {desc}"}
            with tqdm(desc=first[1], total=1, initial=first[0], leave=False, **shape) as bar:
                for done, sentence in ticks:
                    bar.n = done
                    bar.set_description_str(sentence)


def _minutes(seconds: float) -> str:
    return "{}:{:02}".format(*divmod(max(round(seconds), 1), 60))


_display: ContextVar[_Display | None] = ContextVar("display", default=None)


@contextmanager
def showing(catalogue: NullTranslations, label: str, is_wanted: bool = True) -> Iterator[None]:
    """This block and the steps inside it are shown, in the catalogue's words. `templates/progress.j2` lists them."""
    if not is_wanted:
        yield
        return
    display = _Display(catalogue)
    token, thread = _display.set(display), threading.Thread(target=display.show, daemon=True)
    thread.start()
    try:
        with doing(Step(label)):
            yield
    finally:
        _display.reset(token)
        display.ended.set()
        thread.join()


@contextmanager
def doing(step: Step) -> Iterator[None]:
    if not (display := _display.get()):
        yield
        return
    outer, display.steps = display.steps, (*display.steps, step)
    try:
        yield
    finally:
        display.steps = outer


def counted(results: Iterable[Item], step: Step, kind: Hashable) -> list[Item]:
    """Until its first tasks end, a step is expected to keep the pace of the last of its `kind`."""
    paces = display.seconds_each if (display := _display.get()) else {}
    step.seconds_each = step.seconds_each or paces.get(kind, 0.0)
    finished = []
    with doing(step):
        for result in results:
            step.finish_task(monotonic() - step.started)
            finished.append(result)
    paces[kind] = step.seconds_each
    return finished

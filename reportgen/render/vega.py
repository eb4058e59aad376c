"""Running Vega, here or in a second process. It is slow to start and holds the GIL, so a thread would gain nothing."""

import json
import logging
import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, partial
from typing import Any

Spec = dict[str, Any]
# Vega starts with its first chart.
FIRST_CHART = {
    "data": {"values": [{"x": 1}]},
    "mark": "point",
    "encoding": {"x": {"field": "x", "type": "quantitative"}},
}

log = logging.getLogger(__name__)


@cache
def converter() -> Any:
    """vl-convert, with the report's typeface."""
    import vl_convert

    from reportgen.render.fonts import DIRECTORY

    vl_convert.register_font_directory(str(DIRECTORY))
    return vl_convert


def _drawn_here(spec: Spec) -> str:
    return str(converter().vegalite_to_svg(spec, allowed_base_urls=[]))


class _Process:
    """Answers each line of JSON with another, and ends when its input closes: also if this process is killed."""

    def __init__(self) -> None:
        # -P keeps the user's folder off the path. An error there is met again here, and told here.
        command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
        self._process: Any = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._queue = ThreadPoolExecutor(1)

    def begin(self, spec: Spec) -> Callable[[], str]:
        answer = self._queue.submit(self._ask, spec)
        return lambda: answer.result() or _drawn_here(spec)

    def _ask(self, spec: Spec) -> str | None:
        if self._process.poll() is not None:
            return None
        try:
            self._process.stdin.write(json.dumps(spec).encode() + b"\n")
            self._process.stdin.flush()
            return str(json.loads(self._process.stdout.readline())["svg"])
        except (OSError, ValueError, LookupError, TypeError):
            log.debug("The second process gave no chart.", exc_info=True)
            self._process.kill()  # its later answers could be out of step
            self._process.wait()
            return None

    def end(self) -> None:
        self._process.kill()
        self._queue.shutdown(cancel_futures=True)
        self._process.communicate()


_second: ContextVar[_Process | None] = ContextVar("second", default=None)


@contextmanager
def in_second_process() -> Iterator[None]:
    """Vega starts at once, and draws this block's charts while the caller goes on."""
    process = None
    with suppress(OSError):  # there may be a limit on processes
        process = _Process()
    token = _second.set(process)
    try:
        yield
    finally:
        _second.reset(token)
        if process:
            process.end()


def begin(spec: Spec) -> Callable[[], str]:
    """Call the result for the SVG of a Vega-Lite chart."""
    process = _second.get()
    return process.begin(spec) if process else partial(_drawn_here, spec)


if __name__ == "__main__":
    _drawn_here(FIRST_CHART)
    for line in sys.stdin.buffer:
        print(json.dumps({"svg": _drawn_here(json.loads(line))}), flush=True)

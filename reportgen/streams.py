"""Standard output and error that may close, as under `| head`, without costing the report or the exit code."""

import io
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from typing import Any, cast


class _Forgiving:
    def __init__(self, stream: Any, name: str) -> None:
        self._stream, self._name = stream or io.StringIO(), name

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def _attempt(self, action: Callable[..., object], *arguments: str) -> None:
        try:
            action(*arguments)
        except OSError as error:
            # What is still buffered must go somewhere, or Python complains as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self._stream.fileno())
            logging.getLogger("reportgen").warning(
                "%s takes no more text (%s). Files are still written.", self._name, error.strerror
            )


@contextmanager
def forgiving_streams() -> Iterator[None]:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # not every terminal can show every name
    output, errors = _Forgiving(sys.stdout, "Standard output"), _Forgiving(sys.stderr, "Standard error")
    with redirect_stdout(cast(Any, output)), redirect_stderr(cast(Any, errors)):
        yield

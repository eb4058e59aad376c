"""The ways in which work stops on purpose. Any other exception is a bug of ours, and is left to surface."""

import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

PACKAGE = Path(__file__).parent
Result = TypeVar("Result")


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the fix."""


class Unavailable(Exception):
    """One diagnostic cannot run. `reason` is a key of the templates' list of reasons.

    If an exception is behind it, `cause` names its type and place for the report. Its message may quote data or a
    path, so `message` and `trace` are for the log alone. All are text, which survives the trip from a worker.
    """

    def __init__(self, reason: str, cause: str | None = None, message: str = "", trace: str = "") -> None:
        super().__init__(reason, cause, message, trace)
        self.reason, self.cause, self.message, self.trace = reason, cause, message, trace

    @classmethod
    def because(cls, reason: str, error: BaseException, place: str) -> "Unavailable":
        trace = "".join(traceback.format_exception(error))
        return cls(reason, f"{type(error).__name__} in {place}", first_line(error), trace)


def available(result: Result | Unavailable) -> Result | None:
    return None if isinstance(result, Unavailable) else result


def is_our_bug(error: Exception) -> bool:
    """`models/` is where the user's model is called. What arises anywhere else in this package is our own fault."""
    files = [Path(frame.f_code.co_filename) for frame, _ in traceback.walk_tb(error.__traceback__)]
    last_of_ours = next(file for file in reversed(files) if file.is_relative_to(PACKAGE))
    return not isinstance(error, InputError) and last_of_ours.parent != PACKAGE / "models"


@contextmanager
def calling(owner: object, method: str, reason: str) -> Iterator[None]:
    """Around work with the user's model, whose failure must cost one diagnostic and not the report."""
    try:
        yield
    except Unavailable:
        raise
    except Exception as error:
        if is_our_bug(error):
            raise
        cause = error.__cause__ if isinstance(error, InputError) and error.__cause__ else error
        raise Unavailable.because(reason, cause, f"{type(owner).__name__}.{method}") from error


def listed(items: Iterable[object], most: int = 6) -> str:
    quoted = [repr(str(item)) for item in items]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


def first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:240]}" if lines else type(error).__name__

"""The two ways in which work stops on purpose."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and the fix."""


class Unavailable(Exception):
    """One diagnostic cannot run. `reason` is a key of the templates' list of reasons."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def listed(items: Iterable[object], most: int = 6) -> str:
    quoted = [repr(str(item)) for item in items]
    return ", ".join(quoted[:most]) + (f" and {len(quoted) - most} more" if len(quoted) > most else "")


def first_line(error: BaseException) -> str:
    lines = str(error).strip().splitlines()
    return f"{type(error).__name__}: {lines[0][:240]}" if lines else type(error).__name__

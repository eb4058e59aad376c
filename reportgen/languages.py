"""The languages that reports can be written in."""

from reportgen.errors import InputError


def checked_language(code: str) -> str:
    if code != "en":
        raise InputError(f"Reports cannot be written in the language {code!r}.")
    return code

"""Libraries that only some outputs need."""

from importlib import import_module
from typing import Any

from reportgen.errors import InputError


def require(module: str, distribution: str, purpose: str) -> Any:
    try:
        return import_module(module)
    except ImportError as error:
        raise InputError(f"{purpose} needs {distribution}. Install it: pip install {distribution}") from error

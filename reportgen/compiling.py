"""Numba's compiler, also where there is nowhere to keep what it has compiled."""

from collections.abc import Callable
from typing import Any

import numba


def njit(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(**options)(function)
        except RuntimeError:  # the installation and the home folder are both read-only
            return numba.njit(**options | {"cache": False})(function)

    return compiled

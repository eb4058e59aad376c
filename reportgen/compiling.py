"""Numba's compiler, set up so that the first run has little to compile.

Kernels are plain loops over arrays that their callers allocate. Each NumPy function or slice assignment inside one
would be compiled too, at up to a second each, and counting references would cost the hot loops more than their work.
"""

from collections.abc import Callable
from typing import Any

import numba

Decorator = Callable[[Callable[..., Any]], Any]
COMMON = {"nogil": True, "_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}


def kernel(**options: Any) -> Decorator:
    """For a function that Python calls."""

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(cache=True, **COMMON, **options)(function)
        except RuntimeError:  # the installation and the home folder are both read-only
            return numba.njit(**COMMON, **options)(function)

    return compiled


def inner(**options: Any) -> Decorator:
    """For a function that only kernels call. It is cached as a part of them."""
    return numba.njit(no_cpython_wrapper=True, **COMMON, **options)  # type: ignore[no-any-return]

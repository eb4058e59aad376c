"""Feature-importance reports that say why each low-ranked feature is low."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reportgen.api import diagnose, permutation_importance
    from reportgen.documents import Report, compare, load
    from reportgen.errors import InputError

__all__ = ["InputError", "Report", "compare", "diagnose", "load", "permutation_importance"]

# Loaded on first use, so that the command line starts without scikit-learn.
_HOMES = {
    "InputError": "errors",
    "Report": "documents",
    "compare": "documents",
    "diagnose": "api",
    "load": "documents",
    "permutation_importance": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module(f"reportgen.{_HOMES[name]}"), name)

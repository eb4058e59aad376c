"""Feature-importance reports that say why each low-ranked feature is low."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reportgen.api import diagnose, permutation_importance
    from reportgen.errors import InputError
    from reportgen.report.comparison import compare
    from reportgen.report.document import Report
    from reportgen.report.storage import load

__all__ = ["InputError", "Report", "compare", "diagnose", "load", "permutation_importance"]

# Loaded on first use, so that the command line starts without scikit-learn.
_HOMES = {
    "InputError": "errors",
    "Report": "report.document",
    "compare": "report.comparison",
    "diagnose": "api",
    "load": "report.storage",
    "permutation_importance": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'reportgen' has no attribute {name!r}")
    return getattr(import_module(f"reportgen.{_HOMES[name]}"), name)

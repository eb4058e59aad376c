"""Why a model file did not load: the libraries here, the versions that it was saved with, or the file itself."""

import re
import traceback
from contextlib import suppress
from importlib import metadata
from pathlib import Path

import sklearn
from packaging.version import InvalidVersion, Version
from sklearn.exceptions import InconsistentVersionWarning

from reportgen.beside import NeedsVersions
from reportgen.compression import BLOCK, DAMAGED, unpacked
from reportgen.errors import InputError, first_line

PACKAGES = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}
# The key, a few opcodes, and the text of its value.
SAVED_VERSION = re.compile(rb"_sklearn_version.{1,12}?(\d+\.\d+(?:\.\d+|rc\d|\.dev\d)?(?:\.post\d)?)", re.DOTALL)
OLDEST_SCIKIT_LEARN = Version("1.3")
FIRST_FOR_NUMPY_2 = Version("1.4.2")
FOR_NUMPY_1 = ("numpy<2", "scipy<1.14", "pandas<3", "pyarrow<26")


def explained(path: Path, error: Exception, is_pickle: bool) -> InputError:
    if isinstance(error, InconsistentVersionWarning):
        return _other_version(path, error.original_sklearn_version, may_load=True)
    if library := _failed_import(error):
        return InputError(
            f"{path.name} needs {library}, which is here but fails to import ({first_line(error)}). "
            "Repair that installation; pip check may name the conflict."
        )
    if isinstance(error, OSError) and error.strerror:
        return InputError(f"Cannot read {path}: {error.strerror}.")
    is_whole, saved = _scanned(path) if is_pickle else (True, None)
    kinds = "joblib, pickle, skops or booster" if is_pickle else "skops or booster"
    return (is_whole and _lack(path, error, saved)) or InputError(
        f"{path.name} is damaged or is not a {kinds} file ({first_line(error)}). Use another copy."
    )


def _lack(path: Path, error: Exception, saved_version: str | None) -> InputError | None:
    module = (error.name or "") if isinstance(error, ModuleNotFoundError) else ""
    package = module.partition(".")[0]
    symbol = re.search(r"(?:get|has no) attribute '([\w.]+)'", str(error))
    if module and package not in ("sklearn", "numpy"):
        return InputError(
            f"{path.name} needs the module {module!r}. Install it (pip install {PACKAGES.get(package, package)}), "
            "in the version used for training, or, if it is your own code, give its file with --import."
        )
    if saved_version and saved_version != sklearn.__version__ and (not symbol or "sklearn" in str(error)):
        return _other_version(path, saved_version, may_load=False)
    if symbol or module:
        return InputError(
            f"{path.name} needs {symbol[1] if symbol else module!r}, which is not defined here. Give the module or "
            "file that defines it with --import, or install the library versions used for training."
        )
    return None


def _failed_import(error: Exception) -> str | None:
    """The package whose own top-level code was running when the error arose."""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__) if frame.f_code.co_name == "<module>"]
    if frames:
        return str(frames[0].f_globals.get("__name__")).partition(".")[0]
    if isinstance(error, ImportError) and not isinstance(error, ModuleNotFoundError):  # a compiled module
        return error.name or "a library"
    return None


def _scanned(pickle: Path) -> tuple[bool, str | None]:
    """Whether it ends as a pickle does, and the scikit-learn that wrote it, where a failed load may not say."""
    saved, recent = None, b""
    with suppress(*DAMAGED), unpacked(pickle) as file:
        while block := file.read(BLOCK):
            recent = recent[-100:] + block
            saved = saved or SAVED_VERSION.search(recent)
        return recent.endswith(b"."), saved[1].decode() if saved else None
    return False, None


def _other_version(path: Path, saved: str, may_load: bool) -> InputError:
    fault = "may predict wrongly with it (--allow-version-mismatch takes that risk)" if may_load else "cannot load it"
    told = f"{path.name} was saved with scikit-learn {saved}, but {sklearn.__version__} is installed and {fault}."
    try:
        version = Version(saved)
    except InvalidVersion:
        return InputError(f"{told} Fit the model again with this version.")
    if version < OLDEST_SCIKIT_LEARN:
        return InputError(
            f"{told} reportgen cannot run beside scikit-learn=={saved}. "
            f"Fit the model again with {OLDEST_SCIKIT_LEARN} or later."
        )
    # The compiled libraries that stay were chosen for the NumPy that is here.
    others = FOR_NUMPY_1 if version < FIRST_FOR_NUMPY_2 else [f"numpy=={metadata.version('numpy')}"]
    return NeedsVersions(
        f"{told} This runs reportgen beside that version and changes nothing in your environment:",
        [f"scikit-learn=={version}", *others],
    )

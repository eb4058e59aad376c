"""Loading a model from a file or an MLflow folder."""

import importlib
import re
import sys
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import joblib
from sklearn.exceptions import InconsistentVersionWarning

from reportgen.errors import InputError, first_line, listed
from reportgen.models import catboost, lightgbm, xgboost

PACKAGES = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}
MLFLOW_FILES = {"sklearn": "pickled_model", "lightgbm": "data", "xgboost": "data", "catboost": "data"}


@dataclass(frozen=True)
class Loading:
    imports: Sequence[str] = ()
    trust: Sequence[str] = ()
    allow_version_mismatch: bool = False


def load_model(path: Path, loading: Loading) -> Any:
    for name in loading.imports:
        _import_definitions(name)
    if path.is_dir():
        path = _mlflow_file(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if not loading.allow_version_mismatch:
                warnings.simplefilter("error", InconsistentVersionWarning)
            return _load(path, loading)
    except InputError:
        raise
    except InconsistentVersionWarning as mismatch:
        saved = mismatch.original_sklearn_version
        raise InputError(
            f"{path.name} was saved with scikit-learn {saved}, but {mismatch.current_sklearn_version} is installed and "
            f"may predict wrongly with it. Run pip install scikit-learn=={saved}, or use --allow-version-mismatch."
        ) from mismatch
    except ModuleNotFoundError as error:
        module = (error.name or "").partition(".")[0]
        raise InputError(
            f"{path.name} needs the module {error.name!r}. Install it (pip install {PACKAGES.get(module, module)}), "
            "in the version used for training, or, if it is your own code, give its file with --import."
        ) from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or first_line(error)}.") from error
    except Exception as error:
        if symbol := re.search(r"(?:get|has no) attribute '([\w.]+)'", str(error)):
            raise InputError(
                f"{path.name} needs {symbol[1]!r}, which is not defined here. Give the module or file that defines it "
                "with --import, or install the library versions used for training."
            ) from error
        raise InputError(
            f"{path.name} is damaged or is not a joblib, pickle, skops or booster file ({first_line(error)})."
        ) from error


def _load(path: Path, loading: Loading) -> Any:
    with path.open("rb") as file:
        start = file.read(400)
    # Only what is plainly no other format is unpickled, and never a file that is named as a safe one.
    if start.startswith(b"PK") or path.suffix == ".skops":
        return _load_skops(path, loading.trust)
    if start.startswith(b"tree"):
        return lightgbm.load(path)
    if (
        start.startswith(b"CBM1")
        or path.suffix == ".cbm"
        or re.match(rb'\s*\{\s*"(ctr_data|features_info|model_info)"', start)
    ):
        return catboost.load(path)
    if start.lstrip().startswith(b"{") or path.suffix in (".json", ".ubj", ".xgb"):
        return xgboost.load(path)
    if path.suffix in (".txt", ".lgb"):
        return lightgbm.load(path)
    return joblib.load(path)


def _load_skops(path: Path, trust: Sequence[str]) -> Any:
    from skops import io

    needed = io.get_untrusted_types(file=path)
    trusted = {name.strip() for names in trust for name in names.split(",")}
    if untrusted := [name for name in needed if name not in trusted]:
        raise InputError(
            f"{path.name} holds types that skops does not trust: {listed(untrusted, 50)}. "
            f"If you trust the file's source, add --trust {','.join(untrusted)}"
        )
    return io.load(path, trusted=needed)


def _mlflow_file(folder: Path) -> Path:
    import yaml

    try:
        flavors = yaml.safe_load((folder / "MLmodel").read_text(encoding="utf-8"))["flavors"]
        files: list[Path] = [folder / flavors[flavor][key] for flavor, key in MLFLOW_FILES.items() if flavor in flavors]
    except (OSError, ValueError, yaml.YAMLError, KeyError, TypeError) as error:
        raise InputError(
            f"{folder} has no readable MLmodel file. Give a model file or an MLflow model folder."
        ) from error
    if not files:
        raise InputError(f"{folder} holds MLflow flavors {listed(flavors)}; supported are {listed(MLFLOW_FILES)}.")
    if not files[0].resolve().is_relative_to(folder.resolve()):
        raise InputError(f"The MLmodel file in {folder} points outside its folder. Give the model file itself.")
    return files[0]


def _import_definitions(name: str) -> None:
    """Make a module's classes loadable under its own name and under `__main__`, where a training script leaves them."""
    is_file = name.endswith(".py") or Path(name).is_file()
    if is_file and not Path(name).is_file():
        raise InputError(f"--import {name}: there is no such file.")
    sys.path.insert(0, str(Path(name).resolve().parent if is_file else Path.cwd()))
    try:
        module = importlib.import_module(Path(name).stem if is_file else name)
    except (Exception, SystemExit) as error:
        raise InputError(f"--import {name} failed ({first_line(error)}).") from error
    for symbol, value in vars(module).items():
        if not symbol.startswith("__"):
            setattr(sys.modules["__main__"], symbol, value)
    # Workers elsewhere do not have the file, so its code travels with the model.
    if "site-packages" not in (module.__file__ or ""):
        cloudpickle.register_pickle_by_value(module)

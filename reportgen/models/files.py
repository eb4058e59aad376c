"""Loading a model from a file or an MLflow folder."""

import re
import warnings
import zipfile
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import joblib
from sklearn.exceptions import InconsistentVersionWarning

from reportgen import memory
from reportgen.compression import BLOCK, unpacked
from reportgen.errors import InputError, listed
from reportgen.models import native
from reportgen.models.load_failures import explained
from reportgen.models.own_code import import_definitions, importable

Format = Literal["skops", "lightgbm", "xgboost", "catboost", "pickle"]
MLFLOW_FILES = {"sklearn": "pickled_model", "lightgbm": "data", "xgboost": "data", "catboost": "data"}
BY_START: dict[bytes, Format] = {
    rb"PK": "skops",
    rb"(\xef\xbb\xbf)?tree": "lightgbm",
    rb'CBM1|\s*\{\s*"(ctr_data|features_info|model_info)"': "catboost",
    rb"\s*\{|binf": "xgboost",
}
# Names that promise a file which runs no code. Whatever such a file holds, it is never unpickled.
BY_EXTENSION: dict[str, Format] = {
    "skops": "skops",
    **dict.fromkeys(("txt", "lgb", "lgbm", "lightgbm"), "lightgbm"),
    **dict.fromkeys(("json", "ubj", "ubjson", "xgb", "xgboost", "bst", "model"), "xgboost"),
    **dict.fromkeys(("cbm", "cb", "catboost"), "catboost"),
}
OTHER_TOOLS = ("onnx", "pmml", "safetensors")
PACKED = re.compile(r"(\.(gz|z|bz2|xz|lzma|lz4|zip))*[. ]*$")
PICKLE_START = re.compile(rb"\x80[\x02-\x05]|c[\w.]+\n")
NATIVE: dict[Format, Callable[[Path], Any]] = {
    "lightgbm": native.load_lightgbm,
    "xgboost": native.load_xgboost,
    "catboost": native.load_catboost,
}


@dataclass(frozen=True)
class Loading:
    imports: Sequence[str] = ()
    trust: Sequence[str] = ()
    allow_version_mismatch: bool = False


@dataclass(frozen=True)
class _Saved:
    file: Path
    code: Path | None = None  # the folder of modules that was saved with it
    is_skops: bool = False


def load_model(path: Path, loading: Loading) -> Any:
    for name in loading.imports:
        import_definitions(name)
    saved, form = _in_mlflow_folder(path) if path.is_dir() else _Saved(path), None
    try:
        form = _format(saved)
        _check_memory(saved.file, form)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            if not loading.allow_version_mismatch:
                warnings.simplefilter("error", InconsistentVersionWarning)
            if form in NATIVE:
                return NATIVE[form](saved.file)
            return _load_skops(saved, loading.trust) if form == "skops" else _load_pickle(saved)
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise explained(saved.file, error, is_pickle=form in ("pickle", None)) from error


def _format(saved: _Saved) -> Format:
    with saved.file.open("rb") as file:
        start = file.read(400)
    if plain := next((form for pattern, form in BY_START.items() if re.match(pattern, start)), None):
        return plain
    _, dot, extension = PACKED.sub("", saved.file.name.lower(), count=1).rpartition(".")
    if dot and extension in OTHER_TOOLS:
        raise InputError(f"{saved.file.name} is not supported. Give a joblib, pickle, skops or booster file.")
    promised = "skops" if saved.is_skops else BY_EXTENSION.get(extension) if dot else None
    if promised is None:
        return "pickle"
    with unpacked(saved.file) as file:
        if PICKLE_START.match(file.read(100)):
            raise InputError(
                f"{saved.file.name} is given as a file that runs no code, but is damaged or holds a pickle, which "
                "would. If you trust its source, give the file itself, under a name that ends in .pkl."
            )
    return promised


def _check_memory(path: Path, form: Format) -> None:
    remedy = "Give a smaller model"
    memory.require(path.name, path.stat().st_size, remedy)
    if form == "skops":
        with zipfile.ZipFile(path) as archive:
            memory.require(path.name, sum(part.file_size for part in archive.infolist()), remedy)
    elif form == "pickle":
        with unpacked(path) as file:
            while file.read(BLOCK):
                memory.require(path.name, file.tell(), remedy)


def _load_pickle(saved: _Saved) -> Any:
    with importable(saved.code) if saved.code else nullcontext():
        return joblib.load(saved.file)


def _load_skops(saved: _Saved, trust: Sequence[str]) -> Any:
    from skops import io

    needed = io.get_untrusted_types(file=saved.file)
    trusted = {name.strip() for names in trust for name in names.split(",")}
    if untrusted := [name for name in needed if name not in trusted]:
        raise InputError(
            f"{saved.file.name} holds types that skops does not trust: {listed(untrusted, 50)}. "
            f"If you trust the file's source, add --trust {','.join(untrusted)}"
        )
    # The folder's code runs only if the user has trusted a type that it defines.
    homes = {name.partition(".")[0] for name in needed}
    code = saved.code if saved.code and homes & {module.stem for module in saved.code.iterdir()} else None
    with importable(code) if code else nullcontext():
        return io.load(saved.file, trusted=needed)


def _in_mlflow_folder(folder: Path) -> _Saved:
    import yaml

    try:
        flavors = yaml.safe_load((folder / "MLmodel").read_text(encoding="utf-8"))["flavors"]
        name = next((name for name in MLFLOW_FILES if name in flavors), None)
        if name is None:
            raise InputError(f"{folder} holds MLflow flavors {listed(flavors)}; supported are {listed(MLFLOW_FILES)}.")
        flavor = flavors[name]
        file = folder / flavor[MLFLOW_FILES[name]]
        code = folder / (flavor.get("code") or flavors.get("python_function", {}).get("code") or "code")
    except InputError:
        raise
    except (OSError, ValueError, yaml.YAMLError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{folder} has no readable MLmodel file. Give a model file or an MLflow model folder."
        ) from error
    if not all(part.resolve().is_relative_to(folder.resolve()) for part in (file, code)):
        raise InputError(f"The MLmodel file in {folder} points outside its folder. Give the model file itself.")
    return _Saved(file, code if code.is_dir() else None, flavor.get("serialization_format") == "skops")

"""The boosters' own file formats. None of them runs code as it loads."""

import json
import re
from pathlib import Path
from typing import Any

LIGHTGBM_END = "\nend of parameters"
UBJSON_END = re.compile(rb"version\[.*\}\Z", re.DOTALL)
TREE_SIZES = re.compile(r"^tree_sizes=(.*)\n", re.MULTILINE)


def load_lightgbm(path: Path) -> Any:
    text = path.read_text(encoding="utf-8-sig")
    _check_lightgbm(text)
    import lightgbm

    # Given the trees' sizes, LightGBM reads them in threads, where a fault aborts the process.
    booster = lightgbm.Booster(model_str=TREE_SIZES.sub("", text, count=1))
    if not booster.params and hasattr(booster, "_get_loaded_param"):  # 4.4 reads its settings only from a path
        booster.params = booster._get_loaded_param()
    return booster


def _check_lightgbm(text: str) -> None:
    """LightGBM itself would take a file that has lost its settings or its categories, or crash on it."""
    _, found, rest = text.partition(LIGHTGBM_END)
    if not found or "\nend of trees" not in text:
        raise EOFError("it is cut off, or was not written by LightGBM's save_model")
    if (sizes := TREE_SIZES.search(text)) and len(sizes[1].split()) != text.count("\nTree="):
        raise ValueError("some of its trees are missing")
    if rest.strip():
        try:
            json.loads(rest.strip().partition("pandas_categorical:")[2])
        except ValueError as error:
            raise EOFError("it is cut off in its list of categories") from error


def load_xgboost(path: Path) -> Any:
    content = path.read_bytes()
    # XGBoost reads past the end of a file that is cut off, and may abort.
    if re.match(rb"\{[LliIU]", content):
        if not UBJSON_END.search(content[-100:]):
            raise EOFError("it is cut off")
    elif content.lstrip().startswith(b"{") or len(content) < 100:
        _check_json(content)
    import xgboost

    return xgboost.Booster(model_file=bytearray(content))


def load_catboost(path: Path) -> Any:
    with path.open("rb") as file:
        is_json = file.read(100).lstrip().startswith(b"{")
    if is_json:
        _check_json(path.read_bytes())
    import catboost

    return catboost.CatBoost().load_model(str(path), format="json" if is_json else "cbm")


def _check_json(content: bytes) -> None:
    """The libraries' own readers may crash where it breaks off."""
    json.loads(content, object_hook=lambda _: None)

"""Fingerprints of files and models."""

import hashlib
import io
import logging
from pathlib import Path
from typing import Any


def file_sha256(path: Path) -> str:
    """Of a file's bytes, or of the names and bytes of all the files in a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
        listing = "".join(f"{file.relative_to(path).as_posix()} {file_sha256(file)}\n" for file in files)
        return hashlib.sha256(listing.encode()).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def model_sha256(estimator: Any) -> str | None:
    """Of the bytes that `joblib.dump` writes, so that the model's file can be checked later without loading it."""
    import joblib

    buffer = io.BytesIO()
    try:
        joblib.dump(estimator, buffer)
    except Exception:  # any object with `predict` is welcome, and not all can be saved
        logging.getLogger(__name__).debug("The model has no hash, because it cannot be saved.", exc_info=True)
        return None
    return hashlib.sha256(buffer.getbuffer()).hexdigest()

"""A logo as a data URI, so that it travels inside the report."""

import base64
from pathlib import Path

from reportgen.errors import InputError

TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".svg": "svg+xml"}
MOST_BYTES = 500_000


def logo_uri(logo: Path | str | None) -> str | None:
    if logo is None:
        return None
    path = Path(logo)
    if path.suffix.lower() not in TYPES or not path.is_file() or not 0 < path.stat().st_size <= MOST_BYTES:
        raise InputError(f"The logo {path} must be a PNG, JPEG or SVG file of at most {MOST_BYTES // 1000} KB.")
    return f"data:image/{TYPES[path.suffix.lower()]};base64,{base64.b64encode(path.read_bytes()).decode()}"

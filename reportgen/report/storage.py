"""Reading a saved report back, from its JSON or from the copy inside its HTML."""

import json
import re
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from reportgen.errors import InputError, first_line
from reportgen.report.document import FORMAT, Report
from reportgen.report.migration import migrated

EMBEDDED = re.compile(rb'<script type="application/json" id="reportgen-data">(.*?)</script>', re.DOTALL)
Loaded = TypeVar("Loaded", bound=Report)


def load(path: Path, kind: type[Loaded]) -> Loaded:
    if path.suffix.lower() not in {".json", ".html", ".htm"}:
        raise InputError(f"{path.name} is not a saved report: give its .json or .html file.")
    try:
        content = path.read_bytes()
        embedded = EMBEDDED.search(content) if path.suffix.lower() != ".json" else None
        data = json.loads(embedded[1] if embedded else content)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is damaged or is not a reportgen report: it holds no readable data.") from error
    version = data.get("format") if isinstance(data, dict) else None
    if not isinstance(version, int):
        raise InputError(f"{path.name} is not a reportgen report: it has no format number.")
    if version > FORMAT:
        raise InputError(
            f"{path.name} is in format {version} and this version reads up to {FORMAT}: upgrade reportgen."
        )
    try:
        data = migrated(data)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"{path.name} is damaged ({first_line(error)}). Use another copy.") from error
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"])) or "its top level"
        raise InputError(f"{path.name} is damaged at {place} ({fault['msg']}). Use another copy.") from error

"""Reading a saved report back, from its JSON or from the copy inside its HTML or PDF."""

import hashlib
import io
import json
import logging
import re
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from reportgen import memory
from reportgen.errors import InputError, first_line
from reportgen.languages import checked_language
from reportgen.report import seal
from reportgen.report.document import FORMAT, Report
from reportgen.report.migration import migrated

EMBEDDED = re.compile(rb'<script type="application/json" id="reportgen-data">(.*?)</script>', re.DOTALL)
Loaded = TypeVar("Loaded", bound=Report)


def load(path: Path, kind: type[Loaded]) -> Loaded:
    report = _validated(path, kind)
    checked_language(report.language)
    if seal.state(report) == "edited":
        logging.getLogger(__name__).warning("%s was edited after the analysis, so its figures may be wrong.", path.name)
    return report


def read(path: Path) -> Report:
    """For a caller that looks at the seal itself."""
    return _validated(path, Report)


def _validated(path: Path, kind: type[Loaded]) -> Loaded:
    if path.suffix.lower() not in {".json", ".html", ".htm", ".pdf"}:
        raise InputError(f"{path.name} is not a saved report: give its .json, .html or .pdf file.")
    try:
        memory.require(path.name, 2 * path.stat().st_size, "Check that it is a report")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if path.suffix.lower() == ".pdf":
        content = _attachment(content, path.name)
    elif path.suffix.lower() != ".json" and (embedded := EMBEDDED.search(content)):
        content = embedded[1]
    try:
        data = json.loads(content)
        json.dumps(data, ensure_ascii=False).encode()  # JSON can spell half a character, which nothing can write
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path.name} is damaged or is not a reportgen report: it holds no readable data.") from error
    if isinstance(data, dict) and "comparison_format" in data:
        raise InputError(f"{path.name} is a comparison, not a report. Give one of the reports that it compares.")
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


def _attachment(content: bytes, name: str) -> bytes:
    from pypdf import PdfReader
    from pypdf.errors import DependencyError, FileNotDecryptedError

    # It logs each repair that it tries, and the checksum says whether they worked.
    log = logging.getLogger("pypdf")
    level = log.level
    log.setLevel(logging.CRITICAL)
    try:
        attached = PdfReader(io.BytesIO(content)).attachment_list
        found = [(one.content, one.checksum) for one in attached if one.name == "report.json"]
    except (FileNotDecryptedError, DependencyError) as error:  # the second is for want of a cipher
        raise InputError(
            f"{name} is encrypted. Give a copy without a password, or the report's .html or .json."
        ) from error
    except Exception as error:  # a broken file surfaces as nearly any type
        raise InputError(f"{name} is damaged or is no PDF ({first_line(error)}). Use another copy.") from error
    finally:
        log.setLevel(level)
    if not found:
        raise InputError(
            f"{name} has no report attached; slides and printed copies have none. "
            "Give the .pdf, .html or .json that reportgen wrote with -o."
        )
    data, checksum = found[0]
    # pypdf takes a checksum for text whenever its bytes would pass as such.
    if checksum and getattr(checksum, "original_bytes", checksum) != hashlib.md5(data, usedforsecurity=False).digest():
        raise InputError(f"{name} is damaged: its attached report fails its checksum. Use another copy.")
    return data

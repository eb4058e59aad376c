"""Checksums that show whether a report or its page was edited. They have no key: whoever knows how can renew them."""

import hashlib
import json
import re
from typing import Any, Literal, TypeVar

from reportgen.report.document import Report

State = Literal["intact", "edited", "unsealed"]
Sealed = TypeVar("Sealed", bound=Report)
# What `render` may change.
WORDING = ("title", "author", "logo", "labels", "language", "model_version", "purpose")
PAGE_SEAL = re.compile(rb"(.*)<!-- reportgen page SHA-256: ([0-9a-f]{64}) -->\s*", re.DOTALL)


def sealed(report: Sealed) -> Sealed:
    """Only an analysis seals a report, so that rendering an edited one cannot make it pass."""
    return report.model_copy(update={"provenance": report.provenance.model_copy(update={"seal": _checksum(report)})})


def state(report: Report) -> State:
    origin = report.provenance
    # Format 1 had none of these. A later report that has lost its seal still has the others.
    if not (origin.seal or origin.data_columns or report.core or report.ladder):
        return "unsealed"
    return "intact" if origin.seal == _checksum(report) else "edited"


def _checksum(report: Report) -> str:
    left_out: Any = dict.fromkeys(WORDING, True) | {"features": {"__all__": {"description"}}, "provenance": {"seal"}}
    # Without defaults, a key that a later version adds breaks no earlier seal.
    data = report.model_dump_json(exclude=left_out, exclude_defaults=True)
    # Another program may sort the keys, or write 1.0 as 1.
    return hashlib.sha256(json.dumps(json.loads(data, parse_int=float), sort_keys=True).encode()).hexdigest()


def sealed_page(html: str) -> str:
    return f"{html}<!-- reportgen page SHA-256: {_page_checksum(html.encode())} -->\n"


def page_is_intact(content: bytes) -> bool:
    found = PAGE_SEAL.fullmatch(content)
    return found is not None and _page_checksum(found[1]) == found[2].decode()


def _page_checksum(content: bytes) -> str:
    # Git and mail programs change the ends of lines.
    return hashlib.sha256(content.replace(b"\r", b"")).hexdigest()

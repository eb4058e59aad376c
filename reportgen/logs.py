"""The trace that every handled failure leaves."""

import logging

from reportgen.errors import Unavailable

log = logging.getLogger("reportgen")


def log_failure(consequence: str, failure: Unavailable) -> None:
    log.warning("%s: %s%s", consequence, failure.cause, f" ({failure.message})" if failure.message else "")
    if failure.trace:
        log.debug("%s", failure.trace.rstrip())

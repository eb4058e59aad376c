"""A check's typed facts and findings, as the report stores them."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from reportgen.report.results import Check

if TYPE_CHECKING:
    from _typeshed import DataclassInstance


def outcome(
    code: str,
    flagged: bool,
    *,
    serious: bool = False,
    only_noted: bool = False,
    features: Sequence[str] = (),
    facts: "DataclassInstance | None" = None,
    findings: "Sequence[DataclassInstance]" = (),
) -> Check:
    return Check(
        code=code,
        status="passed" if not flagged else "noted" if only_noted else "flagged",
        serious=flagged and serious,
        features=list(features),
        facts=asdict(facts) if facts else {},
        findings=[asdict(finding) for finding in findings],
    )


def skipped(code: str, reason: str) -> Check:
    return Check(code=code, status="skipped", reason=reason)

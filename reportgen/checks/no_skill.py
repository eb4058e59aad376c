"""The model is no better than a constant, or the data shows no signal at all."""

from dataclasses import dataclass
from typing import Literal

from reportgen.checks.outcome import outcome
from reportgen.evidence import Evidence
from reportgen.report.results import Check


@dataclass(frozen=True)
class Facts:
    model_has_skill: bool
    data_has_signal: bool


@dataclass(frozen=True)
class Finding:
    """Why a model that puts the rows in the right order is no closer than a constant."""

    fault: Literal["miscalibrated", "too_extreme", "wrong_level"]


def check(evidence: Evidence) -> Check:
    skill = evidence.skill
    is_close = skill.held_out.low > 0 or (skill.orders_rows and skill.held_out.estimate > 0)
    findings = []
    if skill.orders_rows and not is_close:
        findings = [
            Finding("miscalibrated" if skill.order_suffices else "too_extreme" if skill.tempered > 0 else "wrong_level")
        ]
    facts = Facts(is_close or any(finding.fault != "wrong_level" for finding in findings), evidence.has_shares)
    serious = not (facts.model_has_skill and facts.data_has_signal)
    return outcome("no_skill", serious or not is_close, serious=serious, facts=facts, findings=findings)

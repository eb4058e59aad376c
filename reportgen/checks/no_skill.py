"""The model is no better than a constant, or the data shows no signal at all."""

from dataclasses import dataclass

from reportgen.checks.outcome import outcome
from reportgen.evidence import Evidence
from reportgen.report.results import Check


@dataclass(frozen=True)
class Facts:
    model_has_skill: bool
    data_has_signal: bool


@dataclass(frozen=True)
class WrongLevel:
    """The rows are put in the right order, as by a model whose offset was not given."""

    orders_rows: bool = True


def check(evidence: Evidence) -> Check:
    skill = evidence.skill
    by_order = skill.orders_rows and (skill.order_suffices or skill.held_out.estimate > 0)
    facts = Facts(skill.held_out.low > 0 or by_order, evidence.has_shares)
    findings = [WrongLevel()] if skill.orders_rows and not facts.model_has_skill else []
    flagged = not (facts.model_has_skill and facts.data_has_signal)
    return outcome("no_skill", flagged, serious=True, facts=facts, findings=findings)

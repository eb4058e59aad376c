"""What to do with each variable and group, and with the report as a whole."""

from collections.abc import Collection, Iterable, Mapping

from reportgen.decisions.verdicts import Ruling
from reportgen.evidence import Evidence, VariableEvidence
from reportgen.report.results import Action, Advice, Check, Trust


def needs_investigation(variable: VariableEvidence, evidence: Evidence) -> bool:
    if variable.name in evidence.misread or (
        variable.leak and not evidence.brief.accepts("target_leak", variable.name)
    ):
        return True
    is_leaned_on = variable.identifier and variable.reliance.held_out.low > evidence.margin
    return bool(is_leaned_on and not evidence.brief.accepts("identifier", variable.name))


def action(variable: VariableEvidence, ruling: Ruling, dropped: Collection[str], evidence: Evidence) -> Action:
    """`dropped` is the safe-to-drop list. What a leak hides will be needed once the leak is gone."""
    if variable.name in dropped:
        return "remove"
    if needs_investigation(variable, evidence):
        return "investigate"
    is_hidden = variable.behind_leak and ruling.verdict != "no_effect"
    stays = variable.in_core or variable.name in evidence.brief.kept or is_hidden or not evidence.has_shares
    return "keep" if stays or evidence.misread else "optional"


def group_action(members: Iterable[Action]) -> Action:
    """The most cautious of its members' actions, so that a group goes only if they all can."""
    by_caution: list[Action] = ["investigate", "keep", "optional", "remove"]
    return min(members, key=by_caution.index)


def advice(evidence: Evidence, actions: Collection[Action]) -> Advice:
    if evidence.misread:
        return "fix_input"
    if not evidence.has_shares:
        return "no_evidence"
    if evidence.leaks:
        return "settle_leak"
    return "remove" if "remove" in actions else "retest" if "optional" in actions else "keep_all"


def trust(checks: Mapping[str, Check]) -> Trust:
    if any(check.serious for check in checks.values()):
        return "not_as_it_stands"
    return "with_cautions" if any(check.status == "flagged" for check in checks.values()) else "sound"

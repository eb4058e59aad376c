"""What to do with each variable and group, and with the report as a whole."""

from collections.abc import Collection, Iterable, Mapping

from reportgen.decisions.verdicts import Ruling
from reportgen.evidence import Evidence, VariableEvidence
from reportgen.report.results import Action, Advice, Check, Trust


def needs_investigation(variable: VariableEvidence, margin: float) -> bool:
    return bool(variable.leak or (variable.identifier and variable.reliance.held_out.low > margin))


def action(variable: VariableEvidence, ruling: Ruling, dropped: Collection[str], margin: float) -> Action:
    """`dropped` holds the columns on the safe-to-drop list."""
    if variable.columns[0] in dropped:
        return "remove"
    if needs_investigation(variable, margin):
        return "investigate"
    return "optional" if ruling.verdict == "no_effect" else "keep"


def group_action(members: Iterable[Action]) -> Action:
    """The most cautious of its members' actions, so that a group goes only if they all can."""
    by_caution: list[Action] = ["investigate", "keep", "optional", "remove"]
    return min(members, key=by_caution.index)


def advice(evidence: Evidence, actions: Collection[Action]) -> Advice:
    if not evidence.has_shares:
        return "no_evidence"
    if any(one.leak for one in evidence.variables.values()):
        return "settle_leak"
    return "remove" if "remove" in actions else "retest" if "optional" in actions else "keep_all"


def trust(checks: Mapping[str, Check]) -> Trust:
    if any(check.serious for check in checks.values()):
        return "not_as_it_stands"
    return "with_cautions" if any(check.status == "flagged" for check in checks.values()) else "sound"

"""One verdict a variable."""

from dataclasses import dataclass

from reportgen.evidence import SHUFFLE_MULTIPLE, Evidence, GroupEvidence, Share, VariableEvidence
from reportgen.report.results import OpenReason, Verdict

# These two define the verdicts and are not tuned; docs/diagnostics.md states them.
LARGE_SHARE = 0.05
STAND_IN_RATIO = 2
# How many times its held-out reliance a memorised variable has on training rows. Checked on the demo's noise columns.
MEMORISED_RATIO = 4


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    confirmed: bool
    open_reason: OpenReason | None = None


def decide(variable: VariableEvidence, evidence: Evidence) -> Ruling:
    """The first rule that holds decides."""
    own, stand_in, margin = variable.own, variable.stand_in, evidence.negligible
    if not evidence.has_shares:
        return Ruling("below_noise", False, "no_skill")
    large = own.confirmed and (own.estimate >= LARGE_SHARE or own.harmed_class is not None)
    if stand_in.confirmed and stand_in.estimate > STAND_IN_RATIO * own.estimate and not large:
        return Ruling("absorbed", own.confirmed)
    if large or (own.confirmed and own.estimate > margin and clears_noise(variable, evidence)):
        return Ruling("matters", True)
    if own.confirmed:
        return Ruling("below_noise", True)
    if reason := _open_reason(variable, evidence):
        return Ruling("below_noise", False, reason)
    return Ruling("no_effect", False)


def _open_reason(variable: VariableEvidence, evidence: Evidence) -> OpenReason | None:
    """Why finding no effect does not show that there is none."""
    margin, reliance = evidence.negligible, variable.reliance.held_out
    if variable.is_text and not variable.reliance.is_used:
        return "unreadable"  # a model that ignores the text has not looked for an effect in it
    if not variable.is_text and not evidence.learner_has_skill:
        return "few_rows"
    if variable.behind_leak and variable.stand_in.high >= margin:
        return "behind_leak"
    if variable.confounded_with_units:
        return "names_units"
    if variable.doubt:
        return variable.doubt
    if not (variable.own.is_negligible(margin) and variable.stand_in.is_negligible(margin)):
        return "few_rows"
    is_relied_on = reliance.low > margin or (reliance.confirmed and reliance.estimate > SHUFFLE_MULTIPLE * margin)
    return "model_disagrees" if is_relied_on else None


def is_only_needed_by_a_class(variable: VariableEvidence) -> bool:
    """Its share of the whole would not make it matter, but one class depends on it."""
    return variable.own.confirmed and variable.own.harmed_class is not None and variable.own.estimate < LARGE_SHARE


def clears_noise(variable: VariableEvidence, evidence: Evidence) -> bool:
    return variable.reliance.held_out.low > evidence.noise_floor


def is_memorised(variable: VariableEvidence, margin: float) -> bool:
    """Whether the variable clearly counts on training rows, and not on unseen ones."""
    seen, unseen = variable.reliance.training, variable.reliance.held_out
    if seen is None:
        return False
    return seen.low > max(margin, unseen.high) and unseen.low <= 0 and seen.estimate > MEMORISED_RATIO * unseen.estimate


def holds_information(group: GroupEvidence, evidence: Evidence) -> bool:
    by_member = any(evidence.variables[member].stand_in.confirmed for member in group.members)
    return group.share.confirmed or (group.share.estimate > evidence.negligible and by_member)


def telling_share(variable: VariableEvidence, ruling: Ruling) -> Share:
    """The share that says what a variable is worth: an absorbed one's own share is near nothing."""
    return variable.stand_in if ruling.verdict == "absorbed" else variable.own


def worth(variable: VariableEvidence, ruling: Ruling) -> float:
    """What a variable is worth once noise earns nothing and copies no longer split their credit."""
    return telling_share(variable, ruling).estimate if ruling.confirmed or ruling.verdict == "absorbed" else 0.0

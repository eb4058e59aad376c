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
    confirmed: bool  # as adding something to the core, or to all other variables
    open_reason: OpenReason | None = None


def decide(variable: VariableEvidence, evidence: Evidence) -> Ruling:
    """The first rule that holds decides."""
    if not evidence.has_shares or not variable.placed:
        return Ruling("below_noise", False, "no_skill")
    placed, adds, margin = variable.placed, variable.adds, evidence.negligible
    confirmed = variable.own.confirmed or (adds.confirmed and (variable.in_core or not variable.doubt))
    # Few units can leave a large share unconfirmed, though what it tells alone is certain and nothing else carries it.
    leads = (
        placed.part
        and placed.alone.confirmed
        and not placed.carriers
        and min(placed.part.low, adds.estimate) >= LARGE_SHARE
    )
    confirmed = confirmed or bool(leads)
    large = confirmed and variable.in_core and (adds.estimate >= LARGE_SHARE or adds.harmed_class is not None)
    told = what_it_tells(variable, margin)
    is_carried = placed.carriers and told > STAND_IN_RATIO * adds.estimate and not large
    if placed.substitutes or placed.is_substitute or is_carried:
        return Ruling("absorbed", confirmed)
    stands_clear = placed.part and (placed.part.estimate >= LARGE_SHARE or clears_noise(variable, evidence))
    if large or (confirmed and adds.estimate > margin and stands_clear):
        return Ruling("matters", True)
    if confirmed:
        return Ruling("below_noise", True)
    if reason := open_reason(variable, evidence) or ("few_rows" if told > margin else None):
        return Ruling("below_noise", False, reason)
    return Ruling("no_effect", False)


def what_it_tells(variable: VariableEvidence, margin: float) -> float:
    """The larger of its confirmed shares without its relatives and without any other variable."""
    alone = variable.placed.alone if variable.placed else None
    by_itself = alone.estimate if alone and alone.confirmed and alone.low > margin else 0.0
    return max(by_itself, variable.stand_in.estimate * variable.stand_in.confirmed)


def open_reason(variable: VariableEvidence, evidence: Evidence) -> OpenReason | None:
    """Why finding no effect does not show that there is none."""
    margin, reliance = evidence.negligible, variable.reliance.held_out
    if variable.name in evidence.misread:
        return "input_mismatch"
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
    adds = variable.adds
    return adds.confirmed and adds.harmed_class is not None and adds.estimate < LARGE_SHARE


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


def telling_share(variable: VariableEvidence) -> Share:
    """What a variable is worth once copies no longer split their credit: its part, or what it adds to the core."""
    return variable.placed.part if variable.placed and variable.placed.part else variable.adds


def worth(variable: VariableEvidence, ruling: Ruling) -> float:
    """The same, with nothing for an outsider that is noise or is absorbed."""
    is_real = variable.in_core or (ruling.confirmed and ruling.verdict != "absorbed")
    return telling_share(variable).estimate if is_real else 0.0

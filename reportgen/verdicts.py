"""The rules that turn evidence into one verdict a feature. Pure, and on unrounded numbers."""

from dataclasses import dataclass

from reportgen.report.results import OpenReason, Verdict

LARGE_SHARE = 0.05


@dataclass(frozen=True)
class Effect:
    share: float
    high: float
    confirmed: bool


@dataclass(frozen=True)
class Evidence:
    own: Effect
    stand_in: Effect
    reliance_low: float  # the lower end of the model's held-out reliance, as a share
    clears_noise: bool
    doubt: OpenReason | None = None  # why finding nothing would prove nothing


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    confirmed: bool
    open_reason: OpenReason | None = None


def decide(evidence: Evidence, margin: float) -> Decision:
    own, stand_in = evidence.own, evidence.stand_in
    if evidence.doubt == "no_skill":
        return Decision("below_noise", False, "no_skill")
    large = own.confirmed and own.share >= LARGE_SHARE
    if stand_in.confirmed and stand_in.share > 2 * own.share and not large:
        return Decision("absorbed", own.confirmed)
    if large or (own.confirmed and own.share > margin and evidence.clears_noise):
        return Decision("matters", True)
    if own.confirmed:
        return Decision("below_noise", True)
    if evidence.doubt:
        return Decision("below_noise", False, evidence.doubt)
    if max(own.high, stand_in.high) >= margin:
        return Decision("below_noise", False, "few_rows")
    if evidence.reliance_low > margin:
        return Decision("below_noise", False, "model_disagrees")
    return Decision("no_effect", False)

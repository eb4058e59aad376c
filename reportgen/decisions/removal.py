"""Which removals to try, and which of those tried is safe."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from reportgen.decisions.verdicts import Ruling, holds_information
from reportgen.evidence import Block, Climb, Evidence, GroupEvidence, RemovalTrial, Share
from reportgen.report.results import KeptBecause, Refit, SafeToDrop, ShownBy

# All only bound the time that refits take.
MOST_TRIES = 4
MANY_IDLE = 20
SHORT_STEP, LONG_STEP = 0.9, 0.8


@dataclass(frozen=True)
class GroupPlan:
    """What to drop so that all of a group's members are left, so that one is, and so that none is."""

    for_all: frozenset[str]
    for_one: frozenset[str]
    for_none: frozenset[str]


def group_plans(evidence: Evidence, rulings: Mapping[str, Ruling], most: int) -> dict[str, GroupPlan]:
    """For the groups that hold most. Refits cost by the column, so many idle ones are left out of them all."""
    chosen = sorted(_informative_groups(evidence), key=lambda group: -group.share.estimate)[:most]
    idle = frozenset(name for name, ruling in rulings.items() if ruling.verdict == "no_effect")
    idle = idle.difference(*(group.members for group in chosen))
    idle = idle if len(idle) >= MANY_IDLE else frozenset()
    return {g.name: GroupPlan(idle, idle.union(g.members) - {g.lead}, idle.union(g.members)) for g in chosen}


def _informative_groups(evidence: Evidence) -> list[GroupEvidence]:
    return [group for group in evidence.groups if len(group.members) > 1 and holds_information(group, evidence)]


def lists_to_try(candidates: Block, at_least: int, information: Callable[[Block], Share], margin: float) -> list[Block]:
    """The longest start of the candidates that a sharp refit could show to be safe, and then the longest that the
    information alone can, and ever shorter ones in case the model objects.
    """
    lists: list[Block] = []
    size = len(candidates)
    while size > at_least and len(lists) < MOST_TRIES:
        lost = information(candidates[:size])
        is_bounded = lost.is_negligible(margin)
        if is_bounded or (not lists and keeps_the_information(lost, margin)):
            lists.append(candidates[:size])
        size = int(size * (LONG_STEP if is_bounded else SHORT_STEP))
    return lists


def keeps_the_information(lost: Share, margin: float) -> bool:
    """A model that was too weak to use some columns does as well without them, so its refit alone proves nothing."""
    return lost.estimate < margin


def shown_safe_by(trial: RemovalTrial, margin: float) -> ShownBy | None:
    """A refit on a few thousand rows is often too noisy to bound so small a loss. It must then at least show none."""
    if not trial.refit or not trial.information or not keeps_the_information(trial.information, margin):
        return None
    lost = trial.refit.lost
    if lost.is_negligible(margin):
        return "refit"
    is_unharmed = (lost.low <= 0 or lost.estimate < margin) and lost.harmed_class is None
    return "information" if is_unharmed and trial.information.is_negligible(margin) else None


def kept_because(trial: RemovalTrial, evidence: Evidence) -> KeptBecause | None:
    """Why a declared group stays although the model shows no loss without it."""
    if evidence.brief.kept.intersection(trial.dropped):
        return "on_request"
    if trial.lost.low > 0 or not trial.information:
        return None
    if shown_safe_by(trial, evidence.negligible):
        return "stands_in" if any(evidence.variables[name].in_core for name in trial.dropped) else None
    return "holds_information" if trial.information.confirmed else None


def safe_to_drop(evidence: Evidence, climb: Climb, before: Mapping[str, float]) -> SafeToDrop:
    """`before` holds the scores of a copy with every column."""
    safe = climb.safe
    dropped = set(safe.dropped if safe else ())
    kept = [name for name in evidence.variables if name not in dropped]
    return SafeToDrop(
        drop=evidence.columns(name for name in evidence.variables if name in dropped),
        keep=evidence.columns(kept),
        held_back=evidence.columns(name for name in kept if name in climb.candidates),
        before=dict(before),
        after=Refit(scores=safe.refit.scores, lost=safe.refit.lost.interval) if safe and safe.refit else None,
        shown_by=shown_safe_by(safe, evidence.negligible) if safe else None,
    )

"""Which removals to try, and which of those tried is safe."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from reportgen.decisions.verdicts import Ruling, holds_information
from reportgen.evidence import Block, Evidence, GroupEvidence, RemovalTrial, Share, VariableEvidence
from reportgen.report.results import Refit, SafeToDrop, ShownBy

# Both only bound the time that refits take.
MOST_TRIES = 4
MANY_IDLE = 20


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
    return [group for group in evidence.groups if holds_information(group, evidence)]


def removable(evidence: Evidence, rulings: Mapping[str, Ruling], verdict: str) -> list[str]:
    """The variables of this verdict that nothing forbids removing, least useful first."""
    if any(one.leak for one in evidence.variables.values()):
        return []  # every judgement has to be made again once the leak is gone
    staying = {group.lead for group in _informative_groups(evidence)}
    staying.update(name for divergence in evidence.divergences for name in divergence.features)
    return [n for n in reversed(evidence.by_usefulness) if rulings[n].verdict == verdict and n not in staying]


def unproven(evidence: Evidence, rulings: Mapping[str, Ruling]) -> list[str]:
    """What the no-effect variables were in effect picked from: also those that only looked a little stronger."""
    return [
        name
        for name, ruling in rulings.items()
        if (ruling.verdict == "no_effect" or ruling.open_reason == "few_rows")
        and not evidence.variables[name].learnable_only
    ]


def is_spare(variable: VariableEvidence, gone: Collection[str], share: Share, margin: float) -> bool:
    """`share` is an absorbed variable's once the relatives in `gone` have been removed."""
    return share.is_negligible(margin) and len(gone) < len(variable.relatives)


def lists_to_try(candidates: Sequence[str]) -> Iterator[Block]:
    """The whole list, and then each time a third less, from its least safe end."""
    size = len(candidates)
    while size:
        yield tuple(candidates[:size])
        size = size * 2 // 3


def keeps_the_information(lost: Share, margin: float) -> bool:
    """A model that was too weak to use some columns does as well without them, so its refit alone proves nothing."""
    return lost.estimate < margin


def shown_safe_by(trial: RemovalTrial, margin: float) -> ShownBy | None:
    """A refit on a few thousand rows is often too noisy to bound so small a loss. It must then at least show none."""
    lost = trial.refit.lost
    if not keeps_the_information(trial.information, margin) or lost.harmed_class is not None:
        return None
    if lost.is_negligible(margin):
        return "refit"
    return "information" if lost.low <= 0 and trial.information.is_negligible(margin) else None


def safe_to_drop(
    evidence: Evidence, candidates: Collection[str], trials: Sequence[RemovalTrial], before: Mapping[str, float]
) -> SafeToDrop:
    """The longest list that is shown to be safe. `before` holds the scores of a copy with every column."""
    safe = next((trial for trial in trials if shown_safe_by(trial, evidence.negligible)), None)
    dropped = set(safe.dropped if safe else ())
    kept = [name for name in evidence.variables if name not in dropped]
    return SafeToDrop(
        drop=evidence.columns(name for name in evidence.variables if name in dropped),
        keep=evidence.columns(kept),
        held_back=evidence.columns(name for name in kept if name in candidates),
        before=dict(before),
        after=Refit(scores=safe.refit.scores, lost=safe.refit.lost.interval) if safe else None,
        shown_by=shown_safe_by(safe, evidence.negligible) if safe else None,
    )

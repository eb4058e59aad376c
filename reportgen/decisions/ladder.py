"""What the order of removal must respect, and which of its rungs to measure."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from reportgen.decisions.actions import needs_investigation
from reportgen.decisions.removal import keeps_the_information
from reportgen.decisions.verdicts import open_reason
from reportgen.evidence import Block, Divergence, Evidence, Preferences, RemovalTrial, VariableEvidence

# These only bound the time that refits take.
SHORTER_RUNGS, LONGER_RUNGS = 4, 4


def _is_unproven(variable: VariableEvidence) -> bool:
    return not (variable.own.confirmed or variable.stand_in.confirmed)


def idle(evidence: Evidence) -> list[str]:
    """Shown to tell nothing, with or without their relatives."""
    return [name for name, one in evidence.variables.items() if _is_unproven(one) and not open_reason(one, evidence)]


def unproven(evidence: Evidence) -> list[str]:
    """What the idle variables were in effect picked from: also those that only looked a little stronger."""
    return [
        name
        for name, one in evidence.variables.items()
        if _is_unproven(one) and open_reason(one, evidence) in (None, "few_rows") and not one.learnable_only
    ]


def spare(evidence: Evidence) -> list[str]:
    """Those that could each go while all others stay."""
    if evidence.withholds_removal:
        return []
    return [
        name
        for name, one in evidence.variables.items()
        if one.own.is_negligible(evidence.negligible)
        and (evidence.learner_has_skill or one.is_text)
        and (not _is_unproven(one) or open_reason(one, evidence) in (None, "few_rows"))
        and not (needs_investigation(one, evidence) or name in evidence.brief.kept)
    ]


def needed(evidence: Evidence) -> list[str]:
    """What the core's rung must hold."""
    return [
        name
        for name, one in evidence.variables.items()
        if name in evidence.brief.kept
        or (one.own.confirmed and (one.own.estimate > evidence.negligible or one.own.harmed_class is not None))
    ]


def only_on_request(evidence: Evidence) -> list[str]:
    """Kept with no effect to show for it. They are on every rung, but are no part of the core."""
    return [name for name, one in evidence.variables.items() if name in evidence.brief.kept and _is_unproven(one)]


def preferences(evidence: Evidence, barred: Sequence[str]) -> Preferences:
    """The reference learner cannot read free text, and so cannot say when a text that counts should go."""
    must_stay = tuple(needed(evidence))
    pinned = tuple(name for name in must_stay if name in evidence.brief.kept or evidence.variables[name].is_text)
    tiers = tuple(idle(evidence)), tuple(spare(evidence))
    return Preferences(barred=tuple(barred), spare=tiers, needed=must_stay, pinned=pinned)


def groups_to_cancel(evidence: Evidence) -> list[Block]:
    """The declared groups that nothing forbids removing, dearest first."""
    staying = {*needed(evidence), *(n for n, one in evidence.variables.items() if needs_investigation(one, evidence))}
    free = [members for members in evidence.brief.groups.values() if staying.isdisjoint(members)]

    def rank(members: Block) -> tuple[float, float]:
        return -evidence.brief.saving(members), max(evidence.variables[name].stand_in.estimate for name in members)

    return [] if evidence.withholds_removal else sorted(free, key=rank)


def with_cheaper_substitutes(
    order: Sequence[str], substitutes: Mapping[str, Sequence[str]], evidence: Evidence, cancelled: Collection[str]
) -> list[str]:
    """A core member changes places with a substitute wherever that leaves more to save."""
    order, n_outside, must_stay = list(order), len(order) - len(substitutes), needed(evidence)
    for member in (name for name in substitutes if name not in must_stay):
        outside = set(order[:n_outside])
        options = [member, *(name for name in substitutes[member] if name in outside and name not in cancelled)]
        savings = [evidence.brief.saving((outside | {member}) - {name}) for name in options]
        here, there = order.index(member), order.index(options[int(np.argmax(savings))])
        order[here], order[there] = order[there], order[here]
    return order


def safest_first(
    outside: Sequence[str], evidence: Evidence, cancelled: Collection[str]
) -> tuple[list[str], int, tuple[Divergence, ...]]:
    """The variables outside the core, starting with the candidates for the safe-to-drop list; and how many those are.

    A copy that comes apart from a core member is no candidate.
    """
    may_go = {*spare(evidence), *cancelled}
    run = [name for name in outside if name in may_go]
    core = set(evidence.variables).difference(outside)
    stand_ins = {name for name in run if name not in cancelled and not _is_unproven(evidence.variables[name])}
    held = tuple(d for d in evidence.divergences if stand_ins & set(d.features) and core & set(d.features))
    first = dict.fromkeys(name for name in run if not any(name in divergence.features for divergence in held))
    return [*first, *(name for name in outside if name not in first)], len(first), held


def shorter_sizes(fewest: int, shortest: int, on_request: int) -> list[int]:
    """Spread out for the chart, and with the fewest that could be the core."""
    spread = on_request + np.geomspace(1, max(shortest - on_request, 1), SHORTER_RUNGS + 1)
    return sorted(size for size in {fewest, *map(round, spread)} if size < shortest)


def core_sizes_to_try(shortest: int, longest: int) -> list[int]:
    """Closer together near the shortest, where the answer most likely lies."""
    parts = np.linspace(0, 1, LONGER_RUNGS + 1) ** 2
    return sorted({int(np.ceil(shortest + part * max(longest - shortest, 0))) for part in parts})


def model_accepts(trial: RemovalTrial, margin: float) -> bool:
    """Whether the refit fails to show that this model needs more."""
    return not trial.refit or (trial.refit.lost.low < margin and trial.refit.lost.harmed_class is None)


def model_is_unharmed(trial: RemovalTrial, margin: float) -> bool:
    return bool(trial.refit and trial.refit.lost.is_negligible(margin))


def seems_safe(trial: RemovalTrial, margin: float) -> bool:
    """By the best estimates of both the learner and the model, unless the learner's is sure and the model's is not."""
    if not trial.information or not keeps_the_information(trial.information, margin):
        return False
    return model_accepts(trial, margin) and (trial.lost.estimate < margin or trial.information.is_negligible(margin))

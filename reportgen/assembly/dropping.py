"""Refits without a group's members, and the list of columns that can all go at once."""

from collections.abc import Collection
from dataclasses import dataclass

from reportgen.assembly.findings import Findings
from reportgen.errors import Unavailable
from reportgen.reliance.refits import Refitted
from reportgen.reliance.retraining import Dropped, Retrained
from reportgen.report.results import GroupRefits, Refit, SafeToDrop
from reportgen.verdicts import Decision

MOST_TRIES = 4
MANY_IDLE = 20


@dataclass(frozen=True)
class GroupTrial:
    """What to drop so that all of a group's members are left, so that one is, and so that none is."""

    for_all: Dropped
    for_one: Dropped
    for_none: Dropped


def group_trials(findings: Findings, decisions: list[Decision]) -> dict[int, GroupTrial]:
    """For the groups that hold most. Refits cost by the column, so many idle ones are left out of them all."""
    groups = findings.information.groups
    informative = sorted(filter(findings.holds_information, range(len(groups))), key=lambda g: -groups[g][1].estimate)
    chosen = {g: groups[g][0].members for g in informative[: findings.problem.settings.work.refit_groups]}
    idle = frozenset(v for v, decision in enumerate(decisions) if decision.verdict == "no_effect").difference(
        *chosen.values()
    )
    idle = idle if len(idle) >= MANY_IDLE else frozenset()
    return {
        g: GroupTrial(idle, idle.union(members) - {findings.best_member(members)}, idle.union(members))
        for g, members in chosen.items()
    }


def group_refits(findings: Findings, retrained: Retrained, trial: GroupTrial) -> GroupRefits:
    return GroupRefits(
        kept=findings.problem.variables[min(trial.for_none - trial.for_one)].name,
        idle_left_out=len(trial.for_all),
        with_all=retrained.without(trial.for_all).scores,
        with_one=_refit(findings, retrained.without(trial.for_one, against=trial.for_all)),
        with_none=_refit(findings, retrained.without(trial.for_none, against=trial.for_all)),
    )


def _refit(findings: Findings, refitted: Refitted) -> Refit:
    return Refit(scores=refitted.scores, lost=refitted.lost.interval(findings.explained))


def drop_candidates(findings: Findings, decisions: list[Decision], unsafe: Collection[str]) -> list[int]:
    """Features with no effect, then spare copies, for as long as the data's information survives. Safest first."""
    information, variables = findings.information, findings.problem.variables
    if information.leaks:  # every judgement has to be made again once the leak is gone
        return []
    allowed = [v for v in reversed(findings.by_usefulness) if variables[v].columns[0] not in unsafe]
    chosen = [v for v in allowed if decisions[v].verdict == "no_effect"]
    keepers = {
        findings.best_member(group.members)
        for g, (group, _) in enumerate(information.groups)
        if findings.holds_information(g)
    }
    spare: list[int] = []
    for variable in allowed:
        found = information.variables[variable]
        if decisions[variable].verdict != "absorbed" or variable in keepers:
            continue
        gone = frozenset(spare).intersection(found.relatives)
        lost = information.learner.loss(frozenset([variable]), gone, found.learnable_only) if gone else found.own
        if lost.high < findings.margin and len(gone) < len(found.relatives):
            spare.append(variable)
    return [v for v in chosen if v not in keepers] + spare


def safe_to_drop(findings: Findings, retrained: Retrained, candidates: list[int]) -> SafeToDrop:
    """Shorten the list from its least safe end until losing all of it at once costs less than the margin.

    A refit on a few thousand rows is often too noisy to show so small a loss. The reference learner, which uses every
    row, may then show that the information is intact, provided that the refit shows no harm.
    """
    if not findings.has_shares:
        raise Unavailable("no_signal")
    before, limit = retrained.without(frozenset()).scores, findings.margin * findings.explained

    def result(dropped: list[int], after: Refit | None, shown_by: str | None) -> SafeToDrop:
        def columns(positions: Collection[int]) -> list[str]:
            return [name for v in sorted(positions) for name in findings.problem.variables[v].columns]

        kept = set(range(len(findings.problem.variables))) - set(dropped)
        lists = {"drop": columns(dropped), "keep": columns(kept), "held_back": columns(kept.intersection(candidates))}
        return SafeToDrop.model_validate({**lists, "before": before, "after": after, "shown_by": shown_by})

    size, tries = len(candidates), 0
    while size and tries < MOST_TRIES:
        dropped = candidates[:size]
        refitted, tries = retrained.without(frozenset(dropped)), tries + 1
        if refitted.lost.high <= limit:
            return result(dropped, _refit(findings, refitted), "refit")
        if refitted.lost.low <= 0:
            measured = findings.information.measured.intersection(dropped)
            if findings.information.learner.loss(measured).high < findings.margin:
                return result(dropped, _refit(findings, refitted), "information")
        size = size * 2 // 3
    return result([], None, None)

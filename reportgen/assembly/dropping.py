"""Refits without a group's members, and the list of columns that can all go at once."""

from collections.abc import Collection

from reportgen.assembly.findings import Findings
from reportgen.errors import Unavailable
from reportgen.reliance.refits import Refitted
from reportgen.reliance.retraining import Dropped, Retrained
from reportgen.report.results import GroupRefits, Refit, SafeToDrop
from reportgen.verdicts import Decision

MOST_TRIES = 4


def groups_to_refit(findings: Findings) -> dict[int, tuple[Dropped, Dropped]]:
    """For the groups that hold most: what to drop so that one member is left, and so that none is."""
    groups = findings.information.groups
    informative = sorted(filter(findings.holds_information, range(len(groups))), key=lambda g: -groups[g][1].estimate)
    members = {g: groups[g][0].members for g in informative[: findings.problem.settings.work.refit_groups]}
    return {g: (frozenset(all_) - {findings.best_member(all_)}, frozenset(all_)) for g, all_ in members.items()}


def group_refits(findings: Findings, retrained: Retrained, spare: Dropped, members: Dropped) -> GroupRefits:
    return GroupRefits(
        kept=findings.problem.variables[min(members - spare)].name,
        with_all=retrained.without(frozenset()).scores,
        with_one=_refit(findings, retrained.without(spare)),
        with_none=_refit(findings, retrained.without(members)),
    )


def _refit(findings: Findings, refitted: Refitted) -> Refit:
    return Refit(scores=refitted.scores, lost=refitted.lost.interval(findings.explained))


def drop_candidates(findings: Findings, decisions: list[Decision], unsafe: Collection[str]) -> list[int]:
    """Features with no effect, then spare copies, for as long as the data's information survives. Safest first."""
    information, variables = findings.information, findings.problem.variables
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
        # What hides behind a suspected leak is needed as soon as the leak is removed.
        if (
            decisions[variable].verdict != "absorbed"
            or variable in keepers
            or information.leaks.keys() & set(found.cover)
        ):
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
        intact = findings.information.learner.loss(frozenset(dropped) & findings.information.measured, learnable=True)
        if intact.low < findings.margin:
            refitted, tries = retrained.without(frozenset(dropped)), tries + 1
            if refitted.lost.high <= limit:
                return result(dropped, _refit(findings, refitted), "refit")
            if intact.high < findings.margin and (refitted.lost.low <= 0 or refitted.lost.value <= limit):
                return result(dropped, _refit(findings, refitted), "information")
        size = size * 2 // 3
    return result([], None, None)

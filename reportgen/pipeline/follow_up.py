"""The measurements that depend on the verdicts: refits without groups, prices asked for, larger leaves and shapes."""

from collections.abc import Mapping
from dataclasses import dataclass

from reportgen.decisions import removal
from reportgen.decisions.verdicts import Ruling, is_memorised, what_it_tells, worth
from reportgen.errors import Unavailable
from reportgen.evidence import Block, Evidence, RemovalTrial
from reportgen.information import Reference
from reportgen.pipeline.joining import Measurements
from reportgen.pipeline.pricing import Pricing
from reportgen.reliance.noise import larger_leaves, larger_leaves_job
from reportgen.report.results import Check, GroupRefits, LargerLeaves, Refit, Shape

MOST_SHAPES = 80


@dataclass(frozen=True)
class FollowUp:
    asked: Mapping[Block, RemovalTrial]  # the declared groups, and the removals that the user named
    group_refits: Mapping[str, GroupRefits | Unavailable]
    larger_leaves: LargerLeaves | Unavailable
    shapes: Mapping[str, Shape | None]


def follow_up(
    measured: Measurements,
    evidence: Evidence,
    rulings: Mapping[str, Ruling],
    checks: Mapping[str, Check],
    reference: Reference,
    pricing: Pricing,
) -> FollowUp:
    problem, diagnostics = measured.problem, measured.diagnostics
    plans = removal.group_plans(evidence, rulings, problem.settings.work.refit_groups)
    asked = (
        [*evidence.brief.groups.values(), *evidence.brief.without]
        if evidence.has_shares and not evidence.misread
        else []
    )
    memorises = checks["overfit"].status in ("flagged", "accepted") or any(
        is_memorised(variable, evidence.margin) for variable in evidence.variables.values()
    )
    leaves = larger_leaves_job(problem, diagnostics.split, diagnostics.noise, memorises)
    (leaves_run,) = pricing.prepare([*asked, *(one for plan in plans.values() for one in vars(plan).values())], leaves)
    return FollowUp(
        asked={dropped: pricing.trial(dropped, to_be_shown=True) for dropped in asked},
        group_refits={name: _group_refits(plan, pricing) for name, plan in plans.items()},
        larger_leaves=larger_leaves(diagnostics.noise, leaves_run, measured.held_out.constant_loss),
        shapes=_shapes(evidence, rulings, reference),
    )


def _group_refits(plan: removal.GroupPlan, pricing: Pricing) -> GroupRefits | Unavailable:
    refits = []
    for dropped in (plan.for_all, plan.for_one, plan.for_none):
        if isinstance(found := pricing.refitted(dropped, against=plan.for_all), Unavailable):
            return found
        refits.append(Refit(scores=found.scores, lost=found.lost.interval))
    (kept,), (with_all, one, none) = plan.for_none - plan.for_one, refits
    return GroupRefits(
        kept=kept, idle_left_out=len(plan.for_all), with_all=with_all.scores, with_one=one, with_none=none
    )


def _shapes(evidence: Evidence, rulings: Mapping[str, Ruling], reference: Reference) -> dict[str, Shape | None]:
    """A member's is beside the rest of the core; an absorbed outsider's is without those that would hide it."""
    outside = [name for name, one in evidence.variables.items() if not one.in_core]
    real = [
        one
        for name, one in evidence.variables.items()
        if (one.in_core or rulings[name].confirmed or rulings[name].verdict == "absorbed")
        and not (one.is_text or one.private)
    ]
    real.sort(key=lambda one: (not one.in_core, -worth(one, rulings[one.name]), -what_it_tells(one, 0)))
    shapes = {}
    for one in real[:MOST_SHAPES]:
        hiding = (
            [*one.relatives, *one.placed.carriers] if one.placed and rulings[one.name].verdict == "absorbed" else []
        )
        shapes[one.name] = reference.shape(one.name, outside if one.in_core else hiding)
    return shapes

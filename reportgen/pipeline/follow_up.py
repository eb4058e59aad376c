"""The measurements that depend on the verdicts: removals, refits without groups, larger leaves and shapes."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import chain, islice

from reportgen.decisions import removal
from reportgen.decisions.verdicts import Ruling, is_memorised, worth
from reportgen.errors import Unavailable
from reportgen.evidence import Block, Evidence, Refitted, RemovalTrial, Share
from reportgen.information import Reference
from reportgen.parallel import Workers
from reportgen.pipeline.joining import Measurements
from reportgen.reliance.noise import larger_leaves, larger_leaves_job
from reportgen.reliance.refits import Copy, RefitScorer, refit_job, run_jobs
from reportgen.report.results import Check, GroupRefits, LargerLeaves, Refit, Shape

MOST_SHAPES = 80
Dropped = frozenset[str]


@dataclass(frozen=True)
class FollowUp:
    candidates: list[str]
    trials: list[RemovalTrial] | Unavailable
    group_refits: Mapping[str, GroupRefits | Unavailable]
    larger_leaves: LargerLeaves | Unavailable
    shapes: Mapping[str, Shape | None]


def follow_up(
    measured: Measurements,
    evidence: Evidence,
    rulings: Mapping[str, Ruling],
    checks: Mapping[str, Check],
    reference: Reference,
    workers: Workers,
) -> FollowUp:
    problem, diagnostics = measured.problem, measured.diagnostics
    plans = removal.group_plans(evidence, rulings, problem.settings.work.refit_groups)
    refittable = not isinstance(diagnostics.whole, Unavailable)
    candidates = _candidates(measured, evidence, rulings, reference) if refittable else []
    lists = _lists(measured, evidence, rulings, candidates, reference)
    first = list(islice(lists, 1))
    memorises = checks["overfit"].status == "flagged" or any(
        is_memorised(variable, evidence.margin) for variable in evidence.variables.values()
    )
    leaves = larger_leaves_job(problem, diagnostics.split, diagnostics.noise, memorises)
    wanted = [
        *(frozenset(names) for names, _ in first),
        *(dropped for plan in plans.values() for dropped in vars(plan).values()),
    ]
    # One batch, the longest jobs first, so that no core is left waiting for one at the end.
    sets = sorted(dict.fromkeys(filter(None, wanted)), key=len) if refittable else []
    jobs = [leaves, *(refit_job(diagnostics.split, dropped) for dropped in sets)]
    leaves_run, *copies = run_jobs(problem, jobs, workers, "Trying removals")
    copy_without = {frozenset[str](): diagnostics.whole, **dict(zip(sets, copies, strict=True))}
    return FollowUp(
        candidates=candidates,
        trials=_trials(measured, evidence, chain(first, lists), copy_without, workers),
        group_refits={name: _group_refits(measured, plan, copy_without) for name, plan in plans.items()},
        larger_leaves=larger_leaves(diagnostics.noise, leaves_run, measured.held_out.constant_loss),
        shapes=_shapes(evidence, rulings, reference),
    )


def _candidates(
    measured: Measurements, evidence: Evidence, rulings: Mapping[str, Ruling], reference: Reference
) -> list[str]:
    """Features with no effect, then spare copies, for as long as the data's information survives. Safest first."""
    spare: list[str] = []
    for name in removal.removable(evidence, rulings, "absorbed"):
        variable = evidence.variables[name]
        gone = [other for other in spare if other in variable.relatives]
        share = measured.rescaled(reference.share(name, gone)) if gone else variable.own
        if removal.is_spare(variable, gone, share, evidence.negligible):
            spare.append(name)
    # Ordered by the refits' training rows alone, so that their test rows can judge the shorter lists fairly.
    idle = reference.weakest_first(removal.removable(evidence, rulings, "no_effect"), measured.diagnostics.split.train)
    return idle + spare


def _lists(
    measured: Measurements,
    evidence: Evidence,
    rulings: Mapping[str, Ruling],
    candidates: list[str],
    reference: Reference,
) -> Iterator[tuple[Block, Share]]:
    """The lists that are worth a refit, longest first, each with the information that it loses."""
    pool = removal.unproven(evidence, rulings)
    for dropped in removal.lists_to_try(candidates):
        lost = measured.rescaled(reference.joint_share(dropped, pool))
        if removal.keeps_the_information(lost, evidence.negligible):
            yield dropped, lost


def _refitted(measured: Measurements, scorer: RefitScorer, copy: Copy) -> Refitted:
    lost = measured.as_share(scorer.extra_loss(copy))
    return Refitted(copy.scores, replace(lost, harmed_class=scorer.harmed_class(copy)))


def _trials(
    measured: Measurements,
    evidence: Evidence,
    lists: Iterable[tuple[Block, Share]],
    copy_without: Mapping[Dropped, Copy | Unavailable],
    workers: Workers,
) -> list[RemovalTrial] | Unavailable:
    """Ever shorter lists, until one is shown to be safe."""
    problem, split, whole = measured.problem, measured.diagnostics.split, measured.diagnostics.whole
    if not evidence.has_shares:
        return Unavailable("no_signal")
    if isinstance(whole, Unavailable):
        return whole
    scorer, trials = RefitScorer(problem, split, whole), []
    for dropped, information in islice(lists, removal.MOST_TRIES):
        copy = copy_without.get(frozenset(dropped)) or run_jobs(problem, [refit_job(split, dropped)], workers)[0]
        if isinstance(copy, Unavailable):
            return copy
        trials.append(RemovalTrial(dropped, _refitted(measured, scorer, copy), information))
        if removal.shown_safe_by(trials[-1], evidence.negligible):
            break
    return trials


def _group_refits(
    measured: Measurements, plan: removal.GroupPlan, copy_without: Mapping[Dropped, Copy | Unavailable]
) -> GroupRefits | Unavailable:
    copies = []
    for dropped in (frozenset[str](), plan.for_all, plan.for_one, plan.for_none):
        if isinstance(copy := copy_without[dropped], Unavailable):
            return copy
        copies.append(copy)
    _, with_all, *reduced = copies
    scorer = RefitScorer(measured.problem, measured.diagnostics.split, with_all)
    one, none = (Refit(scores=c.scores, lost=_refitted(measured, scorer, c).lost.interval) for c in reduced)
    (kept,) = plan.for_none - plan.for_one
    return GroupRefits(
        kept=kept, idle_left_out=len(plan.for_all), with_all=with_all.scores, with_one=one, with_none=none
    )


def _shapes(evidence: Evidence, rulings: Mapping[str, Ruling], reference: Reference) -> dict[str, Shape | None]:
    worths = {name: worth(variable, rulings[name]) for name, variable in evidence.variables.items()}
    leading = [evidence.variables[name] for name in sorted(worths, key=lambda name: -worths[name])[:MOST_SHAPES]]
    return {
        one.name: reference.shape(one.name, among_relatives=rulings[one.name].verdict == "absorbed")
        for one in leading
        if worths[one.name] > 0 and not one.is_text and not one.private
    }

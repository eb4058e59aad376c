"""Evidence and decisions, copied into a Report. Nothing is measured here, and no rule is written here."""

from collections.abc import Mapping

from reportgen.decisions import actions
from reportgen.decisions.removal import kept_because, safe_to_drop, shown_safe_by
from reportgen.decisions.verdicts import Ruling, holds_information
from reportgen.documents import Report
from reportgen.errors import Unavailable, available
from reportgen.evidence import Climb, Evidence, GroupEvidence, RemovalTrial
from reportgen.logs import log_failure
from reportgen.pipeline import summary
from reportgen.pipeline.features import features
from reportgen.pipeline.follow_up import FollowUp
from reportgen.pipeline.joining import Measurements
from reportgen.pipeline.masking import masked
from reportgen.report.results import Action, Check, Group, Ladder, Member, Price, Provenance, Removal, Rung, Shap
from reportgen.report.seal import sealed


def assemble(
    measured: Measurements,
    evidence: Evidence,
    rulings: Mapping[str, Ruling],
    checks: Mapping[str, Check],
    ladder: Climb | None,
    further: FollowUp,
    origin: Provenance,
    logo: str | None,
) -> Report:
    settings, diagnostics = measured.problem.settings, measured.diagnostics
    whole, noise, shap = available(diagnostics.whole), available(diagnostics.noise), available(diagnostics.shap)
    dropped = set(ladder.safe.dropped if ladder and ladder.safe else ())
    action_of = {
        name: actions.action(one, rulings[name], dropped, evidence) for name, one in evidence.variables.items()
    }
    skipped = _skipped(measured, evidence, further)
    report = Report(
        title=settings.title,
        author=settings.author,
        model_version=settings.model_version,
        purpose=settings.purpose,
        language=settings.language or "en",
        logo=logo,
        labels=dict(evidence.brief.labels),
        currency=evidence.brief.currency,
        margin=settings.margin,
        negligible=evidence.negligible,
        study=summary.study(measured, evidence),
        advice=actions.advice(evidence, set(action_of.values())),
        trust=actions.trust(checks),
        features=features(measured, evidence, rulings, action_of, further.shapes),
        core=_core(evidence),
        ladder=_ladder(evidence, ladder, whole.scores if whole else None) if ladder else None,
        removals=[
            Removal(without=list(names), price=_price(further.asked[names], evidence))
            for names in evidence.brief.without
            if names in further.asked
        ],
        groups=[_group(group, measured, evidence, action_of, further) for group in evidence.groups],
        correlation=summary.correlation(measured.information, evidence.groups),
        scores=summary.scores(measured),
        noise_floor=noise.floor if noise else None,
        larger_leaves=available(further.larger_leaves),
        shap=Shap(rows=shap.rows, trees=shap.trees) if shap else None,
        safe_to_drop=safe_to_drop(evidence, ladder, whole.scores) if ladder and whole else None,
        checks=list(checks.values()),
        skipped={section: why.reason for section, why in skipped.items()},
        causes={section: why.cause for section, why in skipped.items() if why.cause},
        notes=summary.notes(measured),
        provenance=origin,
    )
    return sealed(masked(report, evidence))


def _skipped(measured: Measurements, evidence: Evidence, further: FollowUp) -> dict[str, Unavailable]:
    diagnostics = measured.diagnostics
    results = {
        "noise_floor": diagnostics.noise,
        "built_in": diagnostics.built_in,
        "shap": diagnostics.shap,
        "group_refits": next((one for one in further.group_refits.values() if isinstance(one, Unavailable)), None),
        "safe_to_drop": diagnostics.whole if evidence.has_shares else Unavailable("no_signal"),
        "training_rows": measured.training
        or Unavailable("no_real_rows" if measured.problem.n_training else "no_training_rows"),
        "larger_leaves": further.larger_leaves,
    }
    skipped = {section: result for section, result in results.items() if isinstance(result, Unavailable)}
    for failure in {why.message: why for why in skipped.values() if why.cause}.values():
        sections = [section for section, why in skipped.items() if why.message == failure.message]
        log_failure(f"Skipped {', '.join(sections)}", failure)
    return skipped


def _core(evidence: Evidence) -> list[Member]:
    members = [
        Member(
            name=name,
            part=one.placed.part.interval,
            substitutes=list(one.placed.substitutes),
            judged_without=list(one.placed.judged_without),
        )
        for name, one in evidence.variables.items()
        if one.placed and one.placed.part
    ]
    return sorted(members, key=lambda member: -member.part.estimate)


def _price(trial: RemovalTrial, evidence: Evidence) -> Price:
    return Price(
        lost=trial.lost.interval,
        scores=trial.refit.scores if trial.refit else None,
        shown_by=shown_safe_by(trial, evidence.negligible),
        saving=evidence.brief.saving(trial.dropped) if evidence.brief.has_costs else None,
    )


def _ladder(evidence: Evidence, ladder: Climb, before: dict[str, float] | None) -> Ladder:
    rungs = [Rung(kept=len(ladder.order) - len(one.dropped), price=_price(one, evidence)) for one in ladder.rungs]
    return Ladder(order=list(ladder.order), core_size=ladder.core_size, before=before, rungs=rungs)


def _group(
    group: GroupEvidence, measured: Measurements, evidence: Evidence, action_of: Mapping[str, Action], further: FollowUp
) -> Group:
    metrics = {name: fall.interval() for name, fall in measured.held_out.falls[group.members].items()}
    shap = available(measured.diagnostics.shap)
    asked = further.asked.get(group.members) if group.declared_as is not None else None
    action = actions.group_action(action_of[member] for member in group.members)
    return Group(
        name=group.name,
        members=list(group.members),
        lead=group.lead,
        action=action,
        declared=group.declared_as is not None,
        sensitive_to_threshold=group.sensitive_to_threshold,
        holds_information=holds_information(group, evidence),
        share=group.share.interval if evidence.has_shares else None,
        importance=metrics[measured.problem.scoring],
        metrics=metrics,
        shap=shap.mean(group.members) if shap else None,
        refits=available(further.group_refits.get(group.name)),
        price=_price(asked, evidence) if asked else None,
        kept_because=kept_because(asked, evidence) if asked and action in ("keep", "optional") else None,
    )

"""Each feature's entry in the report."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from reportgen.arrays import Array
from reportgen.assembly.findings import Findings
from reportgen.information.shapes import FEWEST_ROWS
from reportgen.reliance.attribution import ShapSummary
from reportgen.report.results import Feature, Move, NoiseFloor, Relative, Retraining
from reportgen.verdicts import Decision

MANY_VALUES = 20
NEARLY = 0.7
MOST_RELATIVES = 12
MOST_SHAPES = 80


@dataclass(frozen=True)
class Extras:
    """The diagnostics that not every model allows."""

    built_in: dict[str, Array]
    noise_floor: NoiseFloor | None
    retraining: list[Retraining] | None
    shap: ShapSummary | None


def _ranks(values: Array) -> Array:
    return 1 + np.argsort(np.argsort(-values, kind="stable"))


def _corrected_worth(findings: Findings, decisions: list[Decision]) -> Array:
    """What each variable is worth once noise earns nothing and copies no longer split their credit."""
    worth = np.zeros(len(decisions))
    for position, decision in enumerate(decisions):
        own, stand_in = findings.shares(position)
        worth[position] = (
            stand_in.estimate if decision.verdict == "absorbed" else own.estimate if decision.confirmed else 0
        )
    return worth


def _moves(findings: Findings, decisions: list[Decision], bars: Array, kind: str) -> dict[int, Move]:
    """The variables that the built-in chart clearly overrates or underrates, and why."""
    worth = _corrected_worth(findings, decisions)
    shares = [findings.shares(v)[decision.verdict == "absorbed"] for v, decision in enumerate(decisions)]
    highs, lows = np.array([s.high for s in shares]), np.array([s.low for s in shares]) * (worth > 0)
    clearly_less = highs[:, None] < lows
    overtakes = clearly_less & (bars[:, None] > bars)
    rivals = clearly_less & (bars[:, None] > NEARLY * bars)
    has_many = np.array([len(values.levels) >= MANY_VALUES for values in findings.information.values])
    has_many &= kind != "coefficient"
    built_in_rank, corrected_rank = _ranks(bars), 1 + (worth[:, None] < worth).sum(axis=1)
    moves = {}
    for v, decision in enumerate(decisions):
        overtaken = overtakes[:, v].any() and corrected_rank[v] < built_in_rank[v]
        if decision.verdict == "absorbed" and (overtaken or bars[v] < lows[v] / 2):
            cause, overrated = "split_credit", False
        elif overtaken:
            cause, overrated = "few_values" if not has_many[v] and has_many[overtakes[:, v]].any() else "other", False
        elif not worth[v] and rivals[v].any() and bars[v] > highs[v] + findings.margin:
            cause, overrated = "many_values" if has_many[v] else "other", True
        else:
            continue
        ranks = {"built_in_rank": int(built_in_rank[v]), "corrected_rank": int(corrected_rank[v])}
        moves[v] = Move.model_validate({**ranks, "cause": cause, "overrated": overrated})
    return moves


def features(findings: Findings, decisions: list[Decision], extras: Extras, private: Collection[int]) -> list[Feature]:
    """One entry a column. `private` variables are identifiers, whose values no report shows."""
    information, problem = findings.information, findings.problem
    names = [variable.name for variable in problem.variables]
    group_of = {
        v: name
        for (group, _), name in zip(information.groups, findings.group_names, strict=True)
        for v in group.members
    }
    kind, bars = next(iter(extras.built_in.items()), ("", None))
    moves = _moves(findings, decisions, bars, kind) if bars is not None and findings.has_shares else {}
    floor = extras.noise_floor
    worth = _corrected_worth(findings, decisions)
    shaped = {
        int(v)
        for v in np.argsort(-worth, kind="stable")[:MOST_SHAPES]
        if worth[v] > 0 and not findings.is_unreadable(v)
    }
    common_classes = np.flatnonzero(np.bincount(problem.rows.strata) >= FEWEST_ROWS)
    entries = []
    for v, (variable, decision, found) in enumerate(
        zip(problem.variables, decisions, information.variables, strict=True)
    ):
        own, stand_in = findings.shares(v) if findings.has_shares else (None, None)
        absorbed = decision.verdict == "absorbed"
        metrics = {name: fall.interval() for name, fall in findings.held_out.falls[v].items()}
        by_class = findings.held_out.by_class
        entry = Feature(
            name=variable.name,
            variable=variable.name,
            kind=variable.kind,
            distinct=len(information.values[v].levels),
            verdict=decision.verdict,
            confirmed=decision.confirmed,
            absorbed_by=[name for other in found.cover for name in problem.variables[other].columns]
            if absorbed
            else [],
            share=own,
            stand_in_share=stand_in,
            rows_needed=information.rows_needed(v, findings.margin)
            if decision.open_reason == "few_rows" and information.has_skill
            else None,
            open_reason=decision.open_reason,
            evidence="model" if findings.is_unreadable(v) else "data",
            learnable_only=found.learnable_only,
            relatives=[
                Relative(name=names[o], correlation=information.correlation[v, o])
                for o in found.relatives[:MOST_RELATIVES]
            ],
            interacts_with=[names[other] for other in found.partners] if worth[v] > 0 else [],
            group=group_of.get(v),
            shape=information.shape(v, absorbed, problem.class_names) if v in shaped and v not in private else None,
            importance=metrics[findings.scoring],
            indistinguishable_from_zero=metrics[findings.scoring].holds_zero,
            clears_noise=findings.clears_noise(v, floor.held_out[findings.loss] if floor else 0),
            metrics=metrics,
            per_class={problem.class_names[c]: by_class[v][c] for c in common_classes} if by_class else {},
            training_importance=findings.training.falls[v][findings.scoring].interval() if findings.training else None,
            memorised=findings.is_memorised(v),
            built_in={name: values[v] for name, values in extras.built_in.items()},
            hidden_by_built_in=bool(
                worth[v] > 0 and bars is not None and floor and bars[v] <= 1.25 * floor.built_in.get(kind, -1)
            ),
            move=moves.get(v),
            retraining=extras.retraining[v] if extras.retraining else None,
            shap=extras.shap.means[v] if extras.shap else None,
        )
        entries += [entry.model_copy(update={"name": column}) for column in variable.columns]
    return entries

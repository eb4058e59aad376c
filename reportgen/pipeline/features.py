"""Each feature's entry in the report."""

from collections.abc import Mapping
from itertools import islice

import numpy as np

from reportgen.decisions.ranking import hidden_by_built_in, misjudged
from reportgen.decisions.verdicts import Ruling, clears_noise, is_memorised, is_only_needed_by_a_class, worth
from reportgen.errors import available
from reportgen.evidence import Evidence
from reportgen.options import FEWEST_ROWS_SHOWN
from reportgen.pipeline.joining import Measurements
from reportgen.report.results import Action, Feature, Relative, Shape

MOST_RELATIVES = 12


def features(
    measured: Measurements,
    evidence: Evidence,
    rulings: Mapping[str, Ruling],
    action_of: Mapping[str, Action],
    shapes: Mapping[str, Shape | None],
) -> list[Feature]:
    """One entry a column."""
    problem, held_out, training = measured.problem, measured.held_out, measured.training
    built_in = available(measured.diagnostics.built_in) or {}
    noise, shap = available(measured.diagnostics.noise), available(measured.diagnostics.shap)
    kind = next(iter(built_in), None)
    moves = misjudged(evidence, rulings, built_in[kind], kind) if kind and evidence.has_shares else {}
    noise_bar = noise.floor.built_in.get(kind) if noise and kind else None
    longest = max(built_in[kind].values()) if kind else 0.0
    brief = evidence.brief
    group_of = {member: group.name for group in evidence.groups for member in group.members}
    common_classes = np.flatnonzero(np.bincount(problem.rows.strata) >= FEWEST_ROWS_SHOWN)
    entries = []
    for name, variable in evidence.variables.items():
        ruling, block, placed = rulings[name], (name,), variable.placed
        real_worth = worth(variable, ruling)
        adds_something = real_worth > 0 and (ruling.verdict != "absorbed" or bool(placed and placed.substitutes))
        metrics = {score: fall.interval() for score, fall in held_out.falls[block].items()}
        by_class = held_out.by_class.get(block)
        entry = Feature(
            name=name,
            variable=name,
            kind=variable.kind,
            distinct=variable.distinct,
            verdict=ruling.verdict,
            confirmed=variable.own.confirmed and evidence.has_shares,
            action=action_of[name],
            absorbed_by=evidence.columns(placed.substitutes or placed.carriers)
            if placed and ruling.verdict == "absorbed"
            else [],
            share=variable.own.interval if evidence.has_shares else None,
            stand_in_share=variable.stand_in.interval if evidence.has_shares else None,
            rows_needed=variable.rows_needed if ruling.open_reason == "few_rows" else None,
            open_reason=ruling.open_reason,
            significant_alone=bool(ruling.open_reason) and variable.own.significant_alone,
            direction=variable.direction if ruling.open_reason and evidence.has_shares else None,
            highest_level=variable.highest_level if ruling.open_reason and evidence.has_shares else None,
            needed_for_class=variable.adds.harmed_class if is_only_needed_by_a_class(variable) else None,
            evidence="model" if variable.is_text else "data",
            learnable_only=variable.learnable_only,
            relatives=[
                Relative(name=other, correlation=correlation)
                for other, correlation in islice(variable.relatives.items(), MOST_RELATIVES)
            ],
            interacts_with=[
                other for other in variable.partners if adds_something and evidence.variables[other].in_core
            ],
            group=group_of.get(name),
            shape=shapes.get(name),
            importance=metrics[problem.scoring],
            indistinguishable_from_zero=metrics[problem.scoring].holds_zero,
            clears_noise=clears_noise(variable, evidence),
            metrics=metrics,
            per_class={} if by_class is None else {problem.class_names[c]: by_class[c] for c in common_classes},
            training_importance=training.falls[block][problem.scoring].interval() if training else None,
            memorised=is_memorised(variable, evidence.margin),
            built_in={of_kind: bars[name] for of_kind, bars in built_in.items()},
            hidden_by_built_in=bool(
                kind
                and ruling.confirmed
                and noise_bar is not None
                and hidden_by_built_in(real_worth, built_in[kind][name], noise_bar, longest)
            ),
            move=moves.get(name),
            retraining=noise.retraining[name] if noise else None,
            shap=shap.mean(block) if shap else None,
            beside_core=placed.adds.interval if placed else None,
            confirmed_beside_core=ruling.confirmed,
            alone=placed.alone.interval if placed else None,
            description=brief.descriptions.get(name),
            source=brief.source_of.get(name),
            cost=brief.costs.get(name),
            kept_by_user=name in brief.kept,
        )
        entries += [entry.model_copy(update={"name": column}) for column in variable.columns]
    return entries

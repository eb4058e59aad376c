"""Each variable's own share, and its share once the variables that cover for it are gone."""

from dataclasses import dataclass, replace

from reportgen.information.learner import Learner, Loss
from reportgen.information.refinement import tail_gain
from reportgen.information.relatives import Kinship
from reportgen.parallel import Workers
from reportgen.tables.variables import Values

MANY_LEVELS = 20


@dataclass(frozen=True)
class VariableInformation:
    own: Loss
    stand_in: Loss
    relatives: list[int]
    cover: list[int]
    partners: list[int]  # the variables that it interacts with
    learnable_only: bool
    behind_leak: bool  # the stand-in share is then a share of what the rest explain
    hidden_by_units: bool  # its levels differ, but each belongs to one unit, so the two cannot be told apart


def study_variables(
    values: list[Values], learner: Learner, kinship: Kinship, leaks: list[int], alpha: float, workers: Workers
) -> list[VariableInformation]:
    model, positions = learner.additive, range(len(values))
    tests = workers.map(lambda v: model.test(frozenset([v])), positions, label="Testing features")
    real = {v: model.measure(frozenset([v])).gain for v, test in enumerate(tests) if test.p_value < alpha}
    learner.at_least(max(real.values(), default=0))
    # A leak hides the other variables. A feature that is merely dominant leaves their effects in plain view.
    rest = 1 - learner.loss(frozenset(leaks)).estimate if leaks else 1.0
    in_view = sum(gain for v, gain in real.items() if v not in leaks) / learner.total
    leaks = leaks if in_view <= rest / 2 else []
    found = workers.map(
        lambda v: _study_variable(v, values[v], learner, kinship, leaks, rest, alpha),
        positions,
        label="Measuring shares",
    )
    return found if leaks else _with_spread_information(found, learner, kinship, alpha, workers)


def _study_variable(
    position: int, values: Values, learner: Learner, kinship: Kinship, leaks: list[int], rest: float, alpha: float
) -> VariableInformation:
    model, tested = learner.additive, frozenset([position])
    learnable = not values.ordered and len(values.levels) > MANY_LEVELS
    own = learner.loss(tested, learnable=learnable)
    if own.p_value >= alpha:
        own = replace(own, high=min(own.high + tail_gain(model, values) / learner.total, 1))
    relatives = learner.relatives[position]
    hiding = [leak for leak in leaks if leak != position and leak not in relatives]
    stand_in, gone = own, relatives + hiding
    if gone:
        stand_in = learner.loss(tested, frozenset(gone), learnable)
    # Among the relatives may be a partner that the variable's effect needs.
    close = [other for other in kinship.direct[position] if other in relatives] + hiding
    if close and len(close) < len(gone) and stand_in.p_value >= alpha:
        with_partners = learner.loss(tested, frozenset(close), learnable)
        if with_partners.p_value < alpha:
            stand_in, gone = with_partners, close
    among = [other for other in gone if other in relatives]
    cover = kinship.cover(position, model.effect(position, gone) if stand_in.p_value < alpha else None, among)
    # A relative may share only a rare trait with it, such as the same few blanks. That alone makes no group.
    if not cover and not hiding and stand_in.p_value < alpha and stand_in.estimate > 2 * own.estimate:
        cover = among[:1]
    behind_leak = bool(leaks) and position not in leaks
    if behind_leak:
        stand_in = stand_in.as_part_of(rest)
    partners = {other for block in model.design.products if position in block.owners for other in block.owners}
    levels = model.design.levels.get(position)
    return VariableInformation(
        own=own,
        stand_in=stand_in,
        relatives=gone,
        behind_leak=behind_leak,
        cover=hiding[:1] + cover,
        partners=sorted(partners - tested - set(relatives)),
        learnable_only=learnable and own.p_value >= alpha,
        hidden_by_units=levels is not None and model.level_test(levels, model.fits(), by_row=True).p_value < alpha,
    )


def _with_spread_information(
    found: list[VariableInformation], learner: Learner, kinship: Kinship, alpha: float, workers: Workers
) -> list[VariableInformation]:
    """Information may be spread so widely, as over the pixels of a picture, that no few columns are its relatives.

    The sign is that the variables which each seem worth less than the margin are together worth more.
    """
    model, margin = learner.additive, learner.margin
    idle = frozenset(v for v, one in enumerate(found) if max(one.own.estimate, one.stand_in.estimate) < margin)
    by_chance = len(model.positions(idle)) * len(model.glms) * learner.overall.unit
    if len(idle) < 2 or model.deviance(idle) - model.deviance() - by_chance < margin * learner.total:
        return found

    def again(position: int) -> VariableInformation:
        one = found[position]
        if position not in idle:
            return one
        # A score test is a quick look; only a variable that passes it is worth a refit.
        quick = model.outside_test(model.design.bases[position], model.fits(idle))
        if quick.p_value >= alpha or quick.gain <= 1.5 * one.own.estimate * learner.total:
            return one
        others = kinship.by_closeness(position, sorted(idle - {position}))
        stand_in = learner.loss(frozenset([position]), frozenset(others), one.learnable_only)
        if stand_in.p_value >= alpha or stand_in.estimate <= 2 * one.own.estimate:
            return one
        cover = kinship.cover(position, model.effect(position, others), others) or others[:3]
        return replace(one, stand_in=stand_in, relatives=others, cover=cover)

    return workers.map(again, range(len(found)), label="Measuring spread information")

"""Each variable's own share, and its share once the variables that cover for it are gone."""

from dataclasses import dataclass, replace

from reportgen.evidence import Doubt
from reportgen.information.additive import Variables
from reportgen.information.agreement import Agreement
from reportgen.information.learner import Learner, ShareTest
from reportgen.information.relatives import Associations
from reportgen.information.significance import Statistic
from reportgen.parallel import Workers
from reportgen.tables.variables import Values

# Past this many levels, the upper bound is on what could be learnt. Checked on `many_levels`.
MANY_LEVELS = 20
# A smaller table than this many times the present one is never asked for. Checked on the calibration's open cases.
LEAST_GROWTH = 1.5
# How many times its own share a variable must promise before it is refitted. Checked on `spread_thinly`.
WORTH_A_REFIT = 1.5


@dataclass(frozen=True)
class VariableShares:
    own: ShareTest
    doubt: Doubt | None
    stand_in: ShareTest
    relatives: list[int]
    partners: list[int]  # the variables that it interacts with
    learnable_only: bool
    behind_leak: bool  # the stand-in share is then a share of what the rest explain
    confounded_with_units: bool  # its levels differ, but each belongs to one unit, so the two cannot be told apart


def measure_shares(
    values: list[Values],
    learner: Learner,
    associations: Associations,
    agreement: Agreement,
    leaks: list[int],
    workers: Workers,
) -> list[VariableShares]:
    # A leak hides the other variables. A feature that is merely dominant leaves their effects in plain view.
    rest = 1 - learner.share(frozenset(leaks)).estimate if leaks else 1.0
    in_view = sum(gain for v, gain in learner.real_gains.items() if v not in leaks) / learner.total
    leaks = leaks if in_view <= rest / 2 else []
    found = workers.map(
        lambda v: _study_variable(v, values[v], learner, associations, agreement, leaks, rest),
        range(len(values)),
        label="Measuring shares",
    )
    return found if leaks else _with_spread_information(found, learner, associations, workers)


def share_beside(learner: Learner, found: VariableShares, variable: int, gone: Variables) -> ShareTest:
    """Its share once these others are gone. The trees are grown again only where they could have a say."""
    tested, family = frozenset([variable]), {variable, *found.relatives}
    if family & learner.used or found.stand_in.harmed_class is not None:
        return learner.share(tested, gone, found.learnable_only)
    if gone.isdisjoint(found.relatives) and not found.partners:
        return found.own
    model = learner.additive
    return as_share(model.measure(tested, gone), model.p_value(tested, gone), learner.total)


def as_share(statistic: Statistic, p_value: float, total: float) -> ShareTest:
    low, high = statistic.bounds()
    estimate, low, high = (min(max(value / total, 0.0), 1.0) for value in (statistic.gain, low, high))
    return ShareTest(estimate, min(low, estimate), max(high, estimate), p_value, statistic)


def rows_needed(found: VariableShares, learner: Learner, n_rows: int) -> int | None:
    """The rows at which an effect of the margin's size would usually be confirmed, and none ruled out."""
    needs = [
        test.statistic.detectable(learner.alpha) / (max(learner.margin, test.low) * learner.total)
        for test in (found.own, found.stand_in)
        if test.high >= learner.margin
    ]
    return int(float(f"{max([LEAST_GROWTH, *needs]) * n_rows:.2g}")) if needs else None


def _study_variable(
    position: int,
    values: Values,
    learner: Learner,
    associations: Associations,
    agreement: Agreement,
    leaks: list[int],
    rest: float,
) -> VariableShares:
    model, alpha, tested = learner.additive, learner.alpha, frozenset([position])
    learnable = not values.ordered and len(values.levels) > MANY_LEVELS
    own = learner.share(tested, learnable=learnable)
    own, doubt = agreement.to_confirm(position, own)
    relatives = learner.relatives[position]
    hiding = [leak for leak in leaks if leak != position and leak not in relatives]
    stand_in, gone = own, relatives + hiding
    if gone:
        stand_in = learner.share(tested, frozenset(gone), learnable)
    # Among the relatives may be a partner that the variable's effect needs.
    close = [other for other in associations.direct[position] if other in relatives] + hiding
    if close and len(close) < len(gone) and stand_in.p_value >= alpha:
        with_partners = learner.share(tested, frozenset(close), learnable)
        if with_partners.p_value < alpha:
            stand_in, gone = with_partners, close
    if min(own.p_value, stand_in.p_value) >= alpha and not doubt:
        own, doubt = agreement.to_rule_out(position, own)
    if not gone:
        stand_in = own
    behind_leak = bool(leaks) and position not in leaks
    if behind_leak:
        stand_in = stand_in.as_part_of(rest)
    levels = model.design.levels.get(position)
    return VariableShares(
        own=own,
        doubt=doubt,
        stand_in=stand_in,
        relatives=gone,
        behind_leak=behind_leak,
        partners=[other for other in model.design.partners(position) if other not in relatives],
        learnable_only=learnable and own.p_value >= alpha,
        confounded_with_units=levels is not None
        and model.level_test(levels, model.fits(), by_row=True).p_value < alpha,
    )


def _with_spread_information(
    found: list[VariableShares], learner: Learner, associations: Associations, workers: Workers
) -> list[VariableShares]:
    """Information may be spread so widely, as over the pixels of a picture, that no few columns are its relatives.

    The sign is that the variables which each seem worth less than the margin are together worth more.
    """
    model, margin, alpha = learner.additive, learner.margin, learner.alpha
    idle = frozenset(v for v, one in enumerate(found) if max(one.own.estimate, one.stand_in.estimate) < margin)
    by_chance = len(model.positions(idle)) * len(model.glms) * learner.overall.dispersion
    if len(idle) < 2 or model.deviance(idle) - model.deviance() - by_chance < margin * learner.total:
        return found

    def again(position: int) -> VariableShares:
        one = found[position]
        if position not in idle:
            return one
        # A score test is a quick look; only a variable that passes it is worth a refit.
        quick = model.outside_test(model.design.bases[position], model.fits(idle))
        if quick.p_value >= alpha or quick.gain <= WORTH_A_REFIT * one.own.estimate * learner.total:
            return one
        others = associations.by_closeness(position, sorted(idle - {position}))
        stand_in = learner.share(frozenset([position]), frozenset(others), one.learnable_only)
        if stand_in.p_value >= alpha or stand_in.estimate <= 2 * one.own.estimate:
            return one
        return replace(one, stand_in=stand_in, relatives=others)

    return workers.map(again, range(len(found)), label="Measuring spread information")

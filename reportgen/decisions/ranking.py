"""Which variable leads a group, and where the model's own chart gets it wrong."""

from collections.abc import Iterable, Mapping

import numpy as np

from reportgen.decisions.verdicts import Ruling, telling_share, worth
from reportgen.evidence import Evidence, VariableEvidence
from reportgen.report.results import Move

# All three are checked on the churn recipe of tests/test_published_figures.py.
MANY_VALUES = 20
NEARLY_AS_LONG = 0.7
NEAR_NOISE = 1.25


def lead(members: Iterable[VariableEvidence]) -> str:
    """The one to keep, if only one is kept."""
    return max(
        members, key=lambda one: (one.in_core, one.in_core and telling_share(one).estimate, one.stand_in.estimate)
    ).name


def hidden_by_built_in(real_worth: float, bar: float, noise_bar: float, longest_bar: float) -> bool:
    return real_worth > 0 and bar <= NEAR_NOISE * noise_bar and bar < NEARLY_AS_LONG * longest_bar


def misjudged(
    evidence: Evidence, rulings: Mapping[str, Ruling], built_in: Mapping[str, float], kind: str
) -> dict[str, Move]:
    """The variables that the built-in chart clearly overrates or underrates, and why."""
    pairs = [(one, rulings[name]) for name, one in evidence.variables.items()]
    bars, real = np.array([built_in[one.name] for one, _ in pairs]), np.array([worth(*pair) for pair in pairs])
    shares = [telling_share(one) for one, _ in pairs]
    highs, lows = np.array([s.high for s in shares]), np.array([s.low for s in shares]) * (real > 0)
    # A model may as well use an absorbed outsider as its carriers, so that is no mistake.
    stands_in = np.array([ruling.verdict == "absorbed" and not one.in_core for one, ruling in pairs])
    clearly_less = (highs[:, None] < lows) & ~stands_in[:, None]
    overtakes = clearly_less & (bars[:, None] > bars)
    rivals = clearly_less & (bars[:, None] > NEARLY_AS_LONG * bars)
    has_many = np.array([one.distinct >= MANY_VALUES and kind != "coefficient" for one, _ in pairs])
    built_in_rank = 1 + np.argsort(np.argsort(-bars, kind="stable"))
    corrected_rank = 1 + (real[:, None] < real).sum(axis=1)
    carriers = {
        one.placed.carriers[0]
        for one, ruling in pairs
        if one.placed and one.placed.carriers and ruling.verdict == "absorbed"
    }
    moves = {}
    for v, (variable, ruling) in enumerate(pairs):
        overtaken = overtakes[:, v].any() and corrected_rank[v] < built_in_rank[v]
        if variable.name in carriers and (
            overtaken or bars[v] < lows[v] / 2 or (ruling.verdict == "absorbed" and bars[v] < NEARLY_AS_LONG * lows[v])
        ):
            cause, overrated = "split_credit", False
        elif overtaken:
            cause, overrated = "few_values" if not has_many[v] and has_many[overtakes[:, v]].any() else "other", False
        elif not real[v] and rivals[v].any() and bars[v] > highs[v] + evidence.margin:
            cause, overrated = "many_values" if has_many[v] else "other", True
        else:
            continue
        ranks = {"built_in_rank": int(built_in_rank[v]), "corrected_rank": int(corrected_rank[v])}
        moves[variable.name] = Move.model_validate({**ranks, "cause": cause, "overrated": overrated})
    return moves

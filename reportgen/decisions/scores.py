"""Which score the sentences quote, and where the scores disagree."""

from collections.abc import Collection, Mapping

from reportgen.uncertainty import Estimate

# Where a constant guess is right this often, accuracy says little. Set by convention, not tuned.
LOPSIDED = 0.8


def headline(chosen: str | None, familiar: list[str], constant_scores: Mapping[str, float]) -> str:
    if "skill" in constant_scores and "accuracy" not in familiar:
        return chosen or "skill"
    return chosen or (familiar[-1] if constant_scores.get("accuracy", 0) > LOPSIDED else familiar[0])


def worth_showing(scores: Collection[str], scoring: str) -> list[str]:
    """R² says little of a model that was fitted for something else, and `skill` then takes its place."""
    return [name for name in scores if name == scoring or name != "r2" or "skill" not in scores]


def disagree(by_score: Mapping[str, Estimate], shown: Collection[str]) -> bool:
    """Whether a variable clearly counts by one score, and not at all by another."""
    falls = [fall for name, fall in by_score.items() if name in shown]
    return any(fall.value > 2 * fall.half_width for fall in falls) and any(fall.low <= 0 for fall in falls)

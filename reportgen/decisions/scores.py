"""Which score the sentences quote, and where the scores disagree."""

from collections.abc import Iterable, Mapping

from reportgen.uncertainty import Estimate

# Where a constant guess is right this often, accuracy says little. Set by convention, not tuned.
LOPSIDED = 0.8


def headline(chosen: str | None, familiar: list[str], constant_scores: Mapping[str, float]) -> str:
    return chosen or (familiar[-1] if constant_scores.get("accuracy", 0) > LOPSIDED else familiar[0])


def disagree(falls: Iterable[Estimate]) -> bool:
    """Whether a variable clearly counts by one score, and not at all by another."""
    falls = list(falls)
    return any(fall.value > 2 * fall.half_width for fall in falls) and any(fall.low <= 0 for fall in falls)

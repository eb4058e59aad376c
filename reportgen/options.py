"""Settings, limits and how much work each level of effort does. Nothing here is slow to import."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, listed

MIN_ROWS = 30
MIN_HELD_OUT_ROWS = 10
# No report shows anything about fewer rows than this.
FEWEST_ROWS_SHOWN = 10
MAX_ROWS = 50_000_000
MAX_COLUMNS = 5_000
MAX_CLASSES = 200
MAX_FILE_BYTES = 50 * 10**9

LOSSES = "squared_error, absolute_error, huber:DELTA, quantile:LEVEL, poisson, gamma, tweedie:POWER or log_loss"
# The name of a scikit-learn scorer, or any function of a model, X and y for which higher is better.
Score = str | Callable[..., float]

CHECK_CODES = (
    "input_mismatch",
    "no_skill",
    "target_leak",
    "row_overlap",
    "entity_overlap",
    "identifier",
    "overfit",
    "missed_signal",
    "segment_divergence",
    "unrealistic_shuffle",
)
# These are about the model or the split as a whole; the others flag columns.
WHOLE_CHECKS = ("no_skill", "row_overlap", "entity_overlap", "overfit")


def check_codes(codes: Iterable[str], also: Sequence[str] = ()) -> list[str]:
    codes, known = list(codes), [*also, *CHECK_CODES]
    if unknown := [code for code in codes if code not in known]:
        raise InputError(f"{listed(unknown)} is no check. The checks are {', '.join(known)}.")
    return codes


def acceptances(given: Mapping[str, str] | Iterable[str] | str) -> dict[tuple[str, str | None], str]:
    """Reasons by check and column, from `CODE[:COLUMN]=REASON` or a mapping of `CODE[:COLUMN]` to the reason."""
    texts = [given] if isinstance(given, str) else given
    pairs = texts.items() if isinstance(texts, Mapping) else [str(text).partition("=")[::2] for text in texts]
    reasons: dict[tuple[str, str | None], str] = {}
    for flag, reason in pairs:
        code, colon, column = (part.strip() for part in str(flag).partition(":"))
        check_codes([code])
        if not isinstance(reason, str) or not reason.strip() or (colon and not column):
            raise InputError(
                f"To accept {flag!r}, write CODE=REASON or CODE:COLUMN=REASON. The report shows the reason."
            )
        if column and code in WHOLE_CHECKS:
            raise InputError(f"{code} is not about one column. Accept it as {code}=REASON.")
        if reasons.setdefault((code, column or None), reason.strip()) != reason.strip():
            raise InputError(f"{flag!r} is accepted twice. Give it one reason.")
    return reasons


def removals(given: Iterable[Any] | str) -> list[list[str]]:
    """A list of single names is one removal. Once an item holds several names, each item is a removal."""
    items = [given] if isinstance(given, str) else list(given)
    lists = [
        list(map(str, item)) if isinstance(item, Iterable) and not isinstance(item, str) else None for item in items
    ]
    if items and all(names is None and "," not in str(item) for item, names in zip(items, lists, strict=True)):
        return [list(map(str, items))]
    return [[str(item)] if names is None else names for item, names in zip(items, lists, strict=True)]


def score_name(score: Score) -> str:
    """A scorer object is marked as custom, so that it cannot be taken for the built-in score of the same name."""
    if isinstance(score, str):
        return score
    function = getattr(score, "_score_func", score)
    name = getattr(getattr(function, "func", function), "__name__", "")
    return f"custom_{'neg_' if getattr(score, '_sign', 1) < 0 else ''}{name if name.isidentifier() else 'score'}"


@dataclass(frozen=True)
class Effort:
    reference_rows: int
    scored_rows: int
    repeats: int
    least_shuffled_rows: int
    probe_refits: int
    refit_rows: int
    refit_trees: int
    refit_groups: int
    shap_rows: int


EFFORTS = {
    "quick": Effort(20_000, 3_000, 5, 1_000, 2, 4_000, 30, 2, 100),
    "standard": Effort(100_000, 15_000, 10, 2_000, 3, 10_000, 60, 4, 300),
    "thorough": Effort(500_000, 100_000, 30, 100_000, 10, 200_000, 1_000, 1_000, 2_000),
}


@dataclass(frozen=True)
class Settings:
    seed: int = 0
    margin: float = 0.01
    scoring: Score | None = None
    group_threshold: float = 0.5
    groups: Mapping[str, Sequence[str]] = field(default_factory=dict)
    effort: str = "standard"
    n_jobs: int = -1
    scheduler: str | None = None
    progress: bool = False
    title: str | None = None
    author: str | None = None
    logo: Path | str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    loss: str | None = None
    features: Any = None  # a path or a frame
    without: Sequence[Sequence[str]] = ()  # each text is a name, or names with commas between
    accept: Mapping[tuple[str, str | None], str] = field(default_factory=dict)
    language: str | None = None
    model_version: str | None = None
    purpose: str | None = None

    def __post_init__(self) -> None:
        if not 0 < self.margin < 0.5:
            raise InputError(f"The margin is a fraction between 0 and 0.5 (0.01 means 1%), not {self.margin}.")
        if not 0 <= self.group_threshold <= 2:
            raise InputError(f"The group threshold is a distance between 0 and 2, not {self.group_threshold}.")
        if self.effort not in EFFORTS:
            raise InputError(f"The effort is one of {', '.join(EFFORTS)}, not {self.effort!r}.")
        if not 0 <= self.seed < 2**31:
            raise InputError(f"The seed is a whole number from 0 to {2**31 - 1}, not {self.seed}.")
        if self.n_jobs == 0:
            raise InputError("The number of jobs cannot be 0: use 1 or more, or -1 for all cores.")

    @property
    def work(self) -> Effort:
        return EFFORTS[self.effort]


@dataclass(frozen=True)
class Reading:
    """What settles a table that could be read in more than one way."""

    encoding: str = "utf-8-sig"
    decimal: str | None = None
    date_order: str | None = None
    missing: Sequence[str] = ()
    sheet: str | None = None
    skip_footer: int = 0
    is_data: bool = True  # --sheet and --skip-footer apply to no other table, so no message may advise them

"""The frozen pieces of a report. Their fields are the JSON format; `docs/format.md` explains them."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

# Six digits keep files small, and make a report equal to itself after saving and loading.
Number = Annotated[float, AfterValidator(lambda value: float(f"{value:.6g}") + 0.0)]
Fact = bool | int | Number | str | list[str] | None
Verdict = Literal["matters", "absorbed", "below_noise", "no_effect"]
Kind = Literal["number", "category", "date", "text"]
Task = Literal["binary", "multiclass", "regression"]
Unseen = Literal["train", "held_out", "cross_fit"]
OpenReason = Literal[
    "few_rows",
    "no_skill",
    "model_disagrees",
    "unreadable",
    "names_units",
    "behind_leak",
    "may_be_misfit",
    "trees_disagree",
    "input_mismatch",
]
Direction = Literal["rising", "falling"]
Action = Literal["keep", "remove", "optional", "investigate"]
Advice = Literal["fix_input", "no_evidence", "settle_leak", "remove", "retest", "keep_all"]
Trust = Literal["sound", "with_cautions", "not_as_it_stands"]
LossName = Literal[
    "squared_error", "log_loss", "poisson", "gamma", "tweedie", "quantile", "absolute_error", "huber", "cross_entropy"
]
LossSource = Literal["model", "stated", "assumed"]
ScaleName = Literal["linear", "log", "log1p", "root", "other"]
ShownBy = Literal["refit", "information"]
KeptBecause = Literal["on_request", "stands_in", "holds_information"]
Pattern = Literal["rising", "falling", "valley", "peak", "uneven", "categories", "missing", "joint"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)


class Interval(Frozen):
    estimate: Number
    low: Number
    high: Number

    @property
    def holds_zero(self) -> bool:
        return self.low <= 0 <= self.high


class Note(Frozen):
    """Something that was matched, converted, sampled or left out."""

    code: str
    columns: list[str] = []
    facts: dict[str, Fact] = {}


class Bin(Frozen):
    rows: int
    outcome: Number
    label: str | None = None
    position: Number | None = None  # a bin with neither label nor position holds the missing values


class Shape(Frozen):
    pattern: Pattern
    bins: list[Bin]
    of_class: str | None = None


class Relative(Frozen):
    name: str
    correlation: Number


class Retraining(Frozen):
    low: Number
    high: Number
    best_rank: int
    worst_rank: int


class Move(Frozen):
    """A feature that the built-in chart puts in the wrong place."""

    built_in_rank: int
    corrected_rank: int
    overrated: bool
    cause: Literal["many_values", "few_values", "split_credit", "other"]


class Feature(Frozen):
    name: str
    variable: str  # differs from `name` for a column of a one-hot block, which is judged as a whole
    kind: Kind
    distinct: int
    verdict: Verdict
    confirmed: bool
    action: Action
    absorbed_by: list[str]
    share: Interval | None
    stand_in_share: Interval | None
    rows_needed: int | None
    open_reason: OpenReason | None
    significant_alone: bool
    direction: Direction | None
    needed_for_class: str | None
    evidence: Literal["data", "model"]
    learnable_only: bool
    relatives: list[Relative]
    interacts_with: list[str]
    group: str | None
    shape: Shape | None
    importance: Interval
    indistinguishable_from_zero: bool
    clears_noise: bool
    metrics: dict[str, Interval]
    per_class: dict[str, Number]
    training_importance: Interval | None
    memorised: bool
    built_in: dict[str, Number]
    hidden_by_built_in: bool
    move: Move | None
    retraining: Retraining | None
    shap: Number | None
    beside_core: Interval | None = None  # what it adds to the core, or to the rest of it
    confirmed_beside_core: bool = False
    alone: Interval | None = None  # what it explains with no other feature
    highest_level: str | None = None  # the direction of an open category
    description: str | None = None
    source: str | None = None
    cost: Number | None = None
    kept_by_user: bool = False

    @property
    def is_real(self) -> bool:
        """Confirmed to add something, to all other features or to the core."""
        return self.confirmed or self.confirmed_beside_core


class Member(Frozen):
    """A variable of the core."""

    name: str
    part: Interval
    substitutes: list[str]
    judged_without: list[str] = []  # the members that only repeat it, if what it adds leaves those out


class Price(Frozen):
    """What a removal costs, and what it saves."""

    lost: Interval  # as a share of what the features explain
    scores: dict[str, Number] | None  # of a retrained copy; None where the loss is the reference learner's
    shown_by: ShownBy | None  # how the loss is shown to be negligible, if it is
    saving: Number | None  # None where no costs were given


class Rung(Frozen):
    kept: int  # so many variables, from the end of the order
    price: Price


class Ladder(Frozen):
    order: list[str]  # the variables, first to go first
    core_size: int  # of the core's rung, which also holds what is kept only on request
    before: dict[str, Number] | None  # the scores of a copy with every column
    rungs: list[Rung]  # those that were measured, shortest first


class Removal(Frozen):
    """One that the user asked about."""

    without: list[str]
    price: Price


class Refit(Frozen):
    """A retrained copy's scores, and its extra loss as a share of what the features explain."""

    scores: dict[str, Number]
    lost: Interval


class GroupRefits(Frozen):
    kept: str
    idle_left_out: int
    with_all: dict[str, Number]
    with_one: Refit
    with_none: Refit


class Group(Frozen):
    name: str
    members: list[str]
    lead: str  # the member to keep, if only one is kept
    action: Action
    declared: bool
    sensitive_to_threshold: bool
    holds_information: bool
    share: Interval | None
    importance: Interval
    metrics: dict[str, Interval]
    shap: Number | None
    refits: GroupRefits | None
    price: Price | None = None  # of removing a declared group, and nothing else
    kept_because: KeptBecause | None = None  # where its price alone would not explain that


class Correlation(Frozen):
    names: list[str]
    percent: list[list[int]]


class Scores(Frozen):
    loss: str
    scoring: str
    headline: str  # the score that sentences quote
    shown: list[str]  # the scores that say something about a model of this loss
    constant_loss: Number
    held_out: dict[str, Number]
    training: dict[str, Number]
    constant: dict[str, Number]
    disagreements: list[str]
    skill: Interval | None = None  # the fraction of a constant's loss that the model removes on unseen rows


class NoiseFloor(Frozen):
    refits: int
    probes: int
    held_out: dict[str, Number]
    built_in: dict[str, Number]
    built_in_few_values: dict[str, Number]


class Fit(Frozen):
    leaf_size: Number
    training: dict[str, Number]
    held_out: dict[str, Number]
    noise: Number


class LargerLeaves(Frozen):
    before: Fit
    after: Fit


class Shap(Frozen):
    rows: int
    trees: int | None


class SafeToDrop(Frozen):
    drop: list[str]
    keep: list[str]
    held_back: list[str]
    before: dict[str, Number]
    after: Refit | None
    shown_by: ShownBy | None


class Acceptance(Frozen):
    """A flag that someone has reviewed: for one variable, or for the whole check."""

    code: str
    feature: str | None
    reason: str


class Check(Frozen):
    code: str
    status: Literal["passed", "noted", "flagged", "accepted", "skipped"]
    features: list[str] = []
    serious: bool = False
    reason: str | None = None
    facts: dict[str, Fact] = {}
    findings: list[dict[str, Fact]] = []
    accepted: list[Acceptance] = []


class Loss(Frozen):
    """What the model is judged by."""

    name: LossName
    parameter: Number | None  # the Tweedie power, the quantile's level or Huber's threshold
    source: LossSource
    scale: ScaleName | None  # of a transformed target
    offset: str | None


class Study(Frozen):
    """What was analysed."""

    model: str
    target: str
    task: Task
    loss: Loss
    classes: list[str]
    positive_class: str | None
    unseen: Unseen
    data_rows: int
    training_rows: int
    reference_rows: int
    scored_rows: int
    units: Literal["rows", "entities", "blocks"]
    unit_count: int
    unit_column: str | None
    units_declared: bool
    has_shares: bool


class HashedColumn(Frozen):
    name: str
    role: str  # feature, target, entity, time, weight or offset
    by_name: bool  # false if no file need call it so: it was given as an array, or its name is withheld
    digest: str = Field(pattern=r"^[0-3]?\d\.\d{1,10}\.[0-9a-f]+$")


class Provenance(Frozen):
    created: str = Field(pattern=r"^\d{4}-(0\d|1[0-2])-[0-3]\dT\d\d:\d\d:\d\dZ$")
    model_sha256: str | None
    model_from_file: bool
    data_sha256: str
    data_file_sha256: str | None
    training_sha256: str | None
    hashed_columns: list[str]
    settings: dict[str, Fact]
    versions: dict[str, str]
    data_columns: list[HashedColumn] = []
    training_columns: list[HashedColumn] = []
    model_digest: str | None = None  # of a model in memory, whatever bytes it is saved as
    seal: str | None = None

"""What was measured, as frozen values keyed by name. Checks and decisions see nothing else."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from reportgen.brief import Brief
from reportgen.report.results import Direction, Interval, Kind, Unseen

# The names of variables that are shuffled or left out together.
Block = tuple[str, ...]
# Shuffling a variable that is fully used costs about this many times what dropping it does.
SHUFFLE_MULTIPLE = 2
IdentifierKind = Literal["row_number", "id", "hash", "timestamp", "postcode"]
# The learners disagree: the additive model alone finds an effect, or the trees alone lean on the variable.
Doubt = Literal["may_be_misfit", "trees_disagree"]
Sign = Literal[
    "blank",
    "constant",
    "unknown_levels",
    "out_of_range",
    "unlike_training",
    "other_clock",
    "no_response",
    "unlike_copy",
]
Where = Literal["missing", "level", "low", "middle", "high"]


@dataclass(frozen=True)
class Share:
    """A loss as a fraction of all that the features explain, with its 95% interval."""

    estimate: float
    low: float
    high: float
    confirmed: bool = False  # significant, allowing for the number of features
    significant_alone: bool = False  # had it been the only one tested
    harmed_class: str | None = None  # one of several classes that loses much of what is explained about it

    def is_negligible(self, margin: float) -> bool:
        """Shown to be, not only estimated."""
        return self.high < margin and self.harmed_class is None

    @property
    def interval(self) -> Interval:
        return Interval(estimate=self.estimate, low=self.low, high=self.high)

    def times(self, factor: float) -> Self:
        return replace(self, estimate=self.estimate * factor, low=self.low * factor, high=self.high * factor)


@dataclass(frozen=True)
class Leak:
    explained: float  # the fraction of a constant's loss that the variable removes alone
    through_missingness: bool


@dataclass(frozen=True)
class Divergence:
    """Where two near copies come apart."""

    features: list[str]
    by: str | None  # None for the order of the rows
    level: str | None
    where: Where
    rows: int


@dataclass(frozen=True)
class Mismatch:
    """A sign that the table is not as the model met it in training."""

    feature: str | None  # None if no one variable is to blame
    sign: Sign


@dataclass(frozen=True)
class Units:
    """What counts as independent."""

    kind: Literal["rows", "entities", "blocks"]
    column: str | None = None  # what tells the entities apart or orders the blocks; None for the order of the rows
    declared: bool = False

    @property
    def entity_column(self) -> str | None:
        return self.column if self.kind == "entities" else None


@dataclass(frozen=True, kw_only=True)
class VariableInformation:
    """What the data says about one variable."""

    name: str
    columns: tuple[str, ...]
    kind: Kind
    distinct: int
    own: Share  # what is lost without it, while all others stay
    stand_in: Share  # the same once its relatives are gone
    relatives: Mapping[str, float] = field(default_factory=dict)  # their correlations with it, closest first
    partners: tuple[str, ...] = ()  # the variables that it interacts with
    rows_needed: int | None = None
    learnable_only: bool = False  # the upper bound is on what a model could learn from this many rows
    behind_leak: bool = False  # the stand-in share is then a share of what the rest explain
    confounded_with_units: bool = False  # its levels differ, but each belongs to one unit
    doubt: Doubt | None = None
    direction: Direction | None = None  # of an effect that is not confirmed
    highest_level: str | None = None  # the same for a category
    leak: Leak | None = None
    identifier: IdentifierKind | None = None
    private: bool = False  # no report shows its values
    impossible_rows: float = 0.0  # the fraction of rows that could not occur once it is shuffled


@dataclass(frozen=True, kw_only=True)
class Preferences:
    """What the order of removal must respect."""

    barred: Block = ()  # these go first
    spare: tuple[Block, ...] = ()  # then each of these tiers, for as long as it adds nothing
    needed: Block = ()  # these outlast all that are worth less than the margin
    pinned: Block = ()  # these go last


@dataclass(frozen=True, kw_only=True)
class BesideCore:
    adds: Share  # to the core, or to the rest of it
    alone: Share  # what it explains with no other variable
    carriers: Block = ()  # the members that tell what it tells, chief first
    is_substitute: bool = False  # for its one carrier
    part: Share | None = None  # of a member
    substitutes: Block = ()
    judged_without: Block = ()  # the members that only repeat it, if `adds` leaves those out


@dataclass(frozen=True, kw_only=True)
class GroupInformation:
    members: Block
    share: Share
    declared_as: str | None = None
    sensitive_to_threshold: bool = False
    impossible_rows: float = 0.0


@dataclass(frozen=True)
class Reliance:
    """How much the model's loss rises when a variable or group is shuffled."""

    held_out: Share
    training: Share | None = None

    @property
    def is_used(self) -> bool:
        return self.held_out.high > self.held_out.low or self.held_out.estimate != 0


@dataclass(frozen=True, kw_only=True)
class VariableEvidence(VariableInformation):
    reliance: Reliance
    placed: BesideCore | None = None  # until there is a core

    @property
    def adds(self) -> Share:
        return self.placed.adds if self.placed else self.own

    @property
    def in_core(self) -> bool:
        return bool(self.placed and self.placed.part)

    @property
    def is_text(self) -> bool:
        """The reference learner cannot read free text, so its shares come from the model."""
        return self.kind == "text"


@dataclass(frozen=True, kw_only=True)
class GroupEvidence(GroupInformation):
    name: str
    lead: str  # its most useful member
    reliance: Reliance


@dataclass(frozen=True, kw_only=True)
class Skill:
    """The fraction of a constant's loss that each predictor removes."""

    held_out: Interval
    reference: float
    training: Interval | None = None
    refit: float | None = None  # a copy of the model that was trained here, on unseen rows
    tempered: float = 0.0  # the model's predictions, moved half way to the constant
    orders_rows: bool = False  # better than chance, which poor calibration and outliers cannot spoil
    order_suffices: bool = False  # a classifier may be useful though overconfident; values have to be close as well


@dataclass(frozen=True, kw_only=True)
class Separation:
    """How well the scored rows are kept apart from the training rows."""

    unseen: Unseen
    units: Units = Units("rows")
    repeated_rows: int = 0
    shared_entities: float = 0.0  # the fraction of held-out rows whose entity is in training too


@dataclass(frozen=True, kw_only=True)
class Evidence:
    margin: float  # as the user set it
    negligible: float  # the share under which a loss is negligible: the margin, or less where little error is left
    variables: Mapping[str, VariableEvidence]  # in the model's order
    skill: Skill
    separation: Separation
    groups: tuple[GroupEvidence, ...] = ()
    learner_has_skill: bool = True  # whether the reference learner finds any signal
    noise_floor: float = 0.0  # the reliance that a column of random numbers reached, as a share
    divergences: tuple[Divergence, ...] = ()
    mismatches: tuple[Mismatch, ...] = ()
    columns_by_position: bool = False
    brief: Brief = field(default_factory=Brief)

    @property
    def has_shares(self) -> bool:
        return self.learner_has_skill or any(one.is_text and one.own.confirmed for one in self.variables.values())

    @property
    def leaks(self) -> list[str]:
        """Those that nobody has reviewed."""
        return [n for n, one in self.variables.items() if one.leak and not self.brief.accepts("target_leak", n)]

    @property
    def misread(self) -> list[str | None]:
        """The variables of the mismatches that nobody has reviewed."""
        return [one.feature for one in self.mismatches if not self.brief.accepts("input_mismatch", one.feature)]

    @property
    def withholds_removal(self) -> bool:
        """Every judgement has to be made again once the leak is gone or the table is mended."""
        return bool(self.leaks or self.misread)

    def columns(self, names: Iterable[str]) -> list[str]:
        return [column for name in dict.fromkeys(names) for column in self.variables[name].columns]


@dataclass(frozen=True)
class Refitted:
    """A retrained copy's scores, and its extra loss over a copy with more columns."""

    scores: dict[str, float]
    lost: Share


@dataclass(frozen=True)
class RemovalTrial:
    dropped: Block
    refit: Refitted | None  # None if the model cannot be retrained
    information: Share | None  # what the reference learner loses, where that was asked

    @property
    def lost(self) -> Share:
        """By the user's own model, if it can be retrained."""
        found = self.refit.lost if self.refit else self.information
        assert found
        return found


@dataclass(frozen=True, kw_only=True)
class Climb:
    """The ladder as it was measured."""

    order: Block  # first to go first
    core_size: int  # of its rung, which also holds what is kept only on request
    core: Block
    candidates: Block  # for the safe-to-drop list: the start of the order
    safe: RemovalTrial | None
    rungs: tuple[RemovalTrial, ...]
    held_back: tuple[Divergence, ...]  # the copies that would otherwise have been candidates

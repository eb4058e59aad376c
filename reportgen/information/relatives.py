"""Which variables predict which, singly or together."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import combinations_with_replacement, pairwise

import numpy as np
from scipy import linalg

from reportgen.arrays import Array, evenly_spaced, renumbered
from reportgen.information.additive import Design
from reportgen.problem.problem import Rows
from reportgen.tables.packing import PackedList, packed

# Canonical R² that makes a relative, or a twin of one. Checked on `correlated`, `derived_columns` and
# `common_factor`, as is how much R² a shorter list of predictors may give up.
ONE_COLUMN, SEVERAL_COLUMNS = 0.25, 0.4
TWIN = 0.8
JOINT_SLACK, JOINT_SLACK_OF_REST, PRUNING_SLACK = 0.03, 0.1, 0.01
MOST_ROWS = 12_000
MOST_JOINT_TERMS = 2_500
RIDGE = 1e-4
VARIABLES_AT_ONCE = 256


class Associations:
    """Canonical R² between the variables' bases, less what chance would give."""

    def __init__(self, design: Design, rows: Rows) -> None:
        sample = evenly_spaced(len(rows), MOST_ROWS)
        self.n_rows = len(sample)
        # Dependent rows agree by chance more often than their number suggests.
        self._independent_rows = np.sqrt(len(sample) * min(rows.n_units, len(sample)))
        self.sample, self.widths = sample, np.array([len(terms) for terms in design.bases])
        edges = np.append(0, np.cumsum(self.widths))
        self.blocks = [np.arange(start, stop) for start, stop in pairwise(edges)]
        self.terms, self._gram = self._sampled(design, is_part=len(sample) < len(rows))
        self._gram_line = {term: term for term in range(len(self._gram))}
        self.r2 = self._pairwise()
        self._add_many_levels({v: renumbered(codes[sample]) for v, codes in design.levels.items()})
        np.fill_diagonal(self.r2, 0)
        self.direct = [self.by_closeness(v, np.flatnonzero(row > ONE_COLUMN)) for v, row in enumerate(self.r2)]
        self.directions: dict[int, Array] = {}
        self.predictability = self.r2.max(axis=1).astype(float)  # each variable's R² from all the others
        self.relatives = [
            self.by_closeness(v, sorted({*self.direct[v], *joint})) for v, joint in enumerate(self._joint())
        ]
        # From here on only relatives predict, and a wide table has few.
        needed = self._terms_of(sorted({other for found in self.relatives for other in found}))
        self._gram, self._gram_line = self._gram[needed], {term: line for line, term in enumerate(needed.tolist())}

    def _sampled(self, design: Design, is_part: bool) -> tuple[PackedList, Array]:
        """Each variable's terms on the sample, and the Gram matrix of them all."""
        terms = np.empty((self.widths.sum(), self.n_rows), dtype=np.float32)
        blocks = np.split(terms, np.cumsum(self.widths)[:-1])
        for block, basis in zip(blocks, design.bases, strict=True):
            block[:] = basis[:, self.sample]
            block -= block.mean(axis=1, keepdims=True)
            if is_part:
                block[:] = _whitened(block)
        gram = terms @ terms.T
        gram /= self.n_rows
        return PackedList(packed(block.copy()) for block in blocks), gram

    def by_closeness(self, variable: int, others: Sequence[int] | Array) -> list[int]:
        return sorted(map(int, others), key=lambda other: -round(float(self.r2[variable, other]), 4))

    def _beyond_chance(self, r2: Array | float, width: int, other_width: int) -> Array:
        chance = min((np.sqrt(width) + np.sqrt(other_width)) ** 2 / self._independent_rows, 0.9)
        return np.asarray(np.clip((r2 - chance) / (1 - chance), 0, 1))

    def _pairwise(self) -> Array:
        r2 = np.zeros((len(self.blocks), len(self.blocks)), dtype=np.float32)
        by_width = defaultdict(list)
        for variable in np.flatnonzero(self.widths):
            by_width[self.widths[variable]].append(variable)
        for left, right in combinations_with_replacement(by_width, 2):
            columns = np.array([self.blocks[v] for v in by_width[right]])
            for some in np.array_split(by_width[left], 1 + len(by_width[left]) // VARIABLES_AT_ONCE):
                rows = np.array([self.blocks[v] for v in some])
                cross = self._gram[rows[:, None, :, None], columns[None, :, None, :]]
                found = (cross**2).sum(axis=(2, 3))  # an upper bound, made exact only where it could matter
                close = found > ONE_COLUMN / 4
                found[close] = np.linalg.svd(cross[close], compute_uv=False)[:, 0] ** 2
                found = self._beyond_chance(found, left, right)
                r2[np.ix_(some, by_width[right])] = found
                r2[np.ix_(by_width[right], some)] = found.T
        return r2

    def _add_many_levels(self, levels: dict[int, Array]) -> None:
        for variable, codes in levels.items():
            counts = np.bincount(codes)
            shared = counts[codes] > 1
            if shared.mean() < 0.5:
                continue
            # Each row is predicted by the other rows of its level.
            others = np.maximum(counts[codes] - 1, 1)
            for other, terms in enumerate(self.terms):
                if other in levels:
                    found = _predictability(codes, levels[other])
                else:
                    found = max([0.0, *(np.mean(t * (np.bincount(codes, t)[codes] - t) / others) for t in terms[:2])])
                self.r2[variable, other] = self.r2[other, variable] = np.clip(
                    max(found, self.r2[variable, other]), 0, 1
                )

    def _joint(self) -> list[list[int]]:
        """For each variable, the few others that predict it together, as the parts predict their sum."""
        limit = min(self.n_rows / 3, MOST_JOINT_TERMS)
        blocks = self.blocks if self.widths.sum() <= limit else [block[:1] for block in self.blocks]
        used = np.concatenate(blocks)
        if not 2 < len(used) <= max(limit, self.n_rows / 2):
            return [[] for _ in blocks]
        ridged = self._gram[np.ix_(used, used)].astype(float)
        ridged[np.diag_indices(len(used))] += RIDGE
        precision = np.zeros(self._gram.shape, dtype=np.float32)
        # It is symmetric, and LAPACK works in place only on the transpose.
        precision[np.ix_(used, used)] = linalg.inv(ridged.T, overwrite_a=True, check_finite=False)
        return [
            self._predictors(v, blocks, precision, len(used)) if len(block) else [] for v, block in enumerate(blocks)
        ]

    def _predictors(self, variable: int, blocks: list[Array], precision: Array, n_used: int) -> list[int]:
        block = blocks[variable]
        strengths, directions = np.linalg.eigh(precision[np.ix_(block, block)])
        direction = np.append(directions[:, -1], np.zeros(self.widths[variable] - len(block)))
        attainable = float(self._beyond_chance(1 - 1 / strengths[-1], len(block), n_used))
        self.predictability[variable] = max(self.predictability[variable], attainable)
        if attainable <= SEVERAL_COLUMNS:
            return []
        self.directions[variable] = direction
        enough = attainable - max(JOINT_SLACK, JOINT_SLACK_OF_REST * (1 - attainable))
        if self.r2[variable].max() >= enough:
            return []
        coefficients = precision[:, block] @ directions[:, -1]
        weight = np.array([np.linalg.norm(coefficients[other]) for other in blocks])
        ranked = [int(other) for other in np.argsort(-weight)[:60] if other != variable and weight[other] > 0]
        size = next((k for k in range(1, len(ranked)) if self.explained(variable, direction, ranked[:k]) >= enough), 0)
        chosen = ranked[: size or len(ranked)]
        enough = min(enough, self.explained(variable, direction, chosen) - PRUNING_SLACK)
        for other in reversed(chosen.copy()):
            if self.explained(variable, direction, [v for v in chosen if v != other]) >= enough:
                chosen.remove(other)
        if self.explained(variable, direction, chosen) <= SEVERAL_COLUMNS:
            return []
        twins = np.flatnonzero(self.r2[chosen].max(axis=0) > TWIN)
        return [*chosen, *(int(twin) for twin in twins if twin != variable)]

    def regression(self, variable: int, direction: Array, others: Sequence[int]) -> tuple[Array, Array, Array]:
        used = self._terms_of(others)
        lines = np.array([self._gram_line[term] for term in used.tolist()], dtype=np.intp)
        target = self._gram[np.ix_(lines, self.blocks[variable])] @ direction
        return used, target, np.linalg.solve(self._gram[np.ix_(lines, used)] + RIDGE * np.eye(len(used)), target)

    def _terms_of(self, variables: Sequence[int]) -> Array:
        return np.concatenate([np.empty(0, dtype=np.intp), *(self.blocks[variable] for variable in variables)])

    def explained(self, variable: int, direction: Array, others: Sequence[int]) -> float:
        """The adjusted R² of one curve of the variable, from the others."""
        used, target, coefficients = self.regression(variable, direction, others)
        return float(1 - (1 - target @ coefficients) * self.n_rows / max(self.n_rows - len(used), 1))

    def predicted_by(self, variable: int, others: Sequence[int]) -> tuple[Array, Array] | None:
        """The variable's most predictable curve, and its prediction from others that are relatives of any."""
        width, others = self.widths[variable], [other for other in others if self.widths[other]][:30]
        if not width or not others:
            return None
        direction = self.directions.get(variable, np.eye(1, width)[0])
        coefficients = self.regression(variable, direction, others)[2]
        return direction @ self.terms[variable], coefficients @ np.concatenate([self.terms[other] for other in others])


def _whitened(terms: Array) -> Array:
    if not len(terms):
        return terms
    strengths, directions = np.linalg.eigh(terms @ terms.T / terms.shape[1])
    return np.asarray((directions / np.sqrt(np.maximum(strengths, 0.05))) @ directions.T @ terms)


def _predictability(codes: Array, other: Array) -> float:
    """How much likelier two rows of one level are to share their level of `other`, on a scale from 0 to 1."""

    def matching_pairs(labels: Array) -> float:
        counts = np.unique(labels, return_counts=True)[1]
        return float(counts @ (counts - 1.0))

    chance = matching_pairs(other) / (len(other) * (len(other) - 1))
    observed = matching_pairs(codes * (other.max() + 1) + other) / max(matching_pairs(codes), 1)
    return (observed - chance) / max(1 - chance, 1e-9)

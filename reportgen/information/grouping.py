"""One set of groups for the whole report: declared ones, a core member with what it absorbs, and Ward clusters."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from reportgen.arrays import Array, stacked
from reportgen.information.relatives import Associations
from reportgen.tables.variables import Values

THRESHOLD_NUDGE = 0.05


@dataclass(frozen=True)
class Grouping:
    members: list[int]
    name: str | None  # given by the user
    sensitive: bool


def correlations(values: list[Values], associations: Associations) -> Array:
    """Spearman's correlation between numbers; the canonical correlation where a category takes part."""
    matrix = np.sqrt(associations.r2)
    ordered = [position for position, v in enumerate(values) if v.ordered]
    if ordered:
        ranks = stacked((values[v].ranks[associations.sample] for v in ordered), associations.n_rows, np.float32)
        ranks -= ranks.mean(axis=1, keepdims=True)
        ranks /= np.maximum([np.linalg.norm(line[None], axis=1) for line in ranks], 1e-3)
        matrix[np.ix_(ordered, ordered)] = ranks @ ranks.T
        np.clip(matrix, -1, 1, out=matrix)
    np.fill_diagonal(matrix, 1)
    return np.asarray(matrix)


def ward_tree(correlation: Array) -> Array | None:
    if len(correlation) < 2:
        return None
    return np.asarray(hierarchy.ward(np.subtract(1, np.abs(squareform(correlation, checks=False)), dtype=float)))


def similarity_order(tree: Array | None) -> list[int]:
    """In which similar variables are neighbours."""
    return [0] if tree is None else hierarchy.leaves_list(tree).tolist()


def find_groups(
    tree: Array | None,
    leader_of: Mapping[int, int],
    declared: Mapping[str, list[int]],
    threshold: float,
) -> list[Grouping]:
    """`leader_of` maps each core member to itself, and each variable that one of them chiefly absorbs to that one."""
    taken = {v for members in declared.values() for v in members}
    led = {v: leader for v, leader in leader_of.items() if not {v, leader} & taken}

    def gathered(label_of: Mapping[int, int]) -> list[list[int]]:
        sets = defaultdict(list)
        for variable in sorted(label_of):
            sets[label_of[variable]].append(variable)
        return [members for members in sets.values() if len(members) > 1]

    def at(height: float) -> list[list[int]]:
        clusters = [] if tree is None else hierarchy.fcluster(tree, height, "distance")
        return gathered({v: cluster for v, cluster in enumerate(clusters) if v not in taken and v not in leader_of})

    nearby = [at(threshold - THRESHOLD_NUDGE), at(threshold + THRESHOLD_NUDGE)]
    groups = [Grouping(members, name, False) for name, members in declared.items()]
    groups += [Grouping(members, None, False) for members in gathered(led)]
    return groups + [Grouping(one, None, any(one not in others for others in nearby)) for one in at(threshold)]

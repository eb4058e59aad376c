"""One set of groups for the whole report: Ward clusters of rank correlation, joined with the relatives."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import squareform

from reportgen.arrays import Array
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
        ranks = np.array([values[position].ranks[associations.sample] for position in ordered], dtype=np.float32)
        ranks -= ranks.mean(axis=1, keepdims=True)
        ranks /= np.maximum(np.linalg.norm(ranks, axis=1, keepdims=True), 1e-3)
        matrix[np.ix_(ordered, ordered)] = np.clip(ranks @ ranks.T, -1, 1)
    np.fill_diagonal(matrix, 1)
    return np.asarray(matrix)


def find_groups(
    correlation: Array, covers: list[list[int]], declared: dict[str, list[int]], threshold: float
) -> tuple[list[Grouping], list[int]]:
    """The groups, and an order of the variables in which similar ones are neighbours."""
    if len(correlation) < 2:
        return [], [0]
    tree = hierarchy.ward(squareform(1 - np.abs(correlation), checks=False))
    taken = {v for members in declared.values() for v in members}

    def at(height: float) -> list[list[int]]:
        sets = hierarchy.DisjointSet(v for v in range(len(correlation)) if v not in taken)
        first_of: dict[int, int] = {}
        for variable, cluster in enumerate(hierarchy.fcluster(tree, height, "distance")):
            if variable not in taken:
                for other in {first_of.setdefault(cluster, variable), *covers[variable]} - taken:
                    sets.merge(variable, other)
        return sorted(sorted(members) for members in sets.subsets() if len(members) > 1)

    nearby = [at(threshold - THRESHOLD_NUDGE), at(threshold + THRESHOLD_NUDGE)]
    groups = [Grouping(members, name, False) for name, members in declared.items()]
    groups += [Grouping(members, None, any(members not in others for others in nearby)) for members in at(threshold)]
    return groups, hierarchy.leaves_list(tree).tolist()

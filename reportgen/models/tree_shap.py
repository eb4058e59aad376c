"""Exact SHAP values of a tree ensemble: the path-dependent TreeSHAP of Lundberg et al. (2020).

On the way to a leaf, let z be the part of the training rows that pass a feature's tests, and o be 1 if this row
passes them all. The leaf gives feature i its value times (oᵢ − zᵢ) ∫₀¹ ∏ⱼ≠ᵢ (zⱼ + t (oⱼ − zⱼ)) dt. The integrand is a
polynomial, so a few Gauss-Legendre points give it exactly, and one pass down the tree and one up serve all leaves.
"""

from functools import cache

import numpy as np

from reportgen.arrays import Array
from reportgen.compiling import kernel
from reportgen.models.adapter import Attribution, Ensemble, Tree

MOST_CATEGORIES = 256
_gauss_legendre = cache(np.polynomial.legendre.leggauss)


def tree_shap(ensemble: Ensemble, matrix: Array, prediction: Array) -> Attribution:
    """Every node must come after its parent, and have its `cover`."""
    matrix = np.ascontiguousarray(matrix, dtype=float)
    values, base = np.zeros((*matrix.shape, prediction.shape[1])), np.zeros(prediction.shape[1])
    for tree in ensemble.trees:
        assert tree.cover is not None
        feature, left, right = (part.astype(np.intp) for part in (tree.feature, tree.left, tree.right))
        cover, value = tree.cover / tree.cover[0], np.ascontiguousarray(tree.value / ensemble.divisor)
        (parent, earlier, n_features), passing = np.zeros((3, len(feature)), np.intp), np.ones(len(feature))
        _paths(feature, left, right, cover, parent, earlier, passing, n_features)
        factor, slope = _factors(passing, n_features.max() // 2 + 1)
        tests = feature, tree.threshold.astype(float), left, tree.missing_left.astype(bool), _categories(tree)
        product, below = np.ones_like(factor[:, 0]), np.zeros((*value.shape, factor.shape[2]))
        scratch = np.ones_like(parent), product, below
        _add_tree(values, matrix, tests, parent, earlier, factor, slope, value, tree.output, scratch)
        base[tree.output : tree.output + value.shape[1]] += cover[feature < 0] @ value[feature < 0]
    if ensemble.has_offset:
        base = np.mean(prediction - values.sum(axis=1), axis=0)
    return Attribution(values, base, prediction)


def _categories(tree: Tree) -> Array:
    """For each node, which categories go left; and last, whether it tests categories at all."""
    table = np.zeros((len(tree.feature), MOST_CATEGORIES + 1 if tree.categories else 1), dtype=bool)
    for node, members in tree.categories.items():
        table[node, members] = table[node, -1] = True
    return table


def _factors(passing: Array, n_points: int) -> tuple[Array, Array]:
    """By node, o and point: the feature's factor in the product, and the point's weight times (o − z) over it."""
    points, weights = _gauss_legendre(n_points)
    z = passing[:, None, None]
    rise = np.arange(2)[:, None] - z
    rise[0] = 0  # the root follows no test
    factor = z + (points + 1) / 2 * rise
    return factor, weights / 2 * rise / factor


@kernel()
def _paths(
    feature: Array,
    left: Array,
    right: Array,
    cover: Array,
    parent: Array,
    earlier: Array,
    passing: Array,
    n_features: Array,
) -> None:
    """Each node's parent; the last node above it that a test of the same feature led to, or the root; and its z."""
    for node in range(len(feature)):
        if feature[node] >= 0:
            above = node
            while above and feature[parent[above]] != feature[node]:
                above = parent[above]
            for child in (left[node], right[node]):
                parent[child], earlier[child] = node, above
                passing[child] = passing[above] * cover[child] / cover[node]
                n_features[child] = n_features[node] + (above == 0)


@kernel()
def _add_tree(
    values: Array,
    matrix: Array,
    tests: tuple[Array, Array, Array, Array, Array],
    parent: Array,
    earlier: Array,
    factor: Array,
    slope: Array,
    value: Array,
    first_output: int,
    scratch: tuple[Array, Array, Array],
) -> None:
    feature, threshold, left, missing_left, categories = tests
    passes, product, below = scratch
    n_nodes, n_outputs, n_points = below.shape
    for row in range(len(matrix)):
        for node in range(1, n_nodes):
            up, before = parent[node], earlier[node]
            x = matrix[row, feature[up]]
            if np.isnan(x):
                goes_left = missing_left[up]
            else:
                goes_left = categories[up, int(x)] if categories[up, -1] else x <= threshold[up]
            passes[node] = passes[before] * (goes_left == (node == left[up]))
            for q in range(n_points):
                product[node, q] = product[up, q] * factor[node, passes[node], q] / factor[before, passes[before], q]
        for node in range(n_nodes - 1, 0, -1):
            up, before = parent[node], earlier[node]
            for output in range(n_outputs):
                gain = 0.0
                for q in range(n_points):
                    leaves = value[node, output] * product[node, q] if feature[node] < 0 else below[node, output, q]
                    below[up, output, q] += leaves
                    below[node, output, q] = 0  # for the next row
                    # A later test of a feature replaces what the earlier one gave for these leaves.
                    gain += leaves * (slope[node, passes[node], q] - slope[before, passes[before], q])
                values[row, feature[up], first_output + output] += gain

"""Growing and applying one small histogram tree."""

import numpy as np
from numba import njit

from reportgen.arrays import Array

DEPTH = 4
SPLITS = 2**DEPTH - 1
NODES = 2 ** (DEPTH + 1) - 1
LEARNING_RATE = 0.3
LEAST_LEAF_ROWS = 10
# Sorting many levels by their residuals gains a lot by chance alone. Checked on `many_levels`.
COST_PER_LEVEL = 0.06
# For each node: its column (-1 at a leaf), which of that column's bins go right, and its value.
Tree = tuple[Array, Array, Array]


@njit(nogil=True, cache=True, fastmath=True)
def _best_split(sums: Array, total: Array, is_category: bool, ridge: float, goes_right: Array) -> tuple[float, int]:
    """`sums` holds each bin's gradient, curvature and count. Returns the gain and how many bins took part."""
    key = np.empty(len(sums))
    for cell in range(len(sums)):
        key[cell] = sums[cell, 0] / (sums[cell, 1] + ridge) if is_category else cell
    order = np.argsort(key) if is_category else np.arange(len(sums))
    parent = total[0] ** 2 / (total[1] + ridge)
    gradient = curvature = count = best = 0.0
    cut, filled = -1, 0
    for position in range(len(sums)):
        cell = order[position]
        if sums[cell, 2] == 0:
            continue
        filled += 1
        gradient, curvature, count = gradient + sums[cell, 0], curvature + sums[cell, 1], count + sums[cell, 2]
        if count >= LEAST_LEAF_ROWS and total[2] - count >= LEAST_LEAF_ROWS:
            gain = (
                gradient**2 / (curvature + ridge) + (total[0] - gradient) ** 2 / (total[1] - curvature + ridge) - parent
            )
            if gain > best:
                best, cut = gain, position
    for position in range(len(sums)):
        goes_right[order[position]] = position > cut
    return best, filled


@njit(nogil=True, cache=True, fastmath=True)
def grow(bins: Array, edges: Array, is_category: Array, stats: Array, cost: float, ridge: float, tree: Tree) -> None:
    """One tree on the rows of `bins`, pruned from below to the splits that gain more than `cost`."""
    feature, goes_right, value = tree
    n_rows, n_columns = bins.shape
    node_of = np.zeros(n_rows, dtype=np.uint8)
    totals, worth = np.zeros((NODES, 3)), np.zeros(NODES)
    sums = np.zeros((SPLITS, edges[-1], 3))
    counted = np.zeros(NODES, dtype=np.bool_)
    counted[0] = True
    candidate = np.zeros(goes_right.shape[1], dtype=np.bool_)
    for row in range(n_rows):
        totals[0, 0], totals[0, 1] = totals[0, 0] + stats[row, 0], totals[0, 1] + stats[row, 1]
    totals[0, 2] = n_rows
    feature[:] = -1
    for level in range(DEPTH):
        for row in range(n_rows):
            node = node_of[row]
            if counted[node]:
                for column in range(n_columns):
                    place = np.uint32(edges[column] + bins[row, column])
                    sums[node, place, 0] += stats[row, 0]
                    sums[node, place, 1] += stats[row, 1]
                    sums[node, place, 2] += 1
        counted_now = counted.copy()
        counted[:] = False
        for node in range(2**level - 1, 2 ** (level + 1) - 1):
            if totals[node, 2] == 0:
                continue
            if not counted_now[node]:  # the larger child is its parent less its sibling
                parent, sibling = (node - 1) // 2, node + 1 if node % 2 else node - 1
                for cell in range(edges[-1]):
                    for k in range(3):
                        sums[node, cell, k] = sums[parent, cell, k] - sums[sibling, cell, k]
            best = -np.inf
            for column in range(n_columns):
                cells = sums[node, edges[column] : edges[column + 1]]
                gain, filled = _best_split(cells, totals[node], is_category[column], ridge, candidate)
                net = gain - cost * (1 + COST_PER_LEVEL * filled * is_category[column])
                if gain > 0 and net > best:
                    best, feature[node], worth[node] = net, column, net
                    for cell in range(len(cells)):
                        goes_right[node, cell] = candidate[cell]
            if feature[node] >= 0:
                start = edges[feature[node]]
                for cell in range(edges[feature[node] + 1] - start):
                    for k in range(3):
                        totals[2 * node + 1 + goes_right[node, cell], k] += sums[node, start + cell, k]
                counted[2 * node + 1 + (totals[2 * node + 2, 2] < totals[2 * node + 1, 2])] = True
        for row in range(n_rows):
            node = node_of[row]
            if node < SPLITS and feature[node] >= 0:
                node_of[row] = 2 * node + 1 + goes_right[node, bins[row, feature[node]]]
    for node in range(SPLITS - 1, -1, -1):
        worth[node] += worth[2 * node + 1] + worth[2 * node + 2]
        if worth[node] <= 0:
            worth[node], feature[node] = 0.0, -1
    for node in range(NODES):
        value[node] = LEARNING_RATE * totals[node, 0] / (totals[node, 1] + ridge)


@njit(nogil=True, cache=True)
def add_tree(bins: Array, tree: Tree, eta: Array) -> None:
    feature, goes_right, value = tree
    for row in range(len(bins)):
        node = 0
        while node < SPLITS and feature[node] >= 0:
            node = 2 * node + 1 + goes_right[node, bins[row, feature[node]]]
        eta[row] += value[node]

"""Growing and applying one small histogram tree. `bins` has a line for each column."""

import numpy as np
from numba import njit

from reportgen.arrays import Array

DEPTH = 4
SPLITS = 2**DEPTH - 1
NODES = 2 ** (DEPTH + 1) - 1
LEAST_LEAF_ROWS = 10
# Levels are sorted by their residuals under this many times the ridge, which keeps rare ones in the middle.
LEVEL_SMOOTHING = 5
# For each node: its column (-1 at a leaf), which of that column's bins go right, and its value.
Tree = tuple[Array, Array, Array]


@njit(nogil=True, cache=True, fastmath=True)
def _best_cut(sums: Array, order: Array, total: Array, ridge: float) -> tuple[float, int]:
    """`sums` holds each bin's gradient, curvature and count. Returns the gain, and the last place that goes left."""
    parent = total[0] ** 2 / (total[1] + ridge)
    gradient = curvature = count = best = 0.0
    cut = -1
    for place in range(len(order)):
        cell = order[place]
        gradient, curvature, count = gradient + sums[cell, 0], curvature + sums[cell, 1], count + sums[cell, 2]
        if sums[cell, 2] and count >= LEAST_LEAF_ROWS and total[2] - count >= LEAST_LEAF_ROWS:
            rest = (total[0] - gradient) ** 2 / (total[1] - curvature + ridge)
            gain = gradient**2 / (curvature + ridge) + rest - parent
            if gain > best:
                best, cut = gain, place
    return best, cut


@njit(nogil=True, cache=True, fastmath=True)
def _count(bins: Array, columns: Array, edges: Array, rows: Array, stats: Array, sums: Array) -> None:
    gathered = stats[rows]
    sums[:] = 0
    for place, column in enumerate(columns):
        line, cells = bins[column], sums[edges[place] : edges[place + 1]]
        for i in range(len(rows)):
            cell = line[rows[i]]
            cells[cell, 0] += gathered[i, 0]
            cells[cell, 1] += gathered[i, 1]
            cells[cell, 2] += 1


@njit(nogil=True, cache=True, fastmath=True)
def grow(
    bins: Array, widths: Array, is_category: Array, columns: Array, stats: Array, costs: Array, ridge: float, tree: Tree
) -> None:
    """One tree on these columns, pruned from below. `costs` are those of a split, and of each level that it sorts."""
    feature, goes_right, value = tree
    edges = np.append(0, np.cumsum(widths[columns]))
    in_order = np.arange(widths.max())
    totals, worth, sums = np.zeros((NODES, 3)), np.zeros(NODES), np.empty((SPLITS, edges[-1], 3))
    totals[0] = stats[:, 0].sum(), stats[:, 1].sum(), float(len(stats))
    rows = [np.arange(len(stats), dtype=np.uint32)] * NODES
    _count(bins, columns, edges, rows[0], stats, sums[0])
    feature[:] = -1
    for node in range(SPLITS):
        if totals[node, 2] < 2 * LEAST_LEAF_ROWS:
            continue
        worth[node], chosen, left = -np.inf, 0, in_order
        for place, column in enumerate(columns):
            cells, order = sums[node, edges[place] : edges[place + 1]], in_order[: widths[column]]
            if is_category[column]:
                order = np.flatnonzero(cells[:, 2])
                order = order[np.argsort(cells[order, 0] / (cells[order, 1] + LEVEL_SMOOTHING * ridge))]
            gain, cut = _best_cut(cells, order, totals[node], ridge)
            net = gain - costs[0] - costs[1] * len(order) * is_category[column]
            if gain > 0 and net > worth[node]:
                worth[node], feature[node], chosen, left = net, column, place, order[: cut + 1]
        if feature[node] < 0:
            worth[node] = 0
            continue
        cells, first = sums[node, edges[chosen] : edges[chosen + 1]], 2 * node + 1
        totals[first] = cells[left].sum(axis=0)
        totals[first + 1] = totals[node] - totals[first]
        larger = int(totals[first + 1, 2] >= totals[first, 2])
        goes_right[node] = 1
        if is_category[feature[node]]:  # a level that the node has not met goes with most of its rows
            goes_right[node, : len(cells)] = (cells[:, 2] > 0) | (larger == 1)
        goes_right[node][left] = 0
        if first < SPLITS:
            sides = goes_right[node][bins[feature[node]][rows[node]]]
            rows[first], rows[first + 1] = rows[node][sides == 0], rows[node][sides == 1]
            _count(bins, columns, edges, rows[first + 1 - larger], stats, sums[first + 1 - larger])
            np.subtract(sums[node], sums[first + 1 - larger], sums[first + larger])
    for node in range(SPLITS - 1, -1, -1):
        worth[node] += worth[2 * node + 1] + worth[2 * node + 2]
        if worth[node] <= 0:
            worth[node], feature[node] = 0.0, -1
    value[:] = totals[:, 0] / (totals[:, 1] + ridge)


@njit(nogil=True, cache=True)
def add_tree(bins: Array, tree: Tree, eta: Array) -> None:
    feature, goes_right, value = tree
    for row in range(len(eta)):
        node = 0
        while node < SPLITS and feature[node] >= 0:
            node = 2 * node + 1 + goes_right[node, bins[feature[node], row]]
        eta[row] += value[node]

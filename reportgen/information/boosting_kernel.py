"""Growing and applying one small histogram tree. `bins` has a line for each column."""

import numpy as np

from reportgen.arrays import Array
from reportgen.compiling import njit

DEPTH = 4
SPLITS = 2**DEPTH - 1
NODES = 2 ** (DEPTH + 1) - 1
LEAST_LEAF_ROWS = 10
# Levels are sorted by their residuals under this many times the ridge, which keeps rare ones in the middle.
LEVEL_SMOOTHING = 5
# For each node: its column (-1 at a leaf), which of that column's bins go right, and its value.
Tree = tuple[Array, Array, Array]


@njit(nogil=True, cache=True, fastmath=True, inline="always")
def _best_cut(sums: Array, total: Array, ridge: float) -> tuple[float, int]:
    """`sums` holds each bin's gradient, curvature and count. Returns the gain, and the last bin that goes left."""
    all_gradient, all_curvature, most = total[0], total[1] + 2 * ridge, total[2] - LEAST_LEAF_ROWS
    parent = all_gradient**2 / (total[1] + ridge)
    gradient, curvature, count, cut = 0.0, ridge, 0.0, -1
    best, per = parent, 1.0  # a fraction, since a division for each bin would cost more than all the rest
    for cell in range(len(sums)):
        gradient, curvature, count = gradient + sums[cell, 0], curvature + sums[cell, 1], count + sums[cell, 2]
        rest = all_curvature - curvature
        above, below = gradient**2 * rest + (all_gradient - gradient) ** 2 * curvature, curvature * rest
        if above * per > best * below and sums[cell, 2] and LEAST_LEAF_ROWS <= count <= most:
            best, per, cut = above, below, cell
    return (best / per - parent if cut >= 0 else 0.0), cut


@njit(nogil=True, cache=True, fastmath=True)
def _count(bins: Array, columns: Array, edges: Array, rows: Array, stats: Array, sums: Array) -> None:
    """Two columns at a time, so that one's sums are added while the other's wait. An odd one out is a pair alone."""
    sums[:] = 0
    for place in range(0, len(columns), 2):
        other = min(place + 1, len(columns) - 1)
        line, other_line, is_pair = bins[columns[place]], bins[columns[other]], other > place
        cells, other_cells = sums[edges[place] :], sums[edges[other] :]
        for row in rows:
            gradient, curvature, cell, other_cell = stats[0, row], stats[1, row], line[row], other_line[row]
            cells[cell, 0] += gradient
            cells[cell, 1] += curvature
            cells[cell, 2] += 1
            if is_pair:
                other_cells[other_cell, 0] += gradient
                other_cells[other_cell, 1] += curvature
                other_cells[other_cell, 2] += 1


@njit(nogil=True, cache=True)
def _divide(rows: Array, line: Array, goes_right: Array, spare: Array) -> int:
    """Puts first the rows that go left, keeping their order, and returns their number."""
    n_left = n_right = np.uint64(0)
    for row in rows:
        side = np.uint64(goes_right[line[row]])
        rows[n_left] = spare[n_right] = row
        n_left, n_right = n_left + np.uint64(1) - side, n_right + side
    for place in range(n_right):
        rows[n_left + np.uint64(place)] = spare[place]
    return int(n_left)


@njit(nogil=True, cache=True, fastmath=True)
def grow(
    bins: Array, widths: Array, is_category: Array, columns: Array, stats: Array, costs: Array, ridge: float, tree: Tree
) -> None:
    """One tree on these columns, pruned from below. `costs` are those of a split, and of each level that it sorts.

    `stats` has a line of gradients and one of curvatures.
    """
    feature, goes_right, value = tree
    edges = np.append(0, np.cumsum(widths[columns]))
    in_order = np.arange(widths.max())
    totals, worth, sums = np.zeros((NODES, 3)), np.zeros(NODES), np.empty((SPLITS, edges[-1], 3))
    totals[0] = stats[0].sum(), stats[1].sum(), float(bins.shape[1])
    rows, spare = [np.arange(bins.shape[1], dtype=np.uint32)] * NODES, np.empty(bins.shape[1], np.uint32)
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
                cells = cells[order]
            gain, cut = _best_cut(cells, totals[node], ridge)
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
            n_left = _divide(rows[node], bins[feature[node]], goes_right[node], spare)
            rows[first], rows[first + 1] = rows[node][:n_left], rows[node][n_left:]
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

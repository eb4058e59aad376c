"""Growing and applying one small histogram tree. `bins` has a line for each column."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from reportgen.arrays import Array
from reportgen.compiling import inner, kernel

DEPTH = 4
SPLITS = 2**DEPTH - 1
NODES = 2 ** (DEPTH + 1) - 1
LEAST_LEAF_ROWS = 10
# A bin's gradient, curvature and count, and a fourth number to fill a vector register.
CELL = 4
# Levels are sorted by their residuals under this many times the ridge, which keeps rare ones in the middle.
LEVEL_SMOOTHING = 5
# For each node: its column (-1 at a leaf), which of that column's bins go right, and its value.
Tree = tuple[Array, Array, Array]
# Room to sort a category in: its levels and their means as they come, and its levels and their cells in order.
Sorting = tuple[Array, Array, Array, Array]


def grow(
    bins: Array,
    rows: Array,
    widths: Array,
    is_category: Array,
    columns: Array,
    stats: Array,
    costs: Array,
    ridge: float,
) -> Tree:
    """One tree on these rows and columns, pruned from below. `costs` are those of a split, and of each level it sorts.

    `stats` has a line of the rows' gradients and one of their curvatures.
    """
    edges, widest, n_rows = np.append(0, np.cumsum(widths[columns])), widths[columns].max(), len(rows)
    by_place = np.empty((2, bins.shape[1]))
    by_place[0, rows], by_place[1, rows] = stats
    feature, goes_right = np.full(SPLITS, -1), np.zeros((SPLITS, widest), np.uint8)
    totals, sums = np.zeros((NODES, CELL)), np.empty((SPLITS, edges[-1], CELL))
    totals[0, :3] = *stats.sum(axis=1), n_rows
    sorting = np.empty(widest, np.int64), np.empty(widest), np.zeros(widest, np.int64), np.zeros((widest, CELL))
    scratch = rows.copy(), np.empty_like(rows), np.full((NODES, 2), (0, n_rows)), np.zeros(NODES), sorting
    _split_nodes(bins, edges, is_category, columns, by_place, costs, ridge, sums, totals, feature, goes_right, *scratch)
    return feature, goes_right, totals[:, 0] / (totals[:, 1] + ridge)


@inner(fastmath=True)
def _best_cut(sums: Array, total: Array, ridge: float) -> tuple[float, int]:
    """`sums` holds each bin's gradient, curvature and count. Returns the gain, and the last bin that goes left."""
    all_gradient, all_curvature, most = total[0], total[1] + 2 * ridge, total[2] - LEAST_LEAF_ROWS
    parent = all_gradient * all_gradient / (total[1] + ridge)
    gradient, curvature, count, cut = 0.0, ridge, 0.0, -1
    best, per = parent, 1.0  # a fraction, since a division for each bin would cost more than all the rest
    for cell in range(len(sums)):
        gradient, curvature, count = gradient + sums[cell, 0], curvature + sums[cell, 1], count + sums[cell, 2]
        other, rest = all_gradient - gradient, all_curvature - curvature
        above, below = gradient * gradient * rest + other * other * curvature, curvature * rest
        if above * per > best * below and sums[cell, 2] and LEAST_LEAF_ROWS <= count <= most:
            best, per, cut = above, below, cell
    return (best / per - parent if cut >= 0 else 0.0), cut


@intrinsic  # type: ignore[untyped-decorator]
def _add_row(typing_context: Any, sums: Any, cell: Any, gradient: Any, curvature: Any) -> Any:
    """Add a gradient, a curvature and a count of one to a cell, in one instruction."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.DoubleType(), CELL)
        cells = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        place = builder.gep(builder.bitcast(cells, vector.as_pointer()), [arguments[1]])
        row = ir.Constant(vector, [0.0, 0.0, 1.0, 0.0])
        for lane, value in enumerate(arguments[2:]):
            row = builder.insert_element(row, value, ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(place, align=8), row), place, align=8)
        return context.get_dummy_value()

    return types.void(sums, types.int64, types.float64, types.float64), generate


@inner()
def _count(bins: Array, columns: Array, edges: Array, rows: Array, stats: Array, sums: Array) -> None:
    """Four columns at a time, so that one's sums are added while the others' wait."""
    for cell in range(len(sums)):
        for lane in range(CELL):
            sums[cell, lane] = 0
    whole = len(columns) - len(columns) % 4
    for at in range(0, whole, 4):
        a, b, c, d = bins[columns[at]], bins[columns[at + 1]], bins[columns[at + 2]], bins[columns[at + 3]]
        from_a, from_b, from_c, from_d = edges[at], edges[at + 1], edges[at + 2], edges[at + 3]
        for row in rows:
            gradient, curvature = stats[0, row], stats[1, row]
            _add_row(sums, from_a + a[row], gradient, curvature)
            _add_row(sums, from_b + b[row], gradient, curvature)
            _add_row(sums, from_c + c[row], gradient, curvature)
            _add_row(sums, from_d + d[row], gradient, curvature)
    for at in range(whole, len(columns)):
        a, from_a = bins[columns[at]], edges[at]
        for row in rows:
            _add_row(sums, from_a + a[row], stats[0, row], stats[1, row])


@inner()
def _divide(rows: Array, line: Array, goes_right: Array, spare: Array) -> int:
    """Puts first the rows that go left, keeping their order, and returns their number."""
    n_left = n_right = np.uint64(0)
    for row in rows:
        side = np.uint64(goes_right[line[row]])
        rows[n_left] = spare[n_right] = row
        n_left, n_right = n_left + np.uint64(1) - side, n_right + side
    for place in range(n_right):
        rows[n_left + np.uint64(place)] = spare[place]
    return np.int64(n_left)  # type: ignore[return-value]


@inner()
def _sort_levels(cells: Array, ridge: float, sorting: Sorting) -> int:
    """Puts the levels that have rows in order, with their cells, and returns their number.

    A level's place is the count of those below it. That is quadratic, but vectorised and free of branches.
    """
    seen, means, order, ordered = sorting
    n_seen = 0
    for level in range(len(cells)):
        seen[n_seen], means[n_seen] = level, cells[level, 0] / (cells[level, 1] + LEVEL_SMOOTHING * ridge)
        n_seen += cells[level, 2] > 0
    for one in range(n_seen):
        mean, place = means[one], 0
        for other in range(n_seen):
            place += (means[other] < mean) | ((means[other] == mean) & (other < one))
        order[place] = seen[one]
        for lane in range(CELL):
            ordered[place, lane] = cells[seen[one], lane]
    return n_seen


@kernel()
def _split_nodes(
    bins: Array,
    edges: Array,
    is_category: Array,
    columns: Array,
    stats: Array,
    costs: Array,
    ridge: float,
    sums: Array,
    totals: Array,
    feature: Array,
    goes_right: Array,
    rows: Array,
    spare: Array,
    spans: Array,
    worth: Array,
    sorting: Sorting,
) -> None:
    """`spans` says where each node's rows are in `rows`."""
    _, _, order, ordered = sorting
    _count(bins, columns, edges, rows, stats, sums[0])
    for node in range(SPLITS):
        if totals[node, 2] < 2 * LEAST_LEAF_ROWS:
            continue
        best, chosen, last_left = -np.inf, -1, 0
        for place in range(len(columns)):
            by_bin, sorts = sums[node, edges[place] : edges[place + 1]], is_category[columns[place]]
            cells = ordered[: _sort_levels(by_bin, ridge, sorting)] if sorts else by_bin
            gain, cut = _best_cut(cells, totals[node], ridge)
            net = gain - costs[0] - costs[1] * len(cells) * sorts
            if gain > 0 and net > best:
                best, chosen, last_left = net, place, cut
        if chosen < 0:
            continue
        worth[node], feature[node], first = best, columns[chosen], 2 * node + 1
        by_bin, sorts = sums[node, edges[chosen] : edges[chosen + 1]], is_category[columns[chosen]]
        cells = ordered[: _sort_levels(by_bin, ridge, sorting)] if sorts else by_bin
        for lane in range(3):
            for place in range(last_left + 1):
                totals[first, lane] += cells[place, lane]
            totals[first + 1, lane] = totals[node, lane] - totals[first, lane]
        larger = first + (totals[first + 1, 2] >= totals[first, 2])
        for level in range(goes_right.shape[1]):
            # A level that the node has not met goes with most of its rows.
            is_unmet = sorts and level < len(by_bin) and not by_bin[level, 2]
            goes_right[node, level] = larger > first or not is_unmet
        for place in range(last_left + 1):
            goes_right[node, order[place] if sorts else place] = 0
        if first < SPLITS:
            start, stop, smaller = spans[node, 0], spans[node, 1], 2 * first + 1 - larger
            middle = start + _divide(rows[start:stop], bins[feature[node]], goes_right[node], spare)
            spans[first, 0], spans[first, 1], spans[first + 1, 0], spans[first + 1, 1] = start, middle, middle, stop
            _count(bins, columns, edges, rows[spans[smaller, 0] : spans[smaller, 1]], stats, sums[smaller])
            for cell in range(sums.shape[1]):
                for lane in range(CELL):
                    sums[larger, cell, lane] = sums[node, cell, lane] - sums[smaller, cell, lane]
    for node in range(SPLITS - 1, -1, -1):
        worth[node] += worth[2 * node + 1] + worth[2 * node + 2]
        if worth[node] <= 0:
            worth[node], feature[node] = 0.0, -1


@kernel()
def add_tree(bins: Array, rows: Array, tree: Tree, eta: Array) -> None:
    feature, goes_right, value = tree
    for row in range(len(eta)):
        node = 0
        while node < SPLITS and feature[node] >= 0:
            node = 2 * node + 1 + goes_right[node, bins[feature[node], rows[row]]]
        eta[row] += value[node]

"""What every tree of an ensemble predicts when groups of columns are shuffled, without walking it once a shuffle.

Shuffling a group changes a row's leaf only from a node on its path that tests the group. So each row's path is
walked once; where some shuffles turn the other way, they go on together as one item with a bit for each, and split
again only at nodes that test the same group. Items advance a level at a time and without branching, which lets the
processor overlap their memory reads.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from reportgen.arrays import Array
from reportgen.compiling import inner, kernel

# A row's value in up to 15 shuffles, and then its own.
LANES = 16
OWN = LANES - 1
MOST_GROUPS = 1024
MOST_BLOCK_ROWS = 128
SHUFFLES = (1 << OWN) - 1
u32, i64 = np.uint32, np.int64
# The packed nodes; their values, as (outputs of a tree, nodes); each tree's root and first output; the category table.
Forest = tuple[Array, Array, Array, Array, Array]


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, element: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), ir.VectorType(element, LANES).as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    first = builder.insert_element(blank, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), LANES), [0] * LANES))


@intrinsic
def _lanes_above(typing_context: Any, codes: Any, offset: Any, threshold: Any) -> Any:
    """A bit for each of 16 codes: whether it is above the threshold. Numba does not vectorise this on its own."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        values = builder.load(
            _vector_at(context, builder, signature.args[0], arguments[0], arguments[1], word), align=4
        )
        bits = builder.icmp_signed(">", values, _repeated(builder, arguments[2]))
        return builder.zext(builder.bitcast(bits, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(codes, types.int64, types.int32), generate


@intrinsic
def _add_to_lanes(typing_context: Any, sums: Any, offset: Any, mask: Any, amount: Any) -> Any:
    """Add `amount` to those of 16 sums whose bit is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _vector_at(context, builder, signature.args[0], arguments[0], arguments[1], ir.DoubleType())
        bits = ir.Constant(ir.VectorType(ir.IntType(64), LANES), [1 << lane for lane in range(LANES)])
        chosen = builder.icmp_unsigned("==", builder.and_(_repeated(builder, arguments[2]), bits), bits)
        nothing = ir.Constant(ir.VectorType(ir.DoubleType(), LANES), [0.0] * LANES)
        amounts = builder.select(chosen, _repeated(builder, arguments[3]), nothing)
        builder.store(builder.fadd(builder.load(place, align=8), amounts), place, align=8)
        return context.get_dummy_value()

    return types.void(sums, types.int64, types.int64, types.float64), generate


@kernel()
def pack(
    column: Array, threshold: Array, children: Array, category_row: Array, levels: Array, edges: Array, nodes: Array
) -> None:
    """Four integers a node: column, threshold, left, right. A child that is a leaf is the complement of its number.

    A threshold is the highest code that goes left, from -1 up; below that, it names a row of the category table.
    """
    for node in range(len(column)):
        if column[node] < 0:
            continue
        low, high = edges[0, column[node]], edges[1, column[node]]
        while low < high:
            middle = (low + high) >> 1
            below = levels[middle] <= threshold[node]
            low, high = (middle + 1 if below else low), (high if below else middle)
        nodes[node, 0] = column[node]
        nodes[node, 1] = low - edges[0, column[node]] - 1 if category_row[node] < 0 else -2 - category_row[node]
        for side in range(2):
            child = children[side, node]
            nodes[node, 2 + side] = child if column[child] >= 0 else ~child


@inner()
def _going_right(threshold: Any, lanes: Array, offset: int, categories: Array) -> Any:
    if threshold >= -1:
        return _lanes_above(lanes, offset, threshold)
    right = i64(0)
    for lane in range(LANES):
        right |= i64(categories[u32(-2 - threshold), u32(lanes[u32(offset + lane)] + 1)]) << lane
    return right


# An item is one integer: node (32 bits), row in the block (7), group (10) and shuffles (15).
@inner()
def _step_rows(
    nodes: Array, categories: Array, lanes: Array, stride: int, group_of: Array, rows: Array, alive: Array, out: Array
) -> int:
    """Move each row one node down its own path. The shuffles that turn the other way become items in `out`."""
    n_out = 0
    for index in range(len(rows)):
        node, row = (rows[index] >> 32) * 4, rows[index] & 127
        column = nodes[u32(node)]
        right = _going_right(nodes[u32(node + 1)], lanes, row * stride + column * LANES, categories)
        side, group = right >> OWN, group_of[u32(column)]
        turned = (right ^ -side) & i64(alive[u32(group), u32(row)])
        alive[u32(group), u32(row)] ^= turned
        rows[index] = (i64(nodes[u32(node + 2 + side)]) << 32) | row
        out[u32(n_out)] = (i64(nodes[u32(node + 3 - side)]) << 32) | (row << 25) | (group << 15) | turned
        n_out += turned != 0
    return n_out


@inner()
def _step_items(
    nodes: Array, categories: Array, lanes: Array, stride: int, group_of: Array, items: Array, out: Array
) -> int:
    """Move each item one node down, splitting it if the node tests its group."""
    n_out = 0
    for index in range(len(items)):
        item = items[index] & 0xFFFFFFFF
        node = (items[index] >> 32) * 4
        column = nodes[u32(node)]
        right = _going_right(nodes[u32(node + 1)], lanes, (item >> 25) * stride + column * LANES, categories)
        side = right >> OWN
        turned = (right ^ -side) & item & SHUFFLES & -i64(group_of[u32(column)] == (item >> 15) & 1023)
        out[u32(n_out)] = (i64(nodes[u32(node + 2 + side)]) << 32) | (item ^ turned)
        n_out += (item ^ turned) & SHUFFLES != 0
        out[u32(n_out)] = (i64(nodes[u32(node + 3 - side)]) << 32) | (item & ~SHUFFLES) | turned
        n_out += turned != 0
    return n_out


@inner()
def _sift(items: Array, walking: Array, arrived: Array) -> int:
    """Part the items into those still at a split, whose number is returned, and those at a leaf."""
    n_walking = 0
    for index in range(len(items)):
        item = items[index]
        walking[u32(n_walking)] = arrived[u32(index - n_walking)] = item
        n_walking += item >= 0
    return n_walking


@inner()
def _add_changes(arrived: Array, values: Array, own_value: Array, n_groups: int, sums: Array) -> None:
    for index in range(len(arrived)):
        item = arrived[index]
        row, group = (item >> 25) & 127, (item >> 15) & 1023
        _add_to_lanes(sums, (row * n_groups + group) * LANES, item, values[u32(~(item >> 32))] - own_value[u32(row)])


def walk(
    forest: Forest, codes: Array, donors: Array, group_of: Array, blocks: Array, base: Array, shuffled: Array
) -> None:
    """Sum the trees into `base` (rows, outputs) and `shuffled` (groups, repeats, rows, outputs).

    `blocks` holds the first and last row of each block to do.
    """
    n_groups, most_rows = len(shuffled), int(np.diff(blocks).max())
    scratch = (
        np.zeros(most_rows * codes.shape[1] * LANES, dtype=np.int32),
        np.empty((base.shape[1], most_rows * n_groups * LANES)),
        np.zeros((n_groups + 1, most_rows), dtype=np.uint16),  # the last line is for columns that are in no group
        *np.empty((3, most_rows * n_groups * OWN + 2), np.int64),
        *np.empty((2, most_rows + 1), np.int64),
        np.empty(most_rows),
    )
    _walk(forest, scratch, codes, donors, group_of, np.flatnonzero(group_of < n_groups), blocks, base, shuffled)


@kernel()
def _walk(
    forest: Forest,
    scratch: tuple[Array, ...],
    codes: Array,
    donors: Array,
    group_of: Array,
    moving: Array,
    blocks: Array,
    base: Array,
    shuffled: Array,
) -> None:
    nodes, values, roots, first_output, categories = forest
    lanes, sums, alive, items, stepped, arrived, rows, leaves, own_value = scratch
    n_groups, repeats, _, n_outputs = shuffled.shape
    n_columns, stride = codes.shape[1], codes.shape[1] * LANES
    for block in range(len(blocks)):
        start, stop = blocks[block, 0], blocks[block, 1]
        for row in range(stop - start):
            for column in range(n_columns):
                lanes[u32(row * stride + column * LANES + OWN)] = codes[u32(start + row), u32(column)]
            for lane in range(repeats):
                for column in moving:
                    lanes[u32(row * stride + column * LANES + lane)] = codes[
                        u32(donors[lane, start + row]), u32(column)
                    ]
        for output in range(n_outputs):
            for cell in range(sums.shape[1]):
                sums[output, cell] = 0
        for tree in range(len(roots)):
            for group in range(n_groups):
                for row in range(alive.shape[1]):
                    alive[group, row] = (1 << repeats) - 1
            for row in range(stop - start):
                rows[row] = (roots[tree] << 32) | row
            n_rows, n_leaves, n_stepped, n_arrived = stop - start, 0, 0, 0
            while n_rows:
                n_walking = _sift(rows[:n_rows], rows, leaves[n_leaves:])
                n_rows, n_leaves = n_walking, n_leaves + n_rows - n_walking
                n_stepped += _step_rows(
                    nodes, categories, lanes, stride, group_of, rows[:n_rows], alive, stepped[n_stepped:]
                )
            while n_stepped:
                n_items = _sift(stepped[:n_stepped], items, arrived[n_arrived:])
                n_arrived += n_stepped - n_items
                n_stepped = _step_items(nodes, categories, lanes, stride, group_of, items[:n_items], stepped)
            for output in range(len(values)):
                for leaf in leaves[:n_leaves]:
                    own_value[u32(leaf & 127)] = values[u32(output), u32(~(leaf >> 32))]
                for row in range(stop - start):
                    base[u32(start + row), u32(first_output[tree] + output)] += own_value[row]
                _add_changes(
                    arrived[:n_arrived], values[output], own_value, n_groups, sums[first_output[tree] + output]
                )
        for group in range(n_groups):
            for repeat in range(repeats):
                for output in range(n_outputs):
                    for row in range(stop - start):
                        change = sums[u32(output), u32((row * n_groups + group) * LANES + repeat)]
                        shuffled[u32(group), u32(repeat), u32(start + row), u32(output)] = (
                            base[u32(start + row), u32(output)] + change
                        )

"""What every tree of an ensemble predicts when groups of columns are shuffled, without walking it once a shuffle.

Shuffling a group changes a row's leaf only from a node on its path that tests the group. So each row's path is
walked once; where some shuffles turn the other way, they go on together as one item with a bit for each, and split
again only at nodes that test the same group. Items advance a level at a time and without branching, which lets the
processor overlap their memory reads.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from reportgen.arrays import Array

# A row's value in up to 15 shuffles, and then its own.
LANES = 16
OWN = LANES - 1
MOST_GROUPS = 1024
MOST_BLOCK_ROWS = 128
# Flags in a node's first field, above its column.
MISSING_GOES_RIGHT, CATEGORICAL, COLUMN = 1 << 30, 1 << 29, (1 << 29) - 1
u32 = np.uint32


def _vector_at(context: Any, builder: Any, array_type: Any, array: Any, offset: Any, element: Any) -> Any:
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [offset]), ir.VectorType(element, LANES).as_pointer())


def _repeated(builder: Any, value: Any) -> Any:
    blank = ir.Constant(ir.VectorType(value.type, LANES), ir.Undefined)
    first = builder.insert_element(blank, value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, blank, ir.Constant(ir.VectorType(ir.IntType(32), LANES), [0] * LANES))


@intrinsic  # type: ignore[untyped-decorator]
def _lanes_at_most(typing_context: Any, codes: Any, offset: Any, keep: Any, threshold: Any) -> Any:
    """A bit for each of 16 codes: whether `code & keep <= threshold`. Numba does not vectorise this on its own."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        values = builder.load(_vector_at(context, builder, signature.args[0], *arguments[:2], word), align=4)
        kept, limit = (_repeated(builder, builder.trunc(value, word)) for value in arguments[2:])
        bits = builder.icmp_signed("<=", builder.and_(values, kept), limit)
        return builder.zext(builder.bitcast(bits, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(codes, types.int64, types.int64, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _add_to_lanes(typing_context: Any, sums: Any, offset: Any, mask: Any, amount: Any) -> Any:
    """Add `amount` to those of 16 sums whose bit is set."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        place = _vector_at(context, builder, signature.args[0], *arguments[:2], ir.DoubleType())
        bits = ir.Constant(ir.VectorType(ir.IntType(64), LANES), [1 << lane for lane in range(LANES)])
        chosen = builder.icmp_unsigned("==", builder.and_(_repeated(builder, arguments[2]), bits), bits)
        nothing = ir.Constant(ir.VectorType(ir.DoubleType(), LANES), [0.0] * LANES)
        amounts = builder.select(chosen, _repeated(builder, arguments[3]), nothing)
        builder.store(builder.fadd(builder.load(place, align=8), amounts), place, align=8)
        return context.get_dummy_value()

    return types.void(sums, types.int64, types.int64, types.float64), generate


@njit(nogil=True, cache=True)
def pack(
    feature: Array,
    threshold: Array,
    children: Array,
    missing_left: Array,
    category_row: Array,
    levels: Array,
    edges: Array,
) -> Array:
    """Four integers a node: column and flags, threshold as a code, left, right. A leaf is the complement of its number."""
    nodes = np.zeros((len(feature), 4), dtype=np.int32)
    for node in range(len(feature)):
        column = feature[node]
        if column < 0:
            continue
        nodes[node, 0] = column + (0 if missing_left[node] else MISSING_GOES_RIGHT)
        if category_row[node] >= 0:
            nodes[node, 0] += CATEGORICAL
            nodes[node, 1] = category_row[node]
        else:
            low, high = edges[column], edges[column + 1]
            while low < high:
                middle = (low + high) >> 1
                below = levels[middle] <= threshold[node]
                low, high = (middle + 1 if below else low), (high if below else middle)
            nodes[node, 1] = low - edges[column] - 1
        for side in range(2):
            child = children[side, node]
            nodes[node, 2 + side] = child if feature[child] >= 0 else ~child
    return nodes.ravel()


@njit(inline="always")
def _left_lanes(head: int, threshold: int, lanes: Array, offset: int, categories: Array) -> int:
    if head & CATEGORICAL:
        left = 0
        for lane in range(LANES):
            left |= np.int64(categories[u32(threshold), u32(lanes[u32(offset + lane)] + 1)]) << lane
        return left
    # Missing is coded -1: the smallest code, or, without its sign bit, the largest.
    return _lanes_at_most(lanes, offset, ~((head & MISSING_GOES_RIGHT) << 1), threshold)  # type: ignore[no-any-return]


@njit(nogil=True, cache=True)
def walk(
    nodes: Array,
    values: Array,
    roots: Array,
    first_output: Array,
    categories: Array,
    codes: Array,
    donors: Array,
    group_of: Array,
    depth: int,
    block: int,
    base: Array,
    shifts: Array,
) -> None:
    """Fill `base` (rows, outputs) with the sum of the trees, and `shifts` (groups, repeats, rows, outputs) with its change.

    An item is one integer: node (32 bits), row in the block (7), group (10), shuffles (15).
    """
    n_rows, n_columns = codes.shape
    n_groups, repeats, _, n_outputs = shifts.shape
    width, slots = values.shape[1], n_groups + 1  # the last slot takes columns that are in no group
    lanes = np.empty(block * n_columns * LANES, dtype=np.int32)
    sums = np.empty(block * n_groups * n_outputs * LANES)
    alive, all_alive = np.empty(block * slots, dtype=np.uint16), np.zeros(block * slots, dtype=np.uint16)
    for cell in range(block * slots):
        all_alive[cell] = (1 << repeats) - 1 if cell % slots < n_groups else 0
    room = block * min(n_groups, depth) * OWN + 4
    # Three stretches: the items of this level, of the next, and those that have reached a leaf.
    items = np.empty(3 * room, dtype=np.int64)
    walking, leaf_of = np.empty(block + 1, dtype=np.int64), np.empty(block, dtype=np.int64)
    for start in range(0, n_rows, block):
        rows = min(block, n_rows - start)
        for row in range(rows):
            for column in range(n_columns):
                offset = (row * n_columns + column) * LANES
                for lane in range(LANES):
                    lanes[u32(offset + lane)] = codes[u32(start + row), u32(column)]
            for repeat in range(repeats):
                donor = donors[repeat, start + row]
                for column in range(n_columns):
                    lanes[u32((row * n_columns + column) * LANES + repeat)] = codes[u32(donor), u32(column)]
        sums[:] = 0
        for tree in range(len(roots)):
            for cell in range(rows * slots):
                alive[u32(cell)] = all_alive[u32(cell)]
            for row in range(rows):
                walking[row], leaf_of[row] = (roots[tree] << 32) | row, roots[tree]
            n_walking, queued, done = rows if roots[tree] >= 0 else 0, 0, 2 * room
            while n_walking:
                count, n_walking = n_walking, 0
                for index in range(count):
                    node, row = (walking[u32(index)] >> 32) * 4, walking[u32(index)] & 127
                    head = np.int64(nodes[u32(node)])
                    offset = (row * n_columns + (head & COLUMN)) * LANES
                    left = _left_lanes(head, np.int64(nodes[u32(node + 1)]), lanes, offset, categories)
                    own_left = left >> OWN
                    own, other = np.int64(nodes[u32(node + 3 - own_left)]), np.int64(nodes[u32(node + 2 + own_left)])
                    group = group_of[u32(head & COLUMN)]
                    turned = (left ^ -own_left) & np.int64(alive[u32(row * slots + group)])
                    alive[u32(row * slots + group)] ^= turned
                    is_leaf = other >> 63
                    items[u32(queued + ((done - queued) & is_leaf))] = (
                        (other << 32) | (row << 25) | (group << 15) | turned
                    )
                    kept = np.int64(turned != 0)
                    done, queued = done + (kept & is_leaf), queued + (kept & ~is_leaf)
                    walking[u32(n_walking)], leaf_of[u32(row)] = (own << 32) | row, own
                    n_walking += np.int64(own >= 0)
            level = 0
            while queued > level:
                first, last = level, queued
                level = queued = room - level
                for index in range(first, last):
                    item = items[u32(index)]
                    node, mask, tag = (item >> 32) * 4, item & 0x7FFF, item & 0xFFFF8000
                    head = np.int64(nodes[u32(node)])
                    offset = ((tag >> 25) * n_columns + (head & COLUMN)) * LANES
                    left = _left_lanes(head, np.int64(nodes[u32(node + 1)]), lanes, offset, categories)
                    own_left = left >> OWN
                    turned = (left ^ -own_left) & mask & -np.int64(group_of[u32(head & COLUMN)] == (tag >> 15) & 1023)
                    for side, taking in ((3 - own_left, mask ^ turned), (2 + own_left, turned)):
                        child = np.int64(nodes[u32(node + side)])
                        is_leaf, kept = child >> 63, np.int64(taking != 0)
                        items[u32(queued + ((done - queued) & is_leaf))] = (child << 32) | tag | taking
                        done, queued = done + (kept & is_leaf), queued + (kept & ~is_leaf)
            for output in range(width):
                target = first_output[tree] + output
                for row in range(rows):
                    base[u32(start + row), u32(target)] += values[u32(~leaf_of[row]), u32(output)]
                for index in range(2 * room, done):
                    item = items[u32(index)]
                    row, group = (item >> 25) & 127, (item >> 15) & 1023
                    change = values[u32(~(item >> 32)), u32(output)] - values[u32(~leaf_of[u32(row)]), u32(output)]
                    _add_to_lanes(sums, ((row * n_groups + group) * n_outputs + target) * LANES, item & 0x7FFF, change)
        for group in range(n_groups):
            for repeat in range(repeats):
                for output in range(n_outputs):
                    for row in range(rows):
                        cell = ((row * n_groups + group) * n_outputs + output) * LANES + repeat
                        shifts[u32(group), u32(repeat), u32(start + row), u32(output)] = sums[u32(cell)]

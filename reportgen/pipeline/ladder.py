"""Finding the order of removal, the core and the safe-to-drop list, and pricing the rungs between them."""

from dataclasses import replace
from functools import partial
from itertools import chain, takewhile

import numpy as np

from reportgen.arrays import Array
from reportgen.decisions import ladder, removal
from reportgen.evidence import Block, Climb, Evidence, RemovalTrial
from reportgen.information import Reference
from reportgen.pipeline.pricing import Pricing

# This only bounds the time.
MOST_ORDERS = 3


def climb(evidence: Evidence, reference: Reference, pricing: Pricing, training: Array) -> Climb:
    """The refits' `training` rows choose the order, so that their test rows can price it fairly."""
    margin, total, on_request = evidence.negligible, len(evidence.variables), ladder.only_on_request(evidence)
    cancelled, barred = _declared_groups(evidence, pricing)
    order, bounds = _order(evidence, reference, training, cancelled, barred)
    fewest, shortest = (int(np.clip(size, len(on_request) + 1, total - len(cancelled))) for size in bounds)
    outside, n_candidates, held_back = ladder.safest_first(order[:-shortest], evidence, cancelled)
    order = outside + order[-shortest:]

    def gone(size: int) -> Block:
        return tuple(order[: total - size])

    # Losing only what is known to be idle is no reason for a longer core, whatever it does to a refit.
    n_idle = len(list(takewhile({*cancelled, *ladder.idle(evidence)}.__contains__, outside)))
    sizes = ladder.core_sizes_to_try(shortest, total - n_idle)
    drawn = [
        *ladder.shorter_sizes(fewest, shortest, len(on_request)),
        shortest,
        (shortest + total - n_candidates + 1) // 2,
        total,
    ]

    def lists(length: int) -> list[Block]:
        candidates = tuple(order[:length]) if pricing.can_refit else ()
        return removal.lists_to_try(candidates, len(cancelled), partial(pricing.information, quick=True), margin)

    pricing.prepare([*map(gone, drawn), *lists(n_candidates)[:1]])
    # The user's own model has the last word where its refit is clear, in either direction.
    shorter = (
        size
        for size in drawn
        if fewest <= size < shortest and ladder.model_is_unharmed(pricing.trial(gone(size)), margin)
    )
    longer = (size for size in sizes if ladder.model_accepts(pricing.trial(gone(size)), margin))
    core_size = next(chain(shorter, longer), shortest)
    candidates = tuple(order[: min(n_candidates, total - core_size)])
    tried: list[RemovalTrial] = []
    safe = None
    for dropped in filter(None, [*lists(len(candidates)), cancelled]):
        tried.append(pricing.trial(dropped, to_be_shown=True))
        if removal.shown_safe_by(tried[-1], margin):
            safe = tried[-1]
            break
    rungs = {size: pricing.trial(gone(size)) for size in (*drawn, *(size for size in sizes if size <= core_size))}
    rungs |= {total - len(trial.dropped): trial for trial in tried}
    return Climb(
        order=tuple(order),
        core_size=core_size,
        core=tuple(name for name in order[-core_size:] if name not in on_request) or tuple(on_request),
        candidates=candidates,
        safe=safe,
        rungs=tuple(rungs[size] for size in sorted(rungs)),
        held_back=held_back,
    )


def _order(
    evidence: Evidence, reference: Reference, training: Array, cancelled: Block, barred: Block
) -> tuple[list[str], tuple[int, int]]:
    """With its shortest rungs. A variable that the training rows underrate must not hold idle ones in the core."""
    wishes, on_request = ladder.preferences(evidence, cancelled + barred), ladder.only_on_request(evidence)
    for _ in range(MOST_ORDERS):
        order = [name for name in reference.removal_order(wishes, training) if name not in on_request] + on_request
        bounds = reference.shortest_rungs(order, wishes.needed)
        obstacle = order[-bounds[0]]
        if bounds[0] < bounds[1] or obstacle in (*wishes.needed, *wishes.barred) or bounds[0] <= len(wishes.needed) + 1:
            break
        wishes = replace(wishes, needed=(*wishes.needed, obstacle))
    if evidence.brief.has_costs:
        order = ladder.with_cheaper_substitutes(order, reference.substitutes(order[-bounds[1] :]), evidence, cancelled)
        bounds = reference.shortest_rungs(order, ladder.needed(evidence))
    return order, bounds


def _declared_groups(evidence: Evidence, pricing: Pricing) -> tuple[Block, Block]:
    """The members of the groups that are shown to be safe to lose together, and of those that only seem to be.

    The core is chosen without them, so that advice on a group and on its members cannot conflict.
    """
    cancelled: Block = ()
    barred: Block = ()
    margin = evidence.negligible
    for members in ladder.groups_to_cancel(evidence):
        dropped = cancelled + barred + members
        is_all = len(dropped) == len(evidence.variables)
        if is_all or not removal.keeps_the_information(pricing.information(dropped, quick=True), margin):
            continue
        if not ladder.seems_safe(pricing.trial(dropped, to_be_shown=True), margin):
            continue
        if removal.shown_safe_by(pricing.trial(cancelled + members, to_be_shown=True), margin):
            cancelled += members
        else:
            barred += members
    return cancelled, barred

"""How the core's members share what they explain, and through which of them another variable tells its part."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, permutations
from math import factorial

import numpy as np
from scipy import sparse

from reportgen.arrays import Array
from reportgen.information.additive import Additive, Variables
from reportgen.information.glm import Glm

ORDERS, JACKKNIFED_ORDERS = 240, 40
MOST_WORK = 2e10  # orders times the cube of the curves
RIDGE = 1e-7


class CoreFit:
    """The additive model on the core alone, as curves: one for each variable and each product."""

    def __init__(self, full: Additive, members: Sequence[int]) -> None:
        core, design = frozenset(members), full.design
        products = [block for block in design.products if block.owners <= core]
        self.members, self.levels = list(members), design.levels
        self.model = Additive(replace(design, adjusted=design.adjusted & core, products=products), full.outcomes)
        blocks = self.model.design.blocks
        edges = np.cumsum([1, *(len(block.terms) for block in blocks)])
        self.blocks = [(b.owners, np.arange(*ends)) for b, ends in zip(blocks, pairwise(edges), strict=True)]
        self.components = [self._components(glm) for glm in self.model.glms]

    def _components(self, glm: Glm) -> Array:
        """What each member adds to each row's η, centred and weighted. A product is split among its owners."""
        (score, curvature), weight = glm.full_residuals, glm.outcome.weight
        components = np.zeros((len(self.members), len(score)), dtype=np.float32)
        for owners, terms in self.blocks:
            curve = glm.full.beta[terms] @ glm.terms[terms] / len(owners)
            components[[self.members.index(owner) for owner in owners]] += curve
        for member in self.levels.keys() & set(self.members):
            codes = self.levels[member][glm.outcome.rows]
            means = np.bincount(codes, score) / (np.bincount(codes, curvature) + curvature.mean())
            components[self.members.index(member)] += means[codes]
        components -= np.average(components, axis=1, weights=weight)[:, None]
        return np.asarray(components * weight.astype(np.float32))

    def paths(self, variable: int) -> Array:
        """How much of what an outsider predicts alone passes through each member (Gelbach 2016)."""
        total = np.zeros(len(self.members))
        for glm, components in zip(self.model.glms, self.components, strict=True):
            cross = self.model.design.bases[variable][:, glm.outcome.rows] @ components.T
            if variable in self.levels:
                codes = self.levels[variable][glm.outcome.rows]
                scale = np.sqrt(len(codes) / np.bincount(codes)[codes])
                cross = sparse.csr_array((scale, (codes, np.arange(len(codes))))) @ components.T
            total += cross.sum(axis=1) @ cross / components.shape[1]
        return total

    def shapley(self, folds: Array, rng: np.random.Generator) -> tuple[Array, Array]:
        """Each member's mean gain over the orders of entry (Lindeman, Merenda and Gold 1980), less chance.

        The second result repeats that on fewer orders: with every row, and then without each fold.
        """
        owners = [owners for owners, terms in self.blocks for _ in range(min(len(terms), 2))]
        n_orders = int(np.clip(MOST_WORK / len(self.model.glms) / (len(owners) + 2) ** 3 / 3, 2, ORDERS))
        entries = [self._entry(owners, ranks) for ranks in _ranks(len(self.members), n_orders, rng)]
        few = entries[: max(n_orders * JACKKNIFED_ORDERS // ORDERS, 2)]
        gains, replicates = np.zeros(len(self.members)), np.zeros((folds.max() + 2, len(self.members)))
        for glm in self.model.glms:
            by_chance, unit = np.zeros(len(gains)), glm.dispersion(glm.full.pearson, len(glm.terms))
            for some, terms in self.blocks:
                by_chance[[self.members.index(owner) for owner in some]] += unit * len(terms) / len(some)
            grams = self._grams(glm, folds)
            gains += self._gains(grams[:1], entries)[0] - by_chance
            replicates += self._gains(grams, few) - by_chance
        return gains, replicates

    def _entry(self, owners: list[Variables], ranks: Array) -> tuple[Array, Array]:
        """The order in which the curves enter, and the member that brings each: a product comes with its last owner."""
        rank_of = dict(zip(self.members, ranks, strict=True))
        times = np.array([max(rank_of[owner] for owner in some) for some in owners], dtype=np.intp)
        order = np.argsort(times, kind="stable")
        return np.concatenate([[0], 1 + order, [len(owners) + 1]]), np.argsort(ranks)[times[order]]

    def _grams(self, glm: Glm, folds: Array) -> Array:
        """Of the constant, the curves and the working response. A variable's second curve is the one it has alone."""
        (score, weight), fit = glm.full_residuals, glm.full
        hessian, lines = fit.curvature.hessian + np.diag(glm.penalty), [glm.terms[0]]
        for _, terms in self.blocks:
            own = np.append(0, terms)
            alone = np.linalg.solve(hessian[np.ix_(own, own)], hessian[own] @ fit.beta)[1:]
            lines += [beta @ glm.terms[terms] for beta in (fit.beta[terms], alone)[: len(terms)]]
        root = np.sqrt(np.maximum(weight, 1e-12))
        table = np.array([*(line * root for line in lines), fit.eta * root + score / root])
        parts = np.array([(part := table[:, folds[glm.outcome.rows] == k]) @ part.T for k in range(folds.max() + 1)])
        whole = parts.sum(axis=0)
        return np.asarray(np.array([whole, *(whole - parts)]) + np.diag(RIDGE * np.diag(whole) + 1e-12))

    def _gains(self, grams: Array, entries: list[tuple[Array, Array]]) -> Array:
        """The last row of a Cholesky factor holds what each curve adds to those before it."""
        total = np.zeros((len(grams), len(self.members)))
        for order, bringers in entries:
            added = np.linalg.cholesky(grams[:, order[:, None], order])[:, -1, 1:-1] ** 2
            np.add.at(total.T, bringers, added.T)
        return total / len(entries)


def _ranks(size: int, most: int, rng: np.random.Generator) -> Iterator[Array]:
    """All orders; or Latin squares, in which each member takes each place once, with each order also reversed."""
    if size < 10 and factorial(size) <= most:
        yield from rng.permutation(list(permutations(range(size))))
        return
    for _ in range(max(most // (2 * size), 1)):
        start = rng.permutation(size)
        for shift in rng.permutation(size)[: most // 2]:
            yield (start + shift) % size
            yield size - 1 - (start + shift) % size

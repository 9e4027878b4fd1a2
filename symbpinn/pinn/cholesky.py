"""Block-sparse Cholesky in batches: each round eliminates many patches that do not touch each other."""

import functools
import itertools
import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

# Below this many unknowns, one dense factorisation beats the overhead of further rounds.
_DENSE = 320
# So it does once the graph is this full, but it holds two more copies, so its size is bounded.
_FULL = 0.6
_MOST_DENSE = 3000
# Entries in one batch of block products: few enough to stay in the cache.
_BATCH = 2**18


@dataclass(frozen=True)
class _Round:
    """`pivots` are eliminated. Edge `k` joins `pivots[owners[k]]` to the later patch `others[k]`."""

    pivots: Tensor
    owners: Tensor
    others: Tensor
    edges: slice
    """The edges' blocks lie together, so that the factor can take their place."""
    products: Tensor
    """Three rows: the blocks of two edges of one pivot, and the block that their product is taken from."""


class Sparsity:
    """An order of elimination for a graph of patches, and where each block of the matrix is stored.

    Block `p` is the diagonal one of patch `p`. Of the two blocks that join a pair of patches,
    the one stored has its rows on the patch that is eliminated first.
    """

    def __init__(
        self, count: int, pairs: frozenset[tuple[int, int]], size: int, device: torch.device
    ) -> None:
        self.size, self.device = size, device
        rounds, rest = _minimum_degree(count, pairs, size)
        order = [pivot for chosen in rounds for pivot in chosen] + rest
        self.rank = np.argsort(order)
        self._index = {(patch, patch): patch for patch in range(count)}
        ordered = [
            {pivot: sorted(later, key=self.rank.__getitem__) for pivot, later in each.items()}
            for each in rounds
        ]
        for pivot, later in itertools.chain(*(each.items() for each in ordered)):
            for other in later:
                self._block(pivot, other)
        self.rounds = [self._round(chosen) for chosen in ordered]
        self.rest = self._tensor(rest)
        corner = list(itertools.combinations_with_replacement(range(len(rest)), 2))
        self.corner = (
            self._tensor([(i, j, self._block(rest[i], rest[j])) for i, j in corner]).reshape(-1, 3).T
        )
        self.blocks = len(self._index)
        products = sum(chosen.products.shape[1] for chosen in self.rounds)
        self.flops = size**3 * (2 * products + self.blocks + len(rest) ** 3 / 3)

    def zeros(self, groups: int, dtype: torch.dtype) -> Tensor:
        """A matrix [block, group, row, column]. NumPy asks for huge pages, which fill far faster."""
        shape = self.blocks, groups, self.size, self.size
        if self.device.type == "cpu":
            return (
                torch.from_numpy(np.zeros(math.prod(shape) * dtype.itemsize, np.uint8))
                .view(dtype)
                .view(shape)
            )
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def add(self, matrix: Tensor, rows: np.ndarray, columns: np.ndarray, blocks: Tensor) -> None:
        """Add `blocks` at (`rows`, `columns`), and their transposes at the mirror places."""
        for first, second, values in ((rows, columns, blocks), (columns, rows, blocks.mT)):
            if len(kept := np.flatnonzero(self.rank[first] <= self.rank[second])):
                pairs = zip(first[kept].tolist(), second[kept].tolist(), strict=True)
                places = self._tensor([self._index[pair] for pair in pairs])
                matrix.index_add_(0, places, values if len(kept) == len(rows) else values[kept])

    def _block(self, first: int, second: int) -> int:
        return self._index.setdefault((first, second), len(self._index))

    def _round(self, chosen: dict[int, list[int]]) -> _Round:
        owners = [owner for owner, later in enumerate(chosen.values()) for _ in later]
        edges = [self._index[pivot, other] for pivot, later in chosen.items() for other in later]
        products = [
            (self._index[pivot, first], self._index[pivot, second], self._block(first, second))
            for pivot, later in chosen.items()
            for first, second in itertools.combinations_with_replacement(later, 2)
        ]
        others = list(itertools.chain(*chosen.values()))
        stretch = slice(edges[0], edges[-1] + 1) if edges else slice(0)
        pivots, triples = self._tensor(list(chosen)), self._tensor(products).reshape(-1, 3).T
        return _Round(pivots, self._tensor(owners), self._tensor(others), stretch, triples)

    def _tensor(self, values: list) -> Tensor:
        return torch.from_numpy(np.array(values, dtype=np.int64)).to(self.device)


sparsity = functools.lru_cache(maxsize=8)(Sparsity)


def _minimum_degree(
    count: int, pairs: frozenset[tuple[int, int]], size: int
) -> tuple[list[dict[int, set[int]]], list[int]]:
    """Rounds of pivots with their neighbours at that time, and the patches left for a dense solve."""
    graph: dict[int, set[int]] = {patch: set() for patch in range(count)}
    for first, second in pairs:
        if first != second:
            graph[first].add(second)
            graph[second].add(first)
    rounds = []
    while len(graph) * size > _DENSE:
        by_degree = sorted(graph, key=lambda patch: len(graph[patch]))
        least = len(graph[by_degree[0]])
        if least >= _FULL * (len(graph) - 1) and len(graph) * size <= _MOST_DENSE:
            break
        chosen: dict[int, set[int]] = {}
        touched: set[int] = set()
        for patch in by_degree:
            if patch not in touched and len(graph[patch]) <= 1.2 * least + 1:
                chosen[patch] = neighbours = graph.pop(patch)
                touched |= neighbours
                for other in neighbours:
                    graph[other] |= neighbours
                    graph[other] -= {other, patch}
        rounds.append(chosen)
    return rounds, list(graph)


class Factor:
    """The Cholesky factors of `matrix` [block, group, row, column], which is overwritten.

    Raises LinAlgError unless each group's matrix is positive.
    """

    def __init__(self, pattern: Sparsity, matrix: Tensor) -> None:
        self._pattern = pattern
        self._rounds = []
        _, groups, size, _ = matrix.shape
        batch = max(2, _BATCH // (groups * size**2))
        for chosen in pattern.rounds:
            lower, edges = torch.linalg.cholesky(matrix[chosen.pivots]), matrix[chosen.edges]
            for owners, blocks in zip(chosen.owners.split(batch), edges.split(batch), strict=True):
                blocks.copy_(torch.linalg.solve_triangular(lower[owners], blocks, upper=False))
            for first, second, target in chosen.products.split(batch, dim=1):
                matrix.index_add_(
                    0, target, matrix.index_select(0, first).mT @ matrix.index_select(0, second), alpha=-1
                )
            self._rounds.append((chosen, lower, edges))
        count = len(pattern.rest)
        row, column, block = pattern.corner
        dense = matrix.new_zeros(groups, count, size, count, size)
        dense[:, row, :, column] = matrix[block]
        # The transpose has the lower triangle, in the column order that LAPACK works in.
        self._corner = torch.linalg.cholesky(dense.view(groups, count * size, count * size).mT)

    def solve(self, right: Tensor) -> Tensor:
        """`right` is [patch, weight, column]."""
        triangular = torch.linalg.solve_triangular
        x = right.unflatten(1, (len(self._corner), -1)).clone()
        for chosen, lower, edges in self._rounds:
            x[chosen.pivots] = solved = triangular(lower, x[chosen.pivots], upper=False)
            x.index_add_(0, chosen.others, _times(edges.mT, solved[chosen.owners]), alpha=-1)
        rest = x[self._pattern.rest].transpose(0, 1)
        half = triangular(self._corner, rest.flatten(1, 2), upper=False)
        x[self._pattern.rest] = (
            triangular(self._corner.mT, half, upper=True).reshape(rest.shape).transpose(0, 1)
        )
        for chosen, lower, edges in reversed(self._rounds):
            known = x[chosen.pivots].index_add_(0, chosen.owners, _times(edges, x[chosen.others]), alpha=-1)
            x[chosen.pivots] = triangular(lower.mT, known, upper=True)
        return x.flatten(1, 2)


def _times(matrices: Tensor, columns: Tensor) -> Tensor:
    """As rows times the transposes, which torch's CPU kernels do several times faster for a thin factor."""
    return (columns.mT.clone(memory_format=torch.contiguous_format) @ matrices.mT).mT

"""From the pointwise slopes of the terms to their exact sparse Jacobians."""

import functools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from symbpinn.fd.pencil import Pattern, Pencil

# A steady problem with this many weights takes too few Jacobians to pay for laying out their pattern.
_MULTIPLIED_FROM = 30_000


class Link(NamedTuple):
    """A slot of a term. It adds `scatter @ diag(slopes) @ operator` to the Jacobian for its rate."""

    scatter: sparse.csr_array
    operator: sparse.csr_array
    rate: int


class Jacobian:
    def __init__(self, links: Sequence[Link], size: int, depth: int) -> None:
        self._links, self._size, self._depth = links, size, depth
        self.count = sum(link.operator.shape[0] for link in links)
        """The number of slopes: one for each point of each link."""
        self._multiplies = not depth and sum(link.operator.nnz for link in links) > _MULTIPLIED_FROM

    def at(self, slopes: np.ndarray) -> Pencil:
        if self._multiplies:
            left = sparse.hstack([link.scatter for link in self._links], format="csr")
            left.data = left.data * slopes[left.indices]
            return Pencil.of(left @ sparse.vstack([link.operator for link in self._links], format="csr"))
        pattern, spread = self._layout
        return Pencil(pattern, (spread @ slopes).reshape(self._depth + 1, -1))

    @functools.cached_property
    def orders(self) -> np.ndarray:
        """For each unknown, its highest derivative in time that any row holds."""
        orders = np.zeros(self._size, dtype=int)
        for scatter, operator, rate in self._links:
            if rate:
                columns = operator[scatter.indices].indices
                orders[columns] = np.maximum(orders[columns], rate)
        return orders

    @functools.cached_property
    def _layout(self) -> tuple[Pattern, sparse.coo_array]:
        """The pattern, and the map from the slopes to the entries for all the rates."""
        parts = list(zip(*self._contributions(), strict=True))
        rows, columns, sources, factors = map(np.concatenate, parts)
        pattern, places = Pattern.of(rows, columns, self._size)
        firsts = np.array([link.rate for link in self._links], dtype=np.int32) * len(pattern.columns)
        places += np.repeat(firsts, [*map(len, parts[0])])
        shape = (self._depth + 1) * len(pattern.columns), self.count
        return pattern, sparse.coo_array((factors, (places, sources)), shape=shape)

    def _contributions(self) -> Iterator[tuple[np.ndarray, ...]]:
        """For each link: rows, columns, which slope goes in, and with what factor."""
        start = 0
        for scatter, operator, _ in self._links:
            used, rows = operator[scatter.indices], Pattern(scatter.indices, scatter.indptr).rows
            lengths = np.diff(used.indptr)
            sources, factors = (start + scatter.indices).repeat(lengths), scatter.data.repeat(lengths)
            yield rows.repeat(lengths), used.indices, sources, used.data * factors
            start += operator.shape[0]

"""The Jacobians with respect to the unknowns and their rates, on one sparsity pattern."""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

# With fewer entries than this, making a sparse matrix costs more than using it saves.
_FEW_ENTRIES = 3000


class Band(NamedTuple):
    """An order of the unknowns, each one's rank in it, and how far entries then lie from the diagonal."""

    order: np.ndarray
    ranks: np.ndarray
    lower: int
    upper: int
    places: np.ndarray
    """Of the entries, in LAPACK's storage for a band and its factors."""


@dataclass(frozen=True, eq=False)
class Pattern:
    """The places of a square matrix's entries, row by row."""

    columns: np.ndarray
    starts: np.ndarray

    @staticmethod
    def of(rows: np.ndarray, columns: np.ndarray, size: int) -> tuple["Pattern", np.ndarray]:
        """The pattern of entries that may repeat, and the place of each in it."""
        graph = sparse.csr_array((np.ones(len(rows), dtype=bool), (rows, columns)), shape=(size, size))
        pattern = Pattern(graph.indices, graph.indptr)
        return pattern, pattern.matrix(np.arange(graph.nnz, dtype=np.int32))[rows, columns]

    @property
    def size(self) -> int:
        return len(self.starts) - 1

    @functools.cached_property
    def rows(self) -> np.ndarray:
        return np.repeat(np.arange(self.size, dtype=np.int32), np.diff(self.starts))

    @functools.cached_property
    def band(self) -> Band:
        graph = self.matrix(np.ones(len(self.columns), dtype=bool)).sorted_indices()
        orders = [np.arange(self.size), reverse_cuthill_mckee(graph)]
        ranks = [np.argsort(order) for order in orders]
        gaps = [rank[self.rows] - rank[self.columns] for rank in ranks]
        best = int(np.argmin([np.abs(each).max(initial=0) for each in gaps]))
        lower, upper = int(gaps[best].max(initial=0)), int(-gaps[best].min(initial=0))
        places = ranks[best][self.columns] * (2 * lower + upper + 1) + lower + upper + gaps[best]
        return Band(orders[best], ranks[best], lower, upper, places)

    def matrix(self, entries: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((entries, self.columns, self.starts), shape=(self.size, self.size))

    def apply(self, entries: np.ndarray, vector: np.ndarray) -> np.ndarray:
        """The real matrix with these entries, times a vector."""
        if len(entries) < _FEW_ENTRIES:
            return np.bincount(self.rows, entries * vector[self.columns], self.size)
        return self.matrix(entries) @ vector


@dataclass(frozen=True, eq=False)
class Pencil:
    """`entries[k]` is the Jacobian with respect to the k-th derivative in time."""

    pattern: Pattern
    entries: np.ndarray

    @staticmethod
    def of(matrix: sparse.csr_array) -> "Pencil":
        return Pencil(Pattern(matrix.indices, matrix.indptr), matrix.data[None])

    @functools.cached_property
    def matrices(self) -> list[sparse.csr_array]:
        return [self.pattern.matrix(each) for each in self.entries]

    def shifted(self, shifts: np.ndarray) -> np.ndarray:
        """For each shift, the entries of the matrix that acts on a change like exp(shift * t)."""
        return shifts[:, None] ** np.arange(len(self.entries)) @ self.entries

    def damped(self, damping: float) -> "Pencil":
        """With a local pseudo-time step, which strengthens the diagonal by this share of itself."""
        entries = self.entries.copy()
        entries[0, self.pattern.rows == self.pattern.columns] *= 1 + damping
        return Pencil(self.pattern, entries)

    def reach(self, states: np.ndarray) -> np.ndarray:
        """The sum of the sizes of the terms in each row, for states with a row for each rate."""
        return np.sum([*map(self.pattern.apply, np.abs(self.entries), np.abs(states))], axis=0)

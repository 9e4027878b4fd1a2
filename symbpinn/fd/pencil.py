"""The Jacobians with respect to the unknowns and their rates, on one sparsity pattern."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Pattern:
    """The places of a square matrix's entries, sorted by row."""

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

    def matrix(self, entries: np.ndarray) -> sparse.csr_array:
        return sparse.csr_array((entries, self.columns, self.starts), shape=(self.size, self.size))

    def row_sums(self, entries: np.ndarray) -> np.ndarray:
        return np.bincount(self.rows, entries, self.size)


@dataclass(frozen=True, eq=False)
class Pencil:
    """`entries[k]` is the Jacobian with respect to the k-th derivative in time."""

    pattern: Pattern
    entries: np.ndarray

    @staticmethod
    def of(matrix: sparse.csr_array) -> "Pencil":
        return Pencil(Pattern(matrix.indices, matrix.indptr), matrix.data[None])

    def matrices(self) -> list[sparse.csr_array]:
        return self._matrices

    @functools.cached_property
    def _matrices(self) -> list[sparse.csr_array]:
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
        pairs = zip(np.abs(self.entries), np.abs(states), strict=True)
        return np.sum([self.pattern.matrix(entries) @ state for entries, state in pairs], axis=0)

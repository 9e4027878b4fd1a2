"""Direct solvers for a pencil at several shifts at once: banded where that is cheap, and else sparse."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import get_lapack_funcs
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import splu

from symbpinn.fd.pencil import Pattern, Pencil

Solve = Callable[[np.ndarray], np.ndarray]
"""From right-hand sides to solutions, both with a row for each shift."""

# LAPACK's banded solver beats SuperLU on any band this narrow, or with fewer operations than this.
_NARROW_BAND, _CHEAP_BAND = 48, 2e7
# SuperLU keeps its fill-reducing order unless a pivot is this much smaller than the rest of its column.
_PIVOT_THRESHOLD = 1e-3
# If this share of the diagonal makes good pivots, a symmetric order fills in far less.
_MOSTLY = 0.9


class SingularError(ArithmeticError):
    """A linear system could not be solved."""


class Direct:
    """`scales` are the sizes of the unknowns. Rows are scaled to match, so that pivoting ignores units."""

    def __init__(self, pattern: Pattern, scales: np.ndarray) -> None:
        self.pattern, self._scales = pattern, scales
        graph = pattern.matrix(np.ones(len(pattern.rows), dtype=bool))
        orders = [np.arange(pattern.size), reverse_cuthill_mckee(graph)]
        ranks = [np.argsort(order) for order in orders]
        gaps = [rank[pattern.rows] - rank[pattern.columns] for rank in ranks]
        best = int(np.argmin([np.ptp(each) for each in gaps]))
        self._order, self._rank = orders[best], ranks[best]
        self._lower, self._upper = int(gaps[best].max()), int(-gaps[best].min())
        self._height = 2 * self._lower + self._upper + 1
        self._places = self._rank[pattern.columns] * self._height + self._lower + self._upper + gaps[best]
        band = max(self._lower, self._upper)
        self.banded = band <= _NARROW_BAND or pattern.size * float(band) ** 2 <= _CHEAP_BAND

    def factor(self, pencil: Pencil, shifts: np.ndarray) -> Solve:
        pattern = self.pattern
        entries = pencil.shifted(shifts)
        sums = pattern.row_sums(np.abs(entries[0]) * self._scales[pattern.columns])
        if not sums.all():
            raise SingularError
        entries *= (weights := 1 / sums)[pattern.rows]
        solve = self._banded(entries) if self.banded else self._sparse(entries)
        return lambda right: solve(right * weights)

    def _banded(self, entries: np.ndarray) -> Solve:
        """The systems stand one after another along a single band, so that each solve is one call."""
        bands = np.zeros((len(entries), self.pattern.size * self._height), entries.dtype)
        bands[:, self._places] = entries
        factor, substitute = get_lapack_funcs(("gbtrf", "gbtrs"), dtype=entries.dtype)
        factors, pivots, status = factor(
            bands.reshape(-1, self._height).T, self._lower, self._upper, overwrite_ab=1
        )
        if status:
            raise SingularError

        def solve(right: np.ndarray) -> np.ndarray:
            ordered = right.take(self._order, axis=1).ravel()
            found = substitute(factors, self._lower, self._upper, ordered, pivots, overwrite_b=1)[0]
            return found.reshape(right.shape).take(self._rank, axis=1)

        return solve

    def _sparse(self, entries: np.ndarray) -> Solve:
        factors = [sparse_factors(self.pattern.matrix(each)) for each in entries]
        return lambda right: np.array([each.solve(row) for each, row in zip(factors, right, strict=True)])


def sparse_factors(matrix: sparse.csr_array) -> sparse.linalg.SuperLU:
    try:
        columns = matrix.tocsc()
        columns.eliminate_zeros()
        tallest = np.maximum.reduceat(np.abs(np.append(columns.data, 0)), columns.indptr[:-1])
        if np.mean(np.abs(columns.diagonal()) > _PIVOT_THRESHOLD * tallest) < _MOSTLY:
            return splu(columns)
        return splu(columns, "MMD_AT_PLUS_A", _PIVOT_THRESHOLD, options={"SymmetricMode": True})
    except RuntimeError:
        raise SingularError from None

"""Direct solvers for a pencil at several shifts at once: banded where that is cheap, and else sparse."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.linalg import get_lapack_funcs
from scipy.sparse.linalg import splu

from symbpinn.fd.pencil import Band, Pattern, Pencil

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


def is_banded(pattern: Pattern) -> bool:
    width = max(pattern.band.lower, pattern.band.upper)
    return width <= _NARROW_BAND or pattern.size * float(width) ** 2 <= _CHEAP_BAND


def factors(pencil: Pencil, shifts: np.ndarray, scales: np.ndarray) -> Solve:
    """`scales` are the sizes of the unknowns. Rows are scaled to match, so that pivoting ignores units."""
    pattern, entries = pencil.pattern, pencil.shifted(shifts)
    if not (sums := pattern.apply(np.abs(entries[0]), scales)).all():
        raise SingularError
    entries *= (weights := 1 / sums)[pattern.rows]
    solve = _banded(pattern.band, entries) if is_banded(pattern) else _sparse(pattern, entries)
    return lambda right: solve(right * weights)


def _banded(band: Band, entries: np.ndarray) -> Solve:
    """The matrices of all the shifts lie along the diagonal of one."""
    order, ranks, lower, upper, places = band
    height = 2 * lower + upper + 1
    storage = np.zeros((len(entries), len(order) * height), entries.dtype)
    storage[:, places] = entries
    factor, substitute = get_lapack_funcs(("gbtrf", "gbtrs"), dtype=entries.dtype)
    factored, pivots, status = factor(storage.reshape(-1, height).T, lower, upper, overwrite_ab=1)
    if status:
        raise SingularError

    def solve(right: np.ndarray) -> np.ndarray:
        found = substitute(factored, lower, upper, right.take(order, axis=1).ravel(), pivots, overwrite_b=1)[
            0
        ]
        return found.reshape(right.shape).take(ranks, axis=1)

    return solve


def _sparse(pattern: Pattern, entries: np.ndarray) -> Solve:
    factored = [sparse_factors(pattern.matrix(each)) for each in entries]
    return lambda right: np.array([each.solve(row) for each, row in zip(factored, right, strict=True)])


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

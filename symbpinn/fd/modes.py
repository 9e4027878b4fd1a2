"""The mean operator along one axis of a tensor grid, read from the Jacobian, and its eigenvectors."""

import functools
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from symbpinn.fd.direct import SingularError

# Eigenvectors that are worse conditioned than this, as under strong advection, lose too many digits.
_WORST_CONDITION = 1e8
# Eigenvectors suit an operator if no more than this share of it lies off their diagonal.
_LEAK = 0.05
# The mean is taken over at most this many lines along each other axis.
_LINES = 16


class Layer:
    """One field's unknowns. `masks` say, along each axis, at which nodes its equation holds."""

    def __init__(self, block: slice, masks: tuple[np.ndarray, ...]) -> None:
        self.block, self.masks = block, masks
        self.index = np.indices([len(mask) for mask in masks]).reshape(len(masks), -1)
        self.within = np.array([mask[index] for mask, index in zip(masks, self.index, strict=True)])
        self.inner = block.start + np.flatnonzero(self.within.all(axis=0))

    def response(self, matrices: list[sparse.csr_array], scales: np.ndarray) -> np.ndarray:
        """For each rate, what all the rows do to a constant in this field."""
        constant = np.zeros(len(scales))
        constant[self.block] = scales[self.block]
        return np.array([matrix @ constant for matrix in matrices])

    def row_weights(
        self, response: np.ndarray, matrix: sparse.csr_array, scales: np.ndarray
    ) -> np.ndarray | float:
        """The inner rows are scaled by the coefficient of the highest rate, which then need not separate."""
        if (masses := next((each for each in response[:0:-1, self.inner] if each.all()), None)) is None:
            masses = (abs(matrix[self.inner[:: len(self.masks[0])]]) @ scales).mean()
        return 1 / masses


def mean_lines(
    layers: list[Layer], axis: int, matrices: list[sparse.csr_array], weights: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    """What the rows do, on average, to values that vary along this axis alone and meet the conditions.

    It runs over rates, equations and fields, and leaves out what the rows do to a constant.
    """
    first, count = layers[0], len(layers)
    inner, outer = first.masks[axis], ~first.masks[axis]
    nodes = np.concatenate([np.arange(each.block.start, each.block.stop) for each in layers])
    places = (first.index[axis] + len(inner) * np.arange(count)[:, None]).ravel()
    extend = sparse.csr_array((scales[nodes], (nodes, places)), shape=(len(scales), count * len(inner)))
    chosen = [_spread_out(mask) if k != axis else np.ones_like(mask) for k, mask in enumerate(first.masks)]
    on_lines = np.tile(functools.reduce(np.logical_and.outer, chosen).ravel(), count)
    rows, places = nodes[on_lines], places[on_lines]
    shares = np.where(weights[rows], weights[rows], 1) * extend.shape[1] / len(rows)
    average = sparse.csr_array((shares, (places, rows)), shape=extend.shape[::-1])
    lines = np.array([(average @ matrix @ extend).toarray() for matrix in matrices])
    lines = lines.reshape(-1, count, len(inner), count, len(inner)).swapaxes(2, 3)
    conditions = lines[0, np.arange(count), np.arange(count)][:, outer]
    try:
        extension = -np.linalg.solve(conditions[..., outer], conditions[..., inner])
    except np.linalg.LinAlgError:
        raise SingularError from None
    held = lines[..., inner, :]
    return (
        held[..., inner] + held[..., outer] @ extension - held.sum(axis=-1)[..., None] * np.eye(inner.sum())
    )


def _spread_out(mask: np.ndarray) -> np.ndarray:
    """A few of the marked nodes."""
    marked = np.flatnonzero(mask)
    stride = len(marked) // _LINES + 1
    return np.isin(np.arange(len(mask)), marked[stride // 2 :: stride])


class Basis:
    """Real eigenvectors: a complex pair is stood for by its real and imaginary parts."""

    def __init__(self, mask: np.ndarray, operator: np.ndarray) -> None:
        self._mask = mask
        try:
            values, vectors = np.linalg.eig(operator)
            self._vectors = np.where(values.imag < 0, vectors.imag, vectors.real)
            self._inverse = np.linalg.inv(self._vectors)
        except np.linalg.LinAlgError:
            raise SingularError from None
        if np.abs(self._inverse).max() > _WORST_CONDITION:
            raise SingularError
        self.matrix = functools.cache(self._matrix)

    def suits(self, mask: np.ndarray, operator: np.ndarray) -> bool:
        if not np.array_equal(mask, self._mask):
            return False
        modal = np.abs(self._inverse @ operator @ self._vectors)
        sizes = np.sqrt(np.maximum(modal.diagonal(), np.sort(modal.diagonal())[2]))
        return bool(((modal - np.diag(modal.diagonal())) <= _LEAK * np.outer(sizes, sizes)).all())

    def diagonal(self, operators: np.ndarray) -> np.ndarray:
        return np.einsum("ij,...ji->...i", self._inverse, operators @ self._vectors)

    def _matrix(self, forward: bool, kind: np.dtype) -> np.ndarray:
        """To the modes or from them, with zeros for the nodes at which conditions hold."""
        matrix = np.zeros((len(self._mask), len(self._vectors)), kind)
        matrix[self._mask] = self._inverse.T if forward else self._vectors
        return np.ascontiguousarray(matrix.T) if forward else matrix


def to_modes(bases: Sequence[Basis], columns: np.ndarray) -> np.ndarray:
    """From one real column over the nodes, or from pairs that are complex ones, to rows over the modes.

    Each product also moves its axis from one end of the array to the other, which spares a copy.
    """
    values = columns
    for basis in bases:
        matrix = basis.matrix(True, values.dtype)
        values = values.reshape(matrix.shape[1], -1).T @ matrix.T
    rows = values.reshape(columns.shape[1], -1)
    if len(rows) == 1:
        return rows
    whole = np.empty(rows[::2].shape, np.result_type(rows, np.complex64))
    whole.real, whole.imag = rows[::2], rows[1::2]
    return whole


def from_modes(bases: Sequence[Basis], rows: np.ndarray) -> np.ndarray:
    values = np.stack([rows.real, rows.imag], axis=1) if np.iscomplexobj(rows) else rows
    count = values.size // rows.shape[1]
    for basis in reversed(bases):
        matrix = basis.matrix(False, values.dtype)
        values = matrix @ values.reshape(-1, matrix.shape[1]).T
    return values.reshape(-1, count)

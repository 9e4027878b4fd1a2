"""`noise`: a smooth random function of space that is the same for every solver, grid and release."""

from collections.abc import Sequence

import numpy as np

from symbpinn.model.errors import mistake
from symbpinn.model.system import Axis

# These three fix what `noise` is. Changing one changes users' results.
_SPACING = 0.8
"""Of the lattice, in correlation lengths; the variance then ripples by a thousandth."""
_REACH = 8
"""Lattice steps beyond which a bump is below round-off."""
_MIXERS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
"""The constants of the SplitMix64 hash, which stands in for a generator whose stream might change."""

_MOST_LATTICE_NODES = 2 * 10**7
_CHUNK = 2**20


class Noise:
    """Gaussian bumps of random height on a lattice, so the covariance is exp(-r^2/(2 length^2))."""

    def __init__(self, length: float, seed: int, axes: Sequence[Axis]) -> None:
        self._lattices = [_Lattice(axis, length) for axis in axes]
        if np.prod([float(lattice.count) for lattice in self._lattices]) > _MOST_LATTICE_NODES:
            raise mistake(
                f"noise with the correlation length {length:g} is too fine for this domain",
                "give a longer correlation length",
            )
        state = _mix(np.array([seed % 2**64], dtype=np.uint64))
        for labels in np.ix_(*(lattice.labels() for lattice in self._lattices)):
            state = _mix(state ^ labels.astype(np.uint64))
        first, second = (((bits >> np.uint64(11)) + 0.5) / 2**53 for bits in (state, _mix(state)))
        self._heights = np.sqrt(-2 * np.log(first)) * np.cos(2 * np.pi * second)

    def __call__(self, orders: tuple[int, ...], *arguments: np.ndarray) -> np.ndarray:
        columns = np.broadcast_arrays(*arguments)
        points = np.stack([np.ravel(column) for column in columns], axis=1)
        windows = np.lib.stride_tricks.sliding_window_view(self._heights, (2 * _REACH,) * len(columns))
        values = np.empty(len(points))
        step = max(_CHUNK // (2 * _REACH) ** len(columns), 1)
        for start in range(0, len(points), step):
            chunk = points[start : start + step].T
            bumps = list(map(_Lattice.bumps, self._lattices, orders, chunk))
            near = windows[tuple(first for first, _ in bumps)]
            for _, weights in bumps:
                near = np.einsum("pk...,pk->p...", near, weights)
            values[start : start + step] = near
        return values.reshape(columns[0].shape)


class _Lattice:
    """The nodes along one axis, with a margin for points a little outside its range."""

    def __init__(self, axis: Axis, length: float) -> None:
        self._period = max(round(axis.length / (_SPACING * length)), 2) if axis.periodic else 0
        self._step = axis.length / self._period if axis.periodic else _SPACING * length
        self._first = int(np.floor(axis.lower / self._step)) - 2 * _REACH
        self.count = int(np.ceil(axis.length / self._step)) + 4 * _REACH + 2
        # A bump that wraps round a short period overlaps itself, which adds to the variance.
        laps = self._period * _SPACING * np.arange(-_REACH, _REACH + 1) if axis.periodic else np.zeros(1)
        self._height = (np.sqrt(np.pi / 2) / _SPACING * np.exp(-(laps**2) / 2).sum()) ** -0.5

    def labels(self) -> np.ndarray:
        labels = self._first + np.arange(self.count)
        return labels % self._period if self._period else labels

    def bumps(self, order: int, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first node in reach of each value, and the derivative of each bump in reach."""
        position = values / self._step - self._first
        first = np.clip(np.floor(position).astype(int) - _REACH + 1, 0, self.count - 2 * _REACH)
        distance = _SPACING * ((position - first)[:, None] - np.arange(2 * _REACH))
        hermite = np.polynomial.hermite.hermval(distance, [0] * order + [1])
        return first, self._height * (-_SPACING / self._step) ** order * hermite * np.exp(-(distance**2))


def _mix(state: np.ndarray) -> np.ndarray:
    increment, first, second = map(np.uint64, _MIXERS)
    state = state + increment
    state = (state ^ (state >> np.uint64(30))) * first
    state = (state ^ (state >> np.uint64(27))) * second
    return state ^ (state >> np.uint64(31))

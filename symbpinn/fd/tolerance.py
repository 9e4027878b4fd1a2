"""How large an error each field may have in a step in time."""

from collections.abc import Sequence

import numpy as np

# A field is followed down to this share of its scale, without space and with it: what is tiny may grow later.
_FLOOR = {True: 1e-14, False: 1e-8}
_ROUND_OFF = 50 * np.finfo(float).eps
_NOISE_MARGIN = 10
# A field that outgrows the spread that was measured for it is still held to this share of its size.
_OUTGROWN = 1e-3
# A breakdown after this much growth is a blow-up.
_BLOWN_UP = 1e3
# At the start a field has had no time to move, so it is credited with up to this many times its motion.
_EARLY_SLACK = 30.0
# No node may be further off than this many tolerances, or among many it could jump a pole unnoticed.
_PEAK = 8
# An error in a velocity is taken to act for this share of the span.
_LASTING = 0.01


class Tolerance:
    """`relative` times the least of a field's measured spread, its size, and how far it has moved so far.

    So a small seed, or a small disturbance of an unstable state, is followed as closely as what it becomes.
    An algebraic field hands no error on, so it counts only for as long as the step lasts.
    """

    def __init__(
        self,
        blocks: Sequence[slice],
        start: np.ndarray,
        relative: float,
        scales: np.ndarray,
        measured: bool,
        algebraic: np.ndarray,
        span: float,
    ) -> None:
        self.relative, self.scales = relative, scales
        self._starts, self._end = np.array([block.start for block in blocks]), blocks[-1].stop
        self._counts = np.diff(self._starts, append=self._end)
        self.lumped = bool((self._counts == 1).all())
        self._passive = np.array([algebraic[block].all() for block in blocks])
        self._origin, self._spreads, self._span = start, scales[self._starts], span
        self._caps = self._spreads if measured else np.inf
        first, floors = self._sizes(start[:, None])[:, 0], _FLOOR[self.lumped] * self._spreads
        self._floors = np.where(first > 0, np.minimum(floors, first), floors)
        self._moved, self._moving, self._noise, self._wanted = np.zeros((4, len(blocks)))
        self._elapsed = self._share = 0.0

    def renew(self, start: np.ndarray, rises: np.ndarray, step: float) -> None:
        """For a step with these rises. Two stages are enough, even for a field that passes through zero."""
        points, self._share = rises.T[[rises.shape[1] // 2 - 1, -1]], abs(step) / self._span
        sizes = self._sizes((start + points).T).max(axis=1)
        self._moving = np.maximum(self._moved, self._sizes((start - self._origin + points).T).max(axis=1))
        scales = np.minimum(sizes, self._moving * min((self._elapsed + self._share) ** -0.5, _EARLY_SLACK))
        scales = np.maximum(np.minimum(scales, np.maximum(self._caps, _OUTGROWN * scales)), self._floors)
        self._wanted = self.relative * scales + _ROUND_OFF * sizes
        self._wanted[self._passive] /= self._share**0.5

    def lasting(self, errors: np.ndarray, orders: np.ndarray) -> np.ndarray:
        """The short steps at a switch leave errors in a velocity, which act for far longer.

        They count against how far a field has moved, since it may well be zero at the switch.
        """
        nearness = np.minimum(self._wanted / (self.relative * np.maximum(self._moving, self._floors)), 1)
        factors = np.ones(len(errors))
        factors[: self._end] = nearness * (_LASTING / self._share) ** np.maximum(orders[: self._end] - 1, 0)
        return errors * np.maximum(factors, 1)[:, None]

    def hear(self, noise: np.ndarray) -> None:
        """Takes note of the round-off in the unknowns, which no step can beat."""
        self._noise = np.nan_to_num(_NOISE_MARGIN * self._sizes(noise).max(axis=1), posinf=0)

    def is_noise(self, changes: np.ndarray) -> bool:
        """Whether these changes are either round-off or negligible."""
        return bool((self._sizes(changes).max(axis=1) < self._noise / 2 + self._wanted / _NOISE_MARGIN).all())

    def accept(self, start: np.ndarray) -> None:
        """Keeps the step that was last renewed for. The first one's start has its algebraic values right."""
        if not self._elapsed:
            self._origin = start
        self._moved, self._elapsed = self._moving, self._elapsed + self._share

    def norms(self, changes: np.ndarray) -> np.ndarray:
        """For each column, the worst field's root mean square in units of what is allowed."""
        return (self._sizes(changes, peaks=True) / (self._wanted + self._noise)[:, None]).max(axis=0)

    def norm(self, changes: np.ndarray) -> float:
        return float(self.norms(changes).max())

    def has_grown(self, state: np.ndarray) -> bool:
        now, first = (
            np.maximum.reduceat(np.abs(each[: self._end]), self._starts) for each in (state, self._origin)
        )
        return bool((now > _BLOWN_UP * np.where(first > 0, first, self._spreads)).any())

    def _sizes(self, columns: np.ndarray, peaks: bool = False) -> np.ndarray:
        values = columns[: self._end]
        if self.lumped:
            return np.abs(values)
        squares = np.square(values.T, order="C")
        means = np.add.reduceat(squares, self._starts, axis=1) / self._counts
        if peaks and self._counts.max() > _PEAK**2:
            means = np.maximum(means, np.maximum.reduceat(squares, self._starts, axis=1) / _PEAK**2)
        return np.sqrt(means).T

"""The scale against which each field's error is measured, renewed from the solution as it grows."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np
from torch import Tensor

from symbpinn.model.markers import declared
from symbpinn.model.system import System
from symbpinn.pinn.blocks import Block
from symbpinn.pinn.growth import Growth
from symbpinn.pinn.layout import Layout

# A thin layer has next to no standard deviation, so this share of the range stands in for it.
_RANGE_SHARE = 0.15
# Beside the others, a field may be this much smaller than was expected before it counts as zero.
_NEGLIGIBLE = 1e-4
_ROUND_OFF = 1e-13
# A field that can grow by this many factors of e lives by its tail, so the size of that counts in each patch:
# the value below which this share of the points lie.
_INVASIVE = 10
_SMALL_SHARE = 0.2
_MOST_FOLDINGS = 140
# The tail of a front begins at this share of its height.
_TAIL_SHARE = 1e-2
# Errors in a tail add up over the windows, so it is measured against this share of what a front would leave.
_MARGIN = 0.2
# A family is as good as its worst member. The points within this share of an end of a range stand for one,
# which counts as varying no less than this share of what its patch does.
_MEMBER_SHARE = 0.13
_QUIETEST = 0.03


@dataclass(frozen=True)
class Reading:
    """The fields on a layout. Moments are about the offsets."""

    volume: float
    sums: np.ndarray
    squares: np.ndarray
    extent: np.ndarray
    largest: np.ndarray
    sizes: np.ndarray
    """[patch, field], for the member of a family in which it is least."""
    quietness: np.ndarray | float
    """The range of a patch's quietest member, over that of the whole patch."""
    falls: np.ndarray
    """[patch, axis]: by how many factors of e the tail of an invading field falls across each patch."""


@dataclass(frozen=True)
class Gauge:
    offsets: np.ndarray
    expected: np.ndarray
    target: float
    depth: float
    """Where a field is small it keeps its relative accuracy, down to this share of its spread."""
    growth: Growth
    """What a trace of a field could yet grow by deepens it further."""
    partners: np.ndarray
    """[field, field]: the two parts of a complex field share one scale."""
    whole: float
    volume: float = 0.0
    """The part of `whole` that the earlier windows cover, and whose moments follow."""
    sums: np.ndarray | float = 0.0
    squares: np.ndarray | float = 0.0
    outlook: Reading | None = None
    """A rough look further ahead, whose spread counts until the windows have come as far."""

    @classmethod
    def of(cls, system: System, target: float, depth: float, growth: Growth) -> "Gauge":
        offsets, spreads = np.array([astuple(system.scales[name]) for name in system.names], dtype=float).T
        owners = np.array([declared(name) for name in system.names])
        whole = math.prod(axis.length / 2 for axis in system.axes)
        return cls(offsets, spreads, target, depth, growth, owners[:, None] == owners, whole)

    def read(self, layout: Layout, blocks: Sequence[Block], weights: Tensor) -> Reading:
        least, most, sizes, extents, means, squares = np.zeros((6, len(layout), len(self.offsets)))
        for block in blocks:
            (side,) = block.sides
            values, shares = side.jets(weights)[:, :, 0].cpu().numpy(), block.weight.square().cpu().numpy()
            least[side.patches], most[side.patches] = values.min(axis=2), values.max(axis=2)
            members = list(_members(block, values))
            sizes[side.patches] = np.min([self._size(np.abs(member)) for member in members], axis=0)
            extents[side.patches] = np.min([np.ptp(member, axis=2) for member in members], axis=0)
            values = values - self.offsets[:, None]
            means[side.patches], squares[side.patches] = (values * shares).sum(2), (values**2 * shares).sum(2)
        tails, falls = self._tails(layout, np.maximum(most, -least), sizes)
        sizes, volumes = np.maximum(sizes, _MARGIN * self.depth * tails), layout.half.prod(axis=1)
        quietness = (extents / (most - least).clip(1e-300)).clip(_QUIETEST, 1) if len(members) > 1 else 1.0
        extent = most.max(axis=0) - least.min(axis=0)
        largest = np.abs([least, most]).max(axis=(0, 1))
        return Reading(
            volumes.sum(), volumes @ means, volumes @ squares, extent, largest, sizes, quietness, falls
        )

    def after(self, reading: Reading) -> "Gauge":
        totals = self.volume + reading.volume, self.sums + reading.sums, self.squares + reading.squares
        return replace(self, volume=totals[0], sums=totals[1], squares=totals[2])

    def scales(self, reading: Reading) -> np.ndarray:
        """[patch, field]."""
        pooled = self.after(reading)
        spread = _spread(pooled, reading)
        if self.outlook and self.outlook.volume > pooled.volume:
            spread = np.maximum(spread, _spread(self.outlook, self.outlook))
        spread = np.maximum(spread, _ROUND_OFF / self.target * reading.largest)
        progress = (spread / self.expected).max()
        if not 0 < progress < np.inf:
            return self.expected + np.zeros_like(reading.sizes)
        spread = np.maximum(spread, _NEGLIGIBLE * min(progress, 1) * self.expected) * reading.quietness
        scales = reading.sizes.clip(self.depth * np.exp(-self._foldings_left) * spread, spread)
        return (scales[:, None] * self.partners).max(axis=2)

    @property
    def _foldings_left(self) -> np.ndarray:
        return (self.growth.foldings * (1 - self.volume / self.whole)).clip(0, _MOST_FOLDINGS)

    def _tails(self, layout: Layout, peaks: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What a front from the `peaks` [patch, field] would leave across each patch, and `Reading.falls`.

        Anything smaller is overtaken by that front, so a tail that falls off faster need not be followed.
        """
        tails, falls = np.zeros_like(peaks), np.zeros_like(layout.half)
        steepness, foldings = self.growth.steepness, self._foldings_left
        for field in np.flatnonzero(np.isfinite(steepness).all(axis=1) & (foldings > _INVASIVE)):
            lower, upper = layout.lower * steepness[field], layout.upper * steepness[field]
            gaps = np.maximum(lower[:, None] - upper, lower - upper[:, None]).clip(0)
            nearest = (peaks[:, field] * np.exp(-np.linalg.norm(gaps, axis=2))).max(axis=1)
            across = upper - lower
            tails[:, field] = nearest * np.exp(-across[:, :-1].max(axis=1) - across[:, -1])
            reached = nearest > self.depth * np.exp(-foldings[field]) * nearest.max()
            ahead = sizes[:, field] < _TAIL_SHARE * nearest.max()
            falls = np.maximum(falls, (reached & ahead)[:, None] * across)
        return tails, falls

    def _size(self, magnitudes: np.ndarray) -> np.ndarray:
        sizes, invasive = magnitudes.max(axis=2), self._foldings_left > _INVASIVE
        if invasive.any():
            sizes[:, invasive] = np.quantile(magnitudes[:, invasive], _SMALL_SHARE, axis=2)
        return sizes


def _spread(moments: Gauge | Reading, reading: Reading) -> np.ndarray:
    variance = moments.squares / moments.volume - (moments.sums / moments.volume) ** 2
    return np.maximum(np.sqrt(np.maximum(variance, 0)), _RANGE_SHARE * reading.extent)


def _members(block: Block, values: np.ndarray) -> Iterator[np.ndarray]:
    """The values [patch, field, point] near each corner of a patch's `vary` ranges; all, if it has none."""
    count = len(block.residual.system.varied)
    unit = block.entries.unit[..., block.entries.unit.shape[2] - count :]
    kept = max(round(unit.shape[1] * _MEMBER_SHARE**count), min(unit.shape[1], 8))
    for corner in itertools.product((-1, 1), repeat=count):
        nearest = np.argsort(-unit @ np.array(corner), axis=1)[:, None, :kept]
        yield np.take_along_axis(values, nearest, axis=2)

"""The nodes along one axis, and the stencils on them."""

import functools
import math
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from symbpinn.fd.stencils import Stencil, weights
from symbpinn.model.system import Axis

# Nodes in a one-sided closure. Wider ones are unstable, and third and fourth derivatives are the touchier.
_CLOSURE, _HIGH_DERIVATIVE_CLOSURE = 9, 7
# How far to either side of a cut its two nodes look at the data, as a share of the axis's reach.
_NUDGE = 1e-13
_GOLDEN = (5**0.5 - 1) / 2


@dataclass(frozen=True, eq=False)
class Line:
    """Increasing nodes. A repeated one is a cut, which no stencil crosses.

    On a periodic axis without cuts the line `wraps`, and leaves out the upper end.
    """

    axis: Axis
    nodes: np.ndarray
    order: int
    _stencils: dict[tuple[int, int], Stencil] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.nodes)

    @property
    def wraps(self) -> bool:
        return bool(self.nodes[-1] < self.axis.upper)

    @functools.cached_property
    def joints(self) -> list[tuple[int, int]]:
        """The nodes below and above each cut."""
        seam = [(len(self) - 1, 0)] if self.axis.periodic and not self.wraps else []
        return [(int(k), int(k) + 1) for k in np.flatnonzero(np.diff(self.nodes) == 0)] + seam

    @functools.cached_property
    def edges(self) -> np.ndarray:
        """The ends of the intervals between the nodes."""
        return np.append(self.nodes, self.axis.upper) if self.wraps else self.nodes

    @functools.cached_property
    def points(self) -> np.ndarray:
        """The nodes, with those of a cut moved a hair's breadth to their own sides."""
        points = self.nodes.copy()
        nudge = _NUDGE * max(abs(self.axis.lower), abs(self.axis.upper))
        for below, above in self.joints:
            points[below] -= nudge
            points[above] += nudge
        return points

    @functools.cached_property
    def cells(self) -> np.ndarray:
        """The lower and the upper end of what is nearest to each node."""
        index = np.arange(len(self))
        first, last = self._blocks(index)
        ends = np.clip([index - 1, index + 1], first, last)
        return np.where(ends == index, self.points, (self.nodes + self._position(ends)) / 2)

    def nearest(self, value: float) -> int:
        return int(np.argmin(np.abs(self.edges - value))) % len(self)

    def derivative(self, order: int, bias: int = 0) -> Stencil:
        """Centred but near an end, or with one more node on the side of `bias`."""
        if (order, bias) not in self._stencils:
            self._stencils[order, bias] = self._derivative(order, bias)
        return self._stencils[order, bias]

    def bends(self) -> Stencil:
        """The second divided difference from each node on, or zero where there is no room for it."""
        index = np.arange(len(self))
        inner = self._stencil(self.nodes, index, index, 3, 2)
        return Stencil(inner.nodes, inner.weights * (inner.nodes[:, :1] == index[:, None]))

    def on_bends(self, derivative: Stencil) -> Stencil:
        """The same high derivative from the `bends`, by summing by parts twice."""
        places = self._position(derivative.nodes[:, :1] + np.arange(derivative.nodes.shape[1]))
        slopes = np.cumsum(derivative.weights, axis=1)[:, :-1] * np.diff(places)
        bends = np.cumsum(slopes, axis=1)[:, :-1] * (places[:, 2:] - places[:, :-2]) / 2
        bends *= derivative.weights[:, 2:] != 0
        # The sums have gathered round-off, and a constant bend must still give nothing.
        bends[:, 0] -= bends.sum(axis=1)
        return Stencil(derivative.nodes[:, :-2], bends)

    def interpolation(self, points: np.ndarray, order: int = 0, width: int = 0) -> Stencil:
        width = width or self.order + 2 * ((order + 1) // 2)
        below = np.searchsorted(self.edges[1:-1], points, side="right")
        return self._stencil(points, below, below + 1 - width // 2, width, order)

    def differences(self, order: int) -> Stencil:
        """Around each node, the undivided difference: the derivative times a power of the mean spacing."""
        index = np.arange(len(self))
        first, last = self._blocks(index)
        start = np.clip(index - order // 2, first, last - order)
        window = start[:, None] + np.arange(order + 1)
        positions = self._position(window)
        unit = (positions - positions[:, :1]) * (order / (positions[:, -1:] - positions[:, :1]))
        gaps = unit[:, :, None] - unit[:, None, :] + np.eye(order + 1)
        return Stencil(window % len(self), math.factorial(order) / gaps.prod(axis=2))

    def roughness(self) -> sparse.csr_array:
        """A conservative filter that passes a sawtooth whole and vanishes on smooth values."""
        order = self.order // 2 + 1
        differences = self.differences(order).matrix(len(self))
        widths = self.cells[1] - self.cells[0]
        weighted = sparse.diags_array(widths / 4**order) @ differences
        return sparse.csr_array(sparse.diags_array(1 / widths) @ differences.T @ weighted)

    def gauss(self) -> tuple[np.ndarray, np.ndarray]:
        """Gauss points in every interval, and their weights, with the radial one if the axis has it."""
        roots, shares = np.polynomial.legendre.leggauss(self.order // 2 + 1)
        lengths = np.diff(self.edges)[:, None]
        points = (self.edges[:-1, None] + lengths * (roots + 1) / 2).ravel()
        return points, (lengths * shares / 2).ravel() * self._density(points)

    def gauss_cells(self) -> np.ndarray:
        """The lower and the upper end of the stretch that each Gauss point's weight stands for."""
        shares = np.cumsum([0, *np.polynomial.legendre.leggauss(self.order // 2 + 1)[1]]) / 2
        ends = self.edges[:-1, None] + np.diff(self.edges)[:, None] * shares
        return np.array([ends[:, :-1].ravel(), ends[:, 1:].ravel()])

    def quadrature(self) -> np.ndarray:
        """Weights at the nodes that integrate the interpolant."""
        points, measure = self.gauss()
        stencil = self.interpolation(points)
        return np.bincount(stencil.nodes.ravel(), (stencil.weights * measure[:, None]).ravel(), len(self))

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """A point in each interval, placed differently from one to the next, and its share of the axis."""
        lengths = np.diff(self.edges)
        points = self.edges[:-1] + lengths * ((0.3 + _GOLDEN * np.arange(len(lengths))) % 1)
        return points[lengths > 0], lengths[lengths > 0] / self.axis.length

    def _density(self, points: np.ndarray) -> np.ndarray | float:
        power = self.axis.radial
        return 2 * np.pi * power * points**power if power else 1.0

    def _derivative(self, order: int, bias: int) -> Stencil:
        index = np.arange(len(self))
        first, last = self._blocks(index)
        full = (self.order + order - 1) // 2
        reach = np.minimum(full, np.minimum(index - first - (bias < 0), last - index - (bias > 0)))
        closure = min(self.order + order, _CLOSURE if order < 3 else max(_HIGH_DERIVATIVE_CLOSURE, order + 2))
        width = 2 * reach + 1 + abs(bias)
        width = np.where(reach < full, np.maximum(width, closure), width)
        return self._stencil(self.nodes, index, index - (width - (bias >= 0)) // 2, width, order)

    def _stencil(
        self, points: np.ndarray, anchors: np.ndarray, start: np.ndarray, width: np.ndarray | int, order: int
    ) -> Stencil:
        """From `width` nodes that begin at `start`, or as near as the block of each anchor allows."""
        first, last = self._blocks(anchors)
        steps = np.arange(np.max(width))
        window = np.clip(start, first, last + 1 - width)[:, None] + steps
        used = steps < width[:, None] if isinstance(width, np.ndarray) else None
        offsets = self._position(window) - points[:, None]
        return Stencil(window % len(self), weights(offsets, order, used))

    def _position(self, index: np.ndarray) -> np.ndarray:
        if not self.wraps:
            return self.nodes.take(index, mode="clip")
        laps, index = np.divmod(index, len(self))
        return self.nodes[index] + laps * self.axis.length

    def _blocks(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and the last node that a stencil at each index may use."""
        if self.wraps:
            return index - len(self), index + len(self)
        starts = np.array([0, *sorted(above for _, above in self.joints if above), len(self)])
        block = np.searchsorted(starts, index, side="right")
        return starts[block - 1], starts[block] - 1

"""The one error norm, and the weighted points on which it is measured.

A field's error is the root mean square of its deviation over its standard deviation. Both integrals can
be ruled by a sliver of the domain, such as a fast start or a shock, so the points crowd towards edges,
breaks and whatever a first look has found, one axis at a time, as in Lepage's VEGAS algorithm.
"""

import itertools
from dataclasses import dataclass

import numpy as np

from symbpinn.model.markers import declared
from symbpinn.model.solution import Solution
from symbpinn.model.system import Axis, System
from symbpinn.numerics.geometry import inside, spread_evenly

# However the points crowd, every part of the domain keeps this share of its even due.
_EVEN_SHARE = 0.4
# Distances from an edge or break, as shares of the axis; each interval between them gets as many points.
_LADDER = np.geomspace(1e-10, 1e-2, 17)
_BINS = 128
# A look finds a narrow feature by a few lucky points, so their bins share with the neighbours.
_SMOOTHING = np.array([1, 2, 3, 2, 1])
# A thin domain fills little of its box, so up to this many times more points are drawn than are kept.
_MOST_OVERDRAW = 64
# The ends of a family's ranges are usually its hardest members; a few inner ones check the interpolation.
_MOST_CORNERS = 16
_INNER_MEMBERS = 8
# Variation below this share of a field's size is round-off, as a stencil on a fine grid amplifies it.
ROUND_OFF = 1e-10


@dataclass(frozen=True, eq=False)
class Probe:
    """`points` repeats the places for each member of a family. `weights` cover one member, and sum to 1."""

    system: System
    points: np.ndarray
    weights: np.ndarray

    def values(self, solution: Solution) -> np.ndarray:
        """The fields here, with shape (fields, members, places)."""
        partials = [self.system.value_of(name) for name in self.system.names]
        return self.shaped(solution.evaluate(partials, self.points))

    def shaped(self, rows: np.ndarray) -> np.ndarray:
        return rows.reshape(len(rows), -1, len(self.weights))

    def yardsticks(self, values: np.ndarray) -> np.ndarray:
        """Each field's standard deviation in each member; its size if constant, and its scale if zero."""
        mean = values @ self.weights
        spread = np.sqrt(self.pooled((values - mean[..., None]) ** 2 @ self.weights))
        size = np.sqrt(self.pooled(mean**2))
        scale = np.array([[self.system.scales[name].spread] for name in self.system.names])
        zero = np.hypot(size, spread) <= ROUND_OFF * scale
        return np.where(zero, scale, np.where(spread <= ROUND_OFF * size, size, spread))

    def squares(self, values: np.ndarray, reference: np.ndarray) -> np.ndarray:
        """Each point's part in the square of each field's error."""
        return self.weights * ((values - reference) / self.yardsticks(reference)[..., None]) ** 2

    def errors(self, values: np.ndarray, reference: np.ndarray) -> dict[str, float]:
        """Each field's error in the worst member; infinite if a value is not a number."""
        worst = np.sqrt(self.pooled(self.squares(values, reference).sum(axis=-1))).max(axis=1)
        return dict(zip(self.system.names, np.where(np.isnan(worst), np.inf, worst).tolist(), strict=True))

    def pooled(self, squares: np.ndarray) -> np.ndarray:
        """The two parts of a complex field count as one."""
        _, owners = np.unique([declared(name) for name in self.system.names], return_inverse=True)
        sums = np.zeros_like(squares)
        np.add.at(sums, owners, squares)
        return sums[owners]


def probe(
    system: System, count: int, rng: np.random.Generator, focus: tuple[Probe, np.ndarray] | None = None
) -> Probe:
    """About `count` fresh places. `focus` is an earlier probe, with how much each of its places matters."""
    axes = [axis for axis in system.axes if axis.role != "vary"]
    crowded = 1 - _EVEN_SHARE ** (1 / len(axes))
    family = members(system, rng)
    ladders = [_ladder(axis, column, crowded, focus) for column, axis in enumerate(axes)]

    def draw(number: int) -> tuple[np.ndarray, np.ndarray]:
        points, weights = unit_points(number, len(axes), rng), np.ones(1)
        for column, (edges, shares) in enumerate(ladders):
            levels = np.concatenate([[0], np.cumsum(shares)])
            weights = weights * (np.diff(edges) / shares)[_bin(levels, points[:, column])]
            points[:, column] = np.interp(points[:, column], levels, edges)
        kept = inside(system, _joined(points, family[:1]))
        return points[kept], weights[kept]

    places, weights = draw(count)
    if 2 * len(places) < count:
        places, weights = draw(int(count * min(count / (len(places) + 1), _MOST_OVERDRAW)))
    return Probe(system, _joined(places, family), weights / weights.sum())


def members(system: System, rng: np.random.Generator) -> np.ndarray:
    """A row of `vary` parameters for each member that is checked; one empty row if this is no family."""
    if not system.varied:
        return np.empty((1, 0))
    count = len(system.varied)
    corners = list(itertools.islice(itertools.product((0, 1), repeat=count), _MOST_CORNERS))
    shares = np.vstack([corners, unit_points(_INNER_MEMBERS * count, count, rng)])
    return np.column_stack([along(axis, share) for axis, share in zip(system.varied, shares.T, strict=True)])


def along(axis: Axis, shares: np.ndarray) -> np.ndarray:
    """The values at these shares of an axis, which are shares of its logarithm if it spans decades."""
    if axis.logarithmic:
        return np.clip(axis.lower * (axis.upper / axis.lower) ** shares, axis.lower, axis.upper)
    return np.minimum(axis.lower + axis.length * shares, axis.upper)


def unit_points(count: int, dimensions: int, rng: np.random.Generator) -> np.ndarray:
    """Fresh, evenly spread points of the unit cube."""
    return spread_evenly(count, dimensions, rng.random(dimensions))


def _ladder(
    axis: Axis, column: int, crowded: float, focus: tuple[Probe, np.ndarray] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The edges of bins along an axis, and the share of the points that each bin gets."""
    anchors = np.array([axis.lower, axis.upper, *axis.breaks])
    rungs = (anchors[:, None] + axis.length * np.concatenate([_LADDER, -_LADDER])).ravel()
    edges = np.concatenate([np.linspace(axis.lower, axis.upper, _BINS + 1), anchors, rungs])
    edges = np.unique(edges.clip(axis.lower, axis.upper))
    extra = np.full(len(edges) - 1, 1 / (len(edges) - 1))
    if focus and 0 < focus[1].sum() < np.inf:
        earlier, matter = focus
        found = np.bincount(_bin(edges, earlier.points[: len(matter), column]), matter, len(extra))
        found = np.convolve(found, _SMOOTHING, mode="same")
        extra = (extra + 2 * found / found.sum()) / 3
    return edges, (1 - crowded) * np.diff(edges) / axis.length + crowded * extra


def _bin(edges: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.searchsorted(edges[1:-1], values, side="right")


def _joined(places: np.ndarray, family: np.ndarray) -> np.ndarray:
    return np.hstack([np.tile(places, (len(family), 1)), np.repeat(family, len(places), axis=0)])

"""One field's unknowns on the nodes, each node's neighbours, and its stencil on them."""

import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from symbpinn.fd.curved.frame import length, nearest
from symbpinn.fd.curved.monomials import Orders, exponents
from symbpinn.fd.curved.nodes import Nodes
from symbpinn.fd.curved.splines import spline_weights
from symbpinn.fd.stencils import Stencil, pick

# Neighbours for each coefficient of the polynomial, and how many more are gathered to choose them from.
_SURPLUS, _CHOICE = 2.0, 1.3
# Depths beyond a surface, in spacings, at which a ghost may stand; the first with enough room is taken.
_DEPTHS, _ROOM = (0.8, 0.5, 1.1, 0.3), 0.55
# The sum of a second derivative's weights at unit spacing beyond which they are wild, if centred and if not.
_TAME, _TAME_AT_WALL = 60.0, 3000.0
# Spacings from a wall within which a cautious support has the lower degree.
_CLOSURE = 3.0
# Entries of the small matrices that are made at a time, so that they stay in the cache.
_CHUNK = 2**17
# By the number of dimensions: the nearest neighbours that may share a stencil.
_RING = (0, 1, 9, 16)


class _Stencils(NamedTuple):
    columns: np.ndarray
    weights: np.ndarray
    """At unit spacing, for each derivative and then for the roughness."""
    degrees: np.ndarray


@dataclass(frozen=True, eq=False)
class Support:
    """The unknowns are the nodes' values, then those of ghosts beyond the surface nodes in `haunted`.

    Twins have one unknown between them if the field is `continuous`. `highest` is the order of the highest
    derivative that is needed, and at least 2. If it is `cautious`, the degree is lower beside a wall
    with no ghosts, where the full one has spurious modes that waves and pressures cannot afford.
    """

    nodes: Nodes
    haunted: np.ndarray
    continuous: bool
    degree: int
    highest: int = 2
    cautious: bool = False
    saved_degrees: np.ndarray | None = None
    wider: "Support | None" = None
    """The same at a higher degree, among whose neighbours are this one's."""

    @functools.cached_property
    def homes(self) -> np.ndarray:
        """For each unknown, its node, or the node whose ghost it is."""
        return np.append(np.unique(self._owners), self.haunted)

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        """The unknown of each node, and then of each ghost."""
        numbers = np.unique(self._owners, return_inverse=True)[1]
        return np.append(numbers, np.arange(len(self.haunted)) + numbers.max() + 1)

    @property
    def size(self) -> int:
        return len(self.homes)

    @functools.cached_property
    def plain(self) -> "Support":
        """The same without ghosts, so that its unknowns are the nodes."""
        return (
            dataclasses.replace(self, haunted=self.haunted[:0], continuous=False, wider=None)
            if len(self.haunted)
            else self
        )

    @property
    def _owners(self) -> np.ndarray:
        everyone = np.arange(len(self.nodes))
        return np.minimum(everyone, self.nodes.twins) if self.continuous else everyone

    @functools.cached_property
    def points(self) -> np.ndarray:
        """The nodes, then the ghosts. Those of two walls that meet in a notch must keep apart."""
        nodes, frame = self.nodes, self.nodes.frame
        points = np.vstack([nodes.points, nodes.points[self.haunted]])
        steps = nodes.sizes[self.haunted, None] * nodes.normals[self.haunted]
        labels = np.append(nodes.labels, nodes.labels[self.haunted])
        crowded = np.arange(len(self.haunted))
        for depth in _DEPTHS:
            ghosts = len(nodes) + crowded
            points[ghosts] = nodes.points[self.haunted[crowded]] + depth * steps[crowded]
            near = nearest(frame.tree(points), points[ghosts], 4)
            gaps = length(frame.between(points[ghosts, None], points[near])) / length(steps[crowded, None])
            rivals = (near < ghosts[:, None]) & (labels[near] == labels[ghosts, None])
            crowded = crowded[(rivals & (gaps < _ROOM * min(depth, 0.8))).any(axis=1)]
            if not len(crowded):
                break
        return points

    @functools.cached_property
    def neighbours(self) -> np.ndarray:
        """For each node a row of `points`, itself first, and itself again where its part has too few."""
        nodes = self.nodes
        count = math.ceil(_SURPLUS * len(exponents(nodes.frame.dimensions, self.degree)))
        if self.wider:
            return self.wider.neighbours[:, :count]
        homes = np.append(np.arange(len(nodes)), self.haunted)
        spread = sparse.csr_array((np.ones(len(homes), dtype=bool), (homes, np.arange(len(homes)))))
        found = np.empty((len(nodes), count), dtype=np.int32)
        for centres, reach in _reaches(nodes.links, _CHOICE * count):
            reach = reach @ spread
            lengths = np.diff(reach.indptr)
            choices = np.tile(centres[:, None], max(lengths.max(), count))
            real = np.arange(choices.shape[1]) < lengths[:, None]
            choices[real] = reach.indices
            gaps = length(nodes.frame.between(nodes.points[centres, None], self.points.take(choices, axis=0)))
            # Counted in spacings, distances keep a stencil balanced where the nodes thin out.
            gaps = np.where(real, gaps / (nodes.sizes[centres, None] + nodes.sizes[homes[choices]]), np.inf)
            found[centres] = np.take_along_axis(choices, gaps.argsort(axis=1)[:, :count], axis=1)
        return found

    @functools.cached_property
    def columns(self) -> np.ndarray:
        """The unknowns of each node's neighbours."""
        return self.numbers[self.neighbours]

    @property
    def degrees(self) -> np.ndarray:
        """That of each node's polynomial."""
        return self._stencils.degrees if self.saved_degrees is None else self.saved_degrees

    def derivative(self, orders: Orders) -> Stencil:
        """At the nodes, in the user's units."""
        if not any(orders):
            return pick(self.numbers[: len(self.nodes)])
        weights = self._stencils.weights[self._wanted.index(orders)]
        return Stencil(self._stencils.columns, weights * self.per_unit(orders, slice(None))[:, None])

    def derivative_at(self, orders: Orders, points: np.ndarray, anchors: np.ndarray) -> Stencil:
        """At points of the frame, each near its anchor."""
        weights = self._weights(anchors, self.degrees, [orders], points)[0]
        return Stencil(self.columns[anchors], weights * self.per_unit(orders, anchors)[:, None])

    def roughness(self) -> Stencil:
        """What is left of the values after smoothing: nothing of a polynomial, and most of a sawtooth."""
        return Stencil(self._stencils.columns, self._stencils.weights[-1])

    def per_unit(self, orders: Orders, anchors: np.ndarray | slice) -> np.ndarray:
        """What turns a derivative at unit spacing into one in the user's units."""
        return self.nodes.sizes[anchors] ** -sum(orders) / np.prod(self.nodes.frame.units**orders)

    def offsets_of(self, points: np.ndarray, anchors: np.ndarray) -> np.ndarray:
        """From the anchors, in their spacings."""
        return (
            self.nodes.frame.between(self.nodes.points[anchors], points)
            / self.nodes.sizes[anchors][..., None]
        )

    def chunks(self, anchors: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """A few of the anchors at a time, with the offsets of their neighbours."""
        step = _CHUNK // self.neighbours.shape[1] ** 2 + 1
        for part in (slice(start, start + step) for start in range(0, len(anchors), step)):
            yield (
                part,
                self.offsets_of(
                    self.points.take(self.neighbours[anchors[part]], axis=0), anchors[part, None]
                ),
            )

    @property
    def _wanted(self) -> tuple[Orders, ...]:
        return exponents(self.nodes.frame.dimensions, self.highest)[1:]

    @functools.cached_property
    def _stencils(self) -> _Stencils:
        """In a thin gap or a sharp corner too few layers of nodes support a high degree, and the weights that
        force it are huge. There the degree drops until they are ordinary.
        """
        nodes = self.nodes
        weights = np.empty((len(self._wanted) + 1, *self.neighbours.shape))
        degrees, wild = np.full(len(nodes), self.degree), np.arange(len(nodes))
        limits = np.full(len(nodes), _TAME)
        limits[bare := np.setdiff1d(np.arange(len(nodes.normals)), self.haunted)] = _TAME_AT_WALL
        if self.cautious and len(bare):
            depths = nodes.frame.tree(nodes.points[bare]).query(nodes.points)[0] / nodes.sizes
            degrees[depths < _CLOSURE] = max(self.degree - 2, self.highest)
        leaders = wild.copy() if self.cautious or self.degree < 4 else self._leaders()
        orders = np.array([*map(sum, self._wanted), 0])[:, None, None]
        curvatures = [k for k, each in enumerate(self._wanted) if max(each) == sum(each) == 2]
        while len(wild):
            stretch = nodes.sizes[wild, None] / nodes.sizes[leaders[wild], None]
            found = self._weights(leaders[wild], degrees, self._wanted, nodes.points[wild]) * stretch**orders
            weights[:, wild], alone = found, leaders[wild] == wild
            sums = np.abs(found[curvatures]).sum(axis=2).max(axis=0)
            again = (sums > limits[wild]) & (degrees[wild] > self.highest)
            degrees[wild[again & alone]] -= 1
            wild = wild[again]
            leaders[wild] = wild
        return _Stencils(self.columns[leaders], weights, degrees)

    def _leaders(self) -> np.ndarray:
        """For each node, the one whose neighbours it uses, as a few nodes can share one factorisation.

        Nodes on surfaces share with their own kind only, and not if they have ghosts.
        """
        leaders, rim = list(range(len(self.nodes))), len(self.nodes.normals)
        sharing = np.arange(len(self.points)) < len(leaders)
        sharing[self.haunted] = False
        free = sharing.tolist()
        for leader, ring in enumerate(self.neighbours[:, : _RING[self.nodes.frame.dimensions]].tolist()):
            for node in ring if free[leader] else ():
                if free[node] and (node < rim) == (leader < rim):
                    leaders[node], free[node] = leader, False
        return np.array(leaders)

    def _weights(
        self, anchors: np.ndarray, degrees: np.ndarray, wanted: Sequence[Orders], points: np.ndarray
    ) -> np.ndarray:
        """At each point from its anchor's neighbours, in its anchor's spacings. `degrees` are the nodes'."""
        weights = np.empty((len(wanted) + 1, len(anchors), self.neighbours.shape[1]))
        at, ranking = self.offsets_of(points, anchors), np.argsort(anchors, kind="stable")
        for degree in np.unique(degrees[anchors]).tolist():
            group = ranking[degrees[anchors[ranking]] == degree]
            distinct, ranks = np.unique(anchors[group], return_inverse=True)
            for part, offsets in self.chunks(distinct):
                own = slice(*np.searchsorted(ranks, [part.start, part.stop]))
                served = group[own]
                weights[:, served] = spline_weights(
                    offsets, degree, wanted, ranks[own] - part.start, at[served]
                )
        return weights


def _reaches(links: sparse.csr_array, wanted: float) -> Iterator[tuple[np.ndarray, sparse.csr_array]]:
    """Groups of nodes, each with those within as few links as it takes to find enough, or all."""
    step = int(8 * _CHUNK / wanted)
    for start in range(0, links.shape[0], step):
        centres = np.arange(start, min(start + step, links.shape[0]))
        reach = links[centres]
        while len(centres):
            before, reach = np.diff(reach.indptr), reach @ links
            done = np.diff(reach.indptr) >= np.minimum(
                wanted, np.where(np.diff(reach.indptr) > before, np.inf, 0)
            )
            if done.any():
                yield centres[done], reach[done]
            centres, reach = centres[~done], reach[~done]

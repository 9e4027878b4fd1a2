"""Scattered nodes as a mesh: the unknowns of all fields on them, and operators at or near the nodes."""

import dataclasses
import functools
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from symbpinn.fd.curved import interpolant
from symbpinn.fd.curved.damping import DAMPED
from symbpinn.fd.curved.frame import Frame
from symbpinn.fd.curved.materials import Materials, materials_of
from symbpinn.fd.curved.monomials import Orders
from symbpinn.fd.curved.nodes import Nodes
from symbpinn.fd.curved.scatter import share_out
from symbpinn.fd.curved.support import Support
from symbpinn.fd.curved.terrain import Terrain
from symbpinn.fd.stabilisers import ROUGH, UPWIND
from symbpinn.fd.stencils import Stencil, pick
from symbpinn.fd.terms import InTime, Sample, Slot, size_of
from symbpinn.model.system import System
from symbpinn.numerics.geometry import inside

# The roughness is weak beside a wall, so a pressure is smoothed this many times harder than on a grid.
_SMOOTHING = 4.0
# Norms are taken beside this many nodes, or this share of them, as each point costs a fit of its own.
_FEWEST_SAMPLES, _SAMPLED_SHARE = 700, 0.2


class Cloud:
    """A field with no support does not vary in space, and has one unknown."""

    # Errors on scattered nodes are partly random, so a faster approach than this may be luck.
    least_ratio = 0.15

    def __init__(self, nodes: Nodes, supports: Mapping[str, Support | None]) -> None:
        self.nodes, self.supports = nodes, supports
        ends = np.cumsum([0, *(each.size if each else 1 for each in supports.values())]).tolist()
        self.blocks = {name: slice(ends[k], ends[k + 1]) for k, name in enumerate(supports)}
        self.size = size_of(self)
        self.site = functools.cache(self._site)

    @property
    def label(self) -> str:
        degree = max((each.degree for each in self.supports.values() if each), default=0)
        return f"{len(self.nodes)} scattered nodes at degree {degree}"

    def at_degree(self, degree: int) -> "Cloud":
        lower = functools.cache(
            lambda support: support and dataclasses.replace(support, degree=degree, wider=support)
        )
        return Cloud(self.nodes, {name: lower(support) for name, support in self.supports.items()})

    def interpolation(self, name: str, orders: Orders, points: np.ndarray) -> list[Stencil]:
        stencil = pick(np.zeros(len(points), dtype=int))
        if support := self.supports[name]:
            points = self.nodes.frame.to_frame(points)
            stencil = interpolant.interpolation(support, orders, points, self.nodes.anchors(points))
        return [stencil.strided(1, self.blocks[name].start)]

    def evaluate(
        self, name: str, orders: Orders, points: np.ndarray, values: np.ndarray, in_time: InTime
    ) -> np.ndarray:
        values = values[:, self.blocks[name]]
        if support := self.supports[name]:
            return interpolant.evaluate(support, orders, self.nodes.frame.to_frame(points), values, in_time)
        return in_time(np.arange(len(points))).matrix(len(values)) @ values[:, 0]

    def sample(self) -> Sample:
        """Errors vary little from node to node, so some stand for the rest: half by count, half by volume."""
        nodes, frame = self.nodes, self.nodes.frame
        volumes = nodes.sizes**frame.dimensions
        volumes[: len(nodes.normals)] /= 2
        count = max(_FEWEST_SAMPLES, _SAMPLED_SHARE * len(nodes))
        chances = np.minimum(count / 2 * (1 / len(nodes) + volumes / volumes.sum()), 1)
        chosen = share_out(chances)
        centres, weights = nodes.points[chosen], (volumes / chances)[chosen]
        steps = nodes.sizes[chosen, None] * np.random.default_rng(0).uniform(-0.5, 0.5, centres.shape)
        points = centres.copy()
        for moved in (frame.wrapped(centres - steps), frame.wrapped(centres + steps)):
            full = frame.to_system(moved)
            kept = inside(frame.system, full) & (nodes.terrain.materials(full) == nodes.labels[chosen])
            points[kept] = moved[kept]
        return Sample((frame.to_user(points),), weights / weights.sum())

    def resample(self, name: str, values: np.ndarray, sample: Sample) -> np.ndarray:
        (stencil,) = self.interpolation(name, (0,) * self.nodes.frame.dimensions, sample.points[0])
        return stencil.strided(1, -self.blocks[name].start).matrix(len(values)) @ values

    def arrays(self) -> dict[str, np.ndarray]:
        nodes = self.nodes
        arrays = {key: getattr(nodes, key) for key in _SAVED} | {"units": nodes.frame.units}
        for k, support in enumerate(self.supports.values()):
            if support:
                traits = np.array([support.continuous, support.degree])
                arrays |= {
                    f"haunted{k}": support.haunted,
                    f"traits{k}": traits,
                    f"degrees{k}": support.degrees,
                }
        return arrays

    def _site(self, name: str) -> "Spots":
        support = self.supports[name]
        return Spots(self, support.homes if support else np.zeros(1, dtype=int), averaged=True, own=name)


_SAVED = ("points", "sizes", "normals", "twins")


def restore_mesh(system: System, arrays: Mapping[str, np.ndarray]) -> Cloud:
    # Without interfaces there are no twins, and the equations' jumps were averaged over.
    split = (arrays["twins"] != np.arange(len(arrays["twins"]))).any()
    materials = materials_of(system) if split else Materials(system, [])
    nodes = Nodes(Terrain(Frame(system, arrays["units"]), materials), *(arrays[key] for key in _SAVED))
    supports: dict[str, Support | None] = dict.fromkeys(system.names)
    for k, name in enumerate(system.names):
        if f"traits{k}" in arrays:
            continuous, degree = arrays[f"traits{k}"].tolist()
            supports[name] = Support(
                nodes, arrays[f"haunted{k}"], bool(continuous), degree, saved_degrees=arrays[f"degrees{k}"]
            )
    return Cloud(nodes, supports)


@dataclass(frozen=True, eq=False)
class Spots:
    """A `Site`: the nodes in `anchors`, or points of the frame `beside` them.

    If the spots are the homes of the unknowns of the field `own`, each stands for its unknown, ghost or not.
    """

    cloud: Cloud
    anchors: np.ndarray
    beside: np.ndarray | None = None
    averaged: bool = False
    own: str | None = None

    @functools.cached_property
    def points(self) -> np.ndarray:
        nodes = self.cloud.nodes
        return nodes.frame.to_user(nodes.points[self.anchors] if self.beside is None else self.beside)

    @property
    def cells(self) -> np.ndarray | None:
        if not self.averaged:
            return None
        nodes = self.cloud.nodes
        reach = nodes.sizes[self.anchors, None] * nodes.frame.units / 2
        return np.array([self.points - reach, self.points + reach])

    def operator(self, slot: Slot) -> sparse.csr_array:
        return self._stencil(slot).strided(1, self.cloud.blocks[slot.field].start).matrix(self.cloud.size)

    def _stencil(self, slot: Slot) -> Stencil:
        support, order = self.cloud.supports[slot.field], sum(slot.orders)
        if support is None:
            return pick(0 * self.anchors)
        if slot.field == self.own and not order:
            return pick(np.arange(support.size))
        if self.beside is not None:
            return support.derivative_at(slot.orders, self.beside, self.anchors)
        if slot.kind not in (ROUGH, UPWIND, DAMPED):
            return support.derivative(slot.orders).at(self.anchors)
        if slot.kind == DAMPED:
            # This may be taken of a rate, and a ghost must stay free to jump.
            rough = support.plain.roughness().at(self.anchors)
            return Stencil(
                support.numbers[rough.nodes],
                rough.weights * support.per_unit(slot.orders, self.anchors)[:, None],
            )
        rough = support.roughness().at(self.anchors)
        if slot.kind == ROUGH:
            return Stencil(rough.nodes, _SMOOTHING * rough.weights)
        # Scattered nodes have no upwind stencil, but what it adds to a centred one is a roughness too.
        scale = (-1) ** ((order + 1) // 2) * support.per_unit(slot.orders, self.anchors)
        return Stencil(rough.nodes, rough.weights * scale[:, None])

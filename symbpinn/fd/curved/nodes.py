"""The nodes of a mesh, and which of them are near each other by a way within their material."""

import functools
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from symbpinn.fd.curved import scatter
from symbpinn.fd.curved.density import Density
from symbpinn.fd.curved.frame import Frame, nearest
from symbpinn.fd.curved.terrain import Sheet, Terrain

# Equations are singular on a cylindrical axis, so its nodes stand this many spacings off it.
_OFF_AXIS = 0.4
# By the number of dimensions: the nearest nodes to which each is linked.
_LINKS = (0, 3, 7, 14)
# Nodes that are looked at for one on a point's own side of a surface.
_CHOICES = 12


@dataclass(frozen=True, eq=False)
class Nodes:
    """Those on surfaces come first, and have `normals` that point out of their material.

    An interface has a node for each of its sides, and each is the other's twin. Other nodes are their own.
    """

    terrain: Terrain
    points: np.ndarray
    sizes: np.ndarray
    normals: np.ndarray
    twins: np.ndarray

    def __len__(self) -> int:
        return len(self.points)

    @property
    def frame(self) -> Frame:
        return self.terrain.frame

    @functools.cached_property
    def labels(self) -> np.ndarray:
        return self.terrain.materials(self.frame.to_system(self.points))

    @functools.cached_property
    def tree(self) -> KDTree:
        return self.frame.tree(self.points)

    @property
    def links(self) -> sparse.csr_array:
        """From each node to itself and its closest neighbours, but never across an interface or a slit."""
        return self._graph[0]

    def anchors(self, points: np.ndarray) -> np.ndarray:
        """For each point, the nearest node on its own side of every surface."""
        labels = self.terrain.materials(self.frame.to_system(points))
        found = self.tree.query(points)[1]
        doubtful = np.flatnonzero(self._graph[1][found] | (self.labels[found] != labels))
        for count in (1, _CHOICES):
            choices = nearest(self.tree, points[doubtful], count)
            faults = self._faults(points[doubtful], labels[doubtful], choices)
            found[doubtful] = choices[np.arange(len(choices)), faults.argmin(axis=1)]
            doubtful = doubtful[faults[:, 0] > 0]
        return found

    @functools.cached_property
    def _graph(self) -> tuple[sparse.csr_array, np.ndarray]:
        """The links, and whether a surface parts each node from any that is close."""
        count = _LINKS[self.frame.dimensions] + 1
        ends = nearest(self.tree, self.points, 2 * count)
        faults = self._faults(self.points, self.labels, ends)
        kept = (faults == 0) & ((faults == 0).cumsum(axis=1) <= count)
        links = sparse.csr_array((kept[kept], (np.nonzero(kept)[0], ends[kept])), shape=(len(self),) * 2)
        return links + links.T, faults.max(axis=1) > 0

    def _faults(self, points: np.ndarray, labels: np.ndarray, choices: np.ndarray) -> np.ndarray:
        """For a row of nodes for each point: 2 if in another material, 1 if behind a surface, and else 0."""
        steps = self.frame.between(points[:, None], self.points[choices])
        return np.where(self.labels[choices] != labels[:, None], 2, self.terrain.blocks(points, steps))


@dataclass(frozen=True, eq=False)
class Layout:
    """For each node on a surface: its `sheet` in the terrain, and its `foot`, where conditions hold."""

    nodes: Nodes
    sheets: np.ndarray
    feet: np.ndarray


def lay(terrain: Terrain, density: Density, rng: np.random.Generator, permeable: Collection[Sheet]) -> Layout:
    rim = scatter.evened(terrain, scatter.on_surfaces(terrain, density, rng), density, permeable)
    kinds = np.array([sheet.kind for sheet in terrain.sheets], dtype=str)[rim.sheets]
    feet = rim.points.copy()
    lifted = feet - (_OFF_AXIS * rim.sizes)[:, None] * rim.normals
    lifts = (kinds == "axis") & (terrain.label(lifted) == terrain.label(feet - terrain.nudge * rim.normals))
    rim.points[lifts] = lifted[lifts]
    inner = scatter.between_surfaces(terrain, rim, density, rng)
    doubled = np.flatnonzero(kinds == "interface")
    order = np.append(np.arange(len(feet)), doubled)
    normals = np.vstack([rim.normals, -rim.normals[doubled]])
    # Data are often undefined or different just beyond a surface, so nodes keep a hair's breadth inside.
    points = terrain.frame.wrapped(np.vstack([rim.points[order] - terrain.nudge * normals, inner]))
    twins = np.arange(len(points))
    twins[doubled], twins[len(feet) : len(order)] = np.arange(len(feet), len(order)), doubled
    nodes = Nodes(terrain, points, density(points), normals, twins)
    return Layout(nodes, rim.sheets[order], terrain.frame.wrapped(feet[order] - terrain.nudge * normals))

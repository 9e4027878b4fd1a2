"""Lays nodes as densely as wanted: first on the walls and interfaces, then between them.

A tree of cells shares the nodes out, and they then push each other into an even pattern. No node is put on
a corner or an edge on purpose, so each one on a surface has a single normal and a single set of conditions.
"""

import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np

from symbpinn.fd.curved.density import Density
from symbpinn.fd.curved.frame import Frame, dot, length, nearest
from symbpinn.fd.curved.terrain import OUTSIDE, Sheet, Terrain

# Nodes push each other until they are this many spacings apart, and move by this share of the overlap.
_REST, _MOBILITY = 1.3, 0.25
# Rounds of finding neighbours, and the pushes in each.
_ROUNDS, _PUSHES = 3, 4
# By the dimension of the set on which nodes lie: how many neighbours push each.
_PUSHING = (1, 4, 8, 14)
# Inner nodes keep this many spacings from a surface.
_CLEARANCE = 0.45
# Surfaces whose normals have a cosine below this face each other, or stand back to back.
_OPPOSED = -0.8
# Spacings that nodes keep from a re-entrant corner, if their sheet goes on for that many the other way.
_OFF_CORNER, _LONG = 1.2, 3.0


@dataclass(frozen=True, eq=False)
class Rim:
    """Nodes on surfaces. `sheets` has the number of each one's sheet in the terrain."""

    points: np.ndarray
    normals: np.ndarray
    sizes: np.ndarray
    sheets: np.ndarray


def rim_of(terrain: Terrain, groups: list[np.ndarray], density: Density) -> Rim:
    """From the points on each sheet."""
    empty = [np.empty((0, terrain.frame.dimensions))]
    normals = [terrain.normals(sheet, each) for sheet, each in zip(terrain.sheets, groups, strict=True)]
    points, sheets = np.vstack(groups + empty), np.repeat(np.arange(len(groups)), [*map(len, groups)])
    return Rim(points, np.vstack(normals + empty), density(points), sheets)


def on_surfaces(terrain: Terrain, density: Density, rng: np.random.Generator) -> Rim:
    """Shared out, but not yet evened."""
    groups = []
    for sheet in terrain.sheets:
        centres, widths, sizes = _cells(terrain, density, rng, sheet)
        points, landed = terrain.project(sheet, centres)
        # The centres within half a width of the surface each stand for one face's worth of its area.
        landed &= length(terrain.frame.between(centres, points)) <= widths / 2
        chosen = share_out(landed * (widths / sizes) ** (terrain.frame.dimensions - 1))
        groups.append(points[chosen] if len(chosen) else terrain.seeds[sheet][:1])
    return rim_of(terrain, groups, density)


def evened(terrain: Terrain, rim: Rim, density: Density, permeable: Collection[Sheet]) -> Rim:
    """The `permeable` sheets are those with a condition on the flux."""
    members = [rim.sheets == number for number in range(len(terrain.sheets))]

    def confine(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        for sheet, own in zip(terrain.sheets, members, strict=True):
            moved, landed = terrain.project(sheet, new[own])
            new[own] = np.where(landed[:, None], moved, old[own])
        return new

    frame = terrain.frame
    points = rim.points
    for _ in range(_ROUNDS if len(points) and frame.dimensions > 1 else 0):
        neighbours = nearest(frame.tree(points), points, 2 * _PUSHING[frame.dimensions - 1] + 1)[:, 1:]
        # Each face of a thin gap or slit needs its own nodes.
        interact = dot(rim.normals[:, None], rim.normals[neighbours]) > _OPPOSED
        points = _pushed(frame, points, rim.sizes, neighbours, interact, confine)
    groups = [
        _off_corners(terrain, sheet, points[own], rim.sizes[own]) if sheet in permeable else points[own]
        for sheet, own in zip(terrain.sheets, members, strict=True)
    ]
    return rim_of(terrain, groups, density)


def _off_corners(terrain: Terrain, sheet: Sheet, points: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Without those near a place where the sheet ends inside the domain, unless it is short.

    The flux is infinite at such a corner, and a condition imposed right beside it acts as a spurious source.
    """
    normals, axes = terrain.normals(sheet, points), np.eye(terrain.frame.dimensions)[:, None]
    along = axes - normals * dot(normals, axes)[..., None]
    along *= (sizes / np.maximum(length(along), 0.5))[..., None]
    along = np.concatenate([along, -along])
    ahead, behind = (
        terrain.project(sheet, (points + reach * along).reshape(-1, len(axes)))
        for reach in (_OFF_CORNER, -_LONG)
    )
    ends = ~ahead[1] & (terrain.label(ahead[0]) != OUTSIDE) & behind[1]
    return points[~ends.reshape(along.shape[:2]).any(axis=0)]


def between_surfaces(terrain: Terrain, rim: Rim, density: Density, rng: np.random.Generator) -> np.ndarray:
    frame = terrain.frame
    centres, widths, sizes = _cells(terrain, density, rng)
    points = centres + widths[:, None] * rng.uniform(-0.25, 0.25, centres.shape)
    chosen = share_out((terrain.label(points) != OUTSIDE) * (widths / sizes) ** frame.dimensions)
    points, sizes = points[chosen], sizes[chosen]
    kept = _is_clear(frame, points, rim)
    points, sizes = np.vstack([points[kept], rim.points]), np.append(sizes[kept], rim.sizes)
    labels = terrain.label(points[: kept.sum()])

    def confine(old: np.ndarray, new: np.ndarray) -> np.ndarray:
        return np.where((terrain.label(new) == labels)[:, None], frame.wrapped(new), old)

    for _ in range(_ROUNDS):
        neighbours = nearest(frame.tree(points), points[: len(labels)], _PUSHING[frame.dimensions] + 1)[:, 1:]
        points = _pushed(frame, points, sizes, neighbours, True, confine)
    points = points[: len(labels)]
    return points[_is_clear(frame, points, rim)]


def _cells(
    terrain: Terrain, density: Density, rng: np.random.Generator, sheet: Sheet | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Centres, widths and wanted spacings of cells that hold at most one node each, in the tree's order."""
    dimensions = terrain.frame.dimensions
    offsets = np.array(list(itertools.product((-0.25, 0.25), repeat=dimensions)))
    width = np.ptp(terrain.box, axis=0).max() * rng.uniform(1.05, 1.5)
    centres = terrain.box.mean(axis=0)[None] + rng.uniform(-0.02, 0.02, dimensions) * width
    keys, step, leaves = np.zeros(1), 1.0, []
    while len(centres):
        kept = terrain.may_meet(centres - width / 2, centres + width / 2, sheet)
        centres, keys = centres[kept], keys[kept]
        sizes = density(centres)
        done = width <= sizes * (0.5 if sheet else 0.9)
        leaves.append((keys[done], centres[done], np.full(done.sum(), width), sizes[done]))
        step /= len(offsets)
        centres = (centres[~done, None] + width * offsets).reshape(-1, dimensions)
        keys = (keys[~done, None] + step * np.arange(len(offsets))).ravel()
        width /= 2
    keys, centres, widths, sizes = map(np.concatenate, zip(*leaves, strict=True))
    # Beyond a periodic side lie copies of cells that are there already.
    beyond = (terrain.frame.wrapped(centres) != centres).any(axis=1) & (sheet is None)
    order = np.argsort(keys, kind="stable")
    order = order[~beyond[order]]
    return centres[order], widths[order], sizes[order]


def share_out(dues: np.ndarray) -> np.ndarray:
    """The items at which the running sum of the dues passes each half."""
    return np.flatnonzero(np.diff(np.floor(np.cumsum(dues) + 0.5), prepend=0))


def _pushed(
    frame: Frame,
    points: np.ndarray,
    sizes: np.ndarray,
    neighbours: np.ndarray,
    interact: np.ndarray | bool,
    confine: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """The points that have a row of neighbours move, and the rest stay."""
    points, moving = points.copy(), len(neighbours)
    rest = _REST / 2 * (sizes[:moving, None] + sizes[neighbours]) * interact
    for _ in range(_PUSHES):
        away = frame.between(points[neighbours], points[:moving, None])
        distances = np.maximum(length(away), 1e-9 * sizes[:moving, None])
        steps = np.einsum("pn,pnk->pk", np.maximum(rest / distances - 1, 0), away)
        points[:moving] = confine(points[:moving], points[:moving] + _MOBILITY * steps)
    return points


def _is_clear(frame: Frame, points: np.ndarray, rim: Rim) -> np.ndarray:
    if not len(rim.points):
        return np.ones(len(points), dtype=bool)
    near = nearest(frame.tree(rim.points), points, 2)
    away = frame.between(rim.points[near], points[:, None]) / rim.sizes[near, None]
    return ((length(away) > 2 * _CLEARANCE) | (np.abs(dot(away, rim.normals[near])) > _CLEARANCE)).all(axis=1)

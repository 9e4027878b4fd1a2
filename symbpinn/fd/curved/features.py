"""The spacing that the shape of the domain and the data ask for, found before anything is solved.

Meshes that all miss a small hole, a short stretch of wall or a narrow source would agree on a wrong answer.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
import sympy

from symbpinn.fd.curved import scatter
from symbpinn.fd.curved.density import Density
from symbpinn.fd.curved.frame import dot, length, nearest
from symbpinn.fd.curved.scatter import Rim
from symbpinn.fd.curved.terrain import Terrain
from symbpinn.fd.survey import Survey
from symbpinn.model.system import Place
from symbpinn.numerics.geometry import inside, sample
from symbpinn.numerics.kernels import compile_kernel
from symbpinn.numerics.regions import level

# Spacings across a gap, and the share of a spacing to which it may shrink at one look.
_ACROSS_GAP, _SHRINK = 2.5, 0.25
# Where two walls touch, the gap closes; it is followed down to this share of the coarsest spacing.
_THINNEST = 1e-3
# Surfaces whose normals have a cosine below this make a gap, and not a corner.
_FACING = -0.95
# Flux leaks at a corner of an interface as if from a point source, so there the spacing is this share.
_AT_CORNER = 1e-2
_NEIGHBOURS, _MOST_LOOKS = 12, 8
# By the number of dimensions: surface nodes beyond which thin gaps get no more.
_MOST_SURFACE_NODES = (0, math.inf, 12_000, 5000)
# Points on a place, and the rank of the neighbour among them whose distance is the spacing there.
_SAMPLES, _RANK = 32, 16
_MOST_PROBES, _TIMES = 2**17, 8
# A datum that varies by less than this share of its size is constant.
_FLAT = 1e-6


def plain_spacing(terrain: Terrain, count: int) -> float:
    """The spacing at which the domain holds about this many nodes."""
    frame = terrain.frame
    points = frame.to_frame(sample(terrain.system, Place(), count, np.random.default_rng(0)))
    rank = min(_NEIGHBOURS, len(points) - 1)
    radius = np.median(frame.tree(points).query(points, [rank + 1])[0])
    ball = math.pi ** (frame.dimensions / 2) / math.gamma(frame.dimensions / 2 + 1)
    # A stencil must not meet itself around a periodic axis.
    return min(
        [radius * (ball / (rank + 0.5)) ** (1 / frame.dimensions), *frame.periods[frame.periods > 0] / 12]
    )


def for_places(terrain: Terrain, density: Density, places: Sequence[Place]) -> Density:
    """A few nodes on each, however small."""
    frame = terrain.frame
    for place in places:
        points = frame.to_frame(sample(terrain.system, place, _SAMPLES, np.random.default_rng(0)))
        if len(points := np.unique(points, axis=0)) > _RANK:
            density = density.including(points, frame.tree(points).query(points, _RANK + 1)[0][:, -1])
    return density


def for_shape(terrain: Terrain, density: Density, turn: float) -> Density:
    """Fine where surfaces come close, or would bend by more than the angle `turn` from node to node."""
    rim = scatter.rim_of(terrain, list(terrain.seeds.values()), density)
    for seeded in (True, *[False] * _MOST_LOOKS) if len(rim.points) > 1 else ():
        wanted = _wanted(terrain, rim, density.coarsest, turn)
        finer = density.including(rim.points, wanted)
        settled = not seeded and (wanted > 0.7 * rim.sizes).all()
        rim = scatter.on_surfaces(terrain, finer, np.random.default_rng(0))
        if len(rim.points) > _MOST_SURFACE_NODES[terrain.frame.dimensions]:
            break
        density = finer
        if settled:
            break
    return density


def _wanted(terrain: Terrain, rim: Rim, coarsest: float, turn: float) -> np.ndarray:
    near = nearest(terrain.frame.tree(rim.points), rim.points, _NEIGHBOURS + 1)[:, 1:]
    steps = terrain.frame.between(rim.points[:, None], rim.points[near])
    own, other = rim.normals[:, None], rim.normals[near]
    # An interface bounds the material on both its sides, so its normal is turned away from the other node.
    loose = np.array([sheet.kind == "interface" for sheet in terrain.sheets])[rim.sheets]
    facing_own = np.where((loose[:, None] & (dot(steps, own) > 0))[..., None], -own, own)
    facing_other = np.where((loose[near] & (dot(steps, other) < 0))[..., None], -other, other)
    gaps = dot(steps, facing_other - facing_own) / 2
    facing = (dot(facing_own, facing_other) < _FACING) & (gaps > terrain.slack)
    facing &= (rim.sheets[near] != rim.sheets[:, None]) | (dot(own, other) < 0)
    gaps = np.where(facing, gaps, np.inf).min(axis=1) / _ACROSS_GAP
    gaps = np.maximum(gaps, np.maximum(_SHRINK * rim.sizes, _THINNEST * coarsest))
    if terrain.frame.dimensions == 2:
        meets = (rim.sheets[near] != rim.sheets[:, None]) & (np.abs(dot(own, other)) < -_FACING)
        meets &= (length(steps) < 2 * rim.sizes[:, None]) & loose[:, None] & loose[near]
        corners = np.maximum(_SHRINK * rim.sizes, _AT_CORNER * coarsest)
        gaps = np.where(meets.any(axis=1), np.minimum(gaps, corners), gaps)
    return np.minimum(gaps, np.maximum(turn * _radii(terrain, rim), _THINNEST**2 * coarsest))


def _radii(terrain: Terrain, rim: Rim) -> np.ndarray:
    """Of curvature, from how the normal turns over a short step along each axis."""
    turns, step = np.zeros(len(rim.points)), 10 * terrain.slack
    for number, sheet in enumerate(terrain.sheets):
        own = rim.sheets == number
        for axis in np.eye(terrain.frame.dimensions):
            along = axis - rim.normals[own] * (rim.normals[own] @ axis)[:, None]
            turned = terrain.normals(sheet, rim.points[own] + step * along) - rim.normals[own]
            turns[own] = np.maximum(turns[own], length(turned) / step / np.maximum(length(along), 0.5))
    return 1 / np.maximum(turns, 1e-300)


def for_data(terrain: Terrain, density: Density, survey: Survey) -> Density:
    """The survey says which stretches of each axis matter, and the data say where those cross."""
    system, frame = terrain.system, terrain.frame
    spacings = [
        survey.spacing(axis, density.coarsest * unit).graded()
        for axis, unit in zip(system.space, frame.units, strict=True)
    ]
    if all(
        each.sizes.min() > 0.9 * density.coarsest * unit
        for each, unit in zip(spacings, frame.units, strict=True)
    ):
        return density
    counts = np.array([each.counts()[-1] for each in spacings])
    crowding = min(2.0, (_MOST_PROBES / counts.prod()) ** (1 / len(counts)))
    lines = [
        each.positions(np.linspace(0, count, math.ceil(crowding * count) + 1))
        for each, count in zip(spacings, counts, strict=True)
    ]
    places: dict[Place, list[sympy.Expr]] = {}
    for datum, place in survey.data:
        if datum.has_free(*(axis.symbol for axis in system.space)):
            places.setdefault(place, []).append(datum)
    for place, data in places.items():
        fixed = dict(place.fixed)
        own = [
            [fixed[a.symbol]] if a.symbol in fixed else at for a, at in zip(system.space, lines, strict=True)
        ]
        points = np.stack(np.meshgrid(*own, indexing="ij"), axis=-1).reshape(-1, frame.dimensions)
        steps = np.column_stack([each(column) for each, column in zip(spacings, points.T, strict=True)])
        kept = _is_near(terrain, place, points, steps)
        sizes = _for_curvature(terrain, data, place, points[kept], steps[kept])
        density = density.including(frame.to_frame(points[kept]), sizes)
    return density


def _is_near(terrain: Terrain, place: Place, points: np.ndarray, steps: np.ndarray) -> np.ndarray:
    full = terrain.frame.to_system(terrain.frame.to_frame(points))
    near = inside(terrain.system, full)
    if place.surface is not None:
        surface = level(terrain.system, place.surface)
        near &= np.abs(surface(full)) < dot(np.abs(surface.gradient(full)[:, : steps.shape[1]]), steps) / 2
    return near


def _for_curvature(
    terrain: Terrain, data: list[sympy.Expr], place: Place, points: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """The distance over which the curvature changes any datum by its range, but no less than the steps.

    What a datum does outside the domain, such as at a branch cut, does not count.
    """
    system, frame = terrain.system, terrain.frame
    axes = [k for k, each in enumerate(system.space) if each.symbol not in dict(place.fixed)]
    shifts = steps * np.eye(frame.dimensions)[axes, None]
    probes = np.concatenate([points[None], points + shifts, points - shifts])
    within = inside(system, frame.to_system(frame.to_frame(probes[1:].reshape(-1, frame.dimensions))))
    columns, bends = np.ascontiguousarray(np.moveaxis(probes, 2, 0)), np.zeros(shifts.shape[:2])
    for datum in data:
        kernel = compile_kernel(
            [datum], [a.symbol for a in system.axes if a.role != "vary"], system.functions
        )
        for time in _times(terrain, datum, place):
            with np.errstate(all="ignore"):
                values, above, below = np.split(kernel(*columns, *time)[0], [1, 1 + len(axes)])
                finite = values[np.isfinite(values)]
                spread = max(np.ptp(finite), _FLAT * np.abs(finite).max()) if finite.size else np.inf
                bends = np.fmax(bends, np.abs(above + below - 2 * values) / spread)
    shares = np.sqrt(np.minimum(bends, 1)) * within.reshape(2, *bends.shape).all(axis=0)
    return 1 / (shares / (steps / frame.units).T[axes]).max(axis=0, initial=1e-300)


def _times(terrain: Terrain, datum: sympy.Expr, place: Place) -> Iterator[tuple[float, ...]]:
    time = terrain.system.time
    if time is None:
        yield ()
    elif time.symbol in dict(place.fixed) or not datum.has_free(time.symbol):
        yield (dict(place.fixed).get(time.symbol, time.lower),)
    else:
        yield from ((time.lower + time.length * (k + 0.4) / _TIMES,) for k in range(_TIMES))

"""Quadrature over a place: Gauss panels on boxes, cut at the true edge where one passes through.

Cut boxes are integrated one axis at a time, with each line split where an edge meets it, after
Saye (SIAM J. Sci. Comput. 37, 2015).
"""

import dataclasses
import functools
import itertools
from collections.abc import Sequence

import numpy as np
import sympy

from symbpinn.model.system import Axis, Place, System
from symbpinn.numerics.cover import Shape, axis_orders, cover, halve, shape_of, stretches_along
from symbpinn.numerics.geometry import spread_evenly
from symbpinn.numerics.roots import Function, crossings

Rule = tuple[np.ndarray, np.ndarray]

_PANEL_NODES = 8
# A curved place starts from many small boxes, so few nodes in each will do; each level adds one.
_CUT_NODES = 4
# In more dimensions than these a product of Gauss rules is too large, and even samples take its place.
_MOST_GAUSS_AXES = 4
_MOST_CUT_AXES = 3
_SAMPLES = 2**13
_SPHERE_AREAS = {0: 1.0, 1: 2 * np.pi, 2: 4 * np.pi}


def rule(system: System, place: Place, over: Sequence[sympy.Symbol | Axis], level: int) -> Rule:
    """Points and weights for an integral over the axes `over`. Each level from 0 up halves the panels.

    A fixed axis in `over` adds only its radial weight. Other axes stand at the middle of their range.
    """
    chosen = {item.symbol if isinstance(item, Axis) else item for item in over}
    fixed = dict(place.fixed)
    held = {a.symbol: a.middle for a in system.axes if a.symbol not in chosen} | fixed
    place = dataclasses.replace(place, fixed=tuple(held.items()))
    shape = shape_of(system, place)
    free = [k for k, symbol in enumerate(system.symbols) if symbol not in held]
    if not shape.surface and (len(free) > _MOST_GAUSS_AXES or len(shape.axes) > _MOST_CUT_AXES):
        points, weights = _sampled(shape, free, _SAMPLES * 2**level)
    else:
        points, weights = _cut(shape, cover(system, place), level)
        for k in (k for k in free if k not in shape.axes):
            nodes, shares = _gauss_between(_edges(system.axes[k], level), _PANEL_NODES)
            points = np.repeat(points, len(nodes), axis=0)
            points[:, k] = np.tile(nodes, len(weights))
            weights = np.outer(weights, shares).ravel()
    for k, axis in enumerate(system.axes):
        if axis.radial and axis.symbol in chosen:
            weights = weights * _shell(axis, points[:, k])
    return points, weights


@functools.cache
def _gauss(count: int) -> Rule:
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return (nodes + 1) / 2, weights / 2


def split_rules(system: System, k: int, points: np.ndarray, level: int, switches: Sequence[Function]) -> Rule:
    """A rule along axis `k` through each point, whose panels are split where a switch changes sign.

    The weights have a row for each point, and the nodes follow in the same order.
    """
    axis = system.axes[k]
    edges = _edges(axis, level)
    starts = np.repeat(points, len(edges) - 1, axis=0)
    ends = starts.copy()
    starts[:, k], ends[:, k] = np.tile(edges[:-1], len(points)), np.tile(edges[1:], len(points))
    cuts = (starts[:, k] + ends[:, k]) / 2
    for switch in switches:
        panels, found = crossings(switch, starts, ends, pieces=1)
        cuts[panels] = found[:, k]
    places, weights = _gauss_between(np.column_stack([starts[:, k], cuts, ends[:, k]]), _PANEL_NODES // 2)
    nodes = np.repeat(starts, _PANEL_NODES, axis=0)
    nodes[:, k] = places
    return nodes, (weights * _shell(axis, places)).reshape(len(points), -1)


def _shell(axis: Axis, places: np.ndarray) -> np.ndarray:
    return _SPHERE_AREAS[axis.radial] * places**axis.radial


def _edges(axis: Axis, level: int) -> np.ndarray:
    stretches = [
        np.linspace(lower, upper, int(np.ceil(2**level * (upper - lower) / axis.length)), endpoint=False)
        for lower, upper in itertools.pairwise([axis.lower, *axis.breaks, axis.upper])
    ]
    return np.append(np.concatenate(stretches), axis.upper)


def _gauss_between(edges: np.ndarray, count: int) -> Rule:
    nodes, weights = _gauss(count)
    widths = np.diff(edges)[..., None]
    return (edges[..., :-1, None] + widths * nodes).ravel(), (widths * weights).ravel()


def _sampled(shape: Shape, free: list[int], count: int) -> Rule:
    widths = (shape.box[1] - shape.box[0])[free]
    points = np.tile(shape.box[0], (count, 1))
    # Folding the cube makes the integrand periodic, which is what the recurrence integrates best.
    points[:, free] += widths * np.abs(2 * spread_evenly(count, len(free), 0.25) - 1)
    points = points[shape.holds(points)]
    return points, np.full(len(points), widths.prod() / count)


def _cut(shape: Shape, boxes: np.ndarray, level: int) -> Rule:
    """The rule over the axes along which the place has edges."""
    for axis in shape.axes:
        widest = 1.001 * (shape.box[1, axis] - shape.box[0, axis]) / 2**level
        while (wide := boxes[1, :, axis] - boxes[0, :, axis] > widest).any():
            boxes = np.concatenate([boxes[:, ~wide], halve(boxes[:, wide], axis)], axis=1)
    orders = axis_orders(shape, boxes)
    rules = [(np.empty((0, boxes.shape[2])), np.empty(0))]
    for order in dict.fromkeys(map(tuple, orders.tolist())):
        rules.append(_iterate(shape, boxes[:, (orders == order).all(axis=1)], order, _CUT_NODES + level))
    points, weights = (np.concatenate(parts) for parts in zip(*rules, strict=True))
    kept = shape.holds(points) & (weights > 0)
    return points[kept], weights[kept]


def _iterate(shape: Shape, boxes: np.ndarray, order: Sequence[int], count: int) -> Rule:
    """Flattens the boxes to points, one axis after another."""
    weights = np.ones(boxes.shape[1])
    nodes, shares = _gauss(count)
    for depth, axis in enumerate(order):
        if shape.surface and depth == len(order) - 1:
            rows, points = crossings(shape.surface, boxes[0], boxes[1], pieces=2)
            gradient = np.abs(shape.surface.gradient(points))
            real = shape.surface.vanishes(points) & (gradient[:, axis] > 0)
            stretch = np.linalg.norm(gradient[real][:, shape.axes], axis=1) / gradient[real, axis]
            return points[real], weights[rows[real]] * stretch
        rows, starts, widths = stretches_along(shape, boxes, axis, order[depth + 1 :])
        boxes = np.repeat(boxes[:, rows], count, axis=1)
        boxes[:, :, axis] = (starts[:, None] + widths[:, None] * nodes).ravel()
        weights = np.outer(weights[rows] * widths, shares).ravel()
    return boxes[0], weights

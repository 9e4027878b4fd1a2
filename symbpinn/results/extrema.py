"""The greatest value of a function over some of the axes, for many settings of the others at once."""

import itertools
from collections.abc import Callable

import numpy as np

from symbpinn.model.system import System
from symbpinn.numerics.geometry import inside
from symbpinn.numerics.norms import unit_points

# The survey shares this many evaluations among the rows, but gives none fewer than the floor.
_SURVEY, _LEAST_SURVEY = 16384, 256
# Peaks of nearly equal height cannot be ranked by the survey, so several of its best points are refined.
_CANDIDATES = 6
_NEIGHBOURS = 32
# The search ends at this share of the peak's distance from the start. Along one axis the place itself may be
# wanted; over several only the height is, whose error is the square of this.
_PLACE_PRECISION, _HEIGHT_PRECISION = 1e-9, 1e-6
# Shares of an axis at which the survey also looks, since a fast start can peak within any of them.
_NEAR_EDGE = np.geomspace(1e-10, 1e-2, 65)

Function = Callable[[np.ndarray], np.ndarray]


def summit(system: System, function: Function, rows: np.ndarray, over: list[int], costly: bool) -> np.ndarray:
    """`rows`, with the columns `over` moved to where `function` is greatest."""
    rng = np.random.default_rng(0)
    lower = np.array([system.axes[column].lower for column in over])
    upper = np.array([system.axes[column].upper for column in over])

    def placed(shares: np.ndarray) -> np.ndarray:
        points = np.repeat(rows[:, None], shares.shape[1], axis=1)
        points[..., over] = np.minimum(lower + (upper - lower) * shares, upper)
        return points.reshape(-1, rows.shape[1])

    def heights(shares: np.ndarray) -> np.ndarray:
        points = placed(shares)
        values = np.full(len(points), -np.inf)
        if (kept := inside(system, points)).any():
            values[kept] = function(points[kept])
        return np.where(np.isnan(values), -np.inf, values).reshape(len(rows), -1)

    count = _LEAST_SURVEY if costly else max(_SURVEY // len(rows), _LEAST_SURVEY)
    survey = _survey(len(over), count, rng)
    if len(over) == 1:
        # A peak often stands at a break, as at the end of a dose.
        breaks = (np.array(system.axes[over[0]].breaks[:count]) - lower) / (upper - lower)
        survey = np.vstack([survey, breaks[:, None]])
    best = survey[np.argsort(-heights(survey[None]), axis=1, kind="stable")[:, :_CANDIDATES]]
    radius = 2 * count ** (-1 / len(over))
    shrink = min(4 * _NEIGHBOURS ** (-1 / len(over)), 1 - 0.7 / len(over))
    precision = _PLACE_PRECISION if len(over) == 1 else _HEIGHT_PRECISION
    while radius > precision * best[best > 0].min(initial=1).clip(_NEAR_EDGE[0]):
        steps = np.vstack([np.zeros(len(over)), 2 * unit_points(_NEIGHBOURS, len(over), rng) - 1])
        trials = np.clip(best[:, :, None] + radius * steps, 0, 1)
        found = heights(trials.reshape(len(rows), -1, len(over))).reshape(trials.shape[:3])
        best = np.take_along_axis(trials, found.argmax(axis=2)[..., None, None], axis=2)[:, :, 0]
        radius *= shrink
    return placed(np.take_along_axis(best, heights(best).argmax(axis=1)[:, None, None], axis=1))


def _survey(dimensions: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Corners, even points, and points ever closer to each face of the unit cube."""
    corners = np.array(list(itertools.islice(itertools.product((0.0, 1.0), repeat=dimensions), count)))
    parts = [corners, unit_points(count, dimensions, rng)]
    levels = np.concatenate([_NEAR_EDGE, 1 - _NEAR_EDGE])
    for column in range(dimensions):
        near = unit_points(max(len(levels), count // 8), dimensions, rng)
        near[:, column] = np.resize(levels, len(near))
        parts.append(np.unique(near, axis=0))
    return np.vstack(parts)

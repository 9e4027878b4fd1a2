"""Fitting the earliest measurements first, which gets past the false optima of cycles and chaos."""

import numpy as np

from symbpinn.numerics.descent import descend
from symbpinn.numerics.objective import Objective, Point

# A fit that leaves less than this share of the data's spread unexplained is worth following closely.
_PROMISING = 0.25
# A forecast has gone astray where it misses by this many spreads. A horizon grows by at least this factor.
_ASTRAY, _LEAST_GROWTH = 1.0, 1.05
# Steps, and the share of the misfit that may be left to gain, on a shortened horizon.
_EARLY = 15, 0.3


def doublings(objective: Objective, count: int) -> list[float]:
    """Shares of the time span that double the measurements. A function of time needs all of them at once."""
    system = objective.unknowns.system
    elapsed = np.sort(objective.data.elapsed[objective.data.elapsed > 0])
    if system.time is None or not len(elapsed):
        return [1.0]
    if any(system.time.symbol in unknown.arguments for unknown in system.unknowns):
        return [float(elapsed[-1])]
    fewest = min(len(system.unknowns) + 1, len(elapsed))
    return sorted({float(elapsed[max(len(elapsed) >> k, fewest) - 1]) for k in range(count)})


def unexplained(point: Point) -> float:
    return float(np.sqrt(np.mean(_shares(point) ** 2)))


def roughly_fitted(point: Point) -> Point:
    return descend(point, *_EARLY)[0]


def extended(point: Point, horizon: float) -> Point | None:
    """The same values up to the horizon or, if they fit well so far, to where their forecast goes astray."""
    further = point.objective.at(point.variables, horizon)
    return _until_astray(further, point.horizon) if further and unexplained(point) < _PROMISING else further


def regained(point: Point, before: float) -> Point:
    """In chaos, values that left `before` unexplained with one solver go astray with a more accurate one."""
    if not before < _PROMISING or unexplained(point) < 2 * before:
        return point
    early = _until_astray(point, 0.0)
    while early and early.horizon < point.horizon and point.objective.clock.left > 0:
        early = extended(roughly_fitted(early), point.horizon)
    return early if early and early.horizon == point.horizon and early.deviance < point.deviance else point


def _until_astray(point: Point, fitted: float) -> Point | None:
    """The misfits beyond where a forecast has gone astray say nothing of the way to the optimum."""
    elapsed = point.objective.data.until(point.horizon).elapsed
    astray = (np.abs(_shares(point)) > _ASTRAY) & (elapsed > _LEAST_GROWTH * fitted)
    reach = float(elapsed[astray].min(initial=point.horizon))
    return point.objective.at(point.variables, reach) if reach < point.horizon else point


def _shares(point: Point) -> np.ndarray:
    """The misfits beside the spread of all the data, of which early measurements may show little."""
    data = point.objective.data
    return point.misfit / data.spread[data.elapsed <= point.horizon]

"""Whether a model fits its data, and what the data determine."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from symbpinn.model.fit import Statistics
from symbpinn.model.system import Observation, System
from symbpinn.numerics.measurements import Measurements
from symbpinn.numerics.unknowns import Block, Unknowns

# A departure counts if chance would give it about once in a thousand fits...
_SIGNIFICANT = 3.1
# ...and it is large enough to matter: as a multiple of the stated noise, and as a correlation.
_EXCESS, _PATTERN = 1.5, 0.4
# A missed oscillation may leave neighbours uncorrelated, but not all of those up to this far apart.
_LAGS = 4
# A misfit this small beside the spread of the data is the solver's, or the rounding of the file.
NEGLIGIBLE_MISFIT = 3e-3
# A gradient with this share along a free direction depends on it; a smaller share is error of differencing.
_DEPENDENCE = 1e-3
# Neighbours inflating a standard error this many times, past the value itself, make it useless.
_INFLATION = 30.0
# A standard error this many times its size shows a variable that has run off to where it has no effect.
_RUNAWAY = 100.0
# The data constrain a function where they feel it at least this share as much as they do at best.
_FAINTEST = 1e-3


class Flaw(NamedTuple):
    """How an observation's misfits depart from noise; zero where they do not."""

    observation: Observation
    excess: float
    """Their size as a multiple of the stated noise."""
    pattern: float
    """The correlation between nearby ones."""


def portions(system: System) -> Iterator[tuple[Observation, slice]]:
    """Each observation, with its place among the measurements."""
    start = 0
    for observation in system.observations:
        yield observation, slice(start, start := start + len(observation.values))


def flaws(
    system: System, data: Measurements, misfit: np.ndarray, negligible: float = NEGLIGIBLE_MISFIT
) -> Iterator[Flaw]:
    for observation, where in portions(system):
        stated = observation.sigma is not None
        scaled = misfit[where] / (data.stated[where] if stated else data.spread[where])
        size, count = float(np.sqrt(np.mean(scaled**2))), len(scaled)
        excess = size if stated and size > max(_EXCESS, 1 + _SIGNIFICANT / np.sqrt(2 * count)) else 0.0
        noticeable = count > _SIGNIFICANT**2 and size > (1 / _EXCESS if stated else negligible)
        pattern = _pattern(scaled, observation.points) if noticeable else 0.0
        if excess or pattern:
            yield Flaw(observation, excess, pattern)


def _pattern(misfit: np.ndarray, points: np.ndarray) -> float:
    """The strongest correlation between nearby misfits, if it is significant."""
    strongest = 0.0
    for first, second in _neighbours(points):
        with np.errstate(all="ignore"):
            correlation = np.corrcoef(misfit[first], misfit[second])[0, 1]
        if abs(correlation) > max(_PATTERN, _SIGNIFICANT / np.sqrt(len(first)), abs(strongest)):
            strongest = float(correlation)
    return strongest


def _neighbours(points: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Pairs of points: along a line of them, those one apart, two apart and so on; or else the nearest."""
    extents, own = np.ptp(points, axis=0), np.arange(len(points))
    if np.count_nonzero(extents) <= 1:
        order = np.argsort(points[:, np.argmax(extents)], kind="stable")
        return [(order[:-lag], order[lag:]) for lag in range(1, _LAGS + 1)]
    from scipy.spatial import KDTree

    scaled = points[:, extents > 0] / extents[extents > 0]
    first, second = KDTree(scaled).query(scaled, 2)[1].T
    return [(own, np.where(first == own, second, first))]


def standard_errors(statistics: Statistics, gradients: np.ndarray) -> np.ndarray:
    """For each row of derivatives with respect to the variables; infinite if the data leave it free."""
    relative = gradients * statistics.sizes
    along_free = np.linalg.norm(relative @ statistics.free, axis=-1)
    free = along_free > _DEPENDENCE * np.linalg.norm(relative, axis=-1)
    return np.where(free, np.inf, np.linalg.norm(gradients @ statistics.root, axis=-1))


def identifiable(unknowns: Unknowns, variables: np.ndarray, statistics: Statistics) -> np.ndarray:
    """For each variable, whether the data determine it."""
    errors = standard_errors(statistics, np.eye(unknowns.size))
    magnitudes = np.where(unknowns.logarithmic, 1.0, np.abs(variables))
    with np.errstate(invalid="ignore"):
        entangled = (errors > magnitudes) & (errors * statistics.influence > _INFLATION)
    runaway = errors > _RUNAWAY * statistics.sizes
    return (errors < unknowns.upper - unknowns.lower) & ~entangled & ~runaway


def correlations(statistics: Statistics, indices: list[int]) -> np.ndarray:
    rows = statistics.root[indices]
    rows = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return rows @ rows.T


def constrained(system: System, block: Block, statistics: Statistics) -> list[tuple[float, float]]:
    """For each argument of a function, the range in which the data have a hold on it."""
    influence = statistics.influence[block.where].reshape([along.count for along in block.knots])
    felt = np.nonzero(influence >= _FAINTEST * influence.max())
    ranges = []
    for argument, along, k in zip(block.parameter.arguments, block.knots, felt, strict=True):
        first = max(along.lower, along.centres[k.min()])
        last = along.upper if k.max() == along.count - 1 else min(along.upper, along.centres[k.max()])
        if system.time and argument == system.time.symbol and not system.backward:
            last = min(last, max(each.points[:, len(system.space)].max() for each in system.observations))
        ranges.append((float(first), float(max(first, last))))
    return ranges

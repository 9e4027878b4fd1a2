"""A system's measurements as one vector, and the model's prediction of them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from symbpinn.model import markers
from symbpinn.model.fit import Fit
from symbpinn.model.solution import Solution
from symbpinn.model.system import Observation, System
from symbpinn.numerics.meter import Meter, Tangents, places_read
from symbpinn.numerics.unknowns import Unknowns


@dataclass(frozen=True, eq=False)
class Measurements:
    """An entry for each measured value, with the observations one after another."""

    values: np.ndarray
    stated: np.ndarray
    """The standard deviation, or NaN where it is to be estimated."""
    group: np.ndarray
    """Measurements of one quantity share a number, and so a level of noise."""
    elapsed: np.ndarray
    """The share of the span of time that has passed; zero in a steady problem."""

    @cached_property
    def spread(self) -> np.ndarray:
        """By how much the quantity varies, scaled down where its stated noise is below the largest."""
        spread = np.empty(len(self.values))
        for number in np.flatnonzero(np.bincount(self.group)):
            alike = self.group == number
            values, noise = self.values[alike], np.nan_to_num(self.stated[alike], nan=1.0)
            spread[alike] = (values.std() or np.abs(values).max() or 1.0) * noise / noise.max()
        return spread

    def until(self, horizon: float) -> "Measurements":
        if (early := self.elapsed <= horizon).all():
            return self
        return Measurements(self.values[early], self.stated[early], self.group[early], self.elapsed[early])


def measurements(system: System) -> Measurements:
    observations = system.observations
    counts = [len(observation.values) for observation in observations]
    kinds = [(observation.expression, observation.sigma is None) for observation in observations]
    group = np.repeat([kinds.index(kind) for kind in kinds], counts)
    values = np.concatenate([observation.values for observation in observations])
    stated = [np.broadcast_to(np.nan if o.sigma is None else o.sigma, len(o.values)) for o in observations]
    elapsed = np.concatenate([_elapsed(system, observation) for observation in observations])
    return Measurements(values, np.concatenate(stated), group, elapsed)


def sampled(system: System, count: int, rng: np.random.Generator) -> System:
    """With about `count` of the measurements, shared evenly among the observations."""
    observations = []
    for each in system.observations:
        kept = np.sort(rng.permutation(len(each.values))[: max(count // len(system.observations), 1)])
        sigma = None if each.sigma is None else each.sigma[kept]
        observations.append(replace(each, points=each.points[kept], values=each.values[kept], sigma=sigma))
    return replace(system, observations=tuple(observations))


def time_at(system: System, horizon: float) -> float | None:
    """The time at which this share of the span has passed, or None for all of it."""
    if (time := system.time) is None or horizon >= 1:
        return None
    return time.upper - horizon * time.length if system.backward else time.lower + horizon * time.length


def _elapsed(system: System, observation: Observation) -> np.ndarray:
    points = observation.points
    if (time := system.time) is None:
        return np.zeros(len(points))
    if any(time.symbol in node.args[1:] for node in observation.expression.atoms(markers.INTEGRAL)):
        return np.ones(len(points))
    start = time.upper if system.backward else time.lower
    read = np.array([points, *places_read(system, observation.expression, points)])
    times = read[..., system.axes.index(time)]
    return np.minimum(np.abs(times - start).max(axis=0) / time.length, 1.0)


class Observer:
    """The observed expressions and their derivatives. A horizon is a share of the time span."""

    def __init__(self, system: System) -> None:
        self._meters = [
            (Meter(system, observation.expression), observation.points, _elapsed(system, observation))
            for observation in system.observations
        ]

    def values(self, solution: Solution, fit: Fit, horizon: float = 1.0) -> np.ndarray:
        return np.concatenate([meter.values(solution, fit, points) for meter, points in self._until(horizon)])

    def jacobian(
        self, solution: Solution, tangents: Tangents, unknowns: Unknowns, fit: Fit, horizon: float = 1.0
    ) -> np.ndarray:
        """A row for each measurement and a column for each variable."""
        parts = self._until(horizon)
        return np.hstack([meter.slopes(solution, tangents, unknowns, fit, at) for meter, at in parts]).T

    def _until(self, horizon: float) -> list[tuple[Meter, np.ndarray]]:
        parts = [(meter, points[elapsed <= horizon]) for meter, points, elapsed in self._meters]
        return [(meter, points) for meter, points in parts if len(points)]

"""How far one solution lies from another, and where."""

from dataclasses import dataclass

import numpy as np

from symbpinn.model.markers import declared
from symbpinn.model.solution import Solution
from symbpinn.model.system import System
from symbpinn.numerics.norms import Probe, members, probe

# Points in a quick look and in a full measurement. A family shares them out, down to a floor for each member.
_QUICK, _FULL = 3000, 20000
_LEAST_SHARE = 1 / 12
# One look finds what is narrow along an axis, and the second what is narrow along two, as at a corner.
_LOOKS = 2
# Trouble is said to lie where this middle part of the squared error does, on axes where that is narrow.
_BULK = (0.1, 0.9)
_NARROW = 0.5


@dataclass(frozen=True, eq=False)
class Distance:
    """The values of a solution and of its reference on a probe."""

    probe: Probe
    values: np.ndarray
    reference: np.ndarray

    @property
    def errors(self) -> dict[str, float]:
        return self.probe.errors(self.values, self.reference)

    @property
    def rmse(self) -> dict[str, float]:
        """In the user's units, with the parts of a complex field together."""
        squares = (self.values - self.reference) ** 2 @ self.probe.weights
        owners = np.array([declared(name) for name in self.probe.system.names])
        return {str(name): float(np.sqrt(squares[owners == name].sum(axis=0).max())) for name in owners}

    @property
    def focus(self) -> tuple[Probe, np.ndarray]:
        """The places that make up the deviation or the spread: both sides of the error's fraction."""
        mean = (self.reference @ self.probe.weights)[..., None]
        parts = [self.probe.squares(other, self.reference).sum(axis=(0, 1)) for other in (self.values, mean)]
        with np.errstate(invalid="ignore"):
            return self.probe, np.nan_to_num([part / part.sum() for part in parts]).sum(axis=0)

    def where(self) -> str:
        """Where the worst field's error lies, as a phrase."""
        system = self.probe.system
        squares = self.probe.squares(self.values, self.reference)
        squares = np.where(np.isfinite(squares), squares, 1e100)
        row, member = np.unravel_index(squares.sum(axis=-1).argmax(), squares.shape[:2])
        if not squares[row, member].any():
            return ""
        points = self.probe.shaped(self.probe.points.T)[:, member]
        ranges = []
        for axis, values in zip(system.axes, points, strict=True):
            low, high = np.quantile(values, _BULK, weights=squares[row, member], method="inverted_cdf")
            if high - low < _NARROW * axis.length:
                start, end = f"{low:.4g}", f"{high:.4g}"
                ranges.append(f"{axis.name} = {start}" if start == end else f"{start} < {axis.name} < {end}")
        place = "at " + " and ".join(ranges) if ranges else "spread over the domain"
        return f"mostly in {declared(system.names[row])}, {place}"


def measure(system: System, solution: Solution, reference: Solution, seed: int = 0) -> Distance:
    """The distance on fresh points, which quick looks have drawn towards whatever is narrow."""
    rng = np.random.default_rng([seed, 1])
    focus = None
    for _ in range(_LOOKS):
        focus = _distance(look(system, rng, focus), solution, reference).focus
    return _distance(look(system, rng, focus, _FULL), solution, reference)


def glance(system: System, solution: Solution) -> Distance:
    """A solution against itself on a few points, which tells where its values are not numbers."""
    places = look(system, np.random.default_rng(0))
    values = places.values(solution)
    return Distance(places, values, np.where(np.isfinite(values), values, 0))


def look(
    system: System,
    rng: np.random.Generator,
    focus: tuple[Probe, np.ndarray] | None = None,
    total: int = _QUICK,
) -> Probe:
    share = max(1 / len(members(system, rng)), _LEAST_SHARE)
    return probe(system, round(total * share), rng, focus)


def _distance(places: Probe, solution: Solution, reference: Solution) -> Distance:
    return Distance(places, places.values(solution), places.values(reference))

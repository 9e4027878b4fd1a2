"""How a sequence of solutions is converging, and whether a further one is worth its cost."""

import math

import numpy as np

from symbpinn.fd.estimate import Estimate, estimate
from symbpinn.fd.solution import GridSolution

UNRELATED = 0.7
"""Solutions this far apart have nothing in common yet."""
_MOST_STALLS = 3
# An order of convergence below this marks a shock or a singularity, which finer grids will not cure.
_LOW_ORDER = 1.5
# Even at a shock the order comes to this, so a lower one is not extrapolated.
_SHOCK_ORDER = 0.5
# If the tolerance is this many budgets away, no solve takes more than that share of the budget.
_OUT_OF_REACH, _TOKEN_SHARE = 30.0, 0.02
# An early estimate can be wild, so a forecast takes it as no more than this many times the last change.
_MOST_TAIL = 3.0


class Progress:
    """Towards `tol`, on meshes that each have `growth` times the unknowns of the one before."""

    def __init__(self, tol: float, growth: float, dimensions: int) -> None:
        self._tol, self._growth, self._dimensions = tol, growth, dimensions
        self.solutions: list[GridSolution] = []
        """The last three."""
        self.estimates: list[Estimate] = []
        self._seconds = [math.inf]

    def add(self, solution: GridSolution, shared: float) -> None:
        """`shared` is an error that all the solutions may have in common."""
        self.solutions = [*self.solutions[-2:], solution]
        self.estimates.append(estimate(self.solutions, self._tol, shared))

    def spend(self, seconds: float) -> None:
        """Takes note of the cost of a solve, even of one that failed."""
        self._seconds.append(seconds)

    def is_slow(self, times: int = 1) -> bool:
        """Whether the order of convergence has been low so many times running."""
        slowest, latest = self._ratio_at(_LOW_ORDER), self.estimates[-times:]
        return bool(latest) and all(
            each.ratio > slowest and self._tol / 10 < each.distance < UNRELATED / 4 for each in latest
        )

    def is_noisy(self) -> bool:
        """Whether round-off alone puts the tolerance out of reach, and is a good part of the error."""
        if not self.estimates:
            return False
        noise = np.max(self.solutions[-1].noise / self.estimates[-1].spreads)
        return bool(noise > self._tol and noise > min(self.estimates[-1].error, 1) / 10)

    def has_stalled(self, exhausted: bool) -> bool:
        """Solutions that are still far apart may yet be resolved, unless refining is `exhausted`."""
        distances = [each.distance for each in self.estimates[1:]]
        if len(distances) <= _MOST_STALLS:
            return False
        if distances[-1] > UNRELATED / 10:
            return exhausted
        return min(distances[-_MOST_STALLS:]) > 0.8 * min(distances[:-_MOST_STALLS])

    def is_out_of_reach(self, error: float, budget: float) -> bool:
        before, seconds = self._seconds[-2:]
        # Small grids cost little more than their overhead, so the measured slowing has a floor.
        slowing = max(self._growth**1.5, min(seconds / before, self._growth**2))
        if not (self.is_slow(2) and seconds * slowing > _TOKEN_SHARE * budget):
            return False
        latest = self.estimates[-1]
        ratio = min(latest.ratio, self._ratio_at(_SHOCK_ORDER))
        levels = math.log(error / min(latest.error, _MOST_TAIL * latest.distance)) / math.log(ratio)
        return levels * math.log(slowing) > math.log(_OUT_OF_REACH * budget / seconds)

    def _ratio_at(self, order: float) -> float:
        """That of successive errors, at this order of convergence."""
        return self._growth ** (-order / max(self._dimensions, 1))

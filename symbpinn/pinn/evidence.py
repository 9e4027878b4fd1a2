"""An error estimate without a baseline: the distance between two networks that share no weights or points."""

import numpy as np

from symbpinn.model.solution import Solution
from symbpinn.model.system import System
from symbpinn.numerics.distance import measure
from symbpinn.pinn.attempt import Attempt

# The two may err in the same direction, and then their distance is less than the error of either.
CAUTION = 2.0


class Evidence:
    def __init__(self, system: System, rng: np.random.Generator) -> None:
        self._system, self._rng = system, rng

    def errors(self, attempt: Attempt, rival: Solution | None) -> dict[str, float | None]:
        """Two networks can share a blind spot, so the estimate is never below the residual that is left."""
        if rival is None or not np.isfinite(attempt.residual):
            return dict.fromkeys(self._system.names)
        distances = measure(self._system, rival, attempt.solution, int(self._rng.integers(2**32))).errors
        return {name: max(CAUTION * distance, attempt.residual) for name, distance in distances.items()}

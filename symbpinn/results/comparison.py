"""What a solution is compared with: the baseline, as the PINN's judge, and `exact`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from symbpinn.model.fit import Fit
from symbpinn.model.solution import Answer, Solution
from symbpinn.model.system import Partial, System
from symbpinn.numerics.distance import Distance, look, measure
from symbpinn.numerics.norms import Probe
from symbpinn.numerics.pointwise import Formula

# The error moves about as it falls, so the quick look follows it after each fall by this factor.
_REFOCUS = 3


class Referee:
    """The PINN's `Judge`: a quick look at each call, and a full measurement once that is within `tol`."""

    def __init__(self, system: System, baseline: Answer, tol: float, seed: int) -> None:
        self._system, self._baseline, self._tol, self._seed = system, baseline, tol, seed
        self._rng = np.random.default_rng([seed, 0])
        self._level = np.inf
        self._measured: tuple[Solution, Distance] | None = None
        self._refocus(None)

    def __call__(self, solution: Solution) -> dict[str, float]:
        distance = Distance(self._probe, self._probe.values(solution), self._reference)
        if max(self.allowing(distance).values()) <= self._tol:
            distance, self._level = self.distance(solution), np.inf
        errors = self.allowing(distance)
        if self._tol < (worst := max(errors.values())) < self._level / _REFOCUS:
            self._level = worst
            self._refocus(distance.focus)
        return errors

    def distance(self, solution: Solution) -> Distance:
        """The full measurement. A PINN that has just passed it is not measured again."""
        if not self._measured or self._measured[0] is not solution:
            self._measured = solution, measure(self._system, solution, self._baseline.solution, self._seed)
        return self._measured[1]

    def allowing(self, distance: Distance) -> dict[str, float]:
        """The two solvers err independently, so the baseline's estimate is added in quadrature."""
        own = self._baseline.errors
        return {name: float(np.hypot(error, own[name] or 0)) for name, error in distance.errors.items()}

    def _refocus(self, focus: tuple[Probe, np.ndarray] | None) -> None:
        self._probe = look(self._system, self._rng, focus)
        self._reference = self._probe.values(self._baseline.solution)


@dataclass(frozen=True, eq=False)
class Exact:
    """The `exact` fields as a solution, with `others` standing in for the fields that have none."""

    system: System
    others: Solution
    fit: Fit | None = None

    def evaluate(self, partials: Sequence[Partial], points: np.ndarray) -> np.ndarray:
        known: Mapping = dict(zip(self.system.names, self.system.fields, strict=True)) | {**self.system.exact}
        return Formula(self.system, [known[name] for name, _ in partials], self.fit)(points, self.others).real

    def arrays(self) -> dict[str, np.ndarray]:
        return {}

"""Solves for the stages of one step, by a Newton iteration that keeps its factors while they serve."""

import numpy as np

from symbpinn.fd.assembly import Assembly
from symbpinn.fd.direct import SingularError, Solve
from symbpinn.fd.linear import LinearSolver
from symbpinn.fd.newton import round_off
from symbpinn.fd.radau import Radau
from symbpinn.fd.tolerance import Tolerance

# Newton's error is carried forward whole, unlike the interpolant's, so it gets this share of the tolerance.
NEWTON_SHARE = 0.03
_MOST_ITERATIONS, _EASY_ITERATIONS = 12, 7
_LINEAR_ACCURACY = 0.03
# Each of these has one value for when a Jacobian is cheap, and one for when it is dear.
# It is renewed at this rate of convergence, or once the steps have grown by that factor.
_SLOW, _OUTGROWN = {True: 0.003, False: 0.07}, {True: 2.0, False: 10.0}
# A step that could grow by less than this keeps its length, and so its factors.
_HOLD = {True: 1.15, False: 1.4}
# After the iteration has failed, steps keep below this share of that length. The bound then grows by at least
# this factor a step, and by more once the iteration converges faster than at that rate.
_WARY, _RECOVERY, _EASY_RATE = 0.45, 1.07, 0.03


class Stages:
    def __init__(self, assembly: Assembly, solver: LinearSolver, method: Radau, tolerance: Tolerance) -> None:
        self.assembly, self.solver, self.method, self.tolerance = assembly, solver, method, tolerance
        self.solve: Solve
        self.stale = True
        """Whether the next step takes a new Jacobian."""
        self._factored_for, self._shortest, self._longest = 0.0, np.inf, np.inf
        self._rate, self._iterations = 1.0, 0
        # On a grid some node or other is always at a switch, and counts for little.
        self._exacting = assembly.switches and tolerance.lumped

    def find(
        self, start: list[np.ndarray], times: np.ndarray, step: float, guess: np.ndarray
    ) -> np.ndarray | None:
        """The rises from the start to the stages, or None if the iteration does not converge."""
        try:
            rises = self._iterate(start, times, step, guess)
            if rises is None or (self._exacting and self._is_deceived(start, times, step, rises)):
                return None
            return rises
        except SingularError:
            self._factored_for = 0.0
            return None

    def next_factor(self, step: float, factor: float) -> float:
        """By how much the step may grow, of the factor that its error allows."""
        cheap, self._shortest = self.solver.cheap, min(self._shortest, abs(step))
        # Where little happens the iteration is content with any Jacobian, but the watch on growth is not.
        self.stale = self._rate > _SLOW[cheap] or abs(step) * factor > _OUTGROWN[cheap] * self._shortest
        self._longest *= max(_RECOVERY, _EASY_RATE / max(self._rate, 1e-9))
        factor = min(factor, max(self._longest / abs(step), 1))
        held = self._iterations > _EASY_ITERATIONS or (factor < _HOLD[cheap] and not self.stale)
        return min(factor, 1.0) if held else factor

    def lasting(self, errors: np.ndarray) -> np.ndarray:
        return self.tolerance.lasting(errors, self.assembly.orders) if self._exacting else errors

    def measure_noise(self, start: list[np.ndarray]) -> None:
        states = [*start, np.zeros_like(start[0])]
        self.tolerance.hear(np.abs(round_off(self.solver, self.solve, states, len(self.method.shifts))).T)

    def _iterate(
        self, start: list[np.ndarray], times: np.ndarray, step: float, rises: np.ndarray
    ) -> np.ndarray | None:
        method, tolerance, previous = self.method, self.tolerance, np.inf
        for count in range(1, _MOST_ITERATIONS + 1):
            states = method.states(start, rises, step)
            if count == 1:
                self._factor(times, states, step, method.stages // 2)
            change = self._change(times, states)
            rises -= change
            if count < 3:
                tolerance.renew(start[0], rises, step)
            length = tolerance.norm(self.lasting(change))
            self._rate, self._iterations = length / previous, count
            rate = self._rate if count > 1 else 0.5
            if length <= NEWTON_SHARE / 10 or length * rate <= NEWTON_SHARE * (1 - rate):
                return rises
            hopeless = count > 2 and length * rate ** (_MOST_ITERATIONS - count) > NEWTON_SHARE
            # The second change may well be the larger, as the first may not have reached every field.
            if hopeless or not length < (3 if count == 2 else 1) * previous:
                break
            previous = length
        self.measure_noise(start)
        if tolerance.is_noise(change):
            return rises
        self._longest = _WARY * abs(step)
        return None

    def _is_deceived(
        self, start: list[np.ndarray], times: np.ndarray, step: float, rises: np.ndarray
    ) -> bool:
        """A Jacobian from the stiff side of a switch makes any change look small, so the end's is tried."""
        states, self.stale = self.method.states(start, rises, step), True
        self._factor(times, states, step, -1)
        return not self.tolerance.norm(self._change(times, states)) < 1

    def _change(self, times: np.ndarray, states: list[np.ndarray]) -> np.ndarray:
        return self.method.rises(self.solve(self.method.modes(self.assembly.residual(times, states))))

    def _factor(self, times: np.ndarray, states: list[np.ndarray], step: float, stage: int) -> None:
        if self.stale:
            self.solver.linearise(times[stage], [each[:, stage] for each in states], rate=self._rate)
            self._factored_for, self._shortest, self.stale = 0.0, np.inf, False
        if step != self._factored_for:
            self.solve = self.solver.factor(self.method.shifts / step, _LINEAR_ACCURACY)
            self._factored_for = step

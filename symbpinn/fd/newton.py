"""Newton's method, damped, with continuation in pseudo-time where damping fails."""

from collections.abc import Callable

import numpy as np

from symbpinn.fd.assembly import States
from symbpinn.fd.direct import SingularError, Solve
from symbpinn.fd.linear import LinearSolver, random_signs

_MOST_STEPS, _MOST_PSEUDO_STEPS = 30, 100
_LEAST_STEP = 1e-4
_LINEAR_ACCURACY = 1e-3
# A Jacobian is kept while each step is this much shorter than the last.
_FAST = 0.05
# Pseudo-time starts at about this share of the diagonal, and hands over to Newton's method at that one.
_FIRST_DAMPING, _LAST_DAMPING = 0.1, 1e-9
# Steps within this many times the round-off of the residual mean nothing.
_NOISE_MARGIN = 10


class NoConvergenceError(ArithmeticError):
    """Newton's method found no solution."""


def weights_of(scales: np.ndarray) -> np.ndarray:
    """An unknown whose scale is zero does not count."""
    return np.divide(1, scales, where=scales > 0, out=np.zeros_like(scales))


def round_off(solver: LinearSolver, solve: Solve, states: States, copies: int = 1) -> np.ndarray:
    """A change in the unknowns such as the round-off in the residual causes."""
    reach = solver.pencil.reach(np.array(states))
    signs = random_signs(copies, len(reach))
    return solve((np.finfo(float).eps * reach * signs).astype(float if copies == 1 else complex))


class Newton:
    """For `residual(states(y)) = 0`, where the k-th state changes by `shift**k` times the change in y.

    Progress is measured on the Newton corrections and not on the residual, so the units of rows do not
    matter (Deuflhard's natural monotonicity test).
    """

    def __init__(
        self,
        residual: Callable[[np.ndarray, States], np.ndarray],
        solver: LinearSolver,
        scales: np.ndarray,
        states: Callable[[np.ndarray], States] = lambda y: [y],
        time: float = 0.0,
        shift: float = 0.0,
    ) -> None:
        self._evaluate, self._solver, self._weights = residual, solver, weights_of(scales)
        self._states, self._time, self._shift = states, time, np.array([shift])

    def solve(self, guess: np.ndarray, tolerance: float) -> np.ndarray:
        try:
            return self._damped(guess, tolerance)
        except (NoConvergenceError, SingularError):
            pass
        try:
            return self._damped(self._relaxed(guess), tolerance)
        except SingularError:
            raise NoConvergenceError from None

    def noise(self, y: np.ndarray) -> np.ndarray:
        """How far round-off may have moved the solution `y`."""
        return round_off(self._solver, self._solve, self._states(y))[0]

    def _residual(self, y: np.ndarray) -> np.ndarray:
        return self._evaluate(np.array([self._time]), [each[:, None] for each in self._states(y)]).T

    def _factor(self, y: np.ndarray, damping: float = 0.0) -> Solve:
        self._solver.linearise(self._time, self._states(y), damping)
        self._solve = self._solver.factor(self._shift, _LINEAR_ACCURACY)
        return self._solve

    def _norm(self, change: np.ndarray) -> float:
        norm = float(np.sqrt(np.mean((change * self._weights) ** 2)))
        return norm if np.isfinite(norm) else np.inf

    def _damped(self, y: np.ndarray, tolerance: float) -> np.ndarray:
        residual, share, step = self._residual(y), 1.0, None
        for _ in range(_MOST_STEPS):
            if fresh := step is None:
                solve = self._factor(y)
                step = solve(residual)[0]
            assert step is not None
            if (length := self._norm(step)) <= tolerance:
                return y - step
            if length == np.inf:
                break
            while share >= _LEAST_STEP:
                trial = self._residual(y - share * step)
                left = self._norm(following := solve(trial)[0])
                if left < (1 - share / 4) * length or not fresh:
                    break
                if length < _NOISE_MARGIN * self._norm(round_off(self._solver, solve, self._states(y))):
                    return y - step
                share /= 3
            else:
                break
            if left < length:
                y, residual = y - share * step, trial
            step, share = following if left < _FAST * length else None, min(3 * share, 1.0)
        raise NoConvergenceError

    def _relaxed(self, y: np.ndarray) -> np.ndarray:
        """Implicit steps in pseudo-time, as long as the linearisation proves good for."""
        damping, residual = _FIRST_DAMPING, self._residual(y)
        for _ in range(_MOST_PSEUDO_STEPS):
            solve = self._factor(y, damping)
            step = solve(residual)[0]
            trial = self._residual(y - step)
            inertia = self._solver.pencil.matrices[0].diagonal() * (damping / (1 + damping))
            miss = self._norm(solve(trial - inertia * step)) / max(self._norm(step), 1e-300)
            if miss < 1:
                y, residual = y - step, trial
            damping *= np.clip(2 * miss, 0.2, 5) if np.isfinite(miss) else 5
            if damping < _LAST_DAMPING:
                break
        return y

"""Adaptive steps in time, each as long as its polynomial stays within the tolerance."""

import contextlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from symbpinn.fd.growth import GrowthWatch
from symbpinn.fd.history import History, Recorder
from symbpinn.fd.linear import check
from symbpinn.fd.newton import Newton, NoConvergenceError
from symbpinn.fd.span import Span
from symbpinn.fd.stages import NEWTON_SHARE, Stages
from symbpinn.model.solution import Clock

_EPSILON = float(np.finfo(float).eps)
# The first step as a share of the span, at a tolerance of 1.
_FIRST_STEP = 0.03
# The step that the error allows is taken with this margin, and within these factors of the last.
_SAFETY, _MOST_GROWTH, _MOST_CUT = 0.85, 4.0, 0.02
# Inconsistent values are settled by an Euler step of this share of the span, times the tolerance.
_INSTANT = 1e-11
_MOST_SETTLINGS = 3
# Round-off is measured again after this many steps.
_NOISE_INTERVAL = 16
# Equations that switch are taken to chatter if this many steps cover less than that share of the span.
_CHATTER_STEPS, _CHATTER = 150, 0.1


@dataclass
class BreakdownError(ArithmeticError):
    """The steps shrank to nothing, at this time and with these unknowns."""

    time: float
    state: np.ndarray
    grew: bool


@dataclass
class UnresolvedError(ArithmeticError):
    """The mesh lost the solution, after this much of it."""

    history: History


class ChatterError(ArithmeticError):
    """The solution crosses a switch in the equations to and fro."""


class _Piece(NamedTuple):
    """A step's polynomial: its Legendre series from `start`, and the size of each term in tolerances."""

    step: float
    start: np.ndarray
    series: np.ndarray
    sizes: np.ndarray


class March:
    def __init__(self, stages: Stages, state: list[np.ndarray], span: Span, clock: Clock) -> None:
        self._stages, self._state, self._span, self._clock = stages, state, span, clock
        self._assembly, self._method, self._tolerance = stages.assembly, stages.method, stages.tolerance
        self._time, self._instant = span.start, _INSTANT * self._tolerance.relative * span.length
        self._recorder = Recorder(self._method.stages + 1)
        evolving = self._tolerance.scales * ~self._assembly.algebraic
        self._growth = GrowthWatch(self._method, evolving, len(state))
        self._last: _Piece | None = None
        self._top_rate = np.zeros_like(state[0])
        self._fresh = True
        """Whether this is a start or a stop, where the algebraic unknowns may jump."""
        self._attempts = self._settled = 0

    def run(
        self, unresolved: Callable[[np.ndarray], bool] | None = None, may_chatter: bool = False
    ) -> History:
        """`unresolved` is asked whenever the steps shrink, as they do once a mesh has lost the solution."""
        # Solves at different tolerances must not take the same steps, or they would share their error.
        share = _FIRST_STEP * self._tolerance.relative ** (1 / self._method.stages)
        step = share * (self._span.stops[-1] - self._span.start)
        for stop in self._span.stops:
            recent: deque[float] = deque(maxlen=_CHATTER_STEPS)
            self._fresh, self._settled, longest = True, 0, 0.0
            while self._time != stop:
                step = self._advance(step, stop)
                recent.append(self._time)
                if (
                    may_chatter
                    and len(recent) == _CHATTER_STEPS
                    and np.ptp(recent) < _CHATTER * self._span.length
                ):
                    raise ChatterError
                shrunk = abs(step) < longest / 2
                if shrunk and unresolved and unresolved(self._state[0]):
                    raise UnresolvedError(self._recorder.history())
                longest = abs(step) if shrunk else max(longest, abs(step))
        return self._recorder.history()

    def _advance(self, wanted: float, stop: float) -> float:
        """Takes one step, of at most this length, and gives the length for the next."""
        stages, failures = self._stages, 0
        step = self._span.fitted(self._time, wanted, stop, self._method.stages / 2)
        while True:
            times, had_new_jacobian = self._times(step, stop), stages.stale
            rises = stages.find(self._state, times, step, self._guess(step))
            if rises is None:
                stages.stale = True
                factor = 0.4 ** (failures + 1) if had_new_jacobian else 1.0 if stages.solver.cheap else 0.7
            else:
                piece = self._judge(rises, step)
                factor = max(_SAFETY * max(piece.sizes[-1], 1e-20) ** (-1 / self._method.stages), _MOST_CUT)
                if piece.sizes[-1] <= 1:
                    break
                # At a rough start the error shrinks far more slowly than the order says.
                factor = min(factor, 0.5**failures) if self._fresh else factor
            failures += 1
            if self._is_stuck(step, failures, diverged=rises is None):
                self._settle(step)
                return wanted
            step *= factor
        self._accept(piece, times, rises, stop if step == stop - self._time else times[-1])
        most = 1.0 if failures else max(_MOST_GROWTH, wanted / step)
        factor = self._growth.limit(min(factor, most), stages.solver.pencil, stages.solve, step)
        return step * stages.next_factor(step, factor)

    def _times(self, step: float, stop: float) -> np.ndarray:
        """Those of the stages, unless the step cannot be taken."""
        check(self._clock)
        self._attempts += 1
        least = _EPSILON * max(4 * self._method.stages**2 * abs(self._time), _EPSILON * self._span.length)
        if abs(step) < least or self._attempts > self._span.most_steps:
            raise BreakdownError(self._time, self._state[0], self._tolerance.has_grown(self._state[0]))
        times = self._time + step * self._method.nodes
        if step == stop - self._time:
            # Data that jump at a stop must be seen from this side of it.
            times[-1] = stop - np.sign(step) * 8 * _EPSILON * max(abs(stop), abs(step))
        return times

    def _guess(self, step: float) -> np.ndarray:
        if last := self._last:
            return self._method.continued(last.series, last.sizes, step / last.step)
        return np.zeros((self._assembly.size, self._method.stages))

    def _judge(self, rises: np.ndarray, step: float) -> _Piece:
        """The error is the polynomial's last Legendre term, which overstates what it leaves out."""
        start = self._state[0]
        if self._fresh:
            jumps = np.where(self._assembly.algebraic, rises @ self._method.to_start, 0)
            start, rises = start + jumps, rises - jumps[:, None]
        self._tolerance.renew(start, rises, step)
        series = rises @ self._method.to_series
        sizes = self._tolerance.norms(series)
        suspect = (sizes[-1] > 1 and not self._fresh) or self._attempts % _NOISE_INTERVAL == 0
        if suspect and (self._stages.solver.cheap or self._attempts > 2 * _NOISE_INTERVAL):
            self._stages.measure_noise(self._state)
            sizes = self._tolerance.norms(series)
        if self._assembly.switches and not self._fresh:
            sizes[-1] = max(sizes[-1], self._tolerance.norm(self._kick(rises, step)))
        return _Piece(step, start, series, sizes)

    def _kick(self, rises: np.ndarray, step: float) -> np.ndarray:
        """The errors from a switch that the stages cannot show: before the first, and in a velocity."""
        method, depth, orders = self._method, len(self._state), self._assembly.orders
        *_, carried, top = method.states(self._state, rises, step)
        early = (top @ method.to_start - self._top_rate) * method.nodes[0] * step * (orders > 0)
        within = (carried - self._state[-1][:, None]) @ method.to_series[:, -1] * (orders == depth)
        return self._stages.lasting(np.column_stack([early, within]) * step ** (depth - 1))

    def _accept(self, piece: _Piece, times: np.ndarray, rises: np.ndarray, end: float) -> None:
        states = self._method.states(self._state, rises, piece.step)
        times, values = np.append(times[:-1], end), states[0].T
        if self._fresh:
            times, values = np.append(self._time, times), np.vstack([piece.start, values])
        self._recorder.add(times, values)
        self._tolerance.accept(piece.start)
        *self._state, self._top_rate = [each[:, -1].copy() for each in states]
        self._time, self._fresh, self._last = end, False, piece

    def _is_stuck(self, step: float, failures: int, diverged: bool) -> bool:
        """Whether values that break a constraint, and not the length of the step, are the trouble."""
        instant = abs(step) < 1e3 * max(self._instant, _EPSILON * abs(self._time))
        trouble = instant or (diverged and self._fresh and failures > 1 + 2 * self._settled)
        return trouble and self._settled < _MOST_SETTLINGS and self._assembly.is_constrained

    def _settle(self, step: float) -> None:
        """A very short implicit Euler step, by the full Newton method, puts the values on the constraints."""
        instant = np.sign(step) * min(max(self._instant, 16 * _EPSILON * abs(self._time)), abs(step) / 2)
        before = self._state

        def states(y: np.ndarray) -> list[np.ndarray]:
            found = [y]
            for each in before:
                found.append((found[-1] - each) / instant)
            return found

        self._time += instant
        solver, scales = self._stages.solver, self._tolerance.scales
        newton = Newton(self._assembly.residual, solver, scales, states, self._time, 1 / instant)
        with contextlib.suppress(NoConvergenceError):
            self._state = [newton.solve(before[0], self._tolerance.relative * NEWTON_SHARE), *before[1:]]
        self._settled, self._fresh, self._stages.stale, self._last = self._settled + 1, True, True, None

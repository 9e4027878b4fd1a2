"""Heun's method at a fixed Courant number, which keeps a limited scheme free of new extrema."""

import numpy as np

from symbpinn.fd.assembly import Assembly
from symbpinn.fd.direct import sparse_factors
from symbpinn.fd.history import History, Recorder
from symbpinn.fd.linear import check
from symbpinn.fd.marching import BreakdownError
from symbpinn.fd.span import Span
from symbpinn.model.solution import Clock

# A front crosses about one cell in this many steps, so a straight line between stored levels blurs it little.
_STEPS_PER_LEVEL = 3
# Levels are stored in single precision if that loses less than this share of a field's spread.
_STORAGE_ERROR = 1e-6
_MOST_CORRECTIONS, _CONDITION_ERROR = 10, 1e-9
# Steps this much shorter than the span would never finish.
_SHORTEST = 1e-9
_HUGE = 2.0**400


class ExplicitMarch:
    """`conditions` holds the algebraic rows. The largest row of `paces` is the inverse of a stable step."""

    def __init__(
        self, assembly: Assembly, conditions: Assembly | None, paces: Assembly, scales: np.ndarray
    ) -> None:
        self._assembly, self._conditions, self._paces, self._scales = assembly, conditions, paces, scales
        self._edge = np.flatnonzero(assembly.algebraic)
        self._rest = np.zeros((assembly.size, 1))

    def run(self, start: np.ndarray, span: Span, longest: float, clock: Clock) -> History:
        # The rows are linear in the rates, so at a huge rate nothing but their coefficient is left.
        mass = self._assembly.residual(np.array([span.start]), [start[:, None], self._rest + _HUGE]) / _HUGE
        self._inverse_mass = np.divide(
            -1, mass, where=~self._assembly.algebraic[:, None], out=np.zeros_like(mass)
        )
        self._linearise(span.start, start)
        time, state, steps = span.start, self._conform(span.start, start[:, None].copy()), 0
        exact = np.finfo(np.float32).eps * np.abs(start / self._scales).max() > _STORAGE_ERROR
        storage = np.float64 if exact else np.float32
        recorder, stored = Recorder(2), [(time, state.T.astype(storage))]
        for stop in span.stops:
            while time != stop:
                check(clock)
                pace = self._paces.residual(np.array([time]), [state, self._rest]).max()
                step = span.fitted(time, np.sign(stop - time) / max(pace, 1 / longest), stop, 1)
                if not (np.isfinite(pace) and abs(step) > _SHORTEST * min(span.length, abs(stop - time))):
                    raise BreakdownError(time, np.nan_to_num(state[:, 0]), bool(np.isfinite(pace)))
                end = stop if step == stop - time else time + step
                state, time, steps = self._step(time, end, state), end, steps + 1
                if steps % _STEPS_PER_LEVEL == 0 or time == stop:
                    times, levels = zip(*stored, (time, state.T.astype(storage)), strict=True)
                    recorder.add(np.array(times), np.vstack(levels))
                    stored = []
        return recorder.history()

    def _step(self, start: float, end: float, state: np.ndarray) -> np.ndarray:
        # Data that jump at either end of the step are seen from inside it.
        start, end, step = np.nextafter(start, end), np.nextafter(end, start), end - start
        guess = self._conform(end, state + step * self._rate(start, state))
        return self._conform(end, (state + guess + step * self._rate(end, guess)) / 2)

    def _rate(self, time: float, state: np.ndarray) -> np.ndarray:
        return self._inverse_mass * self._assembly.residual(np.array([time]), [state, self._rest])

    def _linearise(self, time: float, state: np.ndarray) -> None:
        if self._conditions:
            jacobian = self._conditions.jacobian(time, [state, 0 * state]).matrices[0]
            self._factors = sparse_factors(jacobian[self._edge][:, self._edge])

    def _conform(self, time: float, state: np.ndarray) -> np.ndarray:
        """Sets the unknowns that the conditions determine."""
        for count in range(_MOST_CORRECTIONS if self._conditions else 0):
            assert self._conditions
            if count > 1:
                self._linearise(time, state[:, 0])
            change = self._factors.solve(
                self._conditions.residual(np.array([time]), [state, self._rest])[self._edge]
            )
            state[self._edge] -= change
            if (
                self._conditions.is_linear
                or np.abs(change[:, 0] / self._scales[self._edge]).max() < _CONDITION_ERROR
            ):
                break
        return state

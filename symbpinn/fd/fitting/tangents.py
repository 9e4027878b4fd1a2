"""Exact sensitivities: the derivative of the discrete equations, on the steps that the solve took."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from symbpinn.fd.assembly import Assembly, States
from symbpinn.fd.discrete import Discrete
from symbpinn.fd.history import MOST_BYTES, History, OutOfRoomError
from symbpinn.fd.kernel import Kernel
from symbpinn.fd.linear import LinearSolver
from symbpinn.fd.newton import NoConvergenceError
from symbpinn.fd.pencil import Pencil
from symbpinn.fd.radau import Radau, radau
from symbpinn.fd.solution import GridSolution
from symbpinn.model.fit import Fit
from symbpinn.model.solution import Clock
from symbpinn.numerics.unknowns import Slopes, Unknowns

# A step's stages are solved as one dense system while its cube is below this many times the variables.
_DENSE_WORK = 1e7
# Iterations go on to this relative change, well below the weakest direction that a fit tells from free.
_ACCURACY, _MOST_ITERATIONS = 1e-8, 60
# An iteration that stalls above this has failed; below it, it has met the round-off.
_STALLED = 1e-4
_INNER_ACCURACY = 0.01
# Values that are formed at one time.
_CHUNK = 2**21


@dataclass
class Sources:
    """The derivatives of the residual in the variables. Each kernel's are compiled once."""

    _slopes: dict[Kernel, Slopes] = field(default_factory=dict)

    def __call__(
        self, unknowns: Unknowns, fit: Fit, assembly: Assembly, times: np.ndarray, states: States
    ) -> np.ndarray:
        """An array over rows, variables and times."""
        values, count = [], len(fit.constants)
        for term, kernel, given in zip(
            assembly.terms, assembly.kernels, assembly.arguments(times, states), strict=True
        ):
            own = slice(len(given) - count)
            if kernel not in self._slopes:
                self._slopes[kernel] = Slopes(unknowns.system, [kernel.expression], kernel.arguments[own])
            shape = term.scatter.shape[1], len(times)
            flat = (np.broadcast_to(each, shape).ravel() for each in given[own])
            slopes = self._slopes[kernel](unknowns, fit, shape[0] * shape[1], *flat)[0]
            values.append(slopes.reshape(-1, *shape).swapaxes(0, 1).reshape(shape[0], -1))
        return assembly.scatter(values, unknowns.size * len(times)).reshape(-1, unknowns.size, len(times))


Source = Callable[[Assembly, np.ndarray, States], np.ndarray]


class _Step(NamedTuple):
    first: int
    """The history's row at the start of the step."""
    length: float
    times: np.ndarray
    states: list[np.ndarray]


def tangents(
    discrete: Discrete, solution: GridSolution, source: Source, count: int, clock: Clock
) -> list[GridSolution]:
    """The derivative of the solution with respect to each of `count` variables."""
    history = solution.history
    if count * history.values.nbytes > MOST_BYTES:
        raise OutOfRoomError
    if discrete.system.time:
        values = _transient(discrete, history, source, count, clock)
    else:
        values = _steady(discrete.assembly, discrete.linear_solver(clock), source, 0.0, history.values[0]).T[
            :, None
        ]
    return [replace(solution, history=replace(history, values=np.ascontiguousarray(each))) for each in values]


def _transient(discrete: Discrete, history: History, source: Source, count: int, clock: Clock) -> np.ndarray:
    """An array over variables, the history's rows, and the unknowns."""
    assert discrete.starting
    assembly, solver, start = discrete.assembly, discrete.linear_solver(clock), discrete.initial(clock)
    starter = LinearSolver(discrete.starting, np.tile(discrete.scales(), len(start)), clock)
    carried = np.split(
        _steady(discrete.starting, starter, source, history.times[0], np.concatenate(start)), len(start)
    )
    method, values, written = radau(history.width - 1), np.empty((count, *history.values.shape)), 0
    for step, forcing in _forced(assembly, source, list(_steps(history, method, start)), count):
        stages = _Stages(assembly, method, step, [each.ravel() for each in carried], forcing)
        rises = stages.dense() if forcing[:, 0].size ** 3 < _DENSE_WORK * count else stages.iterated(solver)
        states = stages.states(rises)
        if step.first >= written:
            values[:, step.first] = (carried[0] + assembly.algebraic[:, None] * (rises @ method.to_start)).T
        written = step.first + history.width
        values[:, step.first + 1 : written] = np.moveaxis(states[0], 0, -1)
        carried = [each[..., -1] for each in states[:-1]]
    return values


def _steady(
    assembly: Assembly, solver: LinearSolver, source: Source, time: float, state: np.ndarray
) -> np.ndarray:
    forcing = source(assembly, np.array([time]), [state[:, None]])[..., 0]
    if not forcing.any():
        return forcing
    solver.linearise(time, [state])
    solve = solver.factor(np.zeros(1), _ACCURACY)
    return -np.column_stack([solve(column[None])[0] if column.any() else column for column in forcing.T])


def _steps(history: History, method: Radau, start: list[np.ndarray]) -> Iterator[_Step]:
    rates = start[1:]
    for first in history.starts:
        times, values = (
            history.times[first : first + history.width],
            history.values[first : first + history.width],
        )
        length = times[-1] - times[0]
        states = method.states([values[0], *rates], (values[1:] - values[0]).T, length)
        rates = [each[:, -1] for each in states[1:-1]]
        # Data that jump at the end of a step must be seen from this side of it.
        yield _Step(first, length, times[1:] - np.sign(length) * 8 * np.spacing(np.abs(times[1:])), states)


def _forced(
    assembly: Assembly, source: Source, steps: list[_Step], count: int
) -> Iterator[tuple[_Step, np.ndarray]]:
    """Each step with its sources, which are evaluated for many steps at a time."""
    stride = max(1, _CHUNK // (steps[0].states[0].size * count))
    for index in range(0, len(steps), stride):
        batch = steps[index : index + stride]
        states = [np.hstack(each) for each in zip(*(step.states for step in batch), strict=True)]
        forcing = source(assembly, np.concatenate([step.times for step in batch]), states)
        yield from zip(batch, np.split(forcing, len(batch), axis=2), strict=True)


class _Stages:
    """The linear equations of one step, for rises over unknowns, variables and stages."""

    def __init__(
        self, assembly: Assembly, method: Radau, step: _Step, start: list[np.ndarray], forcing: np.ndarray
    ) -> None:
        self._method, self._step, self._start, self._forcing = method, step, start, forcing
        self._pencils: list[Pencil] = [
            assembly.jacobian(time, [each[:, k] for each in step.states]) for k, time in enumerate(step.times)
        ]

    def states(self, rises: np.ndarray) -> list[np.ndarray]:
        flat = self._method.states(self._start, rises.reshape(-1, self._method.stages), self._step.length)
        return [each.reshape(rises.shape) for each in flat]

    def dense(self) -> np.ndarray:
        size, count, stages = self._forcing.shape
        pattern, entries = self._pencils[0].pattern, np.array([pencil.entries for pencil in self._pencils])
        jacobians = np.zeros((*entries.shape[:2], size, size))
        jacobians[..., pattern.rows, pattern.columns] = entries
        rest = np.einsum("skij,kjvs->isv", jacobians, np.array(self.states(np.zeros_like(self._forcing))))
        rates = self._method.states([np.zeros(stages)] * len(self._start), np.eye(stages), self._step.length)
        matrix = np.einsum("skij,krs->isjr", jacobians, np.array(rates)).reshape(size * stages, -1)
        right = (rest + self._forcing.swapaxes(1, 2)).reshape(-1, count)
        weights = 1 / np.abs(matrix).max(axis=1, keepdims=True)
        return -np.linalg.solve(matrix * weights, right * weights).reshape(size, stages, count).swapaxes(1, 2)

    def iterated(self, solver: LinearSolver) -> np.ndarray:
        """By the same simplified Newton iteration that took the step."""
        method, step, middle = self._method, self._step, self._method.stages // 2
        solver.linearise(step.times[middle], [each[:, middle] for each in step.states])
        solve = solver.factor(method.shifts / step.length, _INNER_ACCURACY)
        matrices = [pencil.matrices for pencil in self._pencils]
        rises, scales, changes = np.zeros_like(self._forcing), solver.scales[:, None, None], [np.inf] * 2
        for _ in range(_MOST_ITERATIONS):
            states, residual = self.states(rises), self._forcing.copy()
            for k, each in enumerate(matrices):
                residual[..., k] += sum(
                    matrix @ state[..., k] for matrix, state in zip(each, states, strict=True)
                )
            change = np.stack([method.rises(solve(method.modes(r))) for r in residual.swapaxes(0, 1)], axis=1)
            rises -= change
            moved, sizes = (np.abs(each / scales).max(axis=(0, 2)) for each in (change, states[0] - change))
            changes.append((moved / np.maximum(sizes, 1e-300)).max())
            if changes[-1] < _ACCURACY or changes[-3] <= changes[-1] < _STALLED:
                break
        if not changes[-1] < _STALLED:
            raise NoConvergenceError
        return rises

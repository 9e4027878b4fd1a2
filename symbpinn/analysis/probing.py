"""Constraints evaluated at typical states of the fields, to learn their sizes and signs."""

import functools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import sympy

from symbpinn.model import markers
from symbpinn.model.system import Constraint, Parameter, Partial, Place, Scale, System
from symbpinn.numerics.geometry import sample
from symbpinn.numerics.kernels import Kernel, compile_kernel
from symbpinn.numerics.pointwise import differentiate, flatten, slot
from symbpinn.numerics.quadrature import rule
from symbpinn.numerics.structure import localised

State = Mapping[Partial, Any]

_POINTS = 128
# Enough to meet a narrow pulse in the data. In more dimensions no number of points would be.
_DENSE_POINTS = 1024
_MOST_DENSE_AXES = 4
# A sign counts as known only if it holds for this many states, reaching this many spreads from the offset.
_STATES = 12
_REACH = 3


def typical_value(unknown: Parameter) -> float:
    if unknown.guess is not None:
        return unknown.guess
    if math.isfinite(unknown.lower) and math.isfinite(unknown.upper):
        return (unknown.lower + unknown.upper) / 2 or unknown.upper / 2
    return float(np.clip(1, unknown.lower, unknown.upper))


def unit_of(system: System, partial: Partial) -> float:
    """The size of this derivative of the slowest function that varies by 1."""
    return math.prod(
        np.float64((1 if axis.role == "time" else math.pi) / axis.length) ** order
        for axis, order in zip(system.axes, partial.orders, strict=True)
    )


class Probe:
    """One residual. An integral stands as its integrand times its extent."""

    def __init__(self, system: System, residual: sympy.Expr) -> None:
        self._system = system
        self.is_local = not residual.has(markers.INTEGRAL, markers.AT)
        self.is_known = self.is_local and not any(mentions(residual, each) for each in system.unknowns)
        """Whether the probe's values are the residual's own, with nothing guessed."""
        form = flatten(system, [residual if self.is_local else localised(system, residual)])
        self.unguessed, self.partials = form.expressions[0], form.partials
        guesses = {markers.symbol(each.name): sympy.Float(typical_value(each)) for each in system.unknowns}
        self.flat = self.unguessed.xreplace(guesses)
        self._slots = {slot(partial) for partial in self.partials}
        self._slopes: dict[Partial, sympy.Expr] = {}
        self._kernels: dict[sympy.Expr, Kernel] = {}

    def __call__(self, points: np.ndarray, state: State) -> np.ndarray:
        """A derivative that the state leaves out is zero."""
        return self.evaluate(self.flat, points, state)

    def slope(self, partial: Partial, points: np.ndarray, state: State) -> np.ndarray:
        """The coefficient of a derivative in the linearised residual."""
        return self.evaluate(self.coefficient(partial), points, state)

    def coefficient(self, partial: Partial) -> sympy.Expr:
        if partial not in self._slopes:
            self._slopes[partial] = differentiate(self.flat, slot(partial))
        return self._slopes[partial]

    def is_sure(self, partial: Partial) -> bool:
        """Whether the coefficient of this derivative involves nothing that was guessed."""
        if self.is_known or not self.is_local:
            return self.is_known
        coefficient = differentiate(self.unguessed, slot(partial))
        return not any(mentions(coefficient, each) for each in self._system.unknowns)

    @functools.cached_property
    def is_linear(self) -> bool:
        slopes = [self.coefficient(partial) for partial in self.partials]
        jumps = self.flat.atoms(sympy.Heaviside, sympy.sign, sympy.floor, sympy.ceiling, sympy.Rel, sympy.Mod)
        return all(self._slots.isdisjoint(each.free_symbols) for each in (*slopes, *jumps))

    def evaluate(self, expression: sympy.Expr, points: np.ndarray, state: State) -> np.ndarray:
        system = self._system
        if expression not in self._kernels:
            functions = {
                each.name: functools.partial(_constant, typical_value(each)) for each in system.unknowns
            }
            arguments = [*system.symbols, *map(slot, self.partials)]
            self._kernels[expression] = compile_kernel(
                [expression], arguments, {**system.functions, **functions}
            )
        values = [np.asarray(state.get(partial, 0.0), dtype=float) for partial in self.partials]
        with np.errstate(all="ignore"):
            (result,) = self._kernels[expression](*points.T, *values)
        result = np.where(np.imag(result) == 0, np.real(result), np.nan)
        return np.broadcast_to(result, np.broadcast_shapes((len(points),), *{each.shape for each in values}))


def mentions(residual: sympy.Expr, unknown: Parameter) -> bool:
    return residual.has(markers.function(unknown.name) if unknown.arguments else markers.symbol(unknown.name))


def _constant(value: float, orders: tuple[int, ...], *arguments: np.ndarray) -> np.ndarray:
    return np.float64(0 if any(orders) else value) + 0 * arguments[0]


class Prober:
    """Keeps the probes and the sample points of one system, whose constraints may still change."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.of = functools.cache(functools.partial(Probe, system))
        self.points = functools.cache(self._points)
        self._draws: dict[tuple[Partial, int], np.ndarray] = {}
        self._rng = np.random.default_rng(0)

    def _points(self, place: Place, count: int = _POINTS) -> np.ndarray:
        return sample(self.system, place, count, np.random.default_rng(0))

    def telling_points(self, constraint: Constraint) -> np.ndarray:
        """Even samples or, if the data seem constant on those, points between every two breaks."""
        probe = self.of(constraint.residual)
        varies = 0 < len(probe.flat.free_symbols & set(self.system.symbols)) <= _MOST_DENSE_AXES
        points = self.points(constraint.place, _DENSE_POINTS if varies else _POINTS)
        broken = [axis for axis in self.system.axes if axis.breaks and axis.symbol in probe.flat.free_symbols]
        if not broken or len(np.unique(probe(points, {}))) > 1 or constraint.place.surface is not None:
            return points
        nodes = rule(self.system, constraint.place, broken, 0)[0]
        return np.concatenate([points, nodes[:: len(nodes) // _DENSE_POINTS + 1]])

    def wobble(self, partial: Partial, count: int) -> np.ndarray:
        """A row for each state: this derivative of a field whose spread is 1, the same for every caller."""
        if (partial, count) not in self._draws:
            unit = unit_of(self.system, partial)
            self._draws[partial, count] = unit * self._rng.uniform(-1, 1, (_STATES, count))
        return self._draws[partial, count]

    def states(self, probe: Probe, scales: Mapping[str, Scale], count: int) -> State:
        return {
            partial: (0 if any(partial.orders) else scales[partial.field].offset)
            + _REACH * scales[partial.field].spread * self.wobble(partial, count)
            for partial in probe.partials
        }

"""An observed expression, read off any solution, with its derivatives with respect to a fit's variables."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol

import numpy as np
import sympy

from symbpinn.model import markers
from symbpinn.model.fit import Fit
from symbpinn.model.solution import Solution
from symbpinn.model.system import Partial, Place, System
from symbpinn.numerics.geometry import inside
from symbpinn.numerics.kernels import NUMPY, Program, compile_kernel
from symbpinn.numerics.pointwise import differentiate, flatten
from symbpinn.numerics.quadrature import rule
from symbpinn.numerics.regions import corners
from symbpinn.numerics.unknowns import Slopes, Unknowns

# The level of quadrature for an observed integral, which its axes share: 512 nodes on one, 64 on each of two.
_LEVEL = 6


class Tangents(Protocol):
    """The derivatives of a solution with respect to the variables."""

    def evaluate(self, partials: Sequence[Partial], points: np.ndarray) -> np.ndarray:
        """An array over partials, variables and points."""

    def solutions(self) -> tuple[Solution, ...]:
        """One for each variable."""


class Meter:
    def __init__(self, system: System, expression: sympy.Expr) -> None:
        expression = expression.replace(
            lambda node: node.is_Derivative and node.has(markers.INTEGRAL, markers.AT),
            lambda node: functools.reduce(functools.partial(_inwards, system), node.variables, node.expr),
        )
        stand_ins = _stand_ins(expression)
        form = flatten(system, [expression.xreplace(stand_ins)])
        (flat,) = form.expressions
        outermost = {node: dummy for node, dummy in stand_ins.items() if flat.has(dummy)}
        inputs = [*form.slots, *outermost.values()]
        self._partials = form.partials
        self._distant = [
            (_Moved if node.func == markers.AT else _Integral)(system, node) for node in outermost
        ]
        """The parts that read the solution at other points."""
        self._slopes = Slopes(system, [flat], [*system.symbols, *inputs])
        self._program = Program(
            [flat, *(differentiate(flat, symbol) for symbol in inputs)],
            [*system.symbols, *inputs, *Unknowns(system).symbols],
        )
        self._functions = system.functions

    def values(self, solution: Solution, fit: Fit, points: np.ndarray) -> np.ndarray:
        return self._read(solution, fit, points)[1][0]

    def slopes(
        self, solution: Solution, tangents: Tangents, unknowns: Unknowns, fit: Fit, points: np.ndarray
    ) -> np.ndarray:
        """A row for each variable."""
        inputs, (_, *factors) = self._read(solution, fit, points)
        changes = list(tangents.evaluate(self._partials, points)) if self._partials else []
        changes += [each.slopes(solution, tangents, unknowns, fit, points) for each in self._distant]
        direct = self._slopes(unknowns, fit, len(points), *points.T, *inputs)[0]
        return sum((factor * change for factor, change in zip(factors, changes, strict=True)), direct)

    def _read(self, solution: Solution, fit: Fit, points: np.ndarray) -> tuple[list, list]:
        """The slots and distant parts, and the expression followed by its derivative in each of them."""
        inputs = list(solution.evaluate(self._partials, points)) if self._partials else []
        inputs += [each.values(solution, fit, points) for each in self._distant]
        kernel = self._program.bind(NUMPY, {**self._functions, **fit.functions})
        with np.errstate(all="ignore"):
            values = kernel(*points.T, *inputs, *map(np.float64, fit.constants.values()))
        return inputs, [np.broadcast_to(value, len(points)) for value in values]


class _Integral:
    def __init__(self, system: System, node: sympy.Expr) -> None:
        integrand, *over = node.args
        over = over or [axis.symbol for axis in system.space]
        self._meter = Meter(system, integrand)
        self._columns = [system.symbols.index(symbol) for symbol in over]
        self._nodes, self._weights = rule(system, Place(), over, _LEVEL // len(over))

    def values(self, solution: Solution, fit: Fit, points: np.ndarray) -> np.ndarray:
        return np.array([self._meter.values(solution, fit, self._about(p)) @ self._weights for p in points])

    def slopes(
        self, solution: Solution, tangents: Tangents, unknowns: Unknowns, fit: Fit, points: np.ndarray
    ) -> np.ndarray:
        inner = (self._meter.slopes(solution, tangents, unknowns, fit, self._about(p)) for p in points)
        return np.column_stack([slopes @ self._weights for slopes in inner])

    def _about(self, point: np.ndarray) -> np.ndarray:
        nodes = np.tile(point, (len(self._nodes), 1))
        nodes[:, self._columns] = self._nodes[:, self._columns]
        return nodes


class _Moved:
    """A value at a fixed place or a shifted time. It is NaN where that lies outside the box."""

    def __init__(self, system: System, node: sympy.Expr) -> None:
        self._system, self._meter = system, Meter(system, node.args[0])
        self._move, self._box = _mover(system, node), corners(system)

    def values(self, solution: Solution, fit: Fit, points: np.ndarray) -> np.ndarray:
        moved = self._move(points)
        values = self._meter.values(solution, fit, moved.clip(*self._box))
        return np.where(inside(self._system.uncut, moved), values, np.nan)

    def slopes(
        self, solution: Solution, tangents: Tangents, unknowns: Unknowns, fit: Fit, points: np.ndarray
    ) -> np.ndarray:
        return self._meter.slopes(solution, tangents, unknowns, fit, self._move(points).clip(*self._box))


def _stand_ins(expression: sympy.Expr) -> dict[sympy.Expr, sympy.Symbol]:
    return {node: sympy.Dummy(real=True) for node in expression.atoms(markers.INTEGRAL, markers.AT)}


def _inwards(system: System, expression: sympy.Expr, coordinate: sympy.Symbol) -> sympy.Expr:
    """The derivative, carried inside each integral and point value by the chain rule."""
    stand_ins = _stand_ins(expression)
    held = expression.xreplace(stand_ins)
    terms = [held.diff(coordinate)]
    for node, stand_in in stand_ins.items():
        inner, *rest = node.args
        moves = markers.fixed_by(node) if node.func == markers.AT else {}
        if coordinate not in markers.bound_coordinates(node, system.roles):
            moves[coordinate] = coordinate
        slope = sympy.Add(
            *(to.diff(coordinate) * _inwards(system, inner, each) for each, to in moves.items())
        )
        terms.append(differentiate(held, stand_in) * node.func(slope, *rest))
    return sympy.Add(*terms).xreplace({stand_in: node for node, stand_in in stand_ins.items()})


def _mover(system: System, at: sympy.Expr) -> Callable[[np.ndarray], np.ndarray]:
    fixed = markers.fixed_by(at)
    kernel = compile_kernel([fixed.get(symbol, symbol) for symbol in system.symbols], system.symbols)
    return lambda points: np.column_stack([np.broadcast_to(each, len(points)) for each in kernel(*points.T)])


def places_read(system: System, expression: sympy.Basic, points: np.ndarray) -> Iterator[np.ndarray]:
    """Where the point values in an expression lie, when it is measured at these points."""
    if expression.func == markers.AT:
        yield (points := _mover(system, expression)(points))
    for argument in expression.args:
        yield from places_read(system, argument, points)

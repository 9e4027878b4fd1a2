"""Expressions of the model as functions of a point: its coordinates and the fields' derivatives there."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from symbpinn.model import markers
from symbpinn.model.fit import Fit
from symbpinn.model.solution import Solution
from symbpinn.model.system import Partial, System
from symbpinn.numerics.kernels import compile_kernel

# Steps towards the middle of the box, as shares of it, from which a removable 0/0 takes its limit.
_LIMIT_STEPS = 1e-4 * np.arange(1, 5)
_LIMIT_WEIGHTS = np.array([4.0, -6.0, 4.0, -1.0])
# A gap that is still there this far away is no single point, and has no limit to take.
_BESIDE = 1e-7


def slot(partial: Partial) -> sympy.Symbol:
    """The symbol that stands for a derivative of a field."""
    return sympy.Symbol(f"{partial.field}{list(partial.orders)}", real=True)


def differentiate(expression: sympy.Expr, symbol: sympy.Symbol) -> sympy.Expr:
    """The partial derivative almost everywhere: steps, `floor` and `sign` have none, and `mod` has 1."""
    if expression == symbol:
        return sympy.S.One
    if not expression.has_free(symbol):
        return sympy.S.Zero
    arguments = expression.args
    if isinstance(expression, sympy.floor | sympy.ceiling | sympy.sign | sympy.Heaviside | sympy.DiracDelta):
        return sympy.S.Zero
    if isinstance(expression, sympy.Piecewise):
        return sympy.Piecewise(*((differentiate(value, symbol), where) for value, where in arguments))
    if isinstance(expression, sympy.Derivative | sympy.Subs):
        return expression.diff(symbol)
    slopes = [differentiate(argument, symbol) for argument in arguments]
    if expression.is_Add:
        return sympy.Add(*slopes)
    return sympy.Add(*(slope * _outer(expression, index) for index, slope in enumerate(slopes) if slope != 0))


def _outer(expression: sympy.Expr, index: int) -> sympy.Expr:
    """The derivative of the outermost operation with respect to one of its arguments."""
    arguments = expression.args
    if expression.is_Mul:
        return sympy.Mul(*arguments[:index], *arguments[index + 1 :])
    if expression.is_Pow:
        base, exponent = arguments
        return expression * sympy.log(base) if index else exponent * base ** (exponent - 1)
    if isinstance(expression, sympy.Mod):
        return -sympy.floor(arguments[0] / arguments[1]) if index else sympy.S.One
    if isinstance(expression, sympy.Abs):
        return sympy.sign(arguments[0])
    return expression.fdiff(index + 1)


class Flattener:
    """Carries out the derivatives in a system's expressions, and puts a `slot` for each one of a field."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.partials: dict[sympy.Symbol, Partial] = {}
        self._fields = {applied.name: applied for applied in system.fields}
        self._done: dict[sympy.Basic, sympy.Basic] = {}

    def __call__(self, expression: Any) -> Any:
        if expression not in self._done:
            self._done[expression] = self._flatten(expression)
        return self._done[expression]

    def total_derivative(self, flat: sympy.Expr, coordinate: sympy.Symbol) -> sympy.Expr:
        axis = self.system.symbols.index(coordinate)
        terms = [differentiate(flat, coordinate)]
        for name, orders in self.partials_in([flat]):
            if coordinate in self._fields[name].args or self.system.axes[axis].role == "vary":
                raised = Partial(name, tuple(order + (k == axis) for k, order in enumerate(orders)))
                terms.append(differentiate(flat, slot(Partial(name, orders))) * self._slot(raised))
        return sympy.Add(*terms)

    def partials_in(self, flats: Sequence[sympy.Expr]) -> tuple[Partial, ...]:
        symbols = set().union(*(flat.free_symbols for flat in flats))
        return tuple(sorted(self.partials[symbol] for symbol in symbols if symbol in self.partials))

    def _slot(self, partial: Partial) -> sympy.Symbol:
        self.partials[symbol := slot(partial)] = partial
        return symbol

    def _flatten(self, expression: Any) -> Any:
        if isinstance(expression, AppliedUndef) and expression.name in self._fields:
            return self._slot(self.system.value_of(expression.name))
        if isinstance(expression, sympy.Derivative):
            flat = self(expression.expr)
            for coordinate, count in expression.variable_count:
                for _ in range(count):
                    flat = self.total_derivative(flat, coordinate)
            return flat
        arguments = tuple(map(self, expression.args))
        return expression if arguments == expression.args else expression.func(*arguments)


@dataclass(frozen=True)
class Pointwise:
    """Flattened expressions, and the derivatives of fields that they use."""

    expressions: tuple[sympy.Expr, ...]
    partials: tuple[Partial, ...]

    @property
    def slots(self) -> list[sympy.Symbol]:
        return [slot(partial) for partial in self.partials]


def flatten(system: System, expressions: Sequence[sympy.Expr]) -> Pointwise:
    flattener = Flattener(system)
    flats = tuple(map(flattener, expressions))
    return Pointwise(flats, flattener.partials_in(flats))


class Formula:
    """Expressions, compiled once, to be evaluated on any solution at any points."""

    def __init__(self, system: System, expressions: Sequence[sympy.Expr], fit: Fit | None = None) -> None:
        constants: Mapping[str, float] = fit.constants if fit else {}
        form = flatten(system, expressions)
        self.partials = form.partials
        self._constants = [np.float64(value) for value in constants.values()]
        self._middle = np.array([axis.middle for axis in system.axes])
        self._lengths = np.array([axis.length for axis in system.axes])
        arguments = [*system.symbols, *form.slots, *map(markers.symbol, constants)]
        functions = {**system.functions, **(fit.functions if fit else {})}
        self._kernel = compile_kernel(form.expressions, arguments, functions)

    def __call__(self, points: np.ndarray, solution: Solution | None = None) -> np.ndarray:
        """A row for each expression. A removable 0/0, as in `sin(r)/r`, takes its limit."""
        values = self._values(points, solution)
        if (gaps := np.isnan(values).any(axis=0)).any():
            inwards = np.where(points[gaps] > self._middle, -self._lengths, self._lengths)
            beside, *near = (
                self._values(points[gaps] + step * inwards, solution) for step in (_BESIDE, *_LIMIT_STEPS)
            )
            with np.errstate(all="ignore"):
                limits = np.tensordot(_LIMIT_WEIGHTS, near, 1)
            values[:, gaps] = np.where(np.isnan(values[:, gaps]) & ~np.isnan(beside), limits, values[:, gaps])
        return values

    def _values(self, points: np.ndarray, solution: Solution | None) -> np.ndarray:
        slots = solution.evaluate(self.partials, points) if solution and self.partials else ()
        with np.errstate(all="ignore"):
            values = self._kernel(*points.T, *slots, *self._constants)
        return np.array([np.broadcast_to(value, len(points)) for value in values])

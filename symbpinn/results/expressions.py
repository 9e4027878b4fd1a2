"""Any expression of the language on any solution: values at points, integrals and extrema, nested at will."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import sympy

from symbpinn.model import markers
from symbpinn.model.errors import unsupported
from symbpinn.model.fit import Fit
from symbpinn.model.solution import Solution
from symbpinn.model.system import Place, System
from symbpinn.numerics.geometry import inside
from symbpinn.numerics.pointwise import Formula
from symbpinn.numerics.quadrature import Rule, rule, split_rules
from symbpinn.numerics.structure import free_coordinates, switches_in
from symbpinn.numerics.tables import never_extrapolated
from symbpinn.results.extrema import summit

_RANGING = (*markers.INTEGRALS, *markers.EXTREMES)
# Points, and panels of quadrature, that are evaluated at once, which bounds the memory.
_CHUNK, _PANELS = 2**18, 2**15
# The first level of quadrature, shared among the axes. Coarser rules can agree by missing the same feature.
_FIRST_LEVEL = 6
# Quadrature is not refined once a level has taken this many evaluations or panels,
# or has changed each integral by less than this share of `tol`.
_MOST_EVALUATIONS, _MOST_PANELS, _SETTLED = 400_000, 30_000, 1 / 30
# An integral over time has panels that shrink towards the start, down to this share of the span.
_EARLIEST = 1e-9


def ranges_over_points(expression: sympy.Expr) -> bool:
    """Whether each value takes many evaluations, as an integral or an extremum does."""
    return expression.has(*_RANGING)


class Evaluator:
    """An expression, compiled once. Each `level` from 0 up refines its integrals."""

    def __init__(
        self, system: System, expression: sympy.Expr, fit: Fit | None = None, level: int = 0
    ) -> None:
        self.latest: dict[sympy.Expr, tuple[complex, float]] = {}
        """Each integral's last value, and that of its integrand's size, beside which a zero can be judged."""
        self._evaluations = 0
        self._system, self._fit = system, fit
        ranged = set().union(
            *(markers.bound_coordinates(node, system.roles) for node in expression.atoms(*_RANGING))
        )
        self._axes = max(len(ranged), 1)
        self._level = level + _FIRST_LEVEL // self._axes
        self._expression = expression
        self._formulas: dict[sympy.Expr, Formula] = {}

    def __call__(self, points: np.ndarray, solution: Solution) -> np.ndarray:
        self._solution = solution
        return self._values(self._expression, points)

    @property
    def costly(self) -> bool:
        return self._evaluations > _MOST_EVALUATIONS or 2 ** (self._level * self._axes) > _MOST_PANELS

    def _values(self, expression: sympy.Expr, points: np.ndarray) -> np.ndarray:
        if expression not in self._formulas:
            self._formulas[expression] = self._compile(expression)
        self._evaluations += len(points)
        chunks = np.array_split(points, len(points) // _CHUNK + 1)
        return np.concatenate([self._formulas[expression](chunk, self._solution)[0] for chunk in chunks])

    def _compile(self, expression: sympy.Expr) -> Formula:
        """Each outermost reduction becomes a known function of the point."""
        system, calls = self._system, {}
        functions: dict[str, Any] = never_extrapolated(system, expression)
        walk = sympy.preorder_traversal(expression)
        for node in (node for node in walk if node.func in markers.REDUCTIONS):
            walk.skip()
            name = f".reduction{len(functions)}"
            calls[node] = sympy.Function(name)(*system.symbols)
            functions[name] = partial(self._reduce, node)
        known = replace(system, functions={**system.functions, **functions})
        return Formula(known, [expression.xreplace(calls)], self._fit)

    def _reduce(self, node: sympy.Expr, orders: tuple[int, ...], *coordinates: np.ndarray) -> np.ndarray:
        system, points = self._system, np.column_stack(coordinates)
        left = free_coordinates(system, node) | {axis.symbol for axis in system.varied}
        inner = node.args[0]
        if steps := [(symbol, order) for symbol, order in zip(system.symbols, orders, strict=True) if order]:
            if any(symbol not in left for symbol, _ in steps):
                return np.zeros(len(points))
            moving = node.func == markers.AT and not all(value.is_number for value in node.args[2::2])
            if moving or node.func in markers.EXTREMES:
                raise unsupported("an extremum or a moving point cannot be differentiated")
            inner = sympy.Derivative(inner, *steps)
        columns = [column for column, symbol in enumerate(system.symbols) if symbol in left]
        _, first, back = np.unique(points[:, columns], axis=0, return_index=True, return_inverse=True)
        methods = {markers.AT: self._fixed} | dict.fromkeys(markers.EXTREMES, self._extreme)
        return methods.get(node.func, self._integral)(node, inner, points[first])[back.ravel()]

    def _moved(self, at: sympy.Expr, rows: np.ndarray) -> np.ndarray:
        moved = rows.copy()
        for symbol, value in markers.fixed_by(at).items():
            moved[:, self._system.symbols.index(symbol)] = self._values(value, rows)
        return moved

    def _shaped(self, known: set[sympy.Symbol]) -> System:
        """The domain's shape counts only where every space coordinate is known."""
        return self._system if known >= {axis.symbol for axis in self._system.space} else self._system.uncut

    def _fixed(self, node: sympy.Expr, inner: sympy.Expr, rows: np.ndarray) -> np.ndarray:
        moved = self._moved(node, rows)
        known = free_coordinates(self._system, inner) | markers.bound_coordinates(node, self._system.roles)
        kept = inside(self._shaped(known), moved)
        return np.where(kept, self._values(inner, np.where(kept[:, None], moved, rows)), np.nan)

    def _extreme(self, node: sympy.Expr, inner: sympy.Expr, rows: np.ndarray) -> np.ndarray:
        known = markers.bound_coordinates(node, self._system.roles)
        if not (over := [k for k, symbol in enumerate(self._system.symbols) if symbol in known]):
            return self._values(inner, rows)
        while inner.func == markers.AT and not _moves(self._system, inner):
            rows, known, inner = (
                self._moved(inner, rows),
                known | markers.bound_coordinates(inner, self._system.roles),
                inner.args[0],
            )
        sign = 1 if node.func in (markers.MAXIMUM, markers.ARGMAX) else -1
        costly = ranges_over_points(inner)
        top = summit(
            self._shaped(known), lambda points: sign * self._values(inner, points).real, rows, over, costly
        )
        return top[:, over[0]] if node.func in (markers.ARGMAX, markers.ARGMIN) else self._values(inner, top)

    def _integral(self, node: sympy.Expr, inner: sympy.Expr, rows: np.ndarray) -> np.ndarray:
        system, bound = self._system, markers.bound_coordinates(node, self._system.roles)
        over = [k for k, symbol in enumerate(system.symbols) if symbol in bound]
        across = [k for k in range(len(system.space)) if k not in over]
        if system.domain != sympy.true and 0 < len(across) < len(system.space):
            # The range of one coordinate of a curved domain depends on the others.
            parts = [(row[None], Place(tuple((system.symbols[k], row[k]) for k in across))) for row in rows]
        else:
            parts = [(rows, system.walls[int(node.args[1])] if node.func == markers.INTEGRAL_ON else Place())]
        if system.time and system.time.symbol in bound:
            system = self._graded_in_time()
        integrand = partial(self._with_sizes, inner)
        last = system.symbols[over[-1]]
        switches = [each for each in switches_in(inner) if last in free_coordinates(system, each)]
        if switches and node.func == markers.INTEGRAL and system.domain == sympy.true:
            integrand = partial(self._across_jumps, system, inner, over.pop(), switches)
        axes = [system.symbols[k] for k in over]
        rules = ((part, rule(system, place, axes, self._level)) for part, place in parts)
        net, gross = np.hstack([_sums(integrand, part, over, each) for part, each in rules])
        self.latest[node] = net.sum(), gross.real.sum()
        return net

    def _with_sizes(self, inner: sympy.Expr, points: np.ndarray) -> np.ndarray:
        values = self._values(inner, points)
        return np.array([values, np.abs(values)])

    def _across_jumps(
        self, system: System, inner: sympy.Expr, k: int, switches: list[sympy.Expr], points: np.ndarray
    ) -> np.ndarray:
        """The integral along one axis through each point. Rules that miss a jump can agree by chance."""
        functions = [partial(self._values, switch) for switch in switches]
        sums = []
        for block in np.array_split(points, min(len(points) * 2**self._level // _PANELS + 1, len(points))):
            nodes, weights = split_rules(system, k, block, self._level, functions)
            sums.append((self._with_sizes(inner, nodes).reshape(2, *weights.shape) * weights).sum(axis=-1))
        return np.hstack(sums)

    def _graded_in_time(self) -> System:
        shares = np.geomspace(_EARLIEST, 1, 4 * self._level + 4)[:-1]
        axes = [
            replace(axis, breaks=tuple(sorted({*axis.breaks, *(axis.lower + axis.length * shares)})))
            if axis.role == "time"
            else axis
            for axis in self._system.axes
        ]
        return replace(self._system.uncut, axes=tuple(axes))


def _moves(system: System, at: sympy.Expr) -> bool:
    """Whether the point depends on where it is asked for, as a shifted time does."""
    return any(symbol in free_coordinates(system, value) for symbol, value in markers.fixed_by(at).items())


def _sums(integrand: Callable, rows: np.ndarray, over: list[int], quadrature: Rule) -> np.ndarray:
    """For each row, the integrals of the integrand's two rows: a value, and its size."""
    nodes, weights = quadrature
    if not len(weights):
        return np.zeros((2, len(rows)))
    sums = []
    for block in np.array_split(rows, min(len(rows) * len(weights) // _CHUNK + 1, len(rows))):
        points = np.repeat(block[:, None], len(weights), axis=1)
        points[..., over] = nodes[:, over]
        sums.append(integrand(points.reshape(-1, rows.shape[1])).reshape(2, len(block), -1) @ weights)
    return np.hstack(sums)


class Settled(NamedTuple):
    """Values, the level of quadrature that gave them, and how much its last refinement changed them."""

    values: np.ndarray
    level: int
    change: float


def settle(
    system: System,
    expression: sympy.Expr,
    solution: Solution,
    fit: Fit | None,
    points: np.ndarray,
    tol: float,
) -> Settled:
    """Evaluate, refining the integrals until they change by a small part of `tol` or cost too much."""
    finer = Evaluator(system, expression, fit)
    found = Settled(finer(points, solution), 0, 0.0)
    while finer.latest:
        coarser, finer = finer, Evaluator(system, expression, fit, found.level + 1)
        values = finer(points, solution)
        found = Settled(values, found.level + 1, float(np.abs(values - found.values).max()))
        moving = (
            abs(net - coarser.latest[node][0]) > _SETTLED * tol * gross
            for node, (net, gross) in finer.latest.items()
        )
        if not any(moving) or finer.costly:
            break
    return found

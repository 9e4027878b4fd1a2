"""The planes and curves on which a problem's data jump or kink, for grids and patches to follow."""

import dataclasses
from collections.abc import Iterator
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from symbpinn.analysis.edges import Edges
from symbpinn.analysis.switches import jumps_of, kinks_of, linear_root, smooth, zeros
from symbpinn.model import markers
from symbpinn.model.system import Axis, Place, System
from symbpinn.numerics.geometry import sample
from symbpinn.numerics.regions import level, level_of, relations_in, slack
from symbpinn.numerics.tables import lookups

Break = tuple[sympy.Symbol, float]


def with_breaks(system: System) -> System:
    found = [
        at
        for place in (*system.walls, *(each.place for each in system.constraints))
        for at in _ends(system, place)
    ]
    for constraint in system.constraints:
        found += _of_expression(system, constraint.residual, constraint.place)
    # An integral ranges over the domain, wherever the constraint that holds it stands.
    integrals = sympy.Tuple(*(each.residual for each in system.constraints)).atoms(markers.INTEGRAL)
    for expression in (*sympy.ordered(integrals), *system.outputs.values()):
        found += _of_expression(system, expression, Place())
    axes = tuple(
        dataclasses.replace(axis, breaks=_distinct(axis, [at for s, at in found if s == axis.symbol], margin))
        for axis, margin in zip(system.axes, slack(system), strict=True)
    )
    return dataclasses.replace(system, axes=axes, interfaces=_interfaces(system))


def _distinct(axis: Axis, values: list[float], margin: float) -> tuple[float, ...]:
    """Of values that differ by round-off the first found stays, since those of places come first."""
    interior = np.array([value for value in values if axis.lower + margin < value < axis.upper - margin])
    ranks = np.argsort(interior, kind="stable")
    starts = np.flatnonzero(np.diff(interior[ranks], prepend=-np.inf) > margin)
    return tuple(interior[np.minimum.reduceat(ranks, starts)].tolist())


def _ends(system: System, place: Place) -> list[Break]:
    return [*place.fixed, *_of_formula(system, place.where, place)]


def _of_expression(system: System, expression: sympy.Expr, place: Place) -> Iterator[Break]:
    for node in _nodes(expression):
        for formula in (*jumps_of(node), *kinks_of(node)):
            yield from _of_formula(system, formula, place)
    for lookup in lookups(system, expression):
        yield from _of_table(system, lookup.argument, lookup.nodes)


def _nodes(expression: sympy.Basic) -> Iterator[sympy.Basic]:
    """Every operation but those inside a condition, whose kinks do not reach the value."""
    seen, pending = set(), [expression]
    while pending:
        if (node := pending.pop()) not in seen:
            seen.add(node)
            yield node
            pending += [value for value, _ in node.args] if node.is_Piecewise else node.args


def _of_table(system: System, argument: sympy.Expr, nodes: np.ndarray) -> Iterator[Break]:
    for symbol in argument.free_symbols & set(system.symbols):
        zero, one = linear_root(argument, symbol), linear_root(argument - 1, symbol)
        if zero is not None and one is not None:
            yield from ((symbol, value) for value in (zero + (one - zero) * nodes).tolist())


def _of_formula(system: System, formula: Any, place: Place) -> Iterator[Break]:
    values = {symbol: sympy.Rational(value) for symbol, value in place.fixed}
    for relation in _of_coordinates(system, formula):
        function = level_of(relation).xreplace(values)
        if len(function.free_symbols) == 1 and not function.has(sympy.nan, sympy.zoo):
            (symbol,) = function.free_symbols
            yield from ((symbol, at) for at in zeros(system, function, symbol))
        elif _is_spatial(system, relation) and smooth(relation) != relation:
            yield from (at for piece in Edges(system).of_region(relation) for at in piece.fixed)


def _of_coordinates(system: System, formula: Any) -> list[Any]:
    """The inequalities in the formula that involve space and time alone."""
    allowed = {axis.symbol for axis in system.axes if axis.role != "vary"}
    return [
        relation
        for relation in relations_in(formula)
        if relation.free_symbols <= allowed
        and not isinstance(relation, sympy.Eq | sympy.Ne)
        and all(call.name in system.functions for call in relation.atoms(AppliedUndef))
    ]


def _is_spatial(system: System, relation: Any) -> bool:
    """Whether the relation joins several space coordinates, and no other."""
    return len(relation.free_symbols) > 1 and relation.free_symbols <= {axis.symbol for axis in system.space}


def _interfaces(system: System) -> tuple[sympy.Expr, ...]:
    edges = Edges(system)
    relations = dict.fromkeys(
        relation
        for equation in system.equations
        for node in _nodes(equation.residual)
        for formula in jumps_of(node)
        for relation in _of_coordinates(system, formula)
        if _is_spatial(system, relation)
    )
    known = [wall.surface for wall in system.walls if wall.surface is not None and wall.where is sympy.true]
    found: list[sympy.Expr] = []
    for piece in (piece for relation in sorted(relations, key=str) for piece in edges.of_region(relation)):
        points = sample(system, piece, 32, np.random.default_rng(0))
        repeated = any(level(system, other).vanishes(points).all() for other in (*known, *found))
        if piece.surface is not None and len(points) and not repeated:
            found.append(piece.surface)
    return tuple(found)

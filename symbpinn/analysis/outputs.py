"""Expressions to be evaluated on a solution: their boundary integrals, normals and fixed coordinates."""

from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from symbpinn.analysis.lowering import Lowering
from symbpinn.analysis.places import Places, snap, with_normal
from symbpinn.analysis.wording import place_name
from symbpinn.model import markers
from symbpinn.model.errors import mistake
from symbpinn.model.system import Place, System
from symbpinn.numerics.geometry import sample
from symbpinn.numerics.structure import free_coordinates
from symbpinn.numerics.tables import lookups


def lower_query(system: System, lowering: Lowering, expression: sympy.Expr) -> sympy.Expr:
    """A complex value comes back as `re + I*im`."""
    pieces = {each: _by_wall(system, lowering, *each.args) for each in expression.atoms(markers.INTEGRAL_ON)}
    real, imaginary = lowering.parts(expression.xreplace(pieces))
    return _settle(system, lowering, real + sympy.I * imaginary, {})


def lower_output(system: System, lowering: Lowering, name: str, expression: sympy.Expr) -> sympy.Expr:
    lowered = lower_query(system, lowering, expression)
    if lowered.has(sympy.I):
        raise mistake(f"the output '{name}' is complex", "take its abs, re or im")
    if free := free_coordinates(system, lowered) - {axis.symbol for axis in system.varied}:
        first = min(map(str, free))
        raise mistake(
            f"the output '{name}' still depends on {first}, so it is not one number",
            f"fix it with 'at {first} = ...', or use integral, maximum or minimum",
        )
    return lowered


def _by_wall(system: System, lowering: Lowering, integrand: sympy.Expr, indicator: sympy.Expr) -> sympy.Expr:
    """A sum of `INTEGRAL_ON(f, index of a wall)`, with any cut of the wall as a factor of `f`."""
    formula = lowering.real(indicator.args[0].cond, "a place") if indicator.is_Piecewise else sympy.false
    space = [axis.symbol for axis in system.space]
    terms = []
    for place in Places(system).resolve(formula, space):
        side = tuple(each for each in place.fixed if each[0] in space)
        piece = side, place.surface, place.normal
        walls = [k for k, wall in enumerate(system.walls) if (wall.fixed, wall.surface, wall.normal) == piece]
        if not walls:
            raise mistake(
                "an integral with 'on' runs over a part of the boundary", "name a side or 'boundary'"
            )
        value = with_normal(system, integrand, place)
        if place.where != system.walls[walls[0]].where:
            value = sympy.Piecewise((value, place.where), (0, True))
        term = markers.INTEGRAL_ON(value, walls[0])
        moment = [part for each in place.fixed if each not in side for part in each]
        terms.append(markers.AT(term, *moment) if moment else term)
    return sympy.Add(*terms)


def _settle(system: System, lowering: Lowering, node: Any, fixed: dict[sympy.Symbol, float]) -> Any:
    """Checks each fixed coordinate, and gives `normal` the meaning that the fixed coordinates imply."""
    if node.func == markers.AT:
        given = markers.fixed_by(node).items()
        fixed = fixed | {
            s: snap(system, s, lowering.number(at, f"the value of {s}")) for s, at in given if at.is_number
        }
        if not len(sample(system, Place(fixed=tuple(fixed.items())), 1, np.random.default_rng(0))):
            raise mistake(
                f"{place_name(Place(fixed=tuple(fixed.items())))} lies outside the domain", "move it inside"
            )
    if isinstance(node, AppliedUndef) and node.name in system.functions:
        _check_reach(system, node, fixed)
    if node.is_Symbol:
        return with_normal(system, node, Place(fixed=tuple(fixed.items())))
    arguments = tuple(_settle(system, lowering, argument, fixed) for argument in node.args)
    return node if arguments == node.args else node.func(*arguments)


def _check_reach(system: System, call: sympy.Expr, fixed: dict[sympy.Symbol, float]) -> None:
    for lookup in lookups(system, call):
        value = sympy.S(lookup.argument.xreplace(fixed))
        if value.is_number and lookup.strays(float(value), 0):
            raise mistake(
                f"{lookup.coverage}, and not {float(value):g}",
                "a table is never extrapolated: add rows, or ask within its range",
            )

"""Rewrites a system so that every field takes every coordinate, and every constraint is local."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import sympy

from symbpinn.model import markers
from symbpinn.model.errors import unsupported
from symbpinn.model.system import Axis, Constraint, Place, Scale, System
from symbpinn.numerics.pointwise import Formula
from symbpinn.numerics.quadrature import rule
from symbpinn.pinn.forcing import frozen

_QUADRATURE_LEVEL = 2


def localise(system: System) -> System:
    """The system's own fields keep their order, and any new ones follow them."""
    system = replace(system, conditions=system.conditions + system.integrals, integrals=())
    while integrals := _innermost_integrals(system):
        system = _without(system, integrals[0])
    return _widened(system)


def _innermost_integrals(system: System) -> list[sympy.Expr]:
    residuals = [constraint.residual for constraint in system.equations + system.conditions]
    found = sympy.Tuple(*residuals, *(each.expression for each in system.observations)).atoms(
        markers.INTEGRAL
    )
    return [node for node in sympy.ordered(found) if not node.args[0].has(markers.INTEGRAL)]


def _without(system: System, integral: sympy.Expr) -> System:
    """The integral becomes a field without slope: the one for which the integrand, less its mean,
    is the divergence of a gradient that does not cross the boundary."""
    integrand, *over = integral.args
    axes = [axis for axis in system.axes if axis.symbol in over] or list(system.space)
    if system.time in axes or (system.domain is not sympy.true and len(axes) < len(system.space)):
        cause = "in an equation, the PINN integrates neither over time nor across a part of a curved domain"
        raise unsupported(cause, "use --method fd")
    coordinates = [axis.symbol for axis in system.axes if axis.role != "vary"]
    rest = [symbol for symbol in coordinates if all(symbol != axis.symbol for axis in axes)]
    total = markers.function(f"total.{len(system.fields)}")(*rest)
    potential = markers.function(f"potential.{len(system.fields)}")(*coordinates)
    points, weights = rule(system, Place(), axes, _QUADRATURE_LEVEL)
    volume = float(weights.sum())
    laplacian = sympy.Add(*(_second_derivative(potential, axis) for axis in axes))
    typical = np.nan_to_num(Formula(system, frozen(system, [integrand]))(points)[0], posinf=0, neginf=0)
    size = float(weights @ np.abs(typical)) or 1.0
    scales = {
        # An equation may divide by the integral, which a first guess of zero would not survive.
        total.name: Scale(float(weights @ typical), size),
        potential.name: Scale(0.0, size / volume * max(axis.length for axis in axes) ** 2),
    }
    anchor = tuple((axis.symbol, float(points[len(points) // 2, system.axes.index(axis)])) for axis in axes)
    system = replace(
        system,
        fields=(*system.fields, total, potential),
        equations=(*system.equations, Constraint(laplacian - integrand + total / volume)),
        conditions=(
            *system.conditions,
            *_sealed(system, potential, axes),
            Constraint(potential, Place(anchor)),
        ),
        scales={**system.scales, **scales},
    )
    return _replaced(system, {integral: total})


def _second_derivative(field: sympy.Expr, axis: Axis) -> sympy.Expr:
    return field.diff(axis.symbol, 2) + axis.radial * field.diff(axis.symbol) / axis.symbol


def _sealed(system: System, potential: sympy.Expr, axes: list[Axis]) -> Iterator[Constraint]:
    for wall in system.walls:
        entries = [
            (entry, axis) for entry, axis in zip(wall.normal, system.space, strict=True) if axis in axes
        ]
        if (slope := sympy.Add(*(entry * potential.diff(axis.symbol) for entry, axis in entries))) != 0:
            yield Constraint(slope, wall)


def _widened(system: System) -> System:
    """A field with fewer arguments is one that has no slope along the others."""
    coordinates = [axis.symbol for axis in system.axes if axis.role != "vary"]
    wide = {field: field.func(*coordinates) for field in system.fields if len(field.args) < len(coordinates)}
    if not wide:
        return system
    level = [
        Constraint(sympy.Derivative(wide[f], symbol))
        for f in wide
        for symbol in coordinates
        if symbol not in f.args
    ]
    system = _replaced(system, wide)
    fields = tuple(wide.get(field, field) for field in system.fields)
    return replace(system, fields=fields, equations=(*system.equations, *level))


def _replaced(system: System, changes: dict[sympy.Expr, sympy.Expr]) -> System:
    def each(constraints: tuple[Constraint, ...]) -> tuple[Constraint, ...]:
        return tuple(replace(old, residual=old.residual.xreplace(changes)) for old in constraints)

    observations = tuple(
        replace(old, expression=old.expression.xreplace(changes)) for old in system.observations
    )
    return replace(
        system,
        equations=each(system.equations),
        conditions=each(system.conditions),
        observations=observations,
    )

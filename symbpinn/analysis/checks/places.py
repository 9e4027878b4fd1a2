"""Rules on where conditions and loads stand."""

from collections.abc import Iterator

import sympy

from symbpinn.analysis.demands import Demands
from symbpinn.analysis.places import wrapped_side
from symbpinn.analysis.switches import linear_root
from symbpinn.analysis.wording import as_written
from symbpinn.model.errors import Diagnostic
from symbpinn.model.markers import declared
from symbpinn.numerics.structure import free_coordinates


def misplaced_times(demands: Demands) -> Iterator[Diagnostic]:
    system, time, start = demands.system, demands.system.time, demands.start
    if not time or not start:
        return
    mend = (
        "give every value at the start, or else every value at the end"
        if system.space
        else f"for conditions at several points, declare '{time.name}' with 'space' instead of 'time'"
    )
    for condition in (*system.conditions, *system.integrals):
        moment = dict(condition.place.fixed).get(time.symbol)
        if moment is not None and moment != start.fixed[0][1]:
            cause = f"this condition holds at {time.name} = {moment:g}, but time starts at {time.lower:g}"
            yield Diagnostic(cause, mend, condition.span)


def conditions_on_wrapped_sides(demands: Demands) -> Iterator[Diagnostic]:
    """A point of a periodic axis may fix a free constant, but it cannot hold back a field that evolves."""
    system = demands.system
    for condition in (each for each in system.conditions if demands.order_in_time(str(each.field))):
        fixed = dict(condition.place.fixed)
        for axis in system.space:
            if axis.periodic and fixed.get(axis.symbol) in (axis.lower, axis.upper):
                yield wrapped_side(axis, condition.span)


def loads_outside_the_domain(demands: Demands) -> Iterator[Diagnostic]:
    system = demands.system
    for constraint in (*system.equations, *system.conditions):
        for load in sorted(constraint.residual.atoms(sympy.DiracDelta), key=str):
            for axis in system.space:
                at = linear_root(load.args[0], axis.symbol)
                if at is not None and not axis.lower < at < axis.upper:
                    yield Diagnostic(
                        f"delta({as_written(load.args[0])}) acts at {axis.name} = {at:g}, "
                        f"which is not strictly inside [{axis.lower:g}, {axis.upper:g}]",
                        "move the load inside; a load on an end is a condition on the flux there",
                        constraint.span,
                    )


def fields_with_too_few_arguments(demands: Demands) -> Iterator[Diagnostic]:
    system = demands.system
    for field, equation in zip(system.fields, system.equations, strict=True):
        held = {*field.args, *dict(equation.place.fixed), *(axis.symbol for axis in system.varied)}
        if len(held) < len(system.axes) and (extra := free_coordinates(system, equation.residual) - held):
            name, coordinate = declared(field.name), min(map(str, extra))
            yield Diagnostic(
                f"this equation varies with {coordinate}, but '{name}', the field that it defines, does not",
                f"add {coordinate} to the arguments of '{name}', or integrate over it",
                equation.span,
            )

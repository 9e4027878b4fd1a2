"""A problem's statements as equations, conditions and integral constraints, each paired with a field."""

import dataclasses
from collections.abc import Iterator, Sequence

import sympy
from sympy.core.function import AppliedUndef

from symbpinn.analysis.lowering import Lowering
from symbpinn.analysis.pairing import match, pair_conditions, time_order
from symbpinn.analysis.places import Places, with_normal
from symbpinn.analysis.wording import quoted
from symbpinn.model import markers
from symbpinn.model.errors import Diagnostic, Mistakes, mistake
from symbpinn.model.markers import declared
from symbpinn.model.problem import Problem, Statement
from symbpinn.model.system import Constraint, Place, System
from symbpinn.numerics.structure import highest_partials


def with_constraints(system: System, problem: Problem, lowering: Lowering, mistakes: Mistakes) -> System:
    places = Places(system)
    constraints: list[Constraint] = []
    for statement in problem.statements:
        with mistakes.within(statement):
            constraints += _lower(system, statement, lowering, places)
    mistakes.report()
    integrals = [each for each in constraints if _is_integral(system, each)]
    equations = [each for each in constraints if each.place == Place() and each not in integrals]
    conditions = _without_repeats(
        [each for each in constraints if each.place != Place() and each not in integrals]
    )
    _promote(system, equations, conditions, integrals)
    paired = match(system, equations)
    mistakes.report(
        *missing_equations(problem, system, paired), *surplus_equations(system, equations, paired)
    )
    time = system.time
    moments = [at for each in conditions for symbol, at in each.place.fixed if time and symbol == time.symbol]
    return dataclasses.replace(
        system,
        equations=tuple(dataclasses.replace(equations[paired[name]], field=name) for name in system.names),
        conditions=pair_conditions(system, conditions),
        integrals=pair_conditions(system, integrals),
        backward=time is not None and time.upper in moments and time.lower not in moments,
    )


def _lower(system: System, statement: Statement, lowering: Lowering, places: Places) -> list[Constraint]:
    names = set(system.names)
    parts = lowering.parts(statement.residual)
    fields = [{call for call in part.atoms(AppliedUndef) if call.name in names} for part in parts]
    if parts[1] != 0 and not any(declared(call.name) != call.name for call in fields[0] | fields[1]):
        raise mistake(
            "this has a value that is not real, but its fields are real",
            "look for the root or logarithm of a negative number, or declare the field 'complex'",
        )
    coordinates = {symbol for call in fields[0] | fields[1] for symbol in call.args}
    formula = lowering.real(statement.place, "a place")
    constraints = [
        Constraint(residual, place, statement.span)
        for place in (
            [Place()] if formula is sympy.true or not coordinates else places.resolve(formula, coordinates)
        )
        for part in parts
        if (residual := with_normal(system, part, place)) != 0
    ]
    if not coordinates or not all(highest_partials(system, each.residual) for each in constraints):
        raise mistake("no field is left in this equation", "check its params and its place, or remove it")
    return constraints


def _is_integral(system: System, constraint: Constraint) -> bool:
    """Whether it sees the fields only through integrals."""
    integrals = constraint.residual.atoms(markers.INTEGRAL)
    rest = constraint.residual.xreplace({each: sympy.Dummy() for each in integrals})
    return bool(integrals) and not highest_partials(system, rest)


def _without_repeats(conditions: list[Constraint]) -> list[Constraint]:
    kept: dict[tuple[sympy.Expr, Place], Constraint] = {}
    for each in conditions:
        if (-each.residual, each.place) not in kept:
            kept.setdefault((each.residual, each.place), each)
    return list(kept.values())


def _promote(
    system: System, equations: list[Constraint], conditions: list[Constraint], integrals: list[Constraint]
) -> None:
    """A field with fewer arguments may be defined on a side, as a reservoir is, or by an integral."""
    if len(equations) >= len(system.fields):
        return
    paired, space = match(system, equations), {axis.symbol for axis in system.space}
    for field in (
        each for each in system.fields if each.name not in paired and not space.issubset(each.args)
    ):
        orders = {
            each: max(time_order(system, partial) for partial in own)
            for each in conditions
            if {symbol for symbol, _ in each.place.fixed} == space.difference(field.args)
            and (own := [p for p in highest_partials(system, each.residual) if p.field == field.name])
        }
        if orders and (max(orders.values()) or not integrals):
            equations.append(conditions.pop(conditions.index(max(reversed(orders), key=orders.__getitem__))))
        elif integrals:
            equations.append(integrals.pop())


def missing_equations(problem: Problem, system: System, paired: dict[str, int]) -> Iterator[Diagnostic]:
    spans = {field.name: field.span for field in problem.fields}
    for name in (declared(name) for name in system.names if name not in paired):
        yield Diagnostic(
            f"the field '{name}' has no equation",
            "write one equation without 'at' or 'on' for each field, or make it a 'param' or a 'let'",
            spans[name],
        )


def surplus_equations(
    system: System, equations: Sequence[Constraint], paired: dict[str, int]
) -> Iterator[Diagnostic]:
    for k in sorted(set(range(len(equations))) - set(paired.values())):
        yield Diagnostic(
            f"this equation is one too many: every field has its own already ({quoted(system.names)})",
            "if it is a condition, say where it holds with 'at' or 'on'; otherwise remove it or add a field",
            equations[k].span,
        )

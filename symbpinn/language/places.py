"""Rules for conditions: the places of equations and outputs, regions, and the tests of `if`."""

from collections.abc import Mapping

import sympy

from symbpinn.language.scope import Scope
from symbpinn.model import markers
from symbpinn.model.errors import mistake


def equal(left: sympy.Expr, right: sympy.Expr, scope: Scope) -> sympy.Basic:
    """An equality, with its coordinate on the left."""
    if right in scope.coordinates and left not in scope.coordinates:
        left, right = right, left
    return sympy.Eq(left, right, evaluate=left.is_Rational and right.is_Rational)


def compare(sign: str, left: sympy.Expr, right: sympy.Expr) -> sympy.Basic:
    """An inequality, turned the way that SymPy turns it whenever it rebuilds a `Piecewise`."""
    if left.is_Rational and right.is_Rational:
        return sympy.Rel(left, right, sign)
    return sympy.Rel(left, right, sign, evaluate=False).canonical


def negate(condition: sympy.Basic) -> sympy.Basic:
    if condition.is_Relational:
        return condition.negated
    return sympy.Not(condition)


def check_test(condition: sympy.Basic, scope: Scope) -> None:
    if _edges(condition):
        raise mistake(
            "'boundary' cannot be tested by 'if'", "give each part of the boundary its own condition"
        )
    if any(scope.free_coordinates(equality) for equality in condition.atoms(sympy.Eq, sympy.Ne)):
        mend = "use '<' or '>'; for one side of the boundary, write a condition with 'at'"
        raise mistake("'if' cannot test a varying quantity with '=', which holds almost nowhere", mend)


def check_region(condition: sympy.Basic, scope: Scope) -> None:
    if _edges(condition) or _relations(condition, (sympy.Eq, sympy.Ne)):
        raise mistake("a region is made of inequalities", "write it as in: x^2 + y^2 < 1")
    scope.require(condition, "a region", "space")
    if not scope.free_coordinates(condition):
        raise mistake("this region does not depend on a space coordinate", "write it as in: x^2 + y^2 < 1")


def check_place(place: sympy.Basic, scope: Scope) -> None:
    scope.require(place, "a place", "space", "time")
    for equality in _relations(place, (sympy.Eq, sympy.Ne)):
        if equality.lhs not in scope.coordinates or scope.free_coordinates(equality.rhs):
            mend = "for a curved or slanted edge, cut it with 'domain' and write 'on boundary(region)'"
            raise mistake("an equality in a place is 'coordinate = constant'", mend)
    values = [
        part for part in sympy.And.make_args(place) if isinstance(part, sympy.Eq) and part.rhs.is_number
    ]
    if place is sympy.false or len({part.lhs for part in values}) < len(values):
        raise mistake(
            "no point meets all the parts of this place",
            "join different sides with 'or', as in: x = 0 or x = 1",
        )
    if not _is_pinned(place):
        mend = "a region's edge is boundary(region); to vary an equation by region, use (a if ... else b)"
        raise mistake("every 'or' branch of a place needs 'boundary' or a 'coordinate = constant'", mend)


def at(expression: sympy.Expr, fixed: Mapping[sympy.Symbol, sympy.Expr], scope: Scope) -> sympy.Expr:
    """The marker for fixed coordinates, without those that `expression` does not vary with."""
    free = scope.free_coordinates(expression)
    order = [*(x for x in scope.coordinates if x in free), *(entry.value for entry in scope.of_kind("vary"))]
    pairs = [part for symbol in order if symbol in fixed for part in (symbol, fixed[symbol])]
    return markers.AT(expression, *pairs) if pairs else expression


def is_shift(coordinate: sympy.Expr, value: sympy.Expr, scope: Scope) -> bool:
    """Whether `value` is the time plus a constant, as `t - 7` is."""
    return coordinate == scope.time and not scope.free_coordinates(value - coordinate)


def point(place: sympy.Basic, scope: Scope) -> dict[sympy.Symbol, sympy.Expr]:
    """What an output's `at x = 0 and t = 1` fixes."""
    fixed: dict[sympy.Symbol, sympy.Expr] = {}
    for part in sympy.And.make_args(place):
        is_fixing = (
            isinstance(part, sympy.Eq)
            and part.lhs.is_Symbol
            and scope.kind(part.lhs.name) in ("space", "time", "vary")
            and (not scope.free_coordinates(part.rhs) or is_shift(part.lhs, part.rhs, scope))
        )
        if not is_fixing or part.lhs in fixed:
            mend = "write 'at x = 0 and t = 1'; over a part of the boundary, write integral(f on PLACE)"
            raise mistake("in an output, 'at' fixes each coordinate at one constant", mend)
        fixed[part.lhs] = part.rhs
    return fixed


def integrate_on(integrand: sympy.Expr, place: sympy.Basic, scope: Scope) -> sympy.Expr:
    """`integral(f on PLACE)`. What the place says of time alone fixes the time."""
    parts = sympy.And.make_args(place)
    spatial = [part for part in parts if _edges(part) or scope.free_coordinates(part) & scope.space.keys()]
    moment = sympy.And(*(part for part in parts if part not in spatial))
    if not scope.space:
        raise mistake("integral(f) is over space, and the spec has none", f"write integral(f, {scope.time})")
    if not spatial:
        return markers.INTEGRAL(at(integrand, point(moment, scope), scope))
    check_place(edge := sympy.And(*spatial), scope)
    integral = markers.INTEGRAL_ON(integrand, markers.indicator(edge))
    return integral if moment is sympy.true else at(integral, point(moment, scope), scope)


def has_loose_normal(node: sympy.Basic) -> bool:
    """Whether the normal is used outside any point value or boundary integral."""
    if node.is_Symbol:
        return node.name.startswith("normal.")
    return node.func not in (markers.AT, markers.INTEGRAL_ON) and any(map(has_loose_normal, node.args))


def _edges(condition: sympy.Basic) -> bool:
    return any(symbol.name.startswith("boundary(") for symbol in condition.free_symbols)


def _relations(condition: sympy.Basic, kinds: tuple[type, ...]) -> list[sympy.Basic]:
    """The comparisons that `condition` is made of, without those inside their operands."""
    if condition.is_Relational:
        return [condition] if isinstance(condition, kinds) else []
    return [relation for part in condition.args for relation in _relations(part, kinds)]


def _is_pinned(place: sympy.Basic, holds: bool = True) -> bool:
    """Whether every way for `place` to come out as `holds` passes through an equality or the boundary."""
    if isinstance(place, sympy.Not):
        return _is_pinned(place.args[0], not holds)
    if isinstance(place, sympy.And | sympy.Or):
        combine = any if isinstance(place, sympy.And) == holds else all
        return combine(_is_pinned(part, holds) for part in place.args)
    return isinstance(place, sympy.Eq | sympy.Symbol if holds else sympy.Ne)

"""Lowering of equations and conditions: chains are split, and textbook form becomes a place."""

from collections.abc import Iterator

import sympy

from symbpinn.language import places
from symbpinn.language.expressions import Lowering
from symbpinn.language.scope import DESCRIPTIONS, Scope
from symbpinn.language.tree import Node, Tree, Word, written
from symbpinn.model import markers
from symbpinn.model.errors import located, mistake
from symbpinn.model.problem import Statement

Fixed = dict[sympy.Symbol, sympy.Expr]


def lower_equation(node: Node, scope: Scope) -> Iterator[Statement]:
    sides, stated = node.children
    *members, last = sides.children
    place = Lowering(scope).condition(stated) if stated else sympy.true
    for member in members:
        pair = [Lowering(scope, "condition").scalar(side) for side in (member, last)]
        fixed = _fixed_by_calls(sympy.Tuple(*pair), scope)
        whole = sympy.And(place, *(places.equal(*item, scope) for item in fixed.items()))
        if fixed:
            pair = [Lowering(scope, "placed").scalar(side) for side in (member, last)]
        residual = scope.gauge.fit(pair[0] - pair[1])
        if stated or fixed:
            with located(stated or member):
                places.check_place(whole, scope)
        else:
            _check_unplaced(residual, sides.children)
        _check_has_field(residual, member, scope)
        yield Statement(residual, whole, left=pair[0], span=node.span)


def _fixed_by_calls(sides: sympy.Basic, scope: Scope) -> Fixed:
    """The coordinates that textbook form fixes, which every field must fix alike."""
    if not sides.has(markers.AT):
        return {}
    uses = list(_uses(sides, scope))
    fixed: Fixed = {}
    for _, own in uses:
        for coordinate, value in own.items():
            if fixed.setdefault(coordinate, value) != value:
                mend = "a condition holds at one place"
                if coordinate in scope.space:
                    mend += f"; to join the two ends, write: space {coordinate} in [a, b] periodic"
                raise mistake(f"'{coordinate}' is fixed both at {fixed[coordinate]} and at {value}", mend)
    for function, own in uses:
        for coordinate in sorted(scope.free_coordinates(function) & fixed.keys() - own.keys(), key=str):
            name = (function.expr if isinstance(function, sympy.Derivative) else function).name
            raise mistake(
                f"'{coordinate}' is fixed at {fixed[coordinate]} in one term, but not in a use of '{name}'",
                f"fix it in every field, or write them bare with 'at {coordinate} = {fixed[coordinate]}'; "
                "a product needs its '*'",
            )
    return fixed


def _uses(node: sympy.Basic, scope: Scope) -> Iterator[tuple[sympy.Expr, Fixed]]:
    """Each use of a field, with what its call fixes. An integral uses up its own coordinates."""
    if node.func == markers.AT:
        yield node.args[0], markers.fixed_by(node)
    elif scope.is_field(node):
        yield node, {}
    elif node.func == markers.INTEGRAL:
        over = node.args[1:] or tuple(scope.space)
        for function, own in _uses(node.args[0], scope):
            if own.keys() & set(over):
                raise mistake(
                    "a point value cannot stand inside an integral over its coordinate", "move it outside"
                )
            if scope.is_field(function):
                yield function.func(*(x for x in function.args if x not in over)), own
            else:
                yield function, own
    else:
        for argument in node.args:
            yield from _uses(argument, scope)


def _check_unplaced(residual: sympy.Expr, sides: list[Tree]) -> None:
    for side in sides:
        if side.type == "choice":
            raise mistake(
                "this 'if' could choose between two values or say where the equation holds",
                "put brackets around the choice, as in (a if x < 0 else b); a place follows 'at'",
                side.span,
            )
    if places.has_loose_normal(residual):
        raise mistake("'dn' and 'normal' exist only on the boundary", "add a place, such as 'on boundary'")


def _check_has_field(residual: sympy.Expr, member: Tree, scope: Scope) -> None:
    if any(map(scope.is_field, sympy.preorder_traversal(residual))):
        return
    if isinstance(member, Word) and (kind := scope.kind(member.text)) and kind != "field":
        mend = f"'{written(member)}' is {DESCRIPTIONS[kind]}; change it where it is declared"
    else:
        mend = "an equation must say something about a field; check whether its terms cancel"
    raise mistake("this equation has no field in it", mend)

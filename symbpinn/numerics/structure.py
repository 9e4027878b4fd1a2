"""What an expression depends on, read from its form without carrying out any derivative."""

import math

import sympy
from sympy.core.function import AppliedUndef

from symbpinn.model import markers
from symbpinn.model.system import Partial, System


def free_coordinates(system: System, expression: sympy.Basic) -> set[sympy.Symbol]:
    """The coordinates that a lowered expression is still a function of."""
    return markers.free_coordinates(expression, system.roles)


def highest_partials(system: System, expression: sympy.Basic) -> set[Partial]:
    """Each mention of a field, with all the derivatives that act on it. The product rule adds lower ones."""
    names, symbols = set(system.names), system.symbols

    def visit(node: sympy.Basic, orders: tuple[int, ...]) -> set[Partial]:
        if isinstance(node, AppliedUndef) and node.name in names:
            constant = any(order and s not in node.args for s, order in zip(symbols, orders, strict=True))
            return set() if constant else {Partial(node.name, orders)}
        if isinstance(node, sympy.Derivative):
            added = (sum(int(n) for s, n in node.variable_count if s == symbol) for symbol in symbols)
            return visit(node.expr, tuple(map(sum, zip(orders, added, strict=True))))
        return set().union(*(visit(argument, orders) for argument in node.args))

    return visit(expression, (0,) * len(symbols))


def switches_in(expression: sympy.Basic) -> list[sympy.Expr]:
    """The expressions at whose change of sign an `if`, a step or a `sign` in this one jumps."""
    found = [node.lhs - node.rhs for node in expression.atoms(sympy.Rel)]
    return list(
        sympy.ordered([*found, *(node.args[0] for node in expression.atoms(sympy.Heaviside, sympy.sign))])
    )


def localised(system: System, expression: sympy.Expr) -> sympy.Expr:
    """A stand-in of the same size at one point: an integral is its integrand times its extent."""
    extents = {axis.symbol: axis.length * axis.upper**axis.radial for axis in system.axes}

    def spread(integrand: sympy.Expr, *over: sympy.Symbol) -> sympy.Expr:
        return integrand * math.prod(extents[each] for each in over or [axis.symbol for axis in system.space])

    return expression.replace(markers.AT, lambda inner, *_: inner).replace(markers.INTEGRAL, spread)

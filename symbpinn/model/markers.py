"""The language's constructs that SymPy has no object for, as plain symbols and undefined functions.

No name of the user's holds a dot or a bracket, so these cannot clash with one.
"""

from collections.abc import Mapping

import sympy

NOISE = sympy.Function(".noise", real=True)
"""`NOISE(length, seed, *space_coordinates)`."""
INTEGRAL = sympy.Function(".integral")
"""`INTEGRAL(f)` over space, or `INTEGRAL(f, x)` over one coordinate; radial weights are implied."""
INTEGRAL_ON = sympy.Function(".integral_on")
"""`INTEGRAL_ON(f, indicator(place))` over a part of the boundary."""
AT = sympy.Function(".at")
"""`AT(f, x, 0.5, t, 1)`: `f` with coordinates fixed."""
MAXIMUM = sympy.Function(".maximum")
MINIMUM = sympy.Function(".minimum")
ARGMAX = sympy.Function(".argmax")
ARGMIN = sympy.Function(".argmin")

INTEGRALS = (INTEGRAL, INTEGRAL_ON)
EXTREMES = (MAXIMUM, MINIMUM, ARGMAX, ARGMIN)
REDUCTIONS = frozenset((AT, *INTEGRALS, *EXTREMES))
"""The markers that use up coordinates of their first argument."""

BOUNDARY = sympy.Symbol("boundary()")
"""In a place: the whole edge of the space domain."""


def boundary_of(region: str) -> sympy.Symbol:
    """In a place: the part of the domain's edge that lies on the edge of `region`."""
    return sympy.Symbol(f"boundary({region})")


def normal(coordinate: sympy.Symbol) -> sympy.Symbol:
    """The outward unit normal's entry along `coordinate`."""
    return sympy.Symbol(f"normal.{coordinate.name}", real=True)


def column(header: str) -> sympy.Symbol:
    """A column of a data file."""
    return sympy.Symbol(f"column.{header}", real=True)


def indicator(place: sympy.Basic) -> sympy.Expr:
    """A place as an expression, so that it can be a function's argument."""
    return sympy.Piecewise((1, place), (0, True), evaluate=False)


def symbol(name: str, complex_valued: bool = False) -> sympy.Symbol:
    """A coordinate, param or unknown constant. SymPy tells symbols apart by their assumptions.

    Only a param can be complex.
    """
    return sympy.Symbol(name) if complex_valued else sympy.Symbol(name, real=True)


def function(name: str, complex_valued: bool = False) -> sympy.FunctionClass:
    """A field, table or unknown function, before it is applied to its arguments."""
    return sympy.Function(name) if complex_valued else sympy.Function(name, real=True)


def declared(field: str) -> str:
    """The user's name for a field: `h` for the parts `h.re` and `h.im` of a complex one."""
    return field.partition(".")[0]


def fixed_by(at: sympy.Expr) -> dict[sympy.Symbol, sympy.Expr]:
    """The value that an `AT` gives each of its coordinates."""
    return dict(zip(at.args[1::2], at.args[2::2], strict=True))


def bound_coordinates(node: sympy.Basic, roles: Mapping[sympy.Symbol, str]) -> set[sympy.Symbol]:
    """Those that a marker fixes or ranges over. `roles` has each coordinate's: space, time or vary."""
    if node.func == AT or (node.func == INTEGRAL and len(node.args) > 1):
        return set(node.args[1::2])
    if node.func in EXTREMES:
        return {each for each in free_coordinates(node.args[0], roles) if roles[each] != "vary"}
    return {each for each, role in roles.items() if role == "space"}


def free_coordinates(node: sympy.Basic, roles: Mapping[sympy.Symbol, str]) -> set[sympy.Symbol]:
    """Those that an expression still varies with, once its markers have used up theirs."""
    if node.is_Symbol:
        return {node} if node in roles else set()
    if node.func not in REDUCTIONS:
        return set().union(*(free_coordinates(argument, roles) for argument in node.args))
    positions = free_coordinates(sympy.Tuple(*node.args[2::2]), roles)
    return free_coordinates(node.args[0], roles) - bound_coordinates(node, roles) | positions

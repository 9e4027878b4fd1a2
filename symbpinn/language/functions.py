"""The built-in functions, and the operators of vector calculus."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import sympy

from symbpinn.language import arithmetic
from symbpinn.language.scope import Scope, Value, Vector
from symbpinn.model import markers
from symbpinn.model.errors import mistake
from symbpinn.model.problem import RADIAL_POWERS

_CIRCULAR = ("sin", "cos", "tan", "asin", "acos", "atan")
_HYPERBOLIC = ("sinh", "cosh", "tanh", "sech")
_NAMED_AS_IN_SYMPY = (*_CIRCULAR, *_HYPERBOLIC, "log", "sign", "floor", "erf", "erfc", "re", "im")
ELEMENTARY = {
    **{name: getattr(sympy, name) for name in _NAMED_AS_IN_SYMPY},
    "abs": sympy.Abs,
    "step": sympy.Heaviside,
    "ceil": sympy.ceiling,
    "conj": sympy.conjugate,
}
BESSEL = {function.__name__: function for function in arithmetic.BESSEL}
EXTREMES = {
    "maximum": markers.MAXIMUM,
    "minimum": markers.MINIMUM,
    "argmax": markers.ARGMAX,
    "argmin": markers.ARGMIN,
}


@dataclass(frozen=True)
class Builtin:
    """`build` takes the scope and then the arguments, which are all vectors or all scalars."""

    build: Callable[..., Value]
    usage: str = "x"
    least: int = 1
    most: float = 1
    vectors: bool = False


def differentiate(
    scope: Scope, expression: sympy.Expr, coordinate: sympy.Expr, order: sympy.Expr = sympy.S.One
) -> sympy.Expr:
    kind = scope.kind(coordinate.name) if coordinate.is_Symbol else None
    if kind not in ("space", "time", "vary"):
        raise mistake("'diff' differentiates by a coordinate", "write diff(expr, x) or diff(expr, x, 2)")
    if not order.is_Integer or order < 1:
        raise mistake(
            "the order of a derivative is a whole number from 1", "a mixed derivative is diff(diff(u, x), y)"
        )
    if any(coordinate in point.args[1::2] for point in expression.atoms(markers.AT)):
        mend = f"differentiate first and then fix it, as in u_{coordinate}(0)"
        raise mistake(f"'{coordinate}' is already fixed inside this derivative", mend)
    if any(symbol.name.startswith("normal.") for symbol in expression.free_symbols):
        raise mistake(
            "the normal exists only on the boundary, so it has no derivative",
            "write the derivatives out, as in u_xx",
        )
    if kind != "vary" and coordinate not in scope.free_coordinates(expression):
        return sympy.S.Zero
    return arithmetic.derivative(expression, coordinate, int(order))


def space_of(scope: Scope) -> Vector:
    if not scope.space:
        raise mistake(
            "this needs a space coordinate, and the spec has none", "declare one: space x in [0, 1]"
        )
    return tuple(scope.space)


def normal(scope: Scope) -> Vector:
    return tuple(map(markers.normal, space_of(scope)))


def _grad(scope: Scope, scalar: sympy.Expr) -> Vector:
    return tuple(differentiate(scope, scalar, coordinate) for coordinate in space_of(scope))


def _div(scope: Scope, vector: Vector) -> sympy.Expr:
    weights = [coordinate ** RADIAL_POWERS.get(shape, 0) for coordinate, shape in scope.space.items()]
    parts = zip(scope.space, weights, vector, strict=True)
    return sympy.Add(*(differentiate(scope, weight * flux, x) / weight for x, weight, flux in parts))


def _dot(scope: Scope, left: Vector, right: Vector) -> sympy.Expr:
    return sympy.Add(*(a * b for a, b in zip(left, right, strict=True)))


def _delta(scope: Scope, argument: sympy.Expr) -> sympy.Expr:
    free = scope.free_coordinates(argument)
    mend = "write delta(x - 0.5), and a product of two for a point in the plane"
    if free == {scope.time}:
        mend = f"for a dose, use a short pulse such as (100 if 1 < {scope.time} < 1.01 else 0)"
    if len(free) != 1 or not free <= scope.space.keys():
        raise mistake("the argument of 'delta' must vary with exactly one space coordinate", mend)
    scope.require(argument, "the position of a point load", "space")
    if (slope := argument.diff(*free)).has(*free) or slope == 0:
        raise mistake("the argument of 'delta' must be linear in its coordinate", mend)
    return sympy.DiracDelta(argument, evaluate=False)


def _noise(scope: Scope, length: sympy.Expr, seed: sympy.Expr = sympy.S.Zero) -> sympy.Expr:
    scope.require(sympy.Tuple(length, seed), "the length and seed of 'noise'")
    if not arithmetic.estimate(length, scope.values).is_positive:
        raise mistake("the correlation length of 'noise' must be positive", "write noise(0.1), for instance")
    if not (count := arithmetic.estimate(seed, scope.values)).is_nonnegative or float(count) % 1:
        raise mistake(
            "the seed of 'noise' must be a whole number from 0", "write noise(0.1, 2), for instance"
        )
    return markers.NOISE(length, seed, *space_of(scope))


def _integral(scope: Scope, integrand: sympy.Expr, *over: sympy.Expr) -> sympy.Expr:
    if not over and not scope.space:
        raise mistake("integral(f) is over space, and the spec has none", f"write integral(f, {scope.time})")
    if over and over[0] not in scope.coordinates:
        raise mistake("the second argument of 'integral' is a coordinate", "write integral(f, x)")
    if integrand.has(*EXTREMES.values()) and not scope.free_coordinates(integrand) & set(over or scope.space):
        cause = (
            "the extreme inside this integral could range over the integral's coordinate, or leave it free"
        )
        raise mistake(cause, "it ranges over all that no 'at' fixes, so move it out of the integral")
    return markers.INTEGRAL(integrand, *over)


def _extreme(name: str) -> Builtin:
    def build(scope: Scope, expression: sympy.Expr) -> sympy.Expr:
        free = sorted(map(str, scope.free_coordinates(expression)))
        if not free:
            mend = "an 'at' covers all that stands before it, so put brackets around what it is meant for"
            raise mistake(f"'{name}' has no coordinate left to range over", mend)
        if name.startswith("arg") and len(free) > 1:
            cause = f"'{name}' needs exactly one coordinate left, and has {', '.join(free)}"
            raise mistake(cause, f"fix the others, as in {name}(u at {free[0]} = 1)")
        return EXTREMES[name](expression)

    return Builtin(build, "f")


def _plain(function: sympy.FunctionClass, usage: str = "x", least: int = 1, most: float = 1) -> Builtin:
    return Builtin(lambda scope, *arguments: arithmetic.apply(function, *arguments), usage, least, most)


BUILTINS = {
    **{name: _plain(function) for name, function in ELEMENTARY.items()},
    **{name: _plain(function, "order, x", 2, 2) for name, function in BESSEL.items()},
    **{name: _extreme(name) for name in EXTREMES},
    "exp": Builtin(lambda scope, x: arithmetic.exponential(x)),
    "ln": _plain(sympy.log),
    "log10": Builtin(lambda scope, x: arithmetic.apply(sympy.log, x) / sympy.log(10)),
    "sqrt": Builtin(lambda scope, x: arithmetic.power(x, sympy.S.Half)),
    "atan2": _plain(sympy.atan2, "y, x", 2, 2),
    "mod": _plain(sympy.Mod, "a, b", 2, 2),
    "min": _plain(sympy.Min, "a, b, ...", 2, math.inf),
    "max": _plain(sympy.Max, "a, b, ...", 2, math.inf),
    "delta": Builtin(_delta, "x - 0.5"),
    "noise": Builtin(_noise, "length, seed", 1, 2),
    "diff": Builtin(differentiate, "expr, x, order", 2, 3),
    "integral": Builtin(_integral, "f, x", 1, 2),
    "grad": Builtin(_grad, "f"),
    "div": Builtin(_div, "V", vectors=True),
    "dot": Builtin(_dot, "V, W", 2, 2, vectors=True),
    "laplace": Builtin(lambda scope, f: _div(scope, _grad(scope, f)), "f"),
    "dn": Builtin(lambda scope, f: _dot(scope, normal(scope), _grad(scope, f)), "f"),
}

"""The positive form: roots, fractional powers and logarithms that bear a slightly negative argument.

Where a field is zero, any numerical answer is a little below zero in places, and `u^2.5` has no value there.
Beyond its pole a saturating term like `u/(K + u)` has a false branch, so its denominator gets a floor.
The verdict checks that each such argument stays positive to within the tolerance.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import sympy

from symbpinn.model import markers
from symbpinn.model.system import Constraint, System

# Stands in for zero, where a root's slopes would be infinite.
_TINY = sympy.Float(1e-150)
# The denominator of a saturating term follows a negative field this share of the way to its pole.
_NEAREST = 0.9


def in_positive_form(system: System) -> System:
    positives: list[Constraint] = []

    def guarded(constraint: Constraint) -> Constraint:
        def guard(node: sympy.Expr) -> sympy.Expr:
            argument = node.args[0]
            positives.append(replace(constraint, residual=argument))
            if isinstance(node, sympy.log):
                return sympy.log(sympy.Abs(argument, evaluate=False) + _TINY)
            return sympy.Max(argument, _TINY) ** node.args[1]

        def floored(product: sympy.Expr) -> sympy.Expr:
            for base, constant in _saturating(system, product):
                rest, floor = base - constant, -_NEAREST * sympy.Abs(constant)
                positives.append(replace(constraint, residual=rest - floor))
                product = product.xreplace({base: constant + sympy.Max(rest, floor)})
            return product

        residual = constraint.residual.replace(partial(_at_risk, system), guard)
        # Steps in time follow a solution, but the search for a steady one can leap over a pole.
        if not system.time:
            residual = residual.replace(lambda node: node.is_Mul, floored)
        return replace(constraint, residual=residual)

    equations, conditions = tuple(map(guarded, system.equations)), tuple(map(guarded, system.conditions))
    return replace(system, equations=equations, conditions=conditions, positives=tuple(positives))


def _at_risk(system: System, node: sympy.Basic) -> bool:
    root = isinstance(node, sympy.Pow) and not node.exp.is_negative and not (node.exp % 1).is_zero
    if not (root or isinstance(node, sympy.log)):
        return False
    argument = node.args[0]
    if not argument.has(*system.fields) or argument.has(sympy.Derivative, markers.INTEGRAL):
        return False
    # A quotient passes through infinity on its way to negative values, and must not count as zero there.
    return not argument.is_nonnegative and not (root and sympy.denom(argument).has(*system.fields))


def _saturating(system: System, product: sympy.Expr) -> Iterator[tuple[sympy.Expr, sympy.Expr]]:
    """The denominators, with their constant parts, of a product that is zero where their fields are."""
    for base, exponent in (factor.as_base_exp() for factor in product.args):
        fields = [field for field in system.fields if base.has(field)]
        if not (exponent.is_negative and fields) or base.is_positive or product.has(sympy.Derivative):
            continue
        absent = dict.fromkeys(fields, sympy.S.Zero)
        present = base.xreplace(
            {field: sympy.Dummy(nonnegative=True) for field in fields}
            | {symbol: sympy.Dummy(positive=True) for symbol in base.free_symbols}
        )
        usual = all(system.scales[field.name].offset >= 0 for field in fields)
        if usual and present.is_positive and product.xreplace(absent) == 0:
            yield base, base.xreplace(absent)

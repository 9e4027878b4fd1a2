"""The positive form: roots, fractional powers and logarithms that bear a slightly negative argument.

Where a field is zero, any numerical answer is a little below zero in places, and `u^2.5` has no value there.
The verdict checks that each such argument stays positive to within the tolerance.
"""

from dataclasses import replace
from functools import partial

import sympy

from symbpinn.model import markers
from symbpinn.model.system import Constraint, System

# Stands in for zero, where a root's slopes would be infinite.
_TINY = sympy.Float(1e-150)


def in_positive_form(system: System) -> System:
    positives: list[Constraint] = []

    def guarded(constraint: Constraint) -> Constraint:
        def guard(node: sympy.Expr) -> sympy.Expr:
            argument = node.args[0]
            positives.append(replace(constraint, residual=argument))
            if isinstance(node, sympy.log):
                return sympy.log(sympy.Abs(argument, evaluate=False) + _TINY)
            return sympy.Max(argument, _TINY) ** node.args[1]

        return replace(constraint, residual=constraint.residual.replace(partial(_at_risk, system), guard))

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

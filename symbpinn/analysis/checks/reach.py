"""The rule that every unknown must make a difference to something that was measured."""

from collections.abc import Iterator

import sympy

from symbpinn.analysis.demands import Demands
from symbpinn.analysis.probing import mentions
from symbpinn.analysis.wording import quoted
from symbpinn.model.errors import Diagnostic
from symbpinn.numerics.structure import highest_partials


def unknowns_out_of_reach(demands: Demands) -> Iterator[Diagnostic]:
    system = demands.system
    seen = _what_the_data_see(demands) if system.unknowns else []
    for unknown in (each for each in system.unknowns if not any(mentions(part, each) for part in seen)):
        if system.observations:
            measured = quoted(each.label for each in system.observations)
            cause = f"the unknown '{unknown.name}' has no effect on what was measured ({measured})"
            yield Diagnostic(
                cause, "measure something that depends on it, or make it a 'param'", unknown.span
            )
        else:
            cause = f"there are no data to find the unknown '{unknown.name}' from"
            yield Diagnostic(
                cause, "add a line such as 'data \"measurements.csv\"', or make it a 'param'", unknown.span
            )


def _what_the_data_see(demands: Demands) -> list[sympy.Expr]:
    """The observed expressions, and every constraint that bears on a field in them.

    An equation that advances its field in time bears on that field alone; others bear on all of theirs.
    """
    system = demands.system
    bearing: dict[str, list[sympy.Expr]] = {name: [] for name in system.names}
    for constraint in system.constraints:
        name, partials = str(constraint.field), demands.prober.of(constraint.residual).partials
        advances = constraint is demands.equations[name] and demands.order_in_time(name)
        for field in {name} | (set() if advances else {each.field for each in partials}):
            bearing[field].append(constraint.residual)
    seen = [each.expression for each in system.observations]
    for expression in seen:
        for partial in highest_partials(system, expression):
            seen += bearing.pop(partial.field, [])
    return seen

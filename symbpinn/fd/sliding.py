"""Switches on the solution, softened into narrow ramps.

If both sides of a switch push the solution back towards it, as with a lockdown that begins at a threshold or
with dry friction, the steps chatter across it without end. As the ramps narrow, their solution tends to the
one that slides along the switch, which is Filippov's.
"""

import functools
from typing import Any

import sympy

from symbpinn.fd.form import Form


def softened(form: Form, flat: sympy.Expr, share: float) -> sympy.Expr:
    """Each ramp is as wide as this share of the fields' scales, or of its threshold if that is less."""
    system, words = form.original, form.words
    assert system.time
    duration = system.time.length

    def ramp(level: sympy.Expr) -> sympy.Expr:
        scale = sum(
            abs(slope) * system.scales[slot.field].spread / duration**slot.rate
            for slot, slope in form.slopes(level).items()
        )
        threshold = abs(level.xreplace(dict.fromkeys(words.slots_in(level), sympy.S.Zero)))
        if not scale:
            return sympy.Heaviside(level)
        width = share * (
            sympy.Min(scale, threshold) if threshold.is_positive or threshold.free_symbols else scale
        )
        return sympy.Max(0, sympy.Min(1, level / width + 0.5))

    def truth(condition: Any) -> sympy.Expr:
        if isinstance(condition, sympy.And | sympy.Or):
            return (sympy.Min if isinstance(condition, sympy.And) else sympy.Max)(*map(truth, condition.args))
        if hasattr(condition, "gts") and words.slots_in(condition):
            return ramp(condition.gts - condition.lts)
        return sympy.Piecewise((1, condition), (0, True))

    def blend(otherwise: sympy.Expr, piece: tuple[sympy.Expr, Any]) -> sympy.Expr:
        """A piece may have no value far beyond its switch."""
        value, weight = piece[0], truth(piece[1])
        between = weight * value + (1 - weight) * otherwise
        return sympy.Piecewise(
            (value, weight >= 1), (otherwise, weight <= 0), (between, True), evaluate=False
        )

    def soften(node: Any) -> sympy.Expr:
        if isinstance(node, sympy.Piecewise):
            return functools.reduce(blend, reversed(node.args[:-1]), node.args[-1][0])
        return 2 * ramp(node.args[0]) - 1 if isinstance(node, sympy.sign) else ramp(node.args[0])

    kinds = sympy.Piecewise | sympy.Heaviside | sympy.sign
    return flat.replace(lambda node: isinstance(node, kinds) and bool(words.slots_in(node)), soften)

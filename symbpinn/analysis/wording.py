"""Parts of a system, in the words of a spec."""

from collections.abc import Iterable

import sympy
from sympy.core.function import AppliedUndef
from sympy.printing.str import StrPrinter

from symbpinn.model import markers
from symbpinn.model.markers import declared
from symbpinn.model.system import Partial, Place, System
from symbpinn.model.wording import listed


class _Printer(StrPrinter):
    def _print_Function(self, node: sympy.Expr) -> str:
        if not isinstance(node, AppliedUndef):
            return super()._print_Function(node).replace("Abs(", "abs(")
        if node.func == markers.AT:
            inner, fixed = node.args[0], markers.fixed_by(node)
            if isinstance(inner, AppliedUndef) and not inner.name.startswith("."):
                return f"{inner.name}({self.stringify([fixed.get(each, each) for each in inner.args], ', ')})"
            place = " and ".join(f"{symbol} = {self._print(value)}" for symbol, value in fixed.items())
            return f"({self._print(inner)} at {place})"
        if node.name.startswith("."):
            return f"{node.name[1:]}({self.stringify(node.args, ', ')})"
        return node.name

    def _as_ordered_terms(self, node: sympy.Expr, order: str | None = None) -> list[sympy.Expr]:
        return sorted(node.as_ordered_terms(), key=lambda term: term.could_extract_minus_sign())

    def _print_Rational(self, node: sympy.Rational) -> str:
        short = f"{float(node):g}"
        return short if sympy.Rational(short) == node else super()._print_Rational(node)

    def _print_Derivative(self, node: sympy.Derivative) -> str:
        inner = self._print(node.expr)
        if isinstance(node.expr, AppliedUndef):
            return f"{inner}_{self.stringify(node.variables, '')}"
        return f"diff({inner}, {self.stringify(node.variables, ', ')})"


def as_written(expression: sympy.Basic) -> str:
    return _Printer().doprint(expression).replace("**", "^")


def quoted(names: Iterable[str]) -> str:
    return listed(f"'{name}'" for name in dict.fromkeys(map(declared, names)))


def derivative_name(system: System, partial: Partial) -> str:
    suffix = "".join(axis.name * order for axis, order in zip(system.axes, partial.orders, strict=True))
    return declared(partial.field) + (f"_{suffix}" if suffix else "")


def place_name(place: Place) -> str:
    terms = [f"{symbol} = {value:g}" for symbol, value in place.fixed]
    return " and ".join(terms if place.surface is None else ["the curved boundary", *terms])

"""Plain SymPy objects, as users build them, in the spelling of the language."""

import math
import re
from collections.abc import Callable
from typing import Any

import sympy
from sympy.core.function import AppliedUndef, UndefinedFunction

from symbpinn.language import arithmetic
from symbpinn.language.tokens import plain_name
from symbpinn.language.writing import ATOM, CHOICE, PLACED, Text, Writer
from symbpinn.model.errors import mistake
from symbpinn.model.problem import Problem

_REWRITES: dict[Any, Callable[[sympy.Expr], sympy.Expr]] = {
    sympy.cot: lambda x: sympy.cos(x) / sympy.sin(x),
    sympy.sec: lambda x: 1 / sympy.cos(x),
    sympy.csc: lambda x: 1 / sympy.sin(x),
    sympy.coth: lambda x: 1 / sympy.tanh(x),
    sympy.csch: lambda x: 1 / sympy.sinh(x),
    sympy.arg: lambda z: sympy.atan2(
        sympy.im(z, evaluate=False), sympy.re(z, evaluate=False), evaluate=False
    ),
    sympy.asinh: lambda x: sympy.asinh(x).rewrite(sympy.log),
    sympy.acosh: lambda x: sympy.acosh(x).rewrite(sympy.log),
    sympy.atanh: lambda x: sympy.atanh(x).rewrite(sympy.log),
}


def to_sympy(value: Any) -> sympy.Basic:
    """Numbers and SymPy objects only: SymPy would run a string as Python."""
    if isinstance(value, UndefinedFunction):
        return sympy.Symbol(value.__name__)
    if isinstance(value, bool | sympy.logic.boolalg.BooleanAtom):
        raise mistake(
            f"SymPy has already decided that this is {value}",
            "build it with evaluate=False, or drop the symbols' assumptions",
        )
    try:
        return sympy.sympify(value, strict=True)
    except sympy.SympifyError:
        raise mistake(
            f"{value!r} is neither a number nor a SymPy expression", "for text, use symbpinn.parse"
        ) from None


class ForeignWriter(Writer):
    """Symbols are told apart by name alone. Some forms need the `ranges` and `arguments` declared so far."""

    def __init__(self) -> None:
        super().__init__(Problem((), (), ()))
        self.ranges: dict[str, tuple[str, str]] = {}
        self.arguments: dict[str, tuple[str, ...]] = {}

    def __call__(self, node: Any, level: int = PLACED) -> str:
        return super().__call__(to_sympy(node), level)

    def name(self, name: str) -> str:
        if not re.sub(r"^boundary\((.*)\)$", r"\1", plain_name(name)).isidentifier():
            raise mistake(f"{name!r} cannot be a name in a spec", "use letters, digits and underscores")
        return name

    def write(self, node: Any) -> Text:
        if node.func in _REWRITES:
            return self.write(_REWRITES[node.func](*node.args))
        if isinstance(node, sympy.Float) and math.isfinite(node):
            # The shortest decimal that gives this float is what the user typed.
            return self.write(arithmetic.number(repr(float(node))))
        if isinstance(node, sympy.MatrixBase) or getattr(node, "name", "") == ".vector":
            entries = node if isinstance(node, sympy.MatrixBase) else node.args
            return f"[{', '.join(self(entry, CHOICE) for entry in entries)}]", ATOM
        if isinstance(node, sympy.Heaviside) and node.args[1] != sympy.S.Half:
            return self.write(node.rewrite(sympy.Piecewise))
        if isinstance(node, sympy.Subs):
            return self._derivative_at(node), ATOM
        if isinstance(node, sympy.Integral):
            return self._integral(node), ATOM
        return super().write(node)

    def _derivative_at(self, node: sympy.Subs) -> str:
        """`u.diff(x).subs(x, 0)`, which is `u_x(0, t)`."""
        values: dict[sympy.Basic, sympy.Basic] = {}
        inner = node
        while isinstance(inner, sympy.Subs):
            values |= dict(zip(inner.variables, inner.point, strict=True))
            inner = inner.expr
        field = inner.expr if isinstance(inner, sympy.Derivative) else None
        own = self.arguments.get(field.name, ()) if isinstance(field, AppliedUndef) else ()
        if field is None or not own or len(own) != len(field.args):
            raise mistake(
                f"the language has no way to say '{node}'",
                "declare the field first, or give the place with at=",
            )
        suffix = "".join(own[field.args.index(variable)] for variable in inner.variables)
        point = ", ".join(self(argument.xreplace(values)) for argument in field.args)
        return f"{self.name(field.name)}_{suffix}({point})"

    def _integral(self, node: sympy.Integral) -> str:
        text = self(node.function, CHOICE)
        for variable, *ends in node.limits:
            if tuple(self(end, CHOICE) for end in ends) != self.ranges.get(variable.name):
                raise mistake(
                    f"'{node}' does not cover the declared range of '{variable}'",
                    "declare the coordinate first, with these limits",
                )
            text = f"integral({text}, {self(variable)})"
        return text

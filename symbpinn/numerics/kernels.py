"""The one compiler from SymPy to array code.

It writes one assignment for each distinct subexpression. The code holds generated names and numbers
only, so no text of the user's is ever executed. A table of operations makes it NumPy or torch.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from types import CodeType
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from symbpinn.model.errors import unsupported
from symbpinn.model.system import KnownFunction

Operations = Mapping[str, Callable[..., Any]]
Kernel = Callable[..., list[Any]]

_INFIX = {sympy.Add: "+", sympy.Mul: "*", sympy.And: "&", sympy.Or: "|"}
# Python's parser recurses over a chain of operators, so a long sum is cut into several lines.
_CHAIN = 50
# A fraction of smaller integers than this is divided by Python, which is far quicker than SymPy.
_EXACT_INTEGERS = 2**53


def _special(name: str) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(*arguments)

    return call


NUMPY: Operations = {
    **{
        name: getattr(np, name)
        for name in "sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh exp log sqrt".split()  # noqa: SIM905
    },
    **{name: _special(name) for name in ("erf", "erfc")},
    **{f"bessel{kind}": _special(f"{kind}v") for kind in "jyik"},
    "sech": lambda x: 1 / np.cosh(x),
    "csch": lambda x: 1 / np.sinh(x),
    "coth": lambda x: 1 / np.tanh(x),
    "cot": lambda x: 1 / np.tan(x),
    "Abs": np.abs,
    "sign": np.sign,
    "floor": np.floor,
    "ceiling": np.ceil,
    "Mod": np.mod,
    "Min": np.minimum,
    "Max": np.maximum,
    "re": np.real,
    "im": np.imag,
    "arg": np.angle,
    "conjugate": np.conj,
    "Heaviside": np.heaviside,
    "Not": np.logical_not,
    "power": np.power,
    "where": np.where,
}


class Program:
    """Straight-line code: `lines` compute `results` from the arguments `a0`, `a1`, and so on.

    An argument may be any expression, such as a derivative of a field. Other applied functions
    become calls of `k0`, `k1`, and so on, which `calls` names. A `DiracDelta` is zero, as it is at
    almost every point, so whoever meets a point load takes it out first.
    """

    def __init__(self, expressions: Sequence[sympy.Basic], arguments: Sequence[sympy.Basic]) -> None:
        self.arguments = [f"a{index}" for index in range(len(arguments))]
        self.lines: list[str] = []
        self.calls: dict[str, str] = {}
        self._names: dict[sympy.Basic, str] = dict(zip(arguments, self.arguments, strict=True))
        self.results = [self._name(sympy.S(expression)) for expression in expressions]

    @property
    def source(self) -> str:
        body = "".join(f"    {line}\n" for line in [*self.lines, f"return [{', '.join(self.results)}]"])
        return f"def kernel({', '.join(self.arguments)}):\n{body}"

    @functools.cached_property
    def _compiled(self) -> CodeType:
        return compile(self.source, "<kernel>", "exec")

    def bind(self, operations: Operations, functions: Mapping[str, KnownFunction]) -> Kernel:
        scope: dict[str, Any] = {**operations, "nan": np.nan, "inf": np.inf}
        scope |= {alias: functions[name] for name, alias in self.calls.items()}
        exec(self._compiled, scope)
        return scope["kernel"]

    def _name(self, node: sympy.Basic) -> str:
        if node not in self._names:
            self._names[node] = _literal(node) or self._assign(self._code(node))
        return self._names[node]

    def _assign(self, code: str) -> str:
        self.lines.append(f"v{len(self.lines)} = {code}")
        return f"v{len(self.lines) - 1}"

    def _code(self, node: Any) -> str:
        if isinstance(node, AppliedUndef | sympy.Derivative | sympy.Subs):
            return self._call(node)
        if isinstance(node, sympy.Piecewise):
            code = "nan"
            for value, condition in reversed(node.args):
                chosen = self._name(value)
                if condition is not sympy.true:
                    chosen = self._assign(f"where({self._name(condition)}, {chosen}, {code})")
                code = chosen
            return code
        parts = [self._name(argument) for argument in node.args]
        kind = type(node).__name__
        if operator := _INFIX.get(type(node)):
            while len(parts) > _CHAIN:
                parts = [self._assign(f" {operator} ".join(parts[:_CHAIN])), *parts[_CHAIN:]]
            return f" {operator} ".join(parts)
        if node.is_Relational:
            return f"{parts[0]} {node.rel_op} {parts[1]}"
        if node.is_Pow:
            return self._power(parts[0], node.exp)
        if isinstance(node, sympy.ITE):
            return f"where({', '.join(parts)})"
        if isinstance(node, sympy.Min | sympy.Max):
            return functools.reduce(lambda left, right: self._assign(f"{kind}({left}, {right})"), parts)
        if kind in NUMPY:
            return f"{kind}({', '.join(parts)})"
        raise unsupported(f"'{node}' cannot be evaluated here")

    def _power(self, base: str, exponent: sympy.Expr) -> str:
        """Whole powers become products, which array libraries compute many times faster."""
        if exponent == sympy.S.Half:
            return f"sqrt({base})"
        if not exponent.is_Integer or abs(exponent) > 8:
            return f"power({base}, {self._name(exponent)})"
        product = " * ".join([base] * abs(int(exponent)))
        return product if exponent > 0 else f"1.0 / ({product})"

    def _call(self, node: Any) -> str:
        """A known function or its derivative, which SymPy's chain rule wraps in `Subs`."""
        values: dict[sympy.Basic, sympy.Basic] = {}
        while isinstance(node, sympy.Subs):
            values |= dict(zip(node.variables, node.point, strict=True))
            node = node.expr
        counts = dict(node.variable_count) if isinstance(node, sympy.Derivative) else {}
        applied = node.expr if counts else node
        if not isinstance(applied, AppliedUndef):
            raise unsupported(f"'{node}' cannot be evaluated here")
        alias = self.calls.setdefault(applied.name, f"k{len(self.calls)}")
        orders = tuple(int(counts.get(argument, 0)) for argument in applied.args)
        return f"{alias}({orders}, {', '.join(self._name(a.xreplace(values)) for a in applied.args)})"


def _literal(node: Any) -> str | None:
    if isinstance(node, sympy.logic.boolalg.BooleanAtom):
        return repr(bool(node))
    if isinstance(node, sympy.DiracDelta):
        return "0.0"
    if node.is_Rational and max(abs(node.p), node.q) < _EXACT_INTEGERS:
        return f"({node.p / node.q!r})"
    if not node.is_number:
        return None
    if node.has(sympy.nan, sympy.zoo):
        return "nan"
    value = complex(node)
    return f"({value!r})" if value.imag else f"({value.real!r})"


def compile_kernel(
    expressions: Sequence[sympy.Basic],
    arguments: Sequence[sympy.Basic],
    functions: Mapping[str, KnownFunction] | None = None,
) -> Kernel:
    """A NumPy function from arrays for `arguments` to a list of values; a constant one stays a scalar."""
    return Program(expressions, arguments).bind(NUMPY, functions or {})

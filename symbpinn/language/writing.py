"""SymPy expressions in the spelling of the language, such that they read back the same."""

import decimal
from collections.abc import Iterator, Sequence
from typing import Any

import sympy
from sympy.core.function import AppliedUndef

from symbpinn.language.functions import BESSEL, BUILTINS, ELEMENTARY, EXTREMES
from symbpinn.language.limits import MAX_DIGITS
from symbpinn.language.scope import spellings
from symbpinn.language.tokens import RESERVED
from symbpinn.model import markers
from symbpinn.model.errors import mistake
from symbpinn.model.problem import Problem

_NORMAL_DERIVATIVE = sympy.Function(".dn")
_NAMES = {
    **{function: name for name, function in {**ELEMENTARY, **BESSEL, **EXTREMES}.items()},
    sympy.exp: "exp",
    sympy.atan2: "atan2",
    sympy.Mod: "mod",
    sympy.Min: "min",
    sympy.Max: "max",
    sympy.DiracDelta: "delta",
    _NORMAL_DERIVATIVE: "dn",
}
# How tightly each form binds; a part that binds more loosely than its position needs goes in brackets.
PLACED, CHOICE, OR, AND, NOT, RELATION, SUM, PRODUCT, POWER, ATOM = range(10)
Text = tuple[str, int]


class Writer:
    """Decides on order and brackets. A subclass changes the look through the public methods."""

    def __init__(self, problem: Problem) -> None:
        self.space = [coordinate.symbol for coordinate in problem.coordinates if coordinate.role == "space"]
        self.fields = {field.name: field.arguments for field in problem.fields}
        self.constants = {entry.name for entry in problem.params} | {entry.name for entry in problem.unknowns}
        self.constants |= {let.partition("=")[0].partition("(")[0].strip() for let in problem.lets}
        records = (
            *problem.regions,
            *problem.outputs,
            *(coordinate.symbol for coordinate in problem.coordinates),
        )
        self.declared = self.constants | self.fields.keys() | {record.name for record in records}

    def __call__(self, node: sympy.Basic, level: int = PLACED) -> str:
        text, binding = self.write(node)
        return text if binding >= level else self.bracket(text)

    def bracket(self, text: str) -> str:
        return f"({text})"

    def name(self, name: str) -> str:
        return name

    def word(self, word: str) -> str:
        """An operator, or a word of the language between two operands."""
        return f" {word} "

    def string(self, text: str) -> str:
        if '"' in text or text.splitlines() not in ([], [text]):
            raise mistake(f"{text!r} cannot be a string in a spec", "leave out double quotes and line breaks")
        return f'"{text}"'

    def digits(self, text: str) -> Text:
        return text, ATOM

    def call(self, name: str, *arguments: sympy.Basic) -> Text:
        return f"{name}({', '.join(map(self, arguments))})", ATOM

    def quotient(self, above: Sequence[Text], below: Sequence[Text]) -> str:
        """Divisors stay apart, since SymPy would multiply out a bracket such as `(2*(a + b))`."""
        texts = [text if binding > PRODUCT else self.bracket(text) for text, binding in (*above, *below)]
        return "/".join(["*".join(texts[: len(above)]), *texts[len(above) :]])

    def power(self, base: sympy.Expr, exponent: sympy.Expr) -> Text:
        if exponent == sympy.S.Half:
            return self.call("sqrt", base)
        return f"{self(base, ATOM)}^{self(exponent, ATOM)}", POWER

    def suffixed(self, name: str, suffix: Sequence[sympy.Symbol]) -> str:
        return f"{name}_{''.join(symbol.name for symbol in suffix)}"

    def derivative(self, node: sympy.Derivative) -> Text:
        text = self(node.expr)
        for symbol, count in node.variable_count:
            text = f"diff({text}, {self(symbol)}{f', {self(count)}' if count != 1 else ''})"
        return text, ATOM

    def normal(self, coordinate: str) -> str:
        return f"dot(normal, [{', '.join(str(int(x.name == coordinate)) for x in self.space)}])"

    def integral(self, integrand: sympy.Expr, over: sympy.Basic | None, place: sympy.Basic | None) -> Text:
        # Brackets keep `integral(f at x = 0)` from reading as an integral over the boundary.
        rest = f", {self(over)}" if over is not None else f" on {self(place)}" if place is not None else ""
        return f"integral({self(integrand, CHOICE)}{rest})", ATOM

    def choice(self, branches: Sequence[tuple[sympy.Expr, sympy.Basic]], otherwise: sympy.Expr) -> Text:
        texts = [f"{self(value, SUM)} if {self(condition)} else " for value, condition in branches]
        return "".join(texts) + self(otherwise, SUM), CHOICE

    def write(self, node: Any) -> Text:
        if node.func in _NAMES:
            return self.call(
                _NAMES[node.func], *(node.args[:1] if node.func == sympy.Heaviside else node.args)
            )
        match node:
            case sympy.Symbol():
                return self._symbol(node.name), ATOM
            case sympy.Add():
                return self._sum(node.args)
            case sympy.Rational() | sympy.Mul():
                return self._product(node)
            case sympy.Pow():
                return self._product(node) if _is_divisor(node) else self.power(*node.args)
            case AppliedUndef():
                return self._applied(node)
            case sympy.Derivative():
                return self._short_derivative(node) or self.derivative(node)
            case sympy.Piecewise() if node.args[-1].cond is sympy.true:
                return self.choice(node.args[:-1], node.args[-1].expr)
            case sympy.logic.boolalg.Boolean():
                return self._condition(node)
        return self._constant(node)

    def _constant(self, node: sympy.Basic) -> Text:
        if node == sympy.pi:
            return self.name("pi"), ATOM
        if node == sympy.E:
            return self.call("exp", sympy.S.One)
        if node == sympy.I:
            return (
                self.power(sympy.S.NegativeOne, sympy.S.Half) if "j" in self.declared else self.digits("1j")
            )
        mend = "end it with (value, True)" if node.is_Piecewise else "use the functions that a spec may use"
        raise mistake(f"the language has no way to say '{node}'", mend)

    def _symbol(self, name: str) -> str:
        prefix, dot, rest = name.partition(".")
        if dot and prefix == "normal":
            return self.normal(rest)
        if dot and prefix == "column":
            is_bare = (
                rest.isidentifier() and rest.isascii() and rest not in RESERVED and rest not in self.constants
            )
            return self.name(rest) if is_bare else self.string(rest)
        return self.name(name.removesuffix("()"))

    def _sum(self, terms: Sequence[sympy.Expr]) -> Text:
        terms = sorted(self._with_normal_derivatives(terms), key=lambda term: not self._is_rate(term))
        if len(terms) == 1:
            return self.write(terms[0])
        first, *rest = sorted((self(term, PRODUCT) for term in terms), key=lambda text: text.startswith("-"))
        signed = (f" - {text[1:]}" if text.startswith("-") else f" + {text}" for text in rest)
        return first + "".join(signed), SUM

    def _is_rate(self, term: sympy.Expr) -> bool:
        derivatives = (factor for factor in sympy.Mul.make_args(term) if factor.is_Derivative)
        return any(set(derivative.variables) - set(self.space) for derivative in derivatives)

    def _with_normal_derivatives(self, terms: Sequence[sympy.Expr]) -> Iterator[sympy.Expr]:
        """The terms, with those that `dn(u)` was lowered to put together again."""
        left = dict.fromkeys(terms)
        normals = [markers.normal(coordinate) for coordinate in self.space]
        for term in terms if len(normals) > 1 else ():
            number, (*factors, slope) = term.as_coeff_Mul()[0], sympy.Mul.make_args(term.as_coeff_Mul()[1])
            if factors == normals[:1] and isinstance(slope, sympy.Derivative) and slope.derivative_count == 1:
                parts = [
                    number * n * sympy.Derivative(slope.expr, x)
                    for n, x in zip(normals, self.space, strict=True)
                ]
                if all(part in left for part in parts):
                    left = {other: None for other in left if other not in parts}
                    yield number * _NORMAL_DERIVATIVE(slope.expr)
        yield from left

    def _product(self, node: sympy.Expr) -> Text:
        number, rest = node.as_coeff_Mul(rational=True)
        factors = sorted(self._with_normal_derivative(sympy.Mul.make_args(rest)), key=_rank)
        above = [self.write(factor) for factor in factors if factor != 1 and not _is_divisor(factor)]
        divisors = [(factor.base, -factor.exp) for factor in factors if _is_divisor(factor)]
        below = [
            self.write(base) if exponent == 1 else self.power(base, exponent) for base, exponent in divisors
        ]
        size = abs(number)
        # 0.5 and 0.1*x read well, and so do x/2 and x/2000.
        is_divisor = above and size.p == 1 and size.q not in range(10, 101) and str(size.q).rstrip("0") != "1"
        digits = None if is_divisor else _decimal(size)
        if not above or not (size == 1 or is_divisor):
            above.insert(0, self.digits(digits or str(size.p)))
        if not digits:
            below.insert(0, self.digits(str(size.q)))
        if len(above) == 1 and not below and number >= 0:
            return above[0]
        return "-" * bool(number < 0) + self.quotient(above, below), PRODUCT

    def _with_normal_derivative(self, factors: Sequence[sympy.Expr]) -> Sequence[sympy.Expr]:
        """On a line, `dn(u)` was lowered to two factors of a product."""
        if len(self.space) == 1 and (normal := markers.normal(self.space[0])) in factors:
            for slope in factors:
                if isinstance(slope, sympy.Derivative) and slope.variables == tuple(self.space):
                    return [*(f for f in factors if f not in (normal, slope)), _NORMAL_DERIVATIVE(slope.expr)]
        return factors

    def _applied(self, node: Any) -> Text:
        if node.func == markers.NOISE:
            return self.call("noise", *node.args[: 2 if node.args[1] else 1])
        if node.func == markers.INTEGRAL:
            return self.integral(node.args[0], (*node.args[1:], None)[0], None)
        if node.func == markers.INTEGRAL_ON:
            return self.integral(node.args[0], None, node.args[1].args[0].cond)
        if node.func == markers.AT:
            return self._at(node.args[0], markers.fixed_by(node))
        if self._is_field(node):
            return self.name(node.name), ATOM
        return self.name(node.name) + self.bracket(", ".join(map(self, node.args))), ATOM

    def _at(self, inner: sympy.Expr, fixed: dict[sympy.Symbol, sympy.Expr]) -> Text:
        if self._is_field(inner) and inner.name not in BUILTINS and fixed.keys() <= set(inner.args):
            point = ", ".join(self(fixed.get(argument, argument)) for argument in inner.args)
            return self.name(inner.name) + self.bracket(point), ATOM
        place = self.word("and").join(f"{self(x)} = {self(value, SUM)}" for x, value in fixed.items())
        return self(inner, CHOICE) + self.word("at") + place, PLACED

    def _is_field(self, node: sympy.Expr) -> bool:
        return isinstance(node, AppliedUndef) and self.fields.get(node.name) == node.args

    def _short_derivative(self, node: sympy.Derivative) -> Text | None:
        field, way = node.expr, node.variables
        if not self._is_field(field):
            return None
        if set(way) == set(field.args) and len(field.args) == 1:
            return self.name(field.name) + "'" * len(way), POWER
        way = tuple(x for x in field.args for variable in way if variable == x)
        suffix = "".join(symbol.name for symbol in way)
        if (
            len(way) == node.derivative_count
            and spellings(suffix, list(field.args)) == [way]
            and "_" not in suffix
        ):
            return self.suffixed(field.name, way), ATOM
        return None

    def _varies(self, node: sympy.Expr) -> bool:
        return any(symbol.name not in self.constants for symbol in node.free_symbols)

    def _condition(self, node: Any) -> Text:
        if isinstance(node, sympy.Ne):
            return self.word("not").lstrip() + self(sympy.Eq(*node.args, evaluate=False)), NOT
        if node.is_Relational:
            if not isinstance(node, sympy.Eq) and self._varies(node.rhs) and not self._varies(node.lhs):
                node = node.reversed
            sign = self.word(node.rel_op.replace("==", "="))
            return self(node.lhs, SUM) + sign + self(node.rhs, SUM), RELATION
        if isinstance(node, sympy.ITE):
            test, then, otherwise = node.args
            return self.write((test & then) | (~test & otherwise))
        if isinstance(node, sympy.Not):
            return self.word("not").lstrip() + self(node.args[0], NOT), NOT
        if isinstance(node, sympy.And | sympy.Or):
            word, level = ("and", AND) if isinstance(node, sympy.And) else ("or", OR)
            # What pins a place down comes first.
            parts = sorted(node.args, key=lambda part: not isinstance(part, sympy.Symbol | sympy.Eq))
            return self.word(word).join(self(part, level + 1) for part in parts), level
        return self._constant(node)


def _is_divisor(factor: sympy.Expr) -> bool:
    return bool(factor.is_Pow and factor.exp.is_Rational and factor.exp < 0)


def _rank(factor: sympy.Expr) -> tuple[bool, bool, bool, bool]:
    """Numbers come first in a product, then coefficients, then fields, then brackets, then derivatives."""
    base = factor.base if factor.is_Pow else factor
    return (
        base.is_Derivative or base.func == _NORMAL_DERIVATIVE,
        base.is_Add,
        not base.is_Atom,
        not base.is_number,
    )


def _decimal(size: sympy.Rational) -> str | None:
    """The exact decimal form, if there is one."""
    places = size.q.bit_length()
    digits, remainder = divmod(size.p * 10**places, size.q)
    if remainder:
        return None
    value = decimal.Decimal(f"{digits}e-{places}").normalize(decimal.Context(prec=decimal.MAX_PREC))
    plain, short = f"{value:f}", f"{value:e}".replace("e+", "e")
    text = short if len(short) < len(plain) and not -4 < value.adjusted() < 5 else plain
    return text if len(text) <= MAX_DIGITS else None

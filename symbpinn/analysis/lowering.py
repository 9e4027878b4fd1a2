"""Expressions of a problem as those of a system: numbers for params, real parts, named `noise`."""

import math
from typing import Any

import sympy

from symbpinn.analysis.angles import without_angles
from symbpinn.analysis.complex_parts import Pair, Splitter
from symbpinn.model import markers
from symbpinn.model.errors import located, mistake
from symbpinn.model.problem import Problem

# A higher power of a number is rounded, since its exact digits could fill the memory.
_MOST_EXACT_POWER = 16


class Lowering:
    def __init__(self, problem: Problem) -> None:
        self.noises: dict[str, tuple[float, int]] = {}
        """The correlation length and the seed of each `noise` met so far."""
        self._values: dict[sympy.Basic, sympy.Basic] = {}
        self._split = Splitter({field.name for field in problem.fields if field.complex})
        for param in problem.params:
            with located(param):
                symbols = (markers.symbol(param.name, is_complex) for is_complex in (False, True))
                self._values |= dict.fromkeys(symbols, self.with_numbers(param.value))

    def with_numbers(self, expression: Any) -> Any:
        try:
            expression = without_angles(self._substitute(sympy.S(expression)))
        except (TypeError, ValueError, ArithmeticError) as error:
            # SymPy refuses to build a comparison, a `min` or a `mod` from values that make no sense in it.
            raise mistake(
                f"this has no finite real value with these params ({error})", "check the params"
            ) from None
        return expression.xreplace({call: self._noise(call) for call in expression.atoms(markers.NOISE)})

    def parts(self, expression: sympy.Basic) -> Pair:
        return self._split(self.with_numbers(expression))

    def real(self, expression: sympy.Basic, what: str) -> Any:
        real, imaginary = self.parts(expression)
        if imaginary != 0:
            raise mistake(f"{what} must be real, but it is complex", "take its abs, re or im")
        return real

    def number(self, expression: sympy.Basic, what: str) -> float:
        value = self.with_numbers(expression)
        if not value.is_number:
            names = ", ".join(sorted(map(str, value.free_symbols)))
            raise mistake(f"{what} must be a known number, but it depends on {names}", "use a param there")
        if not value.evalf().is_extended_real or not math.isfinite(float(value)):
            raise mistake(f"{what} is not a finite real number", "check the params that it uses")
        return float(value)

    def _substitute(self, node: Any) -> Any:
        if node not in self._values and node.args:
            arguments = tuple(map(self._substitute, node.args))
            if (
                node.is_Pow
                and all(each.is_comparable for each in arguments)
                and abs(arguments[1]) > _MOST_EXACT_POWER
            ):
                self._values[node] = sympy.Float(math.pow(*map(float, arguments)))
            else:
                self._values[node] = node if arguments == node.args else node.func(*arguments)
        return self._values.get(node, node)

    def _noise(self, call: sympy.Expr) -> sympy.Expr:
        length = self.number(call.args[0], "the correlation length of noise")
        seed = self.number(call.args[1], "the seed of noise")
        if length <= 0 or seed % 1:
            raise mistake("noise needs a positive correlation length and a whole seed", "write noise(0.1, 7)")
        name = f".noise({length!r}, {seed:.0f})"
        self.noises[name] = length, int(seed)
        return markers.function(name)(*call.args[2:])

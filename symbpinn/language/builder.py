"""Problems from SymPy objects. Each call writes a statement, so the parser's rules and messages apply."""

import numbers
import os
from collections.abc import Mapping
from typing import Any, Self

import sympy
from sympy.core.function import AppliedUndef

from symbpinn.language.foreign import ForeignWriter, to_sympy
from symbpinn.language.reading import parse
from symbpinn.language.spec import Spec
from symbpinn.language.writing import CHOICE, SUM
from symbpinn.model import markers
from symbpinn.model.errors import mistake
from symbpinn.model.problem import Shape


class Builder:
    """States a problem with plain SymPy objects. Every method is the statement of the same name.

    >>> t, k = sympy.symbols("t k")
    >>> y = sympy.Function("y")(t)
    >>> decay = Builder().time(t, 0, 5).field(y).param(k, 0.5)
    >>> problem = decay.equation(y.diff(t), -k * y).equation(y.subs(t, 0), 1).build()
    """

    def __init__(self, name: str = "problem") -> None:
        self._name = name
        self._write = ForeignWriter()
        self._space: list[str] = []
        self._lines: list[str] = []
        self._sheets: dict[str, Any] = {}

    def space(self, symbol: sympy.Symbol, lower: Any, upper: Any, shape: Shape = "straight") -> Self:
        """A space coordinate. `shape` may be "periodic", "cylindrical" or "spherical"."""
        modifier = "" if shape == "straight" else f" {self._write.name(shape)}"
        self._space.append(self._coordinate(symbol, lower, upper) + modifier)
        return self

    def time(self, symbol: sympy.Symbol, start: Any, end: Any) -> Self:
        return self._add(f"time {self._coordinate(symbol, start, end)}")

    def vary(self, symbol: sympy.Symbol, lower: Any, upper: Any) -> Self:
        """A parameter over whose whole range the problem is solved."""
        return self._add(f"vary {self._coordinate(symbol, lower, upper)}")

    def field(self, *functions: sympy.Expr, complex: bool = False) -> Self:
        """Functions to solve for, each applied to its coordinates, as in `Function("u")(x, t)`."""
        for function in functions:
            self._add(f"field {self._head(function)}" + " complex" * complex)
        return self

    def param(self, symbol: sympy.Symbol, value: Any) -> Self:
        return self._define("param", symbol, value)

    def let(self, name: sympy.Expr | str, value: Any) -> Self:
        """A name for an expression, which results can then be asked for; applied to symbols, a function."""
        return self._define("let", name, value)

    def region(self, name: sympy.Symbol | str, condition: Any) -> Self:
        return self._define("region", name, condition)

    def domain(self, condition: Any) -> Self:
        return self._add(f"domain {self._write(condition)}")

    def equation(self, left: Any, right: Any = 0, *, at: Any = None) -> Self:
        """`left = right`, or a `sympy.Eq`. A place `at`, or a fixed argument, makes it a condition.

        A place is a formula such as `Eq(x, 0) & (y < 1)`, or a point such as `{x: 0, y: 1}`.
        """
        if isinstance(left, sympy.Eq):
            left, right = left.lhs, left.rhs + right
        if isinstance(at, Mapping):
            at = sympy.And(
                *(sympy.Eq(symbol, to_sympy(value), evaluate=False) for symbol, value in at.items())
            )
        place = "" if at is None else f" at {self._write(at)}"
        return self._add(f"{self._write(left, SUM)} = {self._write(right, SUM)}{place}")

    def exact(self, field: sympy.Expr, value: Any) -> Self:
        return self._define("exact", field, value)

    def output(self, name: sympy.Symbol | str, value: Any) -> Self:
        return self._define("output", name, value)

    def unknown(self, name: sympy.Expr, guess: Any = None, bounds: tuple[Any, Any] | None = None) -> Self:
        """A constant to be found from data or, applied to coordinates or fields, a function."""
        start = "" if guess is None else f" = {self._write(guess, CHOICE)}"
        limits = "" if bounds is None else f" in [{', '.join(self._write(end, CHOICE) for end in bounds)}]"
        return self._add(f"unknown {self._head(name)}{start}{limits}")

    def data(
        self, source: Any, mapping: Mapping[Any, Any] | None = None, sigma: Mapping[Any, Any] | None = None
    ) -> Self:
        """Measurements from a path, a data frame or a dict of arrays.

        `mapping` takes coordinates and expressions of the model to headers, or to expressions of
        `operators.column`. `sigma` takes some of the same keys to their standard deviations.
        """
        if loose := (sigma or {}).keys() - (mapping or {}).keys():
            raise mistake(
                f"'{loose.pop()}' has a standard deviation, but is not in the mapping", "map it to a column"
            )
        links = [
            f"{self._write(target, CHOICE)} = {self._columns(value)}"
            + (f" +/- {self._columns(sigma[target])}" if sigma and target in sigma else "")
            for target, value in (mapping or {}).items()
        ]
        return self._add(f"data {self._source(source, links)}")

    def table(self, function: sympy.Expr, source: Any, mapping: Mapping[Any, Any] | None = None) -> Self:
        """A known function, such as `Function("F")(t)`, from a source and a mapping like those of `data`."""
        links = [
            f"{self._write.name(to_sympy(target).name)} = {self._columns(value)}"
            for target, value in (mapping or {}).items()
        ]
        return self._add(f"table {self._head(function)} from {self._source(source, links)}")

    def set(self, name: str, value: float | str | bool) -> Self:
        """A setting, such as "tol" or "pinn.width"."""
        if isinstance(value, list | tuple):
            value = ",".join(map(str, value))
        if isinstance(value, bool):
            text = str(value).lower()
        elif isinstance(value, numbers.Real | sympy.Expr):
            text = self._write(value)
        else:
            text = self._write.string(str(value))
        return self._add(f"set {'.'.join(map(self._write.name, name.split('.')))} = {text}")

    def build(self) -> Spec:
        """The problem, or a `SpecError` that shows the statements at fault."""
        space = [f"space {', '.join(self._space)}"] if self._space else []
        return parse("\n".join([*space, *self._lines]), source=self._name, sheets=self._sheets)

    def _add(self, line: str) -> Self:
        self._lines.append(line)
        return self

    def _coordinate(self, symbol: sympy.Symbol, lower: Any, upper: Any) -> str:
        name, ends = self._head(symbol), (self._write(lower, CHOICE), self._write(upper, CHOICE))
        self._write.ranges[name] = ends
        return f"{name} in [{', '.join(ends)}]"

    def _define(self, keyword: str, name: Any, value: Any) -> Self:
        return self._add(f"{keyword} {self._head(name)} = {self._write(value)}")

    def _head(self, name: Any) -> str:
        """A name that is being declared, with its arguments."""
        node = sympy.Symbol(name) if isinstance(name, str) else to_sympy(name)
        if not all(isinstance(part, sympy.Symbol | AppliedUndef) for part in (node, *node.args)):
            raise mistake(f"'{node}' cannot be declared", "give a Symbol, or a Function applied to symbols")
        arguments = tuple(self._write.name(argument.name) for argument in node.args)
        self._write.arguments[node.name] = arguments
        self._write.declared.add(node.name)
        return self._write.name(node.name) + (f"({', '.join(arguments)})" if arguments else "")

    def _columns(self, value: Any) -> str:
        return self._write(markers.column(value) if isinstance(value, str) else value, CHOICE)

    def _source(self, source: Any, links: list[str]) -> str:
        if isinstance(source, str | os.PathLike):
            path = os.fspath(source)
        else:
            path = f"arrays {len(self._sheets) + 1}"
            self._sheets[path] = source
        return self._write.string(path) + (f": {', '.join(links)}" if links else "")

"""Text that is read against a finished problem: new values for its params, and expressions to evaluate."""

import math
import numbers
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import sympy

from symbpinn.language.declarations import declare
from symbpinn.language.expressions import Lowering
from symbpinn.language.printing import to_text
from symbpinn.language.reading import lower
from symbpinn.language.syntax import read_expression, read_statements
from symbpinn.language.tokens import plain_name
from symbpinn.language.tree import Node
from symbpinn.model.errors import Mistakes, mistake
from symbpinn.model.problem import Problem
from symbpinn.model.wording import suggest

Kind = TypeVar("Kind", bound=Problem)


def parse_expression(problem: Problem, text: str) -> sympy.Expr:
    """Any scalar expression that an `output` may hold, except that it may leave coordinates free."""
    mistakes = Mistakes()
    scope = declare(_statements(replace(problem, statements=()), mistakes), mistakes)
    mistakes.report()
    return Lowering(scope, "output").scalar(read_expression(text, "<expression>"))


def with_params(problem: Kind, values: Mapping[str, Any]) -> Kind:
    """The problem with these params replaced by numbers, or by expressions given as text."""
    if not values:
        return problem
    mistakes = Mistakes()
    statements = _statements(problem, mistakes)
    items = {
        item.children[0].text: item for each in statements if each.type == "param" for item in each.children
    }
    for name, value in values.items():
        if (item := items.get(plain_name(name))) is None:
            mend = suggest(name, items, f"the params are: {', '.join(items) or 'none'}")
            raise mistake(f"the spec has no param '{name}'", mend)
        item.children[2] = read_expression(_as_text(name, value), f"<value of {name}>")
    # All of it is lowered again, since a param may have become unfit for a place where it is used.
    changed = lower(statements, Path(), {data.path: data.sheet for data in problem.data}, mistakes)
    if newly_complex := _complex_symbols(changed) - _complex_symbols(problem):
        raise mistake(
            f"'{min(newly_complex)}' is real in the spec, so it cannot become complex",
            "give it a complex value there",
        )
    spans = {param.name: param.span for param in problem.params}
    return replace(problem, params=tuple(replace(param, span=spans[param.name]) for param in changed.params))


def _as_text(name: str, value: Any) -> str:
    is_float = isinstance(value, numbers.Real) and not isinstance(value, numbers.Rational)
    if value is None or isinstance(value, bool) or np.ndim(value) or (is_float and not math.isfinite(value)):
        raise mistake(
            f"the param '{name}' cannot be {value!r:.60}", "give one finite number; 'sweep' takes lists"
        )
    return repr(float(value)) if is_float else str(value)


def _statements(problem: Problem, mistakes: Mistakes) -> list[Node]:
    return read_statements(to_text(problem), f"<{problem.name}, as understood>", mistakes)


def _complex_symbols(problem: Problem) -> set[str]:
    used = sympy.Tuple(
        *(s.residual for s in problem.statements), *(output.value for output in problem.outputs)
    )
    params = {param.name for param in problem.params}
    return params & {symbol.name for symbol in used.free_symbols if not symbol.is_real}

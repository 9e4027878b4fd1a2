"""What the user probably meant by a name that is not declared."""

import re
import unicodedata
from collections.abc import Collection

import sympy

from symbpinn.language.functions import BUILTINS
from symbpinn.language.scope import Scope, spellings
from symbpinn.language.tree import Word
from symbpinn.model.errors import SpecError, mistake
from symbpinn.model.wording import nearest

_OTHER_FUNCTIONS = {
    **{f"arc{name}": f"a{name}(x)" for name in ("sin", "cos", "tan")},
    **dict.fromkeys(("laplacian", "lap", "del2", "Δ", "nabla2"), "laplace(u)"),
    **dict.fromkeys(("heaviside", "h", "theta"), "step(x)"),
    **dict.fromkeys(("dirac", "diracdelta", "δ"), "delta(x - 0.5)"),
    **dict.fromkeys(("d", "derivative", "dt", "dx"), "diff(u, x)"),
    **dict.fromkeys(("int", "integrate", "sum", "mean"), "integral(f)"),
    **dict.fromkeys(("where", "ifelse", "piecewise"), "(a if condition else b)"),
    **dict.fromkeys(("rand", "random", "randn"), "noise(length)"),
    "pow": "a^b",
    "cot": "1/tan(x)",
    "sec": "1/cos(x)",
    "csc": "1/sin(x)",
    "coth": "1/tanh(x)",
    "log2": "log(x)/log(2)",
    "norm": "sqrt(dot(V, V))",
    "cbrt": "x^(1/3)",
    "asinh": "log(x + sqrt(x^2 + 1))",
    "acosh": "log(x + sqrt(x^2 - 1))",
    "atanh": "log((1 + x)/(1 - x))/2",
}
_OTHER_CONSTANTS = {
    "e": "write exp(x) for e^x",
    **dict.fromkeys(("i", "j"), "the imaginary unit is 1j"),
    **dict.fromkeys(("Pi", "PI"), "write pi"),
    **dict.fromkeys(("inf", "Inf", "infinity", "oo"), "give a finite range that is wide enough"),
}


def unknown_name(
    scope: Scope, word: Word, arguments: Collection[str] = (), called: bool = False
) -> SpecError:
    """`arguments` are those of the `let` function that `word` stands in."""
    mend = _derivative_meant(scope, word.text, arguments) or _other_meant(scope, word.text, called)
    return mistake(f"unknown {'function' if called else 'name'} '{word.text}'", mend, word.span)


def _derivative_meant(scope: Scope, name: str, arguments: Collection[str]) -> str:
    if len(readings := list(scope.readings(name))) > 1:
        ways = [f"{entry.name} by {' then '.join(map(str, way))}" for entry, way in readings[:2]]
        return f"as a derivative it could be {ways[0]}, or {ways[1]}; write it with diff"
    base, _, suffix = name.rpartition("_")
    if base in arguments:
        return f"the arguments of a function take no suffix; write diff({base}, {suffix[:1]})"
    if scope.kind(base) == "field" and suffix == "n":
        return f"the derivative along the normal is dn({base})"
    if name[0] == "Δ" and scope.kind(name[1:]) == "field":
        return f"write laplace({name[1:]})"
    if scope.kind(base) in ("field", "unknown function") and scope.entries[base].value is not None:
        applied = scope.entries[base].value
        return (
            f"'{suffix}' does not spell coordinates of {applied}; declare the coordinate, or '{name}' itself"
        )
    if (scope.kind(base) in ("let", "table") or any(scope.readings(base))) and suffix:
        return f"only a field takes a suffix; write diff({base}, {suffix[0]})"
    for entry in scope.of_kind("field"):
        if re.fullmatch(
            rf"d\d?{entry.name}(_?d\w+)?|{entry.name}_?d?dot|{entry.name}[\u0307\u0308]",
            unicodedata.normalize("NFD", name),
        ):
            return f"write a derivative as {_derivative_spelling(scope, entry.name)}"
        if name.startswith(entry.name) and any(
            scope.readings(spelt := f"{entry.name}_{name[len(entry.name) :]}")
        ):
            return f"a derivative is written {spelt}, and a product needs its '*'"
    if name in ("d", *(f"d{coordinate}" for coordinate in scope.coordinates)):
        return f"write a derivative as {_derivative_spelling(scope, 'u')}"
    return ""


def _derivative_spelling(scope: Scope, name: str) -> str:
    last = scope.coordinates[-1] if scope.coordinates else "t"
    return (f"{name}', " if len(scope.coordinates) == 1 else "") + f"{name}_{last} or diff({name}, {last})"


def _other_meant(scope: Scope, name: str, called: bool) -> str:
    if name in BUILTINS:
        return f"call it, as in {name}({BUILTINS[name].usage}), or declare: param {name} = ..."
    if name in _OTHER_CONSTANTS and not called:
        return f"{_OTHER_CONSTANTS[name]}, or declare: param {name} = ..."
    if called and (spelling := _OTHER_FUNCTIONS.get(name) or _OTHER_FUNCTIONS.get(name.casefold())):
        return f"write {spelling}, or define it: let {name}(s) = ..."
    names = [*scope.entries, "pi", *(BUILTINS if called else ())]
    if not (near := nearest(name, names)) or len(near) < len(name):
        for factors in spellings(name, [sympy.Symbol(known) for known in names if known in name])[:1]:
            return f"a product needs its '*': write {'*'.join(map(str, factors))}"
    if scope.kind(field := name.removesuffix("0").removesuffix("_")) == "field":
        condition = f"{field} = ... at {scope.time or 'x'} = 0"
        return f"declare it with 'param {name} = ...'; a condition is written '{condition}'"
    if near:
        entry = scope.entries.get(near)
        where = f", {entry.origin}" if entry else ""
        return f"did you mean '{near}'{where}?"
    if called:
        return f"define it with 'let {name}(s) = ...', or declare it with 'field {name}'"
    return (
        f"declare it, as in 'param {name} = 1' for a constant, 'let {name} = ...' for a formula, "
        f"or 'field {name}' for a function to solve for"
    )

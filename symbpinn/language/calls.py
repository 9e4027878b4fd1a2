"""Lowering of `name(arguments)`, which means something different for each kind of name."""

from typing import TYPE_CHECKING

import sympy

from symbpinn.language import places
from symbpinn.language.functions import BUILTINS, EXTREMES
from symbpinn.language.scope import DESCRIPTIONS, Entry, Scope, Value
from symbpinn.language.tree import Node, Tree, Word, written
from symbpinn.model.errors import Diagnostic, SpecError, located, mistake

if TYPE_CHECKING:
    from symbpinn.language.expressions import Lowering

_COUNT_HINTS = {
    "log": "; for another base, divide by log(base)",
    "min": "; the least value of a field is minimum(f)",
    "max": "; the greatest value of a field is maximum(f)",
    "minimum": "; the lesser of two values is min(a, b)",
    "maximum": "; the greater of two values is max(a, b)",
    "integral": "; it covers the whole range, so for a part write integral(f if x < 1 else 0, x)",
}


def lower_call(lowering: "Lowering", callee: Tree, arguments: list[Tree]) -> Value:
    word = callee.end(0) if isinstance(callee, Node) else callee
    is_primed = isinstance(callee, Node)
    if not is_primed and word.text in BUILTINS:
        return _builtin(lowering, word, arguments)
    if word.text in lowering.bound:
        raise _not_a_function(word, "a value", arguments)
    entry, suffix = lowering.named(word, called=True)
    if entry.kind == "function" and not is_primed:
        _check_count(word, arguments, [formal.text for formal in entry.signature])
        return _expand(lowering, entry, [lowering.value(tree) for tree in arguments])
    if entry.kind not in ("field", "unknown function", "table"):
        raise _not_a_function(word, DESCRIPTIONS[entry.kind], arguments)
    formals = entry.meaning.args
    _check_count(word, arguments, [formal.name for formal in formals])
    actuals = [lowering.scalar(tree) for tree in arguments]
    is_plain = not is_primed and not suffix
    fixed = {}
    for formal, actual, tree in zip(formals, actuals, arguments, strict=True):
        takes_anything = is_plain and (entry.kind == "table" or not formal.is_Symbol)
        if actual != formal and not takes_anything:
            with located(tree):
                _check_argument(lowering, entry, formal, actual, tree)
            fixed[formal] = actual
    if is_plain and entry.kind != "field":
        return entry.meaning.func(*actuals)
    return _point_value(lowering, entry, lowering.scalar(callee), fixed)


def check_bare_use(entry: Entry, lowering: "Lowering") -> None:
    """Refuse a name that has no value by itself."""
    name = entry.name
    if entry.kind == "region":
        raise mistake(f"'{name}' is a region, where a value is needed", f"write (1 if {name} else 0)")
    if entry.kind == "output" and lowering.use != "output":
        raise mistake(
            f"'{name}' is an output, which only other outputs can use", "name the expression with 'let'"
        )
    formals = [word.text for word in entry.signature]
    if entry.kind == "function" or (entry.kind == "table" and not all(map(lowering.scope.kind, formals))):
        raise mistake(
            f"'{name}' is a function and needs its arguments", f"write {name}({', '.join(formals)})"
        )


def is_of_fields(node: sympy.Expr, scope: Scope) -> bool:
    """Whether `node` is a function such as `f(u)`, whose prime would not say what it differentiates by."""
    return isinstance(node, sympy.core.function.AppliedUndef) and any(map(scope.is_field, node.args))


def _builtin(lowering: "Lowering", word: Word, arguments: list[Tree]) -> Value:
    name, builtin = word.text, BUILTINS[word.text]
    could_be_field = lowering.scope.kind(name) == "field" and lowering.use == "condition"
    if could_be_field and any(lowering.scalar(argument).is_number for argument in arguments):
        mend = f"write the condition with 'at', as in: {name} = 1 at t = 0"
        raise mistake(f"a call of '{name}' means the built-in function, not your field", mend)
    if not builtin.least <= len(arguments) <= builtin.most:
        mend = f"write {name}({builtin.usage}){_COUNT_HINTS.get(name, '')}"
        raise mistake(f"'{name}' cannot take {_count(len(arguments))}", mend)
    if name in EXTREMES and lowering.use != "output":
        raise mistake(f"'{name}' is for an 'output' only", "compare values with min(a, b) or max(a, b)")
    first = arguments[0]
    if name in EXTREMES:
        fixed = {x: value for x, value in lowering.fixed.items() if x in lowering.scope.coordinates}
        return builtin.build(lowering.scope, places.at(lowering.scalar(first), fixed, lowering.scope))
    if (
        name == "integral"
        and len(arguments) == 1
        and isinstance(first, Node)
        and first.type == "placed"
        and lowering.use == "output"
    ):
        integrand, place = first.children
        return places.integrate_on(lowering.scalar(integrand), lowering.condition(place), lowering.scope)
    return builtin.build(
        lowering.scope, *map(lowering.vector if builtin.vectors else lowering.scalar, arguments)
    )


def _expand(lowering: "Lowering", entry: Entry, arguments: list[Value]) -> Value:
    """A mistake in the body may be the fault of these arguments, so it is shown at the call."""
    try:
        return lowering.expand(entry, arguments)
    except SpecError as error:
        inside = f" (in '{entry.name}', defined on line {entry.word.span.line})"
        causes = [Diagnostic(d.cause.partition(" (in '")[0] + inside, d.mend) for d in error.diagnostics]
        raise SpecError(*causes) from None


def _check_argument(
    lowering: "Lowering", entry: Entry, formal: sympy.Expr, actual: sympy.Expr, tree: Tree
) -> None:
    scope, name, text = lowering.scope, entry.name, written(tree)
    if actual.has(sympy.I):
        raise mistake(f"'{text}' is not real, so it is no value of '{formal.name}'", "give a real number")
    if actual in scope.coordinates:
        order = ", ".join(argument.name for argument in entry.meaning.args)
        mend = f"write the arguments as {name}({order}), or declare another order in the 'field' statement"
        raise mistake(f"'{text}' stands in the position of '{formal.name}'", mend)
    is_shift = lowering.reads_solution and places.is_shift(formal, actual, scope)
    if (free := scope.free_coordinates(actual)) and not is_shift:
        mend = f"a product needs its '*': write {name}*({text})"
        if formal in free and not any(map(scope.is_field, sympy.preorder_traversal(actual))):
            mend = f"delays are not supported, except in what is observed or reported; {mend}"
        raise mistake(
            f"an argument of '{name}' is its own coordinate '{formal.name}' or a constant, not '{text}'", mend
        )
    if formal in scope.space and scope.space_statements > 1 and not entry.signature:
        mend = f"spell it out: field {entry.meaning}"
        raise mistake(
            f"with several 'space' statements, the order of the arguments of '{name}' is open", mend
        )


def _point_value(
    lowering: "Lowering", entry: Entry, function: sympy.Expr, fixed: dict[sympy.Symbol, sympy.Expr]
) -> sympy.Expr:
    if not fixed or lowering.use == "placed":
        return function
    if lowering.use == "plain":
        mend = "point values belong in conditions, in outputs and on the left side of a mapping"
        raise mistake(f"the value of '{entry.name}' at a point cannot stand here", mend)
    return places.at(function, fixed, lowering.scope)


def _check_count(word: Word, arguments: list[Tree], formals: list[str]) -> None:
    if len(arguments) != len(formals):
        mend = f"write {word.text}({', '.join(formals)})"
        if len(arguments) == 1 and arguments[0].type == "sum":
            mend += f", or {word.text}*({written(arguments[0])}) for a product"
        raise mistake(f"'{word.text}' takes {_count(len(formals))}, not {len(arguments)}", mend)


def _count(arguments: int) -> str:
    return "1 argument" if arguments == 1 else f"{arguments} arguments"


def _not_a_function(word: Word, kind: str, arguments: list[Tree]) -> SpecError:
    if kind == DESCRIPTIONS["function"]:
        return mistake(f"'{word.text}' is {kind}, which takes no prime", f"write diff({word.text}(x), x)")
    mend = f"write '{word.text}' alone"
    if kind == DESCRIPTIONS["let"]:
        mend += f", or define it as a function: let {word.text}(s) = ..."
    if len(arguments) == 1:
        product = f"a product needs its '*': write {word.text}*({written(arguments[0])})"
        mend = f"{mend}; {product}" if kind == DESCRIPTIONS["let"] else product
    return mistake(f"'{word.text}' is {kind}, not a function", mend)

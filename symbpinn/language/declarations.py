"""Entering the declared names into the scope, and working out what each stands for."""

import graphlib

import sympy

from symbpinn.language import arithmetic, places
from symbpinn.language.expressions import Lowering
from symbpinn.language.functions import BUILTINS
from symbpinn.language.limits import MAX_DIMENSIONS
from symbpinn.language.scope import DESCRIPTIONS, Entry, Scope, Value
from symbpinn.language.suggestions import unknown_name
from symbpinn.language.tree import Node, Word, operands, walk
from symbpinn.model import markers
from symbpinn.model.errors import Mistakes, SpecError, mistake
from symbpinn.model.problem import RADIAL_POWERS, Shape
from symbpinn.model.wording import suggest

_DECLARING = ("space", "time", "vary", "field", "param", "let", "region", "output", "unknown", "table")
_WITH_ARGUMENTS = {"let": "function", "unknown": "unknown function"}
_SHAPES: tuple[Shape, ...] = ("periodic", "cylindrical", "spherical")
_ANGLES = ("theta", "phi", "varphi", "psi", "θ", "φ", "ψ", "angle", "azimuth")


def declare(statements: list[Node], mistakes: Mistakes) -> Scope:
    scope = Scope(space_statements=sum(statement.type == "space" for statement in statements))
    for statement in statements:
        if statement.type in _DECLARING:
            with mistakes.within(statement):
                _check_shared_modifier(statement)
            for item in statement.children:
                with mistakes.within(item.children[0]):
                    _enter(scope, statement.type, item)
    for entry in scope.of_kind("space"):
        with mistakes.within(entry.item):
            _check_radial(scope, entry)
    for entry in [*scope.of_kind("field"), *scope.of_kind("unknown function", "table")]:
        with mistakes.within(entry.item):
            entry.value = _applied(scope, entry)
    for entry in scope.entries.values():
        with mistakes.within(entry.word):
            _check_not_derivative(scope, entry)
    for entry in _definitions_in_order(scope, mistakes):
        with mistakes.within(entry.item):
            entry.value = _define(scope, entry)
    return scope


def _enter(scope: Scope, keyword: str, item: Node) -> None:
    word = item.children[0]
    entry = Entry(keyword, word, item)
    if entry.signature:
        entry.kind = _WITH_ARGUMENTS.get(keyword, keyword)
    if earlier := scope.entries.get(word.text):
        mend = "rename or remove one of them"
        if keyword == "output" and earlier.kind in ("space", "time"):
            mend += "; after 'at', coordinates are joined with 'and'"
        raise mistake(f"'{word.text}' is already {earlier.origin}", mend)
    scope.entries[word.text] = entry
    if entry.kind in ("space", "time", "vary", "unknown"):
        entry.value = markers.symbol(word.text)
    if entry.kind in ("space", "time", "vary"):
        _enter_coordinate(scope, entry)
    if entry.kind in ("function", "unknown function", "table") and word.text in BUILTINS:
        raise mistake(
            f"'{word.text}' is a built-in function, so a call could not mean yours", "choose another name"
        )


def _enter_coordinate(scope: Scope, entry: Entry) -> None:
    modifier = entry.modifier
    if entry.kind != "vary":
        scope.roles[entry.value] = entry.kind
    if entry.kind == "space":
        scope.space[entry.value] = next(
            (each for each in _SHAPES if modifier and modifier.text == each), "straight"
        )
        if len(scope.space) > MAX_DIMENSIONS:
            raise mistake(f"a spec is limited to {MAX_DIMENSIONS} space coordinates", "use fewer")
    elif entry.kind == "time":
        if scope.time:
            raise mistake(
                f"a spec has at most one time, and '{scope.time}' is it", "declare this one with 'space'"
            )
        scope.time = entry.value
    if modifier and entry.kind != "space":
        raise mistake(
            f"'{entry.kind}' takes nothing after its range", "remove it, or add a comma", modifier.span
        )
    if modifier and modifier.text not in _SHAPES:
        mend = suggest(
            modifier.text, _SHAPES, "a range may be followed by periodic, cylindrical or spherical"
        )
        raise mistake(f"unexpected '{modifier.text}'", mend, modifier.span)


def _check_shared_modifier(statement: Node) -> None:
    """In `unknown a, b in [0, 5]` and `field u, v complex`, the last part might be meant for both names."""
    if statement.type not in ("unknown", "field"):
        return
    for bare, item in zip(statement.children, statement.children[1:], strict=False):
        if not any(bare.children[2:]) and any(item.children[2:]):
            first, second = bare.children[0].text, item.children[0].text
            part = "'complex'" if statement.type == "field" else "the guess or range"
            raise mistake(
                f"{part} could be for '{second}' alone, or for '{first}' too",
                f"repeat it for '{first}', or give '{first}' its own '{statement.type}' statement",
                bare.span,
            )


def _check_radial(scope: Scope, entry: Entry) -> None:
    shape = scope.space[entry.value]
    others = [symbol for symbol in scope.space if symbol != entry.value]
    if shape == "spherical" and others:
        raise mistake(
            "a spherical coordinate stands alone", "with more coordinates, write the operator out with diff"
        )
    if shape == "cylindrical" and (
        len(others) > 1 or any(scope.space[other] in RADIAL_POWERS for other in others)
    ):
        raise mistake(
            "a cylindrical coordinate may be joined by one axial length only",
            "write the operator out with diff",
        )
    if shape == "cylindrical" and others and others[0].name.casefold() in _ANGLES:
        raise mistake(
            f"beside a cylindrical radius, '{others[0]}' is an axial length, yet it is named like an angle",
            "rename a length; for polar coordinates, drop 'cylindrical' and write the operator out",
        )


def _applied(scope: Scope, entry: Entry) -> sympy.Expr:
    """A field, unknown function or table, applied to its own arguments."""
    _check_distinct(entry)
    arguments = [_argument(scope, entry, word) for word in entry.signature] or scope.coordinates
    if not arguments:
        raise mistake(
            f"'{entry.name}' has no coordinate to depend on",
            "declare one: 'time t in [0, 1]' or 'space x in [0, 1]'",
        )
    modifier = entry.modifier
    if modifier and modifier.text != "complex":
        mend = "part the fields with commas; only 'complex' may follow a field"
        raise mistake(f"unexpected '{modifier.text}'", mend, modifier.span)
    return markers.function(entry.name, modifier is not None)(*arguments)


def _argument(scope: Scope, entry: Entry, word: Word) -> sympy.Expr:
    kind = scope.kind(word.text)
    if kind in ("space", "time") or (kind == "field" and entry.kind != "field"):
        return scope.entries[word.text].meaning
    if kind is None and entry.kind == "table":
        return markers.symbol(word.text)
    wanted = "a coordinate" if entry.kind == "field" else "a coordinate or a field"
    raise mistake(f"'{word.text}' is not {wanted}", "declare it, as in: space x in [0, 1]", word.span)


def _check_distinct(entry: Entry) -> None:
    seen = set()
    for word in entry.signature:
        if word.text in seen:
            raise mistake(
                f"'{word.text}' is an argument of '{entry.name}' twice", "name each once", word.span
            )
        seen.add(word.text)


def _check_not_derivative(scope: Scope, entry: Entry) -> None:
    if len(readings := list(scope.readings(entry.name))) == 1:
        function, way = readings[0]
        by = ", ".join(map(str, way))
        raise mistake(
            f"'{entry.name}' could be your new name or the derivative of '{function.name}' by {by}",
            f"choose another name, such as {entry.name.replace('_', '')}",
        )


def _mentions(entry: Entry) -> list[Word]:
    """The names in a definition, but for its own arguments."""
    own = {word.text for word in entry.signature}
    words = operands(entry.body, BUILTINS)
    return [word for word in words if word.type == "NAME" and word.text not in own]


def _definitions_in_order(scope: Scope, mistakes: Mistakes) -> list[Entry]:
    """Each definition after those that it uses. A cycle is reported and left out."""
    entries = {entry.name: entry for entry in scope.of_kind("param", "let", "function", "region", "output")}
    needs = {
        name: [word.text for word in _mentions(entry) if word.text in entries]
        for name, entry in entries.items()
    }
    while True:
        try:
            return [
                entries[name] for name in graphlib.TopologicalSorter(needs).static_order() if name in needs
            ]
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            with mistakes.within(entries[cycle[0]].word):
                raise _cycle(cycle) from None
            needs = {name: used for name, used in needs.items() if name not in cycle}


def _cycle(names: list[str]) -> SpecError:
    chain = " needs ".join(f"'{name}'" for name in names[:8]) + " and so on" * (len(names) > 8)
    return mistake(f"a definition depends on itself: {chain}", "give one of them a value of its own")


def _define(scope: Scope, entry: Entry) -> Value:
    body = entry.body
    if entry.kind == "function":
        return _check_function(scope, entry)
    if entry.signature:
        raise mistake(
            f"{DESCRIPTIONS[entry.kind]} takes no arguments",
            f"a function is defined as: let {entry.name}(s) = ...",
        )
    if entry.kind == "let":
        return Lowering(scope).value(body)
    if entry.kind == "region":
        places.check_region(condition := Lowering(scope).condition(body), scope)
        return condition
    if entry.kind == "output":
        return _output(scope, Lowering(scope, "output").scalar(body))
    return _param(scope, entry.name, Lowering(scope).scalar(body))


def _check_function(scope: Scope, entry: Entry) -> int:
    """Checks the names in a `let` function, and gives the number of steps that one call of it takes."""
    _check_distinct(entry)
    formals = dict.fromkeys(word.text for word in entry.signature)
    for word in _mentions(entry):
        if word.text not in scope.entries and not any(scope.readings(word.text)):
            raise unknown_name(scope, word, formals)
        Lowering(scope, bound=formals).named(word)
    return sum(1 for _ in walk(entry.item))


def _param(scope: Scope, name: str, formula: sympy.Expr) -> sympy.Symbol:
    scope.require(formula, "a param", movable=True)
    is_fixed = formula.free_symbols <= scope.values.keys()
    value = arithmetic.estimate(formula, scope.values) if is_fixed else formula
    arithmetic.check_finite(value)
    symbol = markers.symbol(name, value.has(sympy.I) or not all(used.is_real for used in value.free_symbols))
    if not symbol.is_real and not any(entry.modifier for entry in scope.of_kind("field")):
        raise mistake(
            f"'{name}' is not real, and no field is complex",
            "look for a root or a logarithm of a negative number",
        )
    if is_fixed:
        scope.values[symbol] = value
    scope.definitions[symbol] = formula
    return symbol


def _output(scope: Scope, expression: sympy.Expr) -> sympy.Expr:
    if free := sorted(map(str, scope.free_coordinates(expression))):
        raise mistake(
            f"an output is one number, but this still varies with {' and '.join(free)}",
            f"fix it with 'at {free[0]} = ...', or use maximum, minimum or integral",
        )
    if places.has_loose_normal(expression):
        raise mistake("'dn' and 'normal' exist only on the boundary", "write integral(dn(u) on boundary)")
    return expression

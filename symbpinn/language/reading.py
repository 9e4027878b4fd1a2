"""From the text of a spec to a `Problem`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import sympy

from symbpinn.language import places
from symbpinn.language.declarations import declare
from symbpinn.language.equations import lower_equation
from symbpinn.language.expressions import Lowering
from symbpinn.language.files import read_text
from symbpinn.language.limits import MAX_CHARACTERS
from symbpinn.language.mappings import lower_data
from symbpinn.language.scope import Entry, Scope
from symbpinn.language.spec import Spec
from symbpinn.language.syntax import read_statements, split_lines
from symbpinn.language.tree import Node, Tree, Word, excerpt, walk, written
from symbpinn.model.errors import Diagnostic, Mistakes, Span, located, mistake
from symbpinn.model.problem import Coordinate, Definition, Field, Setting, Unknown
from symbpinn.model.settings import RULES, Settings

Record = TypeVar("Record")


def load(path: Path, sheets: Mapping[str, Any] | None = None) -> Spec:
    text = read_text(path, str(path), MAX_CHARACTERS)
    return parse(text, source=str(path), folder=path.parent, sheets=sheets)


def parse(
    text: str, *, source: str = "<spec>", folder: Path = Path(), sheets: Mapping[str, Any] | None = None
) -> Spec:
    """Read a spec, or raise a `SpecError` that lists its mistakes.

    `source` names the text in messages, and data files are looked for in `folder`. `sheets` maps a path,
    as the spec writes it, to what stands in for that file: a dict of arrays, a data frame or a `Sheet`.
    """
    if not isinstance(sheets, Mapping | None):
        raise mistake("the data do not say which file they stand in for", 'write data={"file.csv": frame}')
    mistakes = Mistakes()
    statements = read_statements(text, source, mistakes)
    problem = lower(statements, Path(folder), sheets or {}, mistakes)
    if not problem.statements:
        mend = "write one, as in: time t in [0, 1]; field y; y' = -y; y(0) = 1"
        raise mistake("the spec has no equation", mend, Span(source, 1, 1, 1, ""))
    if unused := (sheets or {}).keys() - {data.path for data in problem.data}:
        paths = ", ".join(dict.fromkeys(f"'{data.path}'" for data in problem.data)) or "no file"
        cause = f"data were given for '{min(map(str, unused))}', but the spec reads {paths}"
        raise mistake(cause, "name the file exactly as the spec does", Span(source, 1, 1, 1, ""))
    lines = split_lines(text)
    lets = [excerpt(lines, item) for each in statements if each.type == "let" for item in each.children]
    return replace(problem, lets=tuple(lets), name="problem" if source.startswith("<") else Path(source).stem)


def lower(statements: list[Node], folder: Path, sheets: Mapping[str, Any], mistakes: Mistakes) -> Spec:
    scope = declare(statements, mistakes)

    def of_type(*keywords: str) -> list[Node]:
        return [statement for statement in statements if statement.type in keywords]

    def items(keyword: str) -> list[Any]:
        return [item for statement in of_type(keyword) for item in statement.children]

    def each(lower: Callable[[Any, Scope], Record], parts: Iterable[Any]) -> tuple[Record, ...]:
        records = []
        for part in parts:
            with mistakes.within(part.item if isinstance(part, Entry) else part):
                records.append(lower(part, scope))
        return tuple(records)

    chains = each(lambda node, scope: list(lower_equation(node, scope)), of_type("equation"))
    problem = Spec(
        coordinates=each(
            _coordinate, [entry for role in ("space", "time", "vary") for entry in scope.of_kind(role)]
        ),
        fields=each(_field, scope.of_kind("field")),
        statements=tuple(statement for chain in chains for statement in chain),
        params=_params(scope),
        regions=each(_definition, scope.of_kind("region")),
        domains=each(_domain, items("domain")),
        unknowns=each(_unknown, scope.of_kind("unknown", "unknown function")),
        data=tuple(lower_data(of_type("data", "table"), scope, folder, sheets, mistakes)),
        exact=_once_each(each(_exact, items("exact")), mistakes),
        outputs=each(_definition, scope.of_kind("output")),
        settings=_once_each(each(_setting, items("set")), mistakes),
    )
    mistakes.report()
    return problem


def _params(scope: Scope) -> tuple[Definition, ...]:
    """Ordered by the length of the chain of params that each rests on, which printing preserves."""
    levels: dict[sympy.Symbol, int] = {}
    for symbol, formula in scope.definitions.items():
        levels[symbol] = 1 + max((levels.get(used, 0) for used in formula.free_symbols), default=0)
    entries = sorted(
        (e for e in scope.of_kind("param") if e.value in levels), key=lambda entry: levels[entry.value]
    )
    return tuple(
        Definition(entry.name, scope.definitions[entry.value], span=entry.item.span) for entry in entries
    )


def _constant(tree: Tree, scope: Scope, what: str) -> sympy.Expr:
    with located(tree):
        scope.require(value := Lowering(scope).scalar(tree), what)
    return value


def _range(node: Node, scope: Scope) -> tuple[sympy.Expr, sympy.Expr]:
    _, lower, upper, _ = node.children
    return _constant(lower, scope, "a range"), _constant(upper, scope, "a range")


def _coordinate(entry: Entry, scope: Scope) -> Coordinate:
    role: Any = entry.kind
    shape = scope.space.get(entry.value, "straight")
    return Coordinate(
        entry.meaning, *_range(entry.item.children[1], scope), role, shape, span=entry.item.span
    )


def _field(entry: Entry, scope: Scope) -> Field:
    return Field(entry.name, entry.meaning.args, entry.modifier is not None, span=entry.item.span)


def _definition(entry: Entry, scope: Scope) -> Definition:
    return Definition(entry.name, entry.meaning, span=entry.item.span)


def _domain(tree: Tree, scope: Scope) -> Definition:
    places.check_region(condition := Lowering(scope).condition(tree), scope)
    return Definition("domain", condition, span=tree.span)


def _unknown(entry: Entry, scope: Scope) -> Unknown:
    _, _, guess, bounds = entry.item.children
    return Unknown(
        entry.name,
        entry.meaning.args,
        guess and _constant(guess, scope, "a first guess"),
        bounds and _range(bounds, scope),
        span=entry.item.span,
    )


def _exact(item: Node, scope: Scope) -> Definition:
    name, signature, body = item.children
    entry, suffix = Lowering(scope).named(name)
    if entry.kind != "field" or suffix:
        raise mistake(
            f"'exact' gives the solution for a field, and '{name.text}' is not one", "name a field", name.span
        )
    own = [argument.name for argument in entry.meaning.args]
    if signature and [word.text for word in signature.children[1:-1]] != own:
        raise mistake(f"the field is {entry.meaning}", f"write: exact {name.text} = ...", signature.span)
    value = Lowering(scope).scalar(body)
    scope.require(value, "an exact solution", "space", "time", "table", "operator", movable=True)
    if extra := sorted({symbol.name for symbol in scope.free_coordinates(value)} - set(own)):
        raise mistake(
            f"the field is {entry.meaning}, so its solution cannot vary with '{extra[0]}'", "take it out"
        )
    return Definition(name.text, value, span=item.span)


def _setting(item: Node, scope: Scope) -> Setting:
    dotted, tree = item.children
    name = ".".join(word.text for word in dotted.children)
    if scope.kind(name) == "param" and name not in RULES:
        raise mistake(f"'{name}' is a param, not a setting", "change it where it is declared", dotted.span)
    value = _setting_value(tree, scope) if name in RULES else ""
    Settings().with_value(name, value, tree.span if name in RULES else dotted.span)
    return Setting(name, value, span=item.span)


def _setting_value(tree: Tree, scope: Scope) -> float | str | bool:
    if isinstance(tree, Word) and tree.type == "STRING":
        return tree.text
    if written(tree) in ("true", "false"):
        return written(tree) == "true"
    if (
        any(part.type in ("NAME", "vector") for part in walk(tree))
        or not (number := Lowering(scope).scalar(tree)).is_Rational
    ):
        text = written(tree).strip("[]")
        mend = f"write {text.lower()}" if text in ("True", "False") else f'for text, write "{text}"'
        raise mistake("a setting is a number, a string, true or false", mend, tree.span)
    return int(number) if number.is_Integer else float(number)


def _once_each(records: tuple[Any, ...], mistakes: Mistakes) -> tuple[Any, ...]:
    first: dict[str, Any] = {}
    for record in records:
        if (earlier := first.setdefault(record.name, record)) is not record:
            cause = f"'{record.name}' is already given on line {earlier.span.line}"
            mistakes.add(Diagnostic(cause, "remove one of them", record.span))
    return records

"""Lowering of `data` and `table` statements, which link the model to the columns of a file."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import sympy

from symbpinn.language import sheets
from symbpinn.language.expressions import Lowering
from symbpinn.language.functions import BUILTINS
from symbpinn.language.scope import DESCRIPTIONS, Scope
from symbpinn.language.sheets.grids import Grid
from symbpinn.language.tree import Node, Tree, Word, operands, written
from symbpinn.model import markers
from symbpinn.model.errors import Mistakes, located, mistake
from symbpinn.model.problem import Data, Link, Sheet


def lower_data(
    statements: list[Node], scope: Scope, folder: Path, given: Mapping[str, Any], mistakes: Mistakes
) -> list[Data]:
    """Each file is read once, and the statements that use it share one sheet."""
    all_items = [statement.children[0] for statement in statements]
    by_path: dict[str, list[Node]] = {}
    for item in all_items:
        by_path.setdefault(_path(item).text, []).append(item)
    links: dict[Node, list[Link]] = {}
    found: dict[str, Sheet] = {}
    for path, items in by_path.items():
        with mistakes.within(_path(items[0])):
            names = {name for item in items for name in _candidates(item, scope)}
            grid = sheets.open_grid(path, folder, given.get(path), names)
            links |= {item: _links(item, scope, grid) for item in items}
            found[path] = _sheet(grid, [link for item in items for link in links[item]], scope)
            if isinstance(saved := given.get(path), Sheet):
                found[path] = replace(found[path], notes=saved.notes)
    found = sheets.count_days(found)
    return [
        Data(word.text, tuple(links[item]), found[word.text], _table(item, scope), span=word.span)
        for item in all_items
        if (word := _path(item)).text in found
    ]


def _path(item: Node) -> Word:
    return item.children[-2]


def _table(item: Node, scope: Scope) -> sympy.Expr | None:
    return Lowering(scope).named(item.children[0])[0].meaning if item.type == "table_item" else None


def _targets(item: Node, scope: Scope) -> dict[str, sympy.Expr]:
    """What a column could be named after."""
    if (table := _table(item, scope)) is not None:
        return {target.name: target for target in (*table.args, table)}
    return {entry.name: entry.meaning for entry in scope.of_kind("space", "time", "field")}


def _candidates(item: Node, scope: Scope) -> list[str]:
    """The headers to look for."""
    if (mapping := item.children[-1]) is None:
        return list(_targets(item, scope))
    return [word.text for link in mapping.children for word in _column_words(link, scope)]


def _column_words(link: Node, scope: Scope) -> list[Word]:
    functions = {*BUILTINS, *(entry.name for entry in scope.of_kind("function"))}
    return [word for side in link.children[1:] if side for word in operands(side, functions)]


def _links(item: Node, scope: Scope, grid: Grid) -> list[Link]:
    targets, mapping = _targets(item, scope), item.children[-1]
    is_table = item.type == "table_item"
    if mapping is None:
        named = [name for name in targets if is_table or grid.find(name, targets) is not None]
        links = [Link(targets[name], markers.column(name), span=_path(item).span) for name in named]
        _check_named_columns(links, scope, grid)
        return links
    links = [_link(link, scope, grid, targets if is_table else {}) for link in mapping.children]
    places = [*targets.values()] if is_table else scope.coordinates
    for target in places:
        own = [link for link in links if link.target == target]
        if len(own) > 1:
            raise mistake(
                f"'{target.name}' is mapped twice", "keep one, or write a second statement", own[1].span
            )
        if own and own[0].sigma is not None:
            raise mistake(f"'{target.name}' is taken as exact", "remove its '+/-'", own[0].span)
        if is_table and not own:
            raise mistake(
                f"the mapping leaves out '{target.name}'",
                f"add it, as in: {target.name} = {target.name}",
                mapping.span,
            )
    if not is_table and all(link.target in places for link in links):
        raise mistake(
            "this mapping observes nothing", "spell out all of it, as in: t = day, I = in_bed", mapping.span
        )
    return links


def _check_named_columns(links: list[Link], scope: Scope, grid: Grid) -> None:
    targets = [link.target for link in links]
    if all(target in scope.coordinates for target in targets):
        raise grid.lacks(
            f"column named like a field ({', '.join(entry.name for entry in scope.of_kind('field')[:10])})"
        )
    for coordinate in scope.coordinates:
        if coordinate not in targets and any(
            target.has(coordinate) for target in targets if scope.is_field(target)
        ):
            raise grid.lacks(f"column for the coordinate '{coordinate}'", coordinate.name)


def _link(node: Node, scope: Scope, grid: Grid, table: Mapping[str, sympy.Expr]) -> Link:
    left, right, sigma = node.children
    names, strings = {}, {}
    for word in _column_words(node, scope):
        with located(word):
            if word.type == "STRING":
                strings[word.text] = _column(word, scope, grid)
            elif not _is_constant(word, scope, grid):
                names[word.text] = _column(word, scope, grid)
    lowering = Lowering(scope, bound=names, strings=strings)
    values = [tree and _value(tree, lowering) for tree in (right, sigma)]
    return Link(_target(left, scope, table), *values, span=node.span)


def _is_constant(word: Word, scope: Scope, grid: Grid) -> bool:
    kind = scope.kind(word.text)
    if kind == "let" and (
        isinstance(value := scope.entries[word.text].meaning, tuple) or scope.free_coordinates(value)
    ):
        return False
    if kind in ("param", "let") and word.text in grid.headers:
        raise mistake(
            f"'{word.text}' is both {DESCRIPTIONS[kind]} and a column of '{grid.path}'",
            f'write "{word.text}" for the column; to use the {kind}, rename it',
        )
    return kind in ("param", "let") or (kind in ("unknown", "vary") and word.text not in grid.headers)


def _column(word: Word, scope: Scope, grid: Grid) -> sympy.Symbol:
    if grid.find(word.text, ()) is not None:
        return markers.column(word.text)
    if word.type == "NAME" and scope.kind(word.text) == "field":
        mend = "the model stands on the left of '=' only; a '+/-' in proportion to the value uses its column"
        raise grid.lacks(f"column '{word.text}'", word.text, mend)
    raise grid.lacks(f"column '{word.text}'", word.text)


def _value(tree: Tree, lowering: Lowering) -> sympy.Expr:
    value = lowering.scalar(tree)
    scope = lowering.scope
    if moving := sorted(s.name for s in value.free_symbols if scope.kind(s.name) and s not in scope.values):
        mend = "move it to the left of '=', which takes any expression of the model"
        raise mistake(
            f"the right side is made of columns and fixed params, and '{moving[0]}' is neither",
            mend,
            tree.span,
        )
    with located(tree):
        scope.require(value, "the right side of a mapping")
    return value


def _target(tree: Tree, scope: Scope, table: Mapping[str, sympy.Expr]) -> sympy.Expr:
    if table:
        name = tree.children[0] if isinstance(tree, Node) and tree.type == "call" else tree
        if not isinstance(name, Word) or name.text not in table:
            raise mistake(
                f"'{written(tree)}' is not part of this table", f"map each of {', '.join(table)}", tree.span
            )
        return table[name.text]
    target = Lowering(scope, "observed").scalar(tree)
    with located(tree):
        for at in target.atoms(markers.AT):
            scope.require(sympy.Tuple(*markers.fixed_by(at).values()), "the place of a measurement", "time")
    kinds = {scope.kind(node.name) for node in target.atoms(sympy.Symbol, sympy.core.function.AppliedUndef)}
    follows_unknown = any(
        symbol in scope.definitions.keys() - scope.values.keys() for symbol in target.free_symbols
    )
    if not (
        target in scope.coordinates
        or kinds & {"field", "unknown", "unknown function", "vary"}
        or follows_unknown
    ):
        mend = "the model stands on the left and the columns on the right, as in: t = day/7, I = cases"
        raise mistake(
            f"'{written(tree)}' is neither a coordinate nor something that the model predicts",
            mend,
            tree.span,
        )
    return target


def _sheet(grid: Grid, links: list[Link], scope: Scope) -> Sheet:
    def columns(chosen: list[Link]) -> list[str]:
        symbols = sympy.Tuple(
            *(part for link in chosen for part in (link.value, link.sigma) if part is not None)
        ).free_symbols
        return sorted(
            symbol.name.removeprefix("column.") for symbol in symbols if not scope.kind(symbol.name)
        )

    if not (names := columns(links)):
        raise mistake("this mapping uses no column", "name one on the right of '='")
    return sheets.select(grid, names, columns([link for link in links if link.target == scope.time]))

"""The syntax tree."""

from collections.abc import Container, Iterator
from dataclasses import dataclass
from typing import Any

from symbpinn.model.errors import Span


@dataclass(slots=True, eq=False)
class Word:
    """A token, with `text` in its plain spelling. Lark's parser reads `type`."""

    type: str
    text: str
    span: Span


@dataclass(slots=True, eq=False)
class Node:
    """A rule of the grammar. An optional part that was left out stands as `None`."""

    type: str
    children: list[Any]

    @property
    def span(self) -> Span:
        first, last = self.end(0).span, self.end(-1).span
        stop = last.column + last.width if last.line == first.line else len(first.text.rstrip()) + 1
        return Span(first.source, first.line, first.column, stop - first.column, first.text)

    def end(self, index: int) -> Word:
        tree: Tree = self
        while isinstance(tree, Node):
            tree = [child for child in tree.children if child is not None][index]
        return tree


Tree = Node | Word


def written(tree: Tree) -> str:
    """The user's own text, shortened to fit in a message."""
    span = tree.span
    text = span.text[span.column - 1 : span.column - 1 + span.width]
    return text if len(text) <= 60 else text[:57] + "..."


def excerpt(lines: list[str], node: Node) -> str:
    """The whole of the user's text for `node`, however many lines it takes."""
    first, last = node.end(0).span, node.end(-1).span
    before_last = lines[first.line - 1 : last.line - 1]
    return "\n".join([*before_last, last.text[: last.column - 1 + last.width]])[first.column - 1 :]


def walk(tree: Tree) -> Iterator[Tree]:
    stack = [tree]
    while stack:
        yield (top := stack.pop())
        if isinstance(top, Node):
            stack += [child for child in reversed(top.children) if child is not None]


def operands(tree: Tree, functions: Container[str]) -> list[Word]:
    """The names and strings in `tree`, but for calls of `functions`."""
    trees = list(walk(tree))
    callees = {part.children[0] for part in trees if isinstance(part, Node) and part.type == "call"}
    words = [part for part in trees if isinstance(part, Word) and part.type in ("NAME", "STRING")]
    return [word for word in words if not (word in callees and word.text in functions)]

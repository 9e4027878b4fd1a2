"""From text to syntax trees, one for each statement."""

import functools
import re
from collections.abc import Iterator
from importlib import resources
from typing import Any

import lark

from symbpinn.language import slips
from symbpinn.language.limits import MAX_CHARACTERS
from symbpinn.language.tokens import KeepEveryToken, to_statements, to_words
from symbpinn.language.tree import Node, Tree, Word
from symbpinn.model.errors import Mistakes, Span, mistake


@functools.cache
def _parser() -> lark.Lark:
    return lark.Lark(
        resources.files(__package__).joinpath("grammar.lark").read_text(encoding="utf-8"),
        start=["statement", "expression"],
        parser="lalr",
        lexer="basic",
        postlex=KeepEveryToken(),
        tree_class=lambda rule, children: Node(str(rule), children),
    )


def read_statements(text: str, source: str, mistakes: Mistakes) -> list[Node]:
    """A broken equation is noted in `mistakes` and left out, so that the other lines are still checked."""
    trees, broken = [], []
    for words in to_statements(_words(text, source)):
        broken.append(words)
        with mistakes.within(words[0]):
            trees.append(_parse(words, "statement"))
            broken.pop()
    # Without a declaration, every use of its names would be reported too.
    if any(slips.may_declare(words) for words in broken):
        mistakes.report()
    return trees


def read_expression(text: str, source: str) -> Tree:
    words = [word for word in _words(text, source) if word.text != "\n"]
    if not words:
        raise mistake("the expression is empty", "write one, such as u or 2*pi", Span(source, 1, 1, 1, ""))
    return _parse(words, "expression")


def split_lines(text: str) -> list[str]:
    return re.split(r"\r\n?|[\n\x85\u2028\u2029]", text.removeprefix("\ufeff"))


def _words(text: str, source: str) -> Iterator[Word]:
    if len(text) > MAX_CHARACTERS:
        raise mistake(
            f"the text has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}",
            "numbers in bulk belong in a file, read with 'data' or 'table'",
            Span(source, 1, 1, 1, ""),
        )
    text = "\n".join(split_lines(text))
    return to_words(_parser().lex(text), text, source)


def _parse(words: list[Word], start: str) -> Any:
    slips.check_words(words)
    parser: Any = _parser().parse_interactive(start=start)
    for index, word in enumerate([*words, Word("$END", "", words[-1].span)]):
        try:
            tree = parser.feed_token(word)
        except lark.UnexpectedToken as error:
            raise slips.explain(words, index, error.expected) from None
    if tree.type == "equation":
        slips.check_chain(words)
    return tree

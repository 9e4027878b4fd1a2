"""The post-lexer: plain spellings for pasted signs, keywords by position, and continuation lines."""

import unicodedata
from collections.abc import Iterable, Iterator

import lark

from symbpinn.language.tree import Word
from symbpinn.model.errors import Span

RESERVED = {
    **{word: f"_{word.upper()}" for word in ("at", "in", "if", "else", "and", "or")},
    **{word: word.upper() for word in ("not", "boundary", "normal", "pi")},
    "on": "_AT",
    "π": "PI",
}
KEYWORDS = (
    *("space", "time", "field", "param", "let", "region", "domain"),
    *("exact", "output", "set", "unknown", "data", "table", "vary"),
)
OPENERS = {"LPAR": "RPAR", "LSQB": "RSQB"}

_CONTINUES = {
    *("SIGN", "FACTOR", "_POWER", "ORDER", "_EQUALS", "_PLUS_MINUS", "_COLON", "_COMMA"),
    *("_AT", "_IN", "_IF", "_ELSE", "_AND", "_OR", "NOT"),
}
_FOLLOWS_OPERAND = {"_EQUALS", "SIGN", "FACTOR", "_POWER", "SUPERSCRIPT", "PRIMES", "LPAR", "_IF"}
_PLAIN = str.maketrans(
    {
        **dict(zip("−–×·⋅∗÷′’⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻", "--****/''0123456789+-", strict=True)),
        "≤": "<=",
        "≥": ">=",
        "″": "''",
        "‴": "'''",
    }
)


class KeepEveryToken(lark.lark.PostLex):
    """Lark drops the terminals that no rule uses, unless its post-lexer asks for them."""

    always_accept = ("END", "STRAY")

    def process(self, stream: Iterator[lark.Token]) -> Iterator[lark.Token]:
        return stream


def plain_name(text: str) -> str:
    return unicodedata.normalize("NFKC", text)


def to_words(tokens: Iterable[lark.Token], text: str, source: str) -> Iterator[Word]:
    lines = text.split("\n")
    for token in tokens:
        line, column = token.line or 1, token.column or 1
        span = Span(source, line, column, len(token), lines[line - 1])
        if token.type == "NAME":
            name = plain_name(str(token))
            yield Word(RESERVED.get(name, "NAME" if name.isidentifier() else "STRAY"), name, span)
        elif token.type == "STRING":
            yield Word("STRING", str(token)[1:-1], span)
        else:
            yield Word(token.type, str(token).translate(_PLAIN), span)


def to_statements(words: Iterable[Word]) -> Iterator[list[Word]]:
    statement: list[Word] = []
    depth = 0
    for word in words:
        if word.type != "END":
            depth += (word.type in OPENERS) - (word.type in OPENERS.values())
            statement.append(word)
        elif statement and (word.text == ";" or (depth <= 0 and not _goes_on(statement))):
            yield _mark_keywords(statement)
            statement, depth = [], 0
    if statement:
        yield _mark_keywords(statement)


def _goes_on(statement: list[Word]) -> bool:
    return statement[-1].type in _CONTINUES or (statement[0].text, statement[-1].text) == ("table", "from")


def _mark_keywords(statement: list[Word]) -> list[Word]:
    """A first word such as `time` is a keyword, unless the statement reads as an equation about it."""
    first, *rest = statement
    if first.type != "NAME" or first.text not in KEYWORDS:
        return statement
    if rest and rest[0].type in _FOLLOWS_OPERAND and any(word.type == "_EQUALS" for word in rest):
        return statement
    first.type = f"_{first.text.upper()}"
    if first.text == "table":
        for before, word in zip(statement, rest, strict=False):
            if (before.type, word.type, word.text) == ("RPAR", "NAME", "from"):
                word.type = "_FROM"
    return statement

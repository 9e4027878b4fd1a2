"""Messages for text that breaks the grammar."""

import itertools
from collections.abc import Collection

from symbpinn.language import habits
from symbpinn.language.limits import MAX_NAME, MAX_NESTING
from symbpinn.language.tokens import KEYWORDS, OPENERS, RESERVED
from symbpinn.language.tree import Node, Word, written
from symbpinn.model.errors import SpecError, mistake
from symbpinn.model.wording import nearest

_FORMS = {
    "space": "space x in [0, 1], y in [0, 2]",
    "time": "time t in [0, 10]",
    "vary": "vary nu in [0.01, 0.1]",
    "field": "field u, v",
    "param": "param k = 0.5, L = 2",
    "let": "let f = sin(x), hill(s, K) = s/(K + s)",
    "region": "region hole = x^2 + y^2 < 0.04",
    "domain": "domain not hole",
    "exact": "exact u = exp(-t)*sin(x)",
    "output": "output peak = maximum(u)",
    "set": 'set tol = 1e-6, method = "fd"',
    "unknown": "unknown k = 2 in [0, 5]",
    "data": 'data "file.csv": t = day, I = "in bed" +/- 5',
    "table": 'table F(t) from "forcing.csv"',
}
_OTHER_KEYWORDS = {
    **dict.fromkeys(("const", "constant", "constants", "parameter", "parameters"), "param"),
    **dict.fromkeys(("var", "variable", "variables", "state"), "field"),
    **dict.fromkeys(("def", "define", "function"), "let"),
}
_CONTINUATION = "to go on from the line above, end that line with the operator, or use brackets"
_IN_EQUATIONS = {
    "_COMMA": "part equations with ';', and write a choice as: a if x < 0 else b",
    "ORDER": "an equation has '='; a range for it follows the place, as in: u = 1 at y = 0 and x < 0.5",
    "_AND": "put each equation on its own line, or part them with ';'",
    "_AT": "an equation has one place, which follows its right side; join conditions with 'and'",
    "_IN": "an equation without a place holds everywhere; a range is written 0 < x < 1",
    "_COLON": "a place follows its equation, as in: u = 0 at x = 1",
    "_PLUS_MINUS": "'+/-' belongs in the mapping of a 'data' statement",
}
_ENDS_OPERAND = {"NAME", "NUMBER", "IMAGINARY", "PI", "RPAR", "PRIMES", "SUPERSCRIPT"}
_STARTS_OPERAND = {"NAME", "NUMBER", "IMAGINARY", "PI", "LPAR", "NORMAL"}


def check_chain(words: list[Word]) -> None:
    """A stray operator at the end of a line would silently join two equations into a chain."""
    depth, has_equals, line_end = 0, False, None
    for before, word in itertools.pairwise(words):
        depth += (before.type in OPENERS) - (before.type in OPENERS.values())
        if depth == 0 and has_equals and before.span.line < word.span.line and before.type != "_EQUALS":
            line_end = before
        if depth == 0 and word.type == "_AT":
            return
        if depth == 0 and word.type == "_EQUALS":
            if line_end:
                raise _runs_on(line_end)
            has_equals = True


def check_words(words: list[Word]) -> None:
    """Refuse stray characters and unmatched brackets, which the parser would notice too late."""
    opened: list[Word] = []
    for word in words:
        if word.type == "STRAY":
            raise _stray(word)
        if word.type == "NAME" and len(word.text) > MAX_NAME:
            raise mistake(f"a name is limited to {MAX_NAME} characters", "shorten it", word.span)
        if word.type == "FACTOR":
            _check_raised_dot(word)
        elif word.type in OPENERS:
            opened.append(word)
            if len(opened) > MAX_NESTING:
                raise mistake(
                    f"brackets are nested more than {MAX_NESTING} deep", "flatten the expression", word.span
                )
        elif word.type in OPENERS.values():
            if not opened:
                raise mistake(
                    f"this '{word.text}' closes nothing", "remove it, or open the bracket", word.span
                )
            if OPENERS[(opener := opened.pop()).type] != word.type:
                mend = "match the brackets; a range is written [a, b]"
                raise mistake(f"this '{opener.text}' is closed by '{word.text}'", mend, opener.span)
    if opened:
        closer = ")" if opened[0].type == "LPAR" else "]"
        raise mistake(
            f"this '{opened[0].text}' is never closed", f"add the missing '{closer}'", opened[0].span
        )


def may_declare(words: list[Word]) -> bool:
    """Whether a broken statement could have held a declaration."""
    is_keyword = (word.type == "_IN" or (word.text in KEYWORDS and word.type != "STRING") for word in words)
    return _keyword_meant(words) is not None or any(is_keyword)


def explain(words: list[Word], index: int, expected: Collection[str]) -> SpecError:
    """The mistake at `words[index]`, or at the statement's end if `index` is past it."""
    first = words[0]
    if keyword := _keyword_meant(words):
        return mistake(
            f"'{first.text}' is not a keyword",
            f"did you mean '{keyword}', as in: {_FORMS[keyword]}",
            first.span,
        )
    is_declaration = first.text in _FORMS and first.type == f"_{first.text.upper()}"
    form = f"write it as in: {_FORMS[first.text]}" if is_declaration else ""
    if index == len(words):
        return _ends_early(words, form)
    word, before = words[index], words[max(index - 1, 0)]
    habit = "" if word.type == "_COMMA" and form else habits.mend_for(word.span)
    if word.text in RESERVED and "NAME" in expected and "NUMBER" not in expected:
        mend = "remove it: pi is built in" if word.type == "PI" else "choose another name"
        return mistake(f"'{word.text}' is a reserved word", mend, word.span)
    if before.span.line < word.span.line and (word.text in KEYWORDS or word.type == "_EQUALS"):
        return _runs_on(before)
    if index and before.type in _ENDS_OPERAND and word.type in _STARTS_OPERAND and "FACTOR" in expected:
        cause = f"an operator is missing between '{written(before)}' and '{written(word)}'"
        return mistake(cause, habit or _product_meant(before, word, is_declaration), word.span)
    if [each.type for each in words[index - 1 : index + 2]] == ["NAME", "_DOT", "NAME"] and not habit:
        name = Node("dotted", [before, after := words[index + 1]])
        cause = f"'{written(name)}' is not part of the language, which runs no Python"
        return mistake(cause, f"write '{after.text}' alone", name.span)
    if index == 0:
        hint = _CONTINUATION
    else:
        hint = "a value is missing before it" if "NUMBER" in expected else _IN_EQUATIONS.get(word.type, "")
    return mistake(f"unexpected '{written(word)}'", habit or form or hint or "remove it", word.span)


def _runs_on(last: Word) -> SpecError:
    cause = (
        f"the line ends in '{written(last)}', so the next one could be its continuation or a new statement"
    )
    return mistake(
        cause, "finish this line; or, for a continuation, put brackets around both parts", last.span
    )


def _ends_early(words: list[Word], form: str) -> SpecError:
    last, whole = words[-1], Node("statement", list(words))
    if last.type.startswith("_") or last.type in ("SIGN", "FACTOR", "ORDER", "NOT"):
        return mistake(
            f"something is missing after '{last.text}'", form or "finish the expression", last.span
        )
    kinds = [word.type for word in words]
    if kinds.count("_IF") > kinds.count("_ELSE"):
        mend = "write 'a if condition else b'; the place of a condition follows 'at'"
        return mistake("this 'if' has no 'else'", mend, words[kinds.index("_IF")].span)
    if form:
        return mistake(f"this '{words[0].text}' statement is incomplete", form, whole.span)
    mend = _CONTINUATION if words[0].type == "SIGN" else "an equation is 'left = right'"
    return mistake("this statement has no '='", mend, whole.span)


def _product_meant(before: Word, word: Word, is_declaration: bool) -> str:
    if before.type == word.type == "NUMBER":
        return "write a number without gaps"
    left = "(...)" if before.type == "RPAR" else written(before)
    right = "(...)" if word.type == "LPAR" else written(word)
    others = "; a unit belongs in a comment, and items are parted by commas" if is_declaration else ""
    return f"a product needs its '*': write {left}*{right}{others}"


def _keyword_meant(words: list[Word]) -> str | None:
    if [word.type for word in words[:2]] not in (["NAME", "NAME"], ["NAME", "STRING"]):
        return None
    return _OTHER_KEYWORDS.get(words[0].text.casefold()) or nearest(words[0].text, KEYWORDS)


def _stray(word: Word) -> SpecError:
    text = written(word)
    odd = text if text.isascii() else next((sign for sign in text if not f"a{sign}".isidentifier()), text[0])
    shown = f"'{odd}'" if odd.isprintable() else f"the character U+{ord(odd):04X}"
    return mistake(
        f"{shown} is not part of the language", habits.mend_for(word.span) or "remove it", word.span
    )


def _check_raised_dot(word: Word) -> None:
    column = word.span.column
    around = word.span.text[max(column - 2, 0) : column + 1]
    if len(around) == 3 and around[1] in "·⋅" and around[::2].isascii() and around[::2].isdigit():
        raise mistake(
            "'·' between digits could be a decimal point or a product", "write '.' or '*'", word.span
        )

"""Habits from other notations, and how the language says the same."""

import re

from symbpinn.language.functions import BUILTINS
from symbpinn.model.errors import Span

_FUNCTION = rf"\b({'|'.join(BUILTINS)})"
# A habit shows within this many characters of the place where the parser stops.
_REACH = 80

# The first pattern that covers the offending token gives the mend.
_HABITS = [
    (r"\bd(\^?\d|[²³⁴])?\s?\w+\s*/\s*d\w+|∂", "write a derivative as u_t, u_xx, y' or diff(u, x, 2)"),
    (r"==|:=", "write a single '='"),
    (r"!=|≠", "write 'not a = b'"),
    (r"\.[*/^]", "leave out the point: operators act on whole functions"),
    (r"//", "a comment starts with '#'"),
    (r"(\+/-|±)[^,]*%", "write a share of the column, as in: I = cases +/- 0.1*cases"),
    (r"%", "a comment starts with '#'; a remainder is mod(a, b), and 5% is 0.05"),
    (
        r"\b(data|from)\s+[^\s\"“]+|'[^'=]+\.\w+'|‘",
        'a file or a column is named in double quotes: "file.csv"',
    ),
    (r"[\"“”]", "close the string on the same line; a second derivative is y'' with two primes"),
    (r"\)'", "a prime comes before the arguments: y'(0)"),
    (r"\)_\w", "only a field takes a suffix; write diff(..., x)"),
    (_FUNCTION + r"(\^\d|[²³⁴])\(", r"the power follows the call, as in \1(x)^2"),
    (_FUNCTION + r"\s+(\w+)", r"a function needs its brackets, as in \1(\2)"),
    (r"\b(?:at|on)\s*\([^()]*,", "a point is written x = 0 and y = 0"),
    (r"\b(?:at|on)\b[^,]*,", "join the parts of a place with 'and' or 'or', as in: x = 0 or x = 1"),
    (r"\bthe\s+boundary", "write 'on boundary'"),
    (r"\b(?:for|when|where|with)\b|\b(?:init\w*|ic|bc)\s+\w", "a condition is written as in: u = 0 at x = 1"),
    (r"\d,\d|\b\d+_\d", "the decimal mark is '.', and thousands take no mark"),
    (r"([\d.]+)\s*[xX]\s*10\^(-?\d+)", r"write \1e\2"),
    (r"\b(\w+)\[(\d+)\]", r"there are no arrays: give each its own name, as in \1_\2"),
    (r"^\s*(\w+)\s+in\s*\[", r"start with its keyword: space \1 in [...], or time \1 in [...]"),
    (r"[\w)]\[", "use round brackets for arguments and for grouping; square ones make a vector"),
    (r"[{}]", "use round brackets, and write a suffix bare: u_xx"),
    (r"\\", "write names without a backslash; a line goes on after a trailing operator, or inside brackets"),
    (r"&", "write 'and'"),
    (r"\|", "write abs(x) for a size, and 'or' between conditions"),
    (r"!", "write 'not'; there is no factorial"),
    (r"\?", "write 'a if condition else b'"),
    (r"@", "write 'at'"),
    (r"—", "write '-'"),
    (r"[∇∆]", "write grad(u), div(V) or laplace(u)"),
    (r"√", "write sqrt(x)"),
    (r"∫", "write integral(f)"),
    (r"[¼-¾⅐-⅞]", "write a fraction as 1/2"),
    (r"∞", "give a finite range that is wide enough"),
    (r"∈", "write 'in'"),
    (r"°", "leave units out; an angle is in radians"),
    ("[\ufffd\0]", "the file is not UTF-8 text; save it with that encoding"),
]


def mend_for(span: Span) -> str:
    """How to say what the text around `span` seems to mean; empty if it is no known habit."""
    start = max(span.column - 1 - _REACH, 0)
    text, position = span.text[start : span.column + _REACH], span.column - 1 - start
    for pattern, mend in _HABITS:
        for found in re.finditer(pattern, text):
            if found.start() < position + span.width and position < found.end():
                return found.expand(mend)
    return ""

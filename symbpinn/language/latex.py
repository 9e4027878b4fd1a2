"""A problem in LaTeX, using only what MathJax, KaTeX and `amsmath` all know."""

import re
from collections.abc import Sequence

import sympy
from sympy.printing.latex import greek_letters_set

from symbpinn.language import printing
from symbpinn.language.writing import ATOM, POWER, PRODUCT, SUM, Text, Writer
from symbpinn.model.problem import Problem

_CAPITALS = {"Gamma", "Delta", "Theta", "Lambda", "Xi", "Pi", "Sigma", "Phi", "Psi", "Omega"}
_GREEK = {*greek_letters_set, *_CAPITALS} - {"omicron"}
_SIGNS = {"=": "=", "<": "<", ">": ">", "<=": r"\le", ">=": r"\ge", "in": r"\in", "+/-": r"\pm"}
_FUNCTIONS = {
    **{
        name: rf"\{name}"
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "exp", "min", "max", "delta")
    },
    **{f"a{name}": rf"\arc{name}" for name in ("sin", "cos", "tan")},
    "log": r"\ln",
}
_FENCES = {
    "abs": (r"\left|", r"\right|"),
    "floor": (r"\left\lfloor ", r"\right\rfloor"),
    "ceil": (r"\left\lceil ", r"\right\rceil"),
}


def latex_lines(problem: Problem) -> list[str]:
    """One formula for each statement, without dollar signs."""
    write = LatexWriter(problem)
    lines = [
        *printing.declarations(problem, write),
        *printing.equations(problem, write),
        *printing.questions(problem, write),
    ]
    return [rf"\text{{{keyword}}}\quad {rest}" if keyword else rest for keyword, rest in lines]


def to_latex(problem: Problem) -> str:
    """The whole problem as one `aligned` block, without dollar signs."""
    return (
        "\\begin{aligned}\n"
        + " \\\\\n".join(f"& {line}" for line in latex_lines(problem))
        + "\n\\end{aligned}"
    )


class LatexWriter(Writer):
    def bracket(self, text: str) -> str:
        return rf"\left({text}\right)"

    def name(self, name: str) -> str:
        if edge := re.fullmatch(r"boundary(?:\((.+)\))?", name):
            return r"\partial " + (self.name(edge[1]) if edge[1] else r"\Omega")
        parts = re.fullmatch(r"([^_]+)_(.+)", name) or re.fullmatch(r"([^_\d]+)(\d+)", name)
        if parts and (len(parts[1]) == 1 or parts[1] in _GREEK):
            return f"{_letters(parts[1])}_{{{_letters(parts[2])}}}"
        return _letters(name)

    def word(self, word: str) -> str:
        if word in _SIGNS:
            return f" {_SIGNS[word]} "
        return rf" \quad\text{{{word} }}" if word in ("at", "on") else rf" \text{{ {word} }}"

    def string(self, text: str) -> str:
        # The renderers do not agree on escapes within text, so characters with a meaning are replaced.
        return r"\text{“" + re.sub(r"[^\w ./,:;()+=*'°-]|_", " ", text) + "”}"

    def digits(self, text: str) -> Text:
        if text == "1j":
            return r"\mathrm{i}", ATOM
        mantissa, _, exponent = text.partition("e")
        if not exponent:
            return text, ATOM
        return (rf"{mantissa} \times " if mantissa != "1" else "") + f"10^{{{exponent}}}", POWER

    def call(self, name: str, *arguments: sympy.Basic) -> Text:
        inside = ", ".join(map(self, arguments))
        if name in _FENCES:
            return inside.join(_FENCES[name]), ATOM
        if name == "dn":
            return rf"\frac{{\partial {self(arguments[0], ATOM)}}}{{\partial n}}", POWER
        if name.startswith("bessel"):
            return f"{name[-1].upper()}_{{{self(arguments[0])}}}{self.bracket(self(arguments[1]))}", ATOM
        return _FUNCTIONS.get(name, rf"\operatorname{{{name}}}") + self.bracket(inside), ATOM

    def quotient(self, above: Sequence[Text], below: Sequence[Text]) -> str:
        def row(factors: Sequence[Text]) -> str:
            is_alone = len(factors) == 1 and below
            texts = [
                text if binding > PRODUCT or is_alone else self.bracket(text) for text, binding in factors
            ]
            return texts[0] + "".join(
                (r" \cdot " if text[0].isdigit() else r" \, ") + text for text in texts[1:]
            )

        return rf"\frac{{{row(above)}}}{{{row(below)}}}" if below else row(above)

    def power(self, base: sympy.Expr, exponent: sympy.Expr) -> Text:
        if exponent == sympy.S.Half:
            return rf"\sqrt{{{self(base)}}}", POWER
        return f"{self(base, ATOM)}^{{{self(exponent)}}}", POWER

    def suffixed(self, name: str, suffix: Sequence[sympy.Symbol]) -> str:
        field = self.name(name)
        return (self.bracket(field) if "_{" in field else field) + f"_{{{' '.join(map(self, suffix))}}}"

    def derivative(self, node: sympy.Derivative) -> Text:
        def raised(text: str, count: int) -> str:
            return text if count == 1 else f"{text}^{{{count}}}"

        above = raised(r"\partial", node.derivative_count)
        below = r" \, ".join(
            raised(rf"\partial {self(symbol)}", count) for symbol, count in node.variable_count
        )
        return rf"\frac{{{above}}}{{{below}}}{self.bracket(self(node.expr))}", POWER

    def normal(self, coordinate: str) -> str:
        return f"n_{{{self.name(coordinate)}}}"

    def integral(self, integrand: sympy.Expr, over: sympy.Basic | None, place: sympy.Basic | None) -> Text:
        if over is not None:
            return rf"\int {self(integrand, PRODUCT)} \, d{self(over)}", PRODUCT
        region, element = (r"\Omega", "V") if place is None else (self(place), "S")
        return rf"\int_{{{region}}} {self(integrand, PRODUCT)} \, d{element}", PRODUCT

    def choice(self, branches: Sequence[tuple[sympy.Expr, sympy.Basic]], otherwise: sympy.Expr) -> Text:
        rows = [rf"{self(value, SUM)} & \text{{if }} {self(condition)} \\ " for value, condition in branches]
        return (
            rf"\begin{{cases}} {''.join(rows)}{self(otherwise, SUM)} & \text{{otherwise}} \end{{cases}}",
            POWER,
        )


def _letters(name: str) -> str:
    if name in _GREEK:
        return rf"{{\{name}}}"
    if name.isdigit() or (len(name) == 1 and name != "_"):
        return name
    return r"\mathrm{" + name.replace("_", r"\_") + "}"

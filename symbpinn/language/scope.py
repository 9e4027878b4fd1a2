"""The one namespace of a spec: what each name is, and which names spell derivatives."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import sympy

from symbpinn.language import arithmetic
from symbpinn.language.limits import MAX_ORDER
from symbpinn.language.tree import Node, Tree, Word
from symbpinn.model import markers
from symbpinn.model.errors import SpecError, mistake
from symbpinn.model.problem import Shape

Vector = tuple[sympy.Expr, ...]
Value = Any
"""A SymPy expression or a `Vector`."""

DESCRIPTIONS = {
    "space": "a space coordinate",
    "time": "the time",
    "vary": "a 'vary' parameter",
    "field": "a field",
    "param": "a param",
    "let": "a 'let'",
    "function": "a 'let' function",
    "region": "a region",
    "output": "an output",
    "unknown": "an unknown",
    "unknown function": "an unknown function",
    "table": "a table",
}


@dataclass(eq=False)
class Entry:
    """A declared name. `value` is what it stands for: `None` until resolved, and for good if that fails."""

    kind: str
    word: Word
    item: Node
    value: Value = None

    @property
    def name(self) -> str:
        return self.word.text

    @property
    def origin(self) -> str:
        return f"{DESCRIPTIONS[self.kind]} declared on line {self.word.span.line}"

    @property
    def meaning(self) -> Value:
        if self.value is None:
            # The cause has been reported at the declaration.
            raise SpecError
        return self.value

    @property
    def body(self) -> Tree:
        """The right side of a definition."""
        return self.item.children[2]

    @property
    def modifier(self) -> Word | None:
        """The word after a coordinate or a field, such as `periodic` or `complex`."""
        return self.item.children[2] if self.kind in ("space", "time", "vary", "field") else None

    @property
    def signature(self) -> list[Word]:
        signature = self.item.children[1]
        return signature.children[1:-1] if signature and signature.type == "signature" else []


@dataclass
class Scope:
    entries: dict[str, Entry] = field(default_factory=dict)
    space: dict[sympy.Symbol, Shape] = field(default_factory=dict)
    time: sympy.Symbol | None = None
    roles: dict[sympy.Symbol, str] = field(default_factory=dict)
    """Whether each coordinate is space or time."""
    space_statements: int = 0
    definitions: dict[sympy.Symbol, sympy.Expr] = field(default_factory=dict)
    """Each param's formula, after those that it depends on."""
    values: dict[sympy.Symbol, sympy.Expr] = field(default_factory=dict)
    """The params that depend on no unknown and no `vary`, in floating point."""
    gauge: arithmetic.Gauge = field(default_factory=arithmetic.Gauge)
    expansion_steps: int = 0

    @property
    def coordinates(self) -> tuple[sympy.Symbol, ...]:
        return (*self.space, self.time) if self.time else tuple(self.space)

    def of_kind(self, *kinds: str) -> list[Entry]:
        return [entry for entry in self.entries.values() if entry.kind in kinds]

    def kind(self, name: str) -> str | None:
        return self.entries[name].kind if name in self.entries else None

    def is_field(self, node: sympy.Basic) -> bool:
        return isinstance(node, sympy.core.function.AppliedUndef) and self.kind(node.name) == "field"

    def readings(self, name: str, extra: tuple[sympy.Symbol, ...] = ()) -> Iterator[tuple[Entry, Vector]]:
        """Each way to read `name` as a function and the coordinates that it is differentiated by."""
        for cut in (index for index, letter in enumerate(name) if letter == "_"):
            entry = self.entries.get(name[:cut])
            if entry and entry.kind in ("field", "unknown function") and entry.value is not None:
                own = [argument for argument in entry.value.args if argument.is_Symbol]
                yield from ((entry, way) for way in spellings(name[cut + 1 :], [*own, *extra]) if way)

    def require(self, expression: sympy.Basic, what: str, *kinds: str, movable: bool = False) -> None:
        """Refuse any name but params and those of `kinds`; only if `movable`, unknowns and `vary` too."""
        for applied in sorted(expression.atoms(sympy.core.function.AppliedUndef), key=lambda node: node.name):
            if (kind := self.kind(applied.name) or "operator") not in kinds:
                raise self._misplaced(what, applied.name.lstrip("."), kind)
        for symbol in sorted(expression.free_symbols, key=str):
            kind = self.kind(symbol.name) or ("normal" if symbol.name.startswith("normal.") else "marker")
            if kind in ("unknown", "vary") or (kind == "param" and symbol not in self.values):
                if not movable:
                    through = (
                        "follows an unknown or a 'vary'" if kind == "param" else f"is {DESCRIPTIONS[kind]}"
                    )
                    raise mistake(
                        f"{what} must be known beforehand, but '{symbol}' {through}",
                        "use a number or a param",
                    )
            elif kind not in ("param", "marker", *kinds):
                raise self._misplaced(what, symbol.name.partition(".")[0], kind)

    def free_coordinates(self, node: sympy.Basic) -> set[sympy.Symbol]:
        return markers.free_coordinates(node, self.roles)

    def _misplaced(self, what: str, name: str, kind: str) -> SpecError:
        role = f", which is {DESCRIPTIONS[kind]}" if kind in DESCRIPTIONS else ""
        mend = "use 'let' to name an expression that is not constant" if what == "a param" else "take it out"
        return mistake(f"{what} cannot depend on '{name}'{role}", mend)


def spellings(suffix: str, coordinates: list[sympy.Symbol]) -> list[Vector]:
    """Up to two ways to write `suffix` as a run of coordinates: enough to tell if it has just one."""
    if len(suffix) > 2 * MAX_ORDER * max((len(symbol.name) for symbol in coordinates), default=0):
        return []
    ways: list[list[Vector]] = [[()]]
    for end in range(1, len(suffix) + 1):
        endings = [symbol for symbol in coordinates if suffix.endswith(symbol.name, 0, end)]
        ways.append([(*way, symbol) for symbol in endings for way in ways[end - len(symbol.name)]][:2])
    return ways[-1]

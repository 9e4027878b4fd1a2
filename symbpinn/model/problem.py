"""A problem as its author stated it: sugar lowered and `let` expanded, but params still symbols.

A field stands as `u(x, t)`, with its arguments in the declared order. A derivative of anything larger
than a field stays an unevaluated `Derivative`, because that form says which flux is conserved.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
import sympy

from symbpinn.model.errors import Span

Role = Literal["space", "time", "vary"]
Shape = Literal["straight", "periodic", "cylindrical", "spherical"]
RADIAL_POWERS = {"cylindrical": 1, "spherical": 2}
"""The power of a radius in the volume element."""


@dataclass(frozen=True)
class Located:
    """Where a record was written plays no part in its equality."""

    span: Span | None = field(default=None, compare=False, repr=False, kw_only=True)


@dataclass(frozen=True)
class Coordinate(Located):
    symbol: sympy.Symbol
    lower: sympy.Expr
    upper: sympy.Expr
    role: Role = "space"
    shape: Shape = "straight"


@dataclass(frozen=True)
class Field(Located):
    name: str
    arguments: tuple[sympy.Symbol, ...]
    complex: bool = False


@dataclass(frozen=True)
class Definition(Located):
    """A param, region, output or `exact` solution."""

    name: str
    value: sympy.Basic


@dataclass(frozen=True)
class Statement(Located):
    """`residual = 0` on `place`: a formula of coordinates and boundary markers, `true` for everywhere."""

    residual: sympy.Expr
    place: sympy.Basic = sympy.true
    left: sympy.Expr | None = field(default=None, compare=False, repr=False, kw_only=True)
    """The author's left side, for printing the equation as it was arranged."""


@dataclass(frozen=True)
class Unknown(Located):
    """A constant to be fitted or, with `arguments` (coordinates or applied fields), a function."""

    name: str
    arguments: tuple[sympy.Expr, ...] = ()
    guess: sympy.Expr | None = None
    bounds: tuple[sympy.Expr, sympy.Expr] | None = None


@dataclass(frozen=True)
class Link(Located):
    """`target = value +/- sigma`: a coordinate or model expression, against an expression of columns."""

    target: sympy.Expr
    value: sympy.Expr
    sigma: sympy.Expr | None = None


@dataclass(frozen=True)
class Sheet:
    """The columns of a file that a spec uses, with NaN for an empty cell, and each entry's row there."""

    columns: Mapping[str, np.ndarray]
    rows: np.ndarray
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Data(Located):
    """Measurements or, with `table` (the applied function, such as `F(t)`), a known function."""

    path: str
    links: tuple[Link, ...]
    sheet: Sheet = field(compare=False, repr=False)
    table: sympy.Expr | None = None


@dataclass(frozen=True)
class Setting(Located):
    name: str
    value: float | str | bool


@dataclass(frozen=True)
class Problem:
    """Coordinates come in the order space, time, vary. Each param follows those that it depends on."""

    coordinates: tuple[Coordinate, ...]
    fields: tuple[Field, ...]
    statements: tuple[Statement, ...]
    params: tuple[Definition, ...] = ()
    regions: tuple[Definition, ...] = ()
    domains: tuple[Definition, ...] = ()
    unknowns: tuple[Unknown, ...] = ()
    data: tuple[Data, ...] = ()
    exact: tuple[Definition, ...] = ()
    outputs: tuple[Definition, ...] = ()
    settings: tuple[Setting, ...] = ()
    lets: tuple[str, ...] = field(default=(), compare=False)
    """Each `let` as it was written, so that later expressions can use its name too."""
    name: str = field(default="problem", compare=False)

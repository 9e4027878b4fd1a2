"""A problem as the solvers see it: checked, real-valued, with numbers for its params.

Fields keep their own arguments (never the `vary` parameters), and fluxes are still unevaluated
`Derivative`s. An array of points has one column for each of `System.axes`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import sympy

from symbpinn.model.errors import Span
from symbpinn.model.problem import Role


class Partial(NamedTuple):
    """A derivative of a field, with one order for each axis of the system."""

    field: str
    orders: tuple[int, ...]


class KnownFunction(Protocol):
    """A table, a `noise`, or a fitted function: its derivative of these orders at these arguments."""

    def __call__(self, orders: tuple[int, ...], *arguments: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Axis:
    symbol: sympy.Symbol
    lower: float
    upper: float
    role: Role = "space"
    periodic: bool = False
    radial: int = 0
    """The power of the coordinate in the volume element: 1 if cylindrical, 2 if spherical."""
    logarithmic: bool = False
    """Whether this is a `vary` range that spans decades, and so is sampled in its logarithm."""
    breaks: tuple[float, ...] = ()
    """Interior values at which data or coefficients jump or kink, a load acts, or a place stands or ends."""

    @property
    def name(self) -> str:
        return self.symbol.name

    @property
    def length(self) -> float:
        return self.upper - self.lower

    @property
    def middle(self) -> float:
        return (self.lower + self.upper) / 2


@dataclass(frozen=True)
class Place:
    """One smooth set of points in the closed domain. The default is all of it."""

    fixed: tuple[tuple[sympy.Symbol, float], ...] = ()
    surface: sympy.Expr | None = None
    """For a curved or slanted piece, a function of space that is zero on it and grows outwards."""
    where: sympy.Basic = sympy.true
    """Inequalities in the coordinates that cut the piece down further."""
    normal: tuple[sympy.Expr, ...] = ()
    """The outward unit normal, one entry for each space axis; empty off the boundary."""


@dataclass(frozen=True)
class Constraint:
    """An expression that must vanish on a place."""

    residual: sympy.Expr
    place: Place = Place()
    span: Span | None = field(default=None, compare=False, repr=False)
    field: str | None = None
    """The field that this constraint is paired with."""
    needed: bool = True
    """False for a condition that the equations can do without, such as a value at an outflow."""


@dataclass(frozen=True)
class Scale:
    """A first estimate of where a field lies (`offset`) and by how much it varies (`spread`, positive)."""

    offset: float
    spread: float


@dataclass(frozen=True)
class Parameter:
    """An `unknown`: a constant, or a function of `arguments`."""

    name: str
    arguments: tuple[sympy.Expr, ...] = ()
    guess: float | None = None
    lower: float = -np.inf
    upper: float = np.inf
    span: Span | None = field(default=None, compare=False, repr=False)


@dataclass(frozen=True, eq=False)
class Observation:
    """Measured `values` of a model expression at `points`, with their stated standard deviations."""

    label: str
    expression: sympy.Expr
    points: np.ndarray
    values: np.ndarray
    sigma: np.ndarray | None = None


@dataclass(frozen=True, eq=False)
class System:
    axes: tuple[Axis, ...]
    """In the order space, time, vary."""
    fields: tuple[sympy.Expr, ...]
    """Applied real functions, such as `u(x, t)`. A complex `h` stands as `h.re` and `h.im`."""
    equations: tuple[Constraint, ...]
    """One for each field, in the fields' order."""
    conditions: tuple[Constraint, ...]
    """Initial, boundary and point conditions, and the supplied ones, such as symmetry at a radial origin."""
    scales: Mapping[str, Scale]
    integrals: tuple[Constraint, ...] = ()
    """Extra constraints on `INTEGRAL`s, each of which removes a free constant."""
    positives: tuple[Constraint, ...] = ()
    """Arguments of roots and logarithms. These must not be negative on their places, rather than vanish."""
    domain: sympy.Basic = sympy.true
    """Inequalities for the part of the box to solve on."""
    walls: tuple[Place, ...] = ()
    """The pieces of the boundary of the space domain."""
    interfaces: tuple[sympy.Expr, ...] = ()
    """Functions of space that change sign on the curves where a coefficient jumps. Flat ones are `breaks`."""
    backward: bool = False
    """Whether the values are given at the end of time."""
    functions: Mapping[str, KnownFunction] = field(default_factory=dict)
    unknowns: tuple[Parameter, ...] = ()
    observations: tuple[Observation, ...] = ()
    outputs: Mapping[str, sympy.Expr] = field(default_factory=dict)
    regions: Mapping[str, sympy.Basic] = field(default_factory=dict)
    exact: Mapping[str, sympy.Expr] = field(default_factory=dict)
    """For reporting errors only. The driver empties it before a solver sees the system."""
    notes: tuple[str, ...] = ()
    """What the user should know about how the spec was read."""

    @cached_property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        return tuple(axis.symbol for axis in self.axes)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(applied.name for applied in self.fields)

    @cached_property
    def space(self) -> tuple[Axis, ...]:
        return tuple(axis for axis in self.axes if axis.role == "space")

    @cached_property
    def time(self) -> Axis | None:
        return next((axis for axis in self.axes if axis.role == "time"), None)

    @cached_property
    def varied(self) -> tuple[Axis, ...]:
        return tuple(axis for axis in self.axes if axis.role == "vary")

    @cached_property
    def roles(self) -> dict[sympy.Symbol, Role]:
        return {axis.symbol: axis.role for axis in self.axes}

    @cached_property
    def constraints(self) -> tuple[Constraint, ...]:
        return *self.equations, *self.conditions, *self.integrals

    @cached_property
    def uncut(self) -> "System":
        """The same on the whole box, with nothing cut away by `domain`."""
        return replace(self, domain=sympy.true)

    def applied(self, name: str) -> sympy.Expr:
        return self.fields[self.names.index(name)]

    def point_name(self, point: np.ndarray) -> str:
        return ", ".join(f"{axis.name} = {value:.4g}" for axis, value in zip(self.axes, point, strict=True))

    def value_of(self, name: str) -> Partial:
        return Partial(name, (0,) * len(self.axes))

"""The symbolic work that all grids share: flat expressions, auxiliary unknowns and the orders of things."""

import dataclasses
import functools
from typing import Any, NamedTuple

import sympy

from symbpinn.fd.kernel import Kernel, Vocabulary
from symbpinn.fd.terms import Slot
from symbpinn.model import markers
from symbpinn.model.errors import unsupported
from symbpinn.model.system import Constraint, Place, System
from symbpinn.numerics.pointwise import Flattener, differentiate
from symbpinn.numerics.structure import free_coordinates, highest_partials

MOST_DIMENSIONS = 3


class Integral(NamedTuple):
    """An auxiliary field that stands for the integral of `integrand` over the space axes `over`."""

    name: str
    integrand: sympy.Expr
    over: tuple[int, ...]


class Form:
    """`system` has the user's fields first, then one for each multiplier and each integral.

    A constraint that has no row of its own, such as a pinned pressure or a zero mean, is the equation of a
    multiplier, which is added to its field's equation and vanishes if the problem is consistent.
    """

    def __init__(self, system: System) -> None:
        if len(system.space) > MOST_DIMENSIONS:
            raise unsupported(
                f"finite differences serve up to {MOST_DIMENSIONS} space dimensions, not {len(system.space)}",
                "solve with --method pinn",
            )
        self.original = system
        self.integrals: list[Integral] = []
        self.multipliers: dict[str, Constraint] = {}
        self._fields = list(system.fields)
        self._stand_ins: dict[sympy.Basic, sympy.Expr] = {}
        self.equations = {
            name: self._local(each) for name, each in zip(system.names, system.equations, strict=True)
        }
        needed = [self._local(each) for each in (*system.conditions, *system.integrals) if each.needed]
        time = system.time and system.time.symbol
        self.starts = [each for each in needed if time in dict(each.place.fixed)]
        self.conditions = self._border(
            _merged_in_time([each for each in needed if each not in self.starts], time)
        )
        self.system = dataclasses.replace(system, fields=tuple(self._fields))
        self.words = Vocabulary(self.system)
        self._flattener = Flattener(self.system)
        self._flats: dict[sympy.Expr, sympy.Expr] = {}
        self._kernels: dict[sympy.Expr, Kernel] = {}
        self._slopes: dict[sympy.Expr, dict[Slot, sympy.Expr]] = {}
        for name, equation in self.equations.items():
            self._check_arguments(name, equation)

    @property
    def is_one_coordinate(self) -> bool:
        return len(self.original.space) == 1 and not self.original.time

    @functools.cached_property
    def is_balanced_line(self) -> bool:
        """Whether space is a line of which no end is an inflow, so that conditions may stand anywhere."""
        system = self.original
        if len(system.space) != 1 or system.space[0].periodic:
            return False
        evolving = (
            name
            for name, each in zip(system.names, system.equations, strict=True)
            if system.time and any(partial.orders[1] for partial in highest_partials(system, each.residual))
        )
        return all(self.order(name, 0) % 2 == 0 for name in evolving)

    @functools.cached_property
    def axes(self) -> dict[str, tuple[int, ...]]:
        """The space axes along which each field varies."""
        return {field.name: self._axes_of(field) for field in self._fields}

    @functools.cached_property
    def depth(self) -> int:
        """The highest order of a derivative in time."""
        given = [each.residual for each in (*self.equations.values(), *self.conditions)]
        return max(
            bool(self.system.time), *map(self.rate, [*given, *(each.integrand for each in self.integrals)])
        )

    @functools.cached_property
    def rates(self) -> dict[str, int]:
        """That in each field's own equation."""
        return {name: self.rate(each.residual) for name, each in self.equations.items()}

    def rate(self, expression: sympy.Expr) -> int:
        """The highest order of a derivative in time in the expression."""
        return max((slot.rate for slot in self.slots(expression)), default=0)

    def switches(self, *kinds: type) -> bool:
        """Whether the equations hold a function of one of these kinds that depends on the solution."""
        return any(
            self.slots(node) for each in self.equations.values() for node in each.residual.atoms(*kinds)
        )

    def slots(self, expression: sympy.Expr) -> list[Slot]:
        """Those of an expression that need not be flat."""
        return list(self.words.slots_in(self.flat(expression)).values())

    def flat(self, expression: sympy.Expr) -> sympy.Expr:
        """With derivatives carried out, symbols for the slots, and each point load spread over its cell."""
        if expression not in self._flats:
            self._flats[expression] = self._flat(expression)
        return self._flats[expression]

    def _flat(self, expression: sympy.Expr) -> sympy.Expr:
        flat = self._flattener(expression)
        space = len(self.system.space)
        for symbol in flat.free_symbols - self.words.slots.keys():
            if partial := self._flattener.partials.get(symbol):
                rate = partial.orders[space] if self.system.time else 0
                self.words.slots[symbol] = Slot(partial.field, partial.orders[:space], rate)
        return flat.xreplace({load: self._spread(load) for load in flat.atoms(sympy.DiracDelta)})

    def kernel(self, flat: sympy.Expr) -> Kernel:
        if flat not in self._kernels:
            self._kernels[flat] = Kernel(self.words, flat)
        return self._kernels[flat]

    def coefficients(self, name: str) -> dict[Slot, sympy.Expr]:
        """The slope of a field's equation with respect to each slot in it."""
        return self.slopes(self.flat(self.equations[name].residual))

    def slopes(self, flat: sympy.Expr) -> dict[Slot, sympy.Expr]:
        if flat not in self._slopes:
            self._slopes[flat] = {
                slot: differentiate(flat, s) for s, slot in self.words.slots_in(flat).items()
            }
        return self._slopes[flat]

    def order(self, name: str, axis: int) -> int:
        """How many conditions a field's equation takes along an axis.

        The derivatives of another field count if that field's own equation has none as high.
        """
        orders = self._orders(name, axis).items()
        return max(
            (
                order
                for other, order in orders
                if other == name or order > self._orders(other, axis).get(other, 0)
            ),
            default=0,
        )

    def _orders(self, name: str, axis: int) -> dict[str, int]:
        orders: dict[str, int] = {}
        for partial in highest_partials(self.original, self.equations[name].residual):
            orders[partial.field] = max(orders.get(partial.field, 0), partial.orders[axis])
        return orders

    def _axes_of(self, field: sympy.Expr) -> tuple[int, ...]:
        return tuple(k for k, axis in enumerate(self.original.space) if axis.symbol in field.args)

    def _auxiliary(self, kind: str, arguments: set[sympy.Symbol]) -> Any:
        axes = [axis for axis in self.original.axes if axis.symbol in arguments or axis.role == "time"]
        self._fields.append(markers.function(f".{kind}{len(self._fields)}")(*(axis.symbol for axis in axes)))
        return self._fields[-1]

    def _local(self, constraint: Constraint) -> Constraint:
        if not constraint.residual.has(markers.INTEGRAL):
            return constraint
        residual = constraint.residual.replace(
            lambda node: node.func == markers.INTEGRAL, lambda node: self._integral(node, constraint)
        )
        return dataclasses.replace(constraint, residual=residual)

    def _integral(self, node: sympy.Expr, constraint: Constraint) -> sympy.Expr:
        space = [axis.symbol for axis in self.original.space]
        over = node.args[1:] or space
        if not set(over) <= set(space):
            raise unsupported(
                "finite differences cannot serve an integral over time in an equation",
                "give the running integral a field and an equation of its own",
                constraint.span,
            )
        if node not in self._stand_ins:
            self._stand_ins[node] = field = self._auxiliary("sum", set(space) & node.free_symbols - set(over))
            self.integrals.append(Integral(field.name, node.args[0], tuple(map(space.index, over))))
        return self._stand_ins[node]

    def _border(self, conditions: list[Constraint]) -> list[Constraint]:
        """The conditions that take over rows of the equations. The others get multipliers."""
        kept = [each for each in conditions if each.place.normal]
        others = [each for each in conditions if not each.place.normal]
        if self.is_balanced_line:
            room = max(sum(self.order(name, 0) for name in self.equations) - len(kept), 0)
            kept, others = kept + others[:room], others[room:]
        for constraint in others:
            multiplier, name = self._auxiliary("multiplier", set()), str(constraint.field)
            equation = self.equations[name]
            self.equations[name] = dataclasses.replace(equation, residual=equation.residual + multiplier)
            self.equations[multiplier.name] = self.multipliers[multiplier.name] = constraint
        return kept

    def _check_arguments(self, name: str, equation: Constraint) -> None:
        place: Place = equation.place
        allowed = {self.system.space[k].symbol for k in self.axes[name]} | dict(place.fixed).keys()
        space = {axis.symbol for axis in self.system.space}
        if stray := space & free_coordinates(self.system, equation.residual) - allowed:
            raise unsupported(
                f"this equation varies with {min(map(str, stray))}, but the field that it defines does not",
                "integrate over that coordinate, or fix it with 'at'",
                equation.span,
            )

    def _spread(self, load: sympy.DiracDelta) -> sympy.Expr:
        lower, upper = (load.args[0].xreplace(corner) for corner in self.words.corners)
        return (sympy.Heaviside(upper) - sympy.Heaviside(lower)) / (upper - lower)


def _merged_in_time(conditions: list[Constraint], time: sympy.Symbol | None) -> list[Constraint]:
    """Conditions that take turns on one piece of the boundary become one that switches between them."""
    pieces: dict[tuple[str | None, Place], list[Constraint]] = {}
    for each in conditions:
        if time and each.place.where.has(time):
            pieces[each.field, dataclasses.replace(each.place, where=sympy.true)] = []
    kept: list[Constraint] = []
    for each in conditions:
        piece = each.field, dataclasses.replace(each.place, where=sympy.true)
        (pieces.get(piece, kept) if each.place.where is not sympy.true else kept).append(each)
    for (_, place), (*turns, last) in pieces.items():
        if not turns:
            raise unsupported(
                "finite differences cannot serve a condition that holds for part of the time only",
                "say what holds there at the other times",
                last.span,
            )
        residual = sympy.Piecewise(
            *((each.residual, each.place.where) for each in turns), (last.residual, True)
        )
        kept.append(dataclasses.replace(last, residual=residual, place=place))
    return kept

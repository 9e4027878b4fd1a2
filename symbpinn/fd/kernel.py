"""One flat expression compiled with its slopes, and with its fixed data taken out to be evaluated once."""

import contextlib
import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from symbpinn.fd.fused import can_fuse, fuse
from symbpinn.fd.terms import Site, Slot
from symbpinn.model import markers
from symbpinn.model.system import KnownFunction, System
from symbpinn.numerics.geometry import spread_evenly
from symbpinn.numerics.kernels import NUMPY, Program
from symbpinn.numerics.pointwise import Formula, differentiate

JUMPS = (sympy.Piecewise, sympy.Heaviside, sympy.sign, sympy.floor, sympy.ceiling, sympy.Mod)
KINKS = (sympy.Abs, sympy.Min, sympy.Max)
# Points over which data are averaged in a cell that a jump crosses.
_CELL_SAMPLES = 64
# Fusing pays for a kernel of this many lines, after this many of them have been worked out in all.
_LONG, _FUSE_AFTER = 20, 2e8


class Vocabulary:
    """The symbols that a flat expression may hold."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.slots: dict[sympy.Symbol, Slot] = {}
        self.space = [axis.symbol for axis in system.space]
        self.time = system.time.symbol if system.time else markers.symbol(".time")
        self.corners = [{x: markers.symbol(f".{end}.{x}") for x in self.space} for end in ("lower", "upper")]
        """The ends of a point's cell."""
        self.constants = [markers.symbol(each.name) for each in system.unknowns if not each.arguments]
        self.constants += [axis.symbol for axis in system.varied]
        self.functions = {each.name for each in system.unknowns if each.arguments}
        self.symbols_in = functools.cache(lambda node: node.free_symbols)
        """SymPy would walk the whole tree each time."""

    def symbol(self, slot: Slot) -> sympy.Symbol:
        self.slots[symbol := markers.symbol(f"{slot.field}{list(slot.orders)}{slot.rate}{slot.kind}")] = slot
        return symbol

    def slots_in(self, flat: sympy.Basic) -> dict[sympy.Symbol, Slot]:
        found = self.symbols_in(flat) & self.slots.keys()
        return {each: self.slots[each] for each in sorted(found, key=lambda symbol: symbol.name)}

    def width(self, axis: int) -> sympy.Expr:
        return self.corners[1][self.space[axis]] - self.corners[0][self.space[axis]]

    def is_data(self, node: sympy.Basic, coordinates: list[sympy.Symbol]) -> bool:
        """Whether the node is a known function of these coordinates alone, and no constant."""
        symbols = self.symbols_in(node)
        if not (isinstance(node, sympy.Expr) and symbols and symbols.issubset(coordinates)):
            return False
        return not (self.functions and any(call.name in self.functions for call in node.atoms(AppliedUndef)))


class Kernel:
    """`arguments` are the slots, then what `known` gives, then time, then the run-time constants."""

    def __init__(self, words: Vocabulary, flat: sympy.Expr) -> None:
        self._words = words
        self._data: dict[sympy.Expr, sympy.Symbol] = {}
        self.expression = self._hoist(flat)
        self.slots = words.slots_in(self.expression)
        places = [*words.space, *(end for corner in words.corners for end in corner.values())]
        self._places = {k: each for k, each in enumerate(places) if self.expression.has_free(each)}
        known = [*self._data.values(), *self._places.values()]
        self.arguments = [*self.slots, *known, words.time, *words.constants]
        self._value = Program([self.expression], self.arguments)
        self._fixed = words.functions.isdisjoint(self._value.calls)
        self._bound: dict[bool, Any] = {}
        self._fusible = bool(self.slots) and len(self._value.lines) >= _LONG and can_fuse(self._value)
        self._work = 0

    def bind(self, functions: Mapping[str, KnownFunction], slopes: bool = False) -> Callable[..., list[Any]]:
        """The function that gives the value, or the slope for each slot, with these unknown functions."""
        if not (self._fixed and slopes in self._bound):
            program = self._slopes if slopes else self._value
            self._bound[slopes] = program.bind(NUMPY, {**self._words.system.functions, **functions})
        return self._metered if self._fusible and not slopes else self._bound[slopes]

    def fixed(self, site: Site) -> np.ndarray:
        """The value at each point, for an expression of space alone."""
        with np.errstate(all="ignore"):
            value = self.bind({})(*self.known(site), *[np.nan] * (1 + len(self._words.constants)))[0]
        return np.resize(value, len(site.points))

    def _metered(self, *arguments: Any) -> list[Any]:
        """The kernel is fused once NumPy has spent about as long on it as compiling takes."""
        self._work += arguments[0].size * len(self._value.lines)
        if self._fusible and self._work > _FUSE_AFTER:
            self._fusible = False
            with contextlib.suppress(OSError):
                self._bound[False] = fuse(self._value)
        return self._bound[False](*arguments)

    def known(self, site: Site) -> list[np.ndarray]:
        """Each as a column, which broadcasts over times."""
        places = [*site.points.T]
        if any(k >= len(places) for k in self._places):
            corners = np.array([site.points, site.points]) if site.cells is None else site.cells
            places += [*corners[0].T, *corners[1].T]
        data: Any = self._cell_values(site) if self._data else []
        return [each[:, None] for each in (*data, *(places[k] for k in self._places))]

    @functools.cached_property
    def _slopes(self) -> Program:
        return Program([differentiate(self.expression, symbol) for symbol in self.slots], self.arguments)

    @functools.cached_property
    def _formula(self) -> Formula:
        return Formula(self._words.system, list(self._data))

    @functools.cached_property
    def _switches(self) -> Formula | None:
        """Functions that are constant wherever no datum jumps."""
        found = [switch(node) for datum in self._data for node in datum.atoms(*JUMPS)]
        return Formula(self._words.system, found) if found else None

    def _cell_values(self, site: Site) -> np.ndarray:
        """A node on a jump would shift it by half a cell, so there the data are averaged over the cell."""
        values = self._formula(self._padded(site.points))
        if self._switches is None or site.cells is None:
            return values
        lower, upper = site.cells
        dimensions = lower.shape[1]
        corners = np.indices((2,) * dimensions).reshape(dimensions, -1).T * 0.998 + 0.001
        sides = np.array([self._switches(self._padded(lower + each * (upper - lower))) for each in corners])
        crossed = (sides != sides[0]).any(axis=(0, 1))
        # Each half of a cell is sampled apart, so that a jump through the node is weighed exactly.
        reach = np.where(corners[:, None] > 0.5, upper[crossed], lower[crossed]) - site.points[crossed]
        count = _CELL_SAMPLES // len(corners)
        shares = spread_evenly(count, dimensions, 0.5 / count)
        points = site.points[crossed] + shares[:, None, None] * reach
        samples = self._formula(self._padded(points.reshape(-1, dimensions))).reshape(
            len(values), *points.shape[:3]
        )
        volumes = np.abs(reach).prod(axis=2)
        values[:, crossed] = (samples.mean(axis=1) * volumes).sum(axis=1) / volumes.sum(axis=0)
        return values

    def _padded(self, points: np.ndarray) -> np.ndarray:
        padded = np.zeros((len(points), len(self._words.system.axes)))
        padded[:, : points.shape[1]] = points
        return padded

    def _hoist(self, node: Any) -> Any:
        space = self._words.space
        if node.is_Atom or self._words.symbols_in(node).isdisjoint(space):
            return node
        if self._words.is_data(node, space):
            return self._data.setdefault(node, markers.symbol(f".data{len(self._data)}"))
        if isinstance(node, sympy.Piecewise | sympy.Derivative | sympy.Subs):
            return node
        parts = list(node.args)
        if node.is_Add or node.is_Mul:
            fixed = [part for part in parts if self._words.is_data(part, space)]
            parts = [node.func(*fixed), *(part for part in parts if part not in fixed)]
        return node.func(*map(self._hoist, parts))


def switch(node: Any) -> sympy.Expr:
    """A function that is constant wherever the node, one of `JUMPS`, does not jump."""
    if isinstance(node, sympy.Piecewise):
        return sympy.Piecewise(*((k, where) for k, (_, where) in enumerate(node.args)))
    return sympy.floor(node.args[0] / node.args[1]) if isinstance(node, sympy.Mod) else node

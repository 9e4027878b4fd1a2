"""Functions that a spec gives as a `table`, and whether their uses stay within their rows."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import sympy
from sympy.core.function import AppliedUndef

from symbpinn.model.fit import Fit
from symbpinn.model.solution import Solution
from symbpinn.model.system import KnownFunction, Place, System
from symbpinn.numerics.pointwise import Formula

# Round-off may take an argument this share of a table's range beyond it.
SLACK = 1e-9


@dataclass(frozen=True, eq=False)
class Table:
    """Linear interpolation on a full grid. The last value is held beyond it, where only trial states go.

    The checks refuse coordinates that leave the grid, and `overreach` finds fields that do.
    """

    nodes: tuple[np.ndarray, ...]
    values: np.ndarray

    def __call__(self, orders: tuple[int, ...], *arguments: np.ndarray) -> np.ndarray:
        ends = [_hat(*each) for each in zip(self.nodes, orders, arguments, strict=True)]
        total = np.zeros(())
        for corner in itertools.product(*ends):
            term = self.values[tuple(index for index, _ in corner)]
            for _, weight in corner:
                term = term * weight
            total = total + term
        return total


def _within_rows(table: Table, orders: tuple[int, ...], *arguments: np.ndarray) -> np.ndarray:
    """The table's value, or NaN beyond its rows."""
    values = table(orders, *arguments)
    for nodes, argument in zip(table.nodes, arguments, strict=True):
        values = np.where(_covers(nodes, argument), values, np.nan)
    return values


def _covers(nodes: np.ndarray, argument: np.ndarray) -> np.ndarray:
    return np.abs(argument - np.clip(argument, nodes[0], nodes[-1])) <= SLACK * (nodes[-1] - nodes[0])


def _hat(nodes: np.ndarray, order: int, argument: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """The two nodes around each argument, with their weights in the derivative of this order."""
    left = np.clip(np.searchsorted(nodes, argument, side="right") - 1, 0, len(nodes) - 2)
    width = nodes[left + 1] - nodes[left]
    if order:
        slope = (order == 1) * _covers(nodes, argument) / width
        return [(left, -slope), (left + 1, slope)]
    share = np.clip((argument - nodes[left]) / width, 0, 1)
    return [(left, 1 - share), (left + 1, share)]


class Lookup(NamedTuple):
    """One argument in one call of a table, with the nodes that the table has for it."""

    call: sympy.Expr
    argument: sympy.Expr
    nodes: np.ndarray

    @property
    def coverage(self) -> str:
        return f"the table '{self.call.name}' covers [{self.nodes[0]:g}, {self.nodes[-1]:g}]"

    def is_foreseeable(self, system: System) -> bool:
        """Whether the argument is known before the solve."""
        return not self.argument.atoms(AppliedUndef) and self.argument.free_symbols <= set(system.symbols)

    def strays(self, values: np.ndarray | float, share: float) -> bool:
        """Whether any value lies beyond the nodes by more than this share of their range."""
        beyond = max(self.nodes[0] - np.nanmin(values), np.nanmax(values) - self.nodes[-1])
        return bool(beyond > share * np.ptp(self.nodes))


def lookups(system: System, expression: sympy.Basic) -> Iterator[Lookup]:
    for call in sorted(expression.atoms(AppliedUndef), key=str) if system.functions else ():
        if isinstance(table := system.functions.get(call.name), Table):
            yield from (Lookup(call, *pair) for pair in zip(call.args, table.nodes, strict=True))


def never_extrapolated(system: System, expression: sympy.Basic) -> dict[str, KnownFunction]:
    """The tables that an expression uses at coordinates alone, made NaN beyond their rows."""
    loose = {each.call.name for each in lookups(system, expression) if not each.is_foreseeable(system)}
    return {
        name: functools.partial(_within_rows, table)
        for name, table in system.functions.items()
        if isinstance(table, Table) and name not in loose
    }


def overreach(
    system: System, solution: Solution, points: np.ndarray, fit: Fit | None, tol: float
) -> list[str]:
    """A sentence for each table that the solution takes beyond its rows by more than `tol` of their range."""
    residuals = sympy.Tuple(*(each.residual for each in system.equations if each.place == Place()))
    reasons = []
    for lookup in lookups(system, residuals):
        if not lookup.is_foreseeable(system):
            used = Formula(system, [lookup.argument], fit)(points, solution)
            if lookup.strays(used, tol):
                needed = f"[{used.min():.4g}, {used.max():.4g}]"
                reasons.append(f"{lookup.coverage}, but the solution needs it on {needed}")
    return reasons

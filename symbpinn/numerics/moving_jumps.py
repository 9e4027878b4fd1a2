"""Jumps in the equations whose place depends on the unknowns, such as the first day of a lockdown."""

import sympy
from sympy.core.function import AppliedUndef

from symbpinn.model import markers
from symbpinn.model.fit import Fit
from symbpinn.model.system import System
from symbpinn.numerics.structure import switches_in

_OTHER_JUMPS = (sympy.floor, sympy.ceiling, sympy.Mod, sympy.DiracDelta)


class MovingJumps:
    def __init__(self, system: System) -> None:
        residuals = sympy.Tuple(*(each.residual for each in (*system.equations, *system.conditions)))
        levels = switches_in(residuals)
        jumping = sympy.Tuple(*levels, *residuals.atoms(*_OTHER_JUMPS))
        names = {node.name for node in jumping.atoms(sympy.Symbol, AppliedUndef)}
        by_fields = not names.isdisjoint(system.names)
        self.movers = [by_fields or unknown.name in names for unknown in system.unknowns]
        """Whether each unknown moves a jump. All do if a field decides where the jump is."""
        self._time = system.time
        self._times = [time for level in levels if (time := _crossing(system, level)) is not None]

    def times(self, fit: Fit) -> list[float]:
        """Those within the span at which a jump happens everywhere at once. Steps should end there."""
        values = {markers.symbol(name): sympy.Float(value) for name, value in fit.constants.items()}
        found = (time.xreplace(values) for time in self._times)
        return [
            float(at)
            for at in found
            if self._time and at.is_real and self._time.lower < at < self._time.upper
        ]


def _crossing(system: System, level: sympy.Expr) -> sympy.Expr | None:
    """The time at which a level that is linear in it, and otherwise made of unknown constants, vanishes."""
    constants = {markers.symbol(unknown.name) for unknown in system.unknowns}
    if (
        system.time is None
        or level.atoms(AppliedUndef)
        or level.free_symbols - constants != {system.time.symbol}
    ):
        return None
    slope = level.diff(system.time.symbol)
    if slope.has(system.time.symbol) or level.free_symbols.isdisjoint(constants):
        return None
    return -level.xreplace({system.time.symbol: sympy.S.Zero}) / slope

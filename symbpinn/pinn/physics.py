"""Everything that a system asks of a network, compiled once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sympy

from symbpinn.analysis.jumps import break_quantities, interface_quantities, smooth_quantities
from symbpinn.model.system import Axis, Place, System
from symbpinn.numerics.pointwise import flatten
from symbpinn.pinn.loads import smeared
from symbpinn.pinn.localise import localise
from symbpinn.pinn.materials import Materials
from symbpinn.pinn.residuals import Residual, Trial
from symbpinn.pinn.timeline import Timeline

# A range that spans decades starts out cut into cells of about this ratio.
_LOG_CELL = 4.0


@dataclass(frozen=True)
class Demand:
    """A residual, and the places (all of one dimension) on which it must vanish."""

    residual: Residual
    places: list[Place]
    kind: str


class Physics:
    def __init__(self, system: System, tol: float) -> None:
        system, self.loads = smeared(system, tol)
        self.system = system = localise(system)
        self.trial = Trial()
        self.materials = Materials(system)
        self.clock_axis = system.axes.index(system.time) if system.time else None
        self._compiled: dict[tuple[sympy.Expr, ...], Residual] = {}
        self.values = self.compiled(system.fields)
        self.demands = self._demands()
        self.joints = {k: self._joints(axis) for k, axis in enumerate(system.axes) if axis.role != "vary"}
        """For each axis, what is continuous across an ordinary face, and across one on a break."""
        self.interfaces = [self.compiled(interface_quantities(system, level)) for level in system.interfaces]

    @property
    def order(self) -> int:
        return max(sum(orders) for demand in self.demands for orders in demand.residual.channels)

    @property
    def starts_level(self) -> bool:
        """Then what drives the fields makes their spread, and there is no small pattern to lose at first."""
        system = self.system
        if not (system.time and system.space):
            return False
        starts = [each.residual for each in system.conditions if system.time.symbol in dict(each.place.fixed)]
        space = [axis.symbol for axis in system.space]
        return not any(start.has(*space) for start in flatten(system, starts).expressions)

    def compiled(self, expressions: Sequence[sympy.Expr]) -> Residual:
        if (key := tuple(expressions)) not in self._compiled:
            self._compiled[key] = Residual(self.system, key, self.trial)
        return self._compiled[key]

    def cuts(self) -> list[list[float]]:
        """The base grid: the ends and the breaks of each axis."""
        return [
            sorted({axis.lower, *axis.breaks, *_logarithmic_cuts(axis), axis.upper})
            for axis in self.system.axes
        ]

    def timeline(self) -> Timeline:
        assert self.clock_axis is not None
        return Timeline(self.clock_axis, self.cuts()[self.clock_axis][:: -1 if self.system.backward else 1])

    def _demands(self) -> list[Demand]:
        rows: dict[Place, list[sympy.Expr]] = defaultdict(list)
        for constraint in self.system.equations + self.system.conditions:
            if constraint.needed:
                rows[constraint.place].append(constraint.residual)
        demands: dict[tuple[object, ...], Demand] = {}
        for place, expressions in rows.items():
            kind = "equation" if place == Place() else "condition"
            key = (kind, len(place.fixed), *expressions)
            demands.setdefault(key, Demand(self.compiled(expressions), [], kind)).places.append(place)
        return list(demands.values())

    def _joints(self, axis: Axis) -> tuple[Residual, Residual]:
        smooth = smooth_quantities(self.system, axis.symbol)
        rough = break_quantities(self.system, axis.symbol) if axis.breaks or axis.periodic else smooth
        return self.compiled(smooth), self.compiled(rough)


def _logarithmic_cuts(axis: Axis) -> list[float]:
    if not axis.logarithmic:
        return []
    cells = max(1, round(np.log(axis.upper / axis.lower) / np.log(_LOG_CELL)))
    return np.geomspace(axis.lower, axis.upper, cells + 1)[1:-1].tolist()

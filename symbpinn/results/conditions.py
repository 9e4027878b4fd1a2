"""Whether a solution meets the conditions, to the accuracy that its tolerance promises.

A condition may miss by as much as errors of that size in its own terms would explain, so the check needs
no units. Where conditions touch or data jump, no smooth answer can meet them, so a margin there is left out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import sympy
from sympy.core.relational import Relational

from symbpinn.model.solution import Answer, Solution
from symbpinn.model.system import Constraint, Partial, Place, System
from symbpinn.numerics.geometry import sample
from symbpinn.numerics.norms import probe
from symbpinn.numerics.pointwise import Formula, differentiate, flatten
from symbpinn.results.expressions import Evaluator

POINTS = 2048
# The error is a mean over the domain, and is often several times larger on an edge.
SLACK = 10
# Each derivative is less accurate than the last: it keeps this share fewer of the value's digits.
_DIGITS_LOST = 1 / 6
# The margin, as a share of each axis. A singularity disturbs more of its surroundings at a looser tolerance.
_LEAST_MARGIN = 0.02


@dataclass(frozen=True)
class Breach:
    """A condition that a solution misses by `misfit`, where `allowed` would have been within tolerance."""

    constraint: Constraint
    misfit: float
    allowed: float
    point: np.ndarray


def breaches(system: System, answer: Answer, tol: float) -> Iterator[Breach]:
    rng = np.random.default_rng(0)
    constraints = [*system.conditions, *system.integrals]
    allowances = Allowances(system, answer.solution, constraints, tol, rng)
    samples: dict[Place, np.ndarray] = {}
    for constraint in constraints:
        if constraint.place not in samples:
            count = 8 if constraint in system.integrals else POINTS
            samples[constraint.place] = np.unique(sample(system, constraint.place, count, rng), axis=0)
        points = samples[constraint.place]
        points = points[_clear(system, constraint, points, max(_LEAST_MARGIN, np.cbrt(tol) / 2))]
        if not len(points):
            continue
        residual = Evaluator(system, constraint.residual, answer.fit)
        values = residual(points, answer.solution)
        shifts = allowances.shifted(constraint, points)
        allowed = _rms(sum(np.abs(residual(points, shifted) - values) for shifted in shifts))
        if not (misfit := _rms(values)) <= allowed:
            yield Breach(constraint, misfit, allowed, points[np.abs(values).argmax()])


@dataclass(frozen=True, eq=False)
class Shifted:
    """A solution with a constant added to one of its derivatives."""

    solution: Solution
    partial: Partial
    amount: float

    def evaluate(self, partials: Sequence[Partial], points: np.ndarray) -> np.ndarray:
        shift = np.array([[self.amount if partial == self.partial else 0] for partial in partials])
        return self.solution.evaluate(partials, points) + shift

    def arrays(self) -> dict[str, np.ndarray]:
        return {}


class Allowances:
    """How far each derivative of a solution may be off, if the solution is within its tolerance."""

    def __init__(
        self,
        system: System,
        solution: Solution,
        constraints: list[Constraint],
        tol: float,
        rng: np.random.Generator,
    ) -> None:
        self._system, self._solution, self._tol = system, solution, tol
        places = probe(system, POINTS // 4 ** bool(system.varied), rng)
        values = places.values(solution)
        self.spreads = dict(zip(system.names, places.yardsticks(values).max(axis=1), strict=True))
        self._means = dict(zip(system.names, (values @ places.weights).mean(axis=1), strict=True))
        partials = flatten(system, [constraint.residual for constraint in constraints]).partials
        slopes = [partial for partial in partials if any(partial.orders)]
        rows = places.shaped(solution.evaluate(slopes, places.points)) if slopes else np.empty(0)
        self._sizes = {
            p: np.sqrt((row**2 @ places.weights).max()) for p, row in zip(slopes, rows, strict=True)
        }

    def shifted(self, constraint: Constraint, points: np.ndarray) -> Iterator[Solution]:
        """The solution with each of the constraint's terms in turn off by its allowance."""
        partials = flatten(self._system, [constraint.residual]).partials
        lengths = np.array([axis.length for axis in self._system.axes])
        for partial, here in zip(partials, self._solution.evaluate(partials, points), strict=True):
            order = sum(partial.orders)
            size = max(
                _rms(here - (0 if order else self._means[partial.field])),
                self._sizes.get(partial, 0),
                self.spreads[partial.field] / np.prod(lengths**partial.orders),
            )
            yield Shifted(self._solution, partial, SLACK * size * self._tol ** (1 - order * _DIGITS_LOST))


def _clear(system: System, constraint: Constraint, points: np.ndarray, margin: float) -> np.ndarray:
    """Which points are away from every edge, break and switch, but for those that the place lies along."""
    kept = np.ones(len(points), bool)
    for distance in _distances(system, constraint, points):
        if np.mean(distance < 1e-8) < 0.5:
            kept &= ~(distance < margin)
    return kept


def _distances(system: System, constraint: Constraint, points: np.ndarray) -> Iterator[np.ndarray]:
    """The distance from each line where something may jump, with each axis counted as one long."""
    if not len(points):
        return
    for axis, values in zip(system.axes, points.T, strict=True):
        if axis.role != "vary":
            yield from (np.abs(values - at) / axis.length for at in (axis.lower, axis.upper, *axis.breaks))
    formulas = [system.domain, constraint.place.where, constraint.residual]
    switches = {*system.interfaces}
    switches |= {rule.lhs - rule.rhs for formula in formulas for rule in formula.atoms(Relational)}
    switches |= {step.args[0] for step in constraint.residual.atoms(sympy.Heaviside, sympy.sign)}
    for switch in switches:
        if switch.free_symbols <= set(system.symbols) and not switch.has(*system.fields):
            slopes = [axis.length * differentiate(switch, axis.symbol) for axis in system.axes]
            level, *gradient = Formula(system, [switch, *slopes])(points)
            with np.errstate(all="ignore"):
                yield np.abs(level) / np.linalg.norm(gradient, axis=0)


def _rms(values: np.ndarray | float) -> float:
    return float(np.sqrt(np.mean(np.square(values))))

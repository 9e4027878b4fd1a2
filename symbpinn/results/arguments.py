"""Whether a solution stays where its equations have a value: under roots and logarithms, and in quotients."""

import itertools
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import sympy

from symbpinn.model.solution import Answer
from symbpinn.model.system import Constraint, System
from symbpinn.numerics.geometry import sample
from symbpinn.results.conditions import POINTS, SLACK, Allowances, Shifted
from symbpinn.results.expressions import Evaluator

# Sizes of shift by which a negative value is tried, up to one at which a single point would show.
_SHIFTS = 6
# The zero of a denominator is closed in on by this many rounds, each with that many points.
_ROUNDS, _SECTIONS = 5, 62
# Over the last two rounds a pole grows thousands of times, and a quotient like sin(u)/u not at all.
_POLE = 10


class Arguments:
    """Only what an error of `tol` cannot explain is found. Each finding comes with a point where it shows."""

    def __init__(self, system: System, answer: Answer, tol: float) -> None:
        self._system, self._answer, self._tol = system, answer, tol
        self._rng = np.random.default_rng(0)

    def negatives(self) -> Iterator[tuple[Constraint, np.ndarray]]:
        for constraint in self._system.positives:
            points = sample(self._system, constraint.place, POINTS, self._rng)
            if len(below := self._surely_negative(constraint.residual, points)):
                yield constraint, below[0]

    def poles(self) -> Iterator[tuple[Constraint, np.ndarray]]:
        """Grids and collocation points can step over a pole, and then converge to what is no solution."""
        system = self._system
        for constraint in system.equations + system.conditions:
            bases = {power.base for power in constraint.residual.atoms(sympy.Pow) if power.exp.is_negative}
            for base in sympy.ordered(base for base in bases if base.has(*system.fields)):
                points = sample(system, constraint.place, POINTS, self._rng)
                below = self._surely_negative(base, points)
                if len(below) and len(above := self._surely_negative(-base, points)):
                    lengths = [axis.length for axis in system.axes]
                    nearest = above[np.linalg.norm((above - below[0]) / lengths, axis=1).argmin()]
                    path = self._approach(base, below[0], nearest)
                    terms = [self._at(term, path) for term in sympy.Add.make_args(constraint.residual)]
                    if np.abs(np.sum(terms, axis=0))[-1] > _POLE * np.abs(terms).sum(axis=0)[-3]:
                        yield constraint, path[-1]

    def _at(self, expression: sympy.Expr, points: np.ndarray) -> np.ndarray:
        return Evaluator(self._system, expression, self._answer.fit)(points, self._answer.solution)

    def _approach(self, expression: sympy.Expr, below: np.ndarray, above: np.ndarray) -> np.ndarray:
        """Points ever nearer to a change of sign between two, each about a section's length from it."""
        path = []
        for _ in range(_ROUNDS):
            line = np.linspace(below, above, _SECTIONS)
            values = self._at(expression, line)
            first = max(int(np.argmax(values > 0)), 1)
            below, above = line[first - 1], line[first]
            path.append(below if -values[first - 1] > values[first] else above)
        return np.array(path)

    def _surely_negative(self, expression: sympy.Expr, points: np.ndarray) -> np.ndarray:
        system, solution = self._system, self._answer.solution
        argument = Evaluator(system, expression, self._answer.fit)
        names = [name for name in system.names if expression.has(system.applied(name))]
        points = points[argument(points, solution) < 0]
        for share in SLACK * self._tol * np.geomspace(1, np.sqrt(POINTS), _SHIFTS):
            for name, shift in itertools.product(names, (-share, share)):
                if len(points):
                    shifted = Shifted(solution, system.value_of(name), shift * self._spreads[name])
                    points = points[argument(points, shifted) < 0]
            # No shift of this size mends the points that are left, so they show at least this much error.
            if share * np.sqrt(len(points) / POINTS) > SLACK * self._tol / 2:
                return points
        return points[:0]

    @cached_property
    def _spreads(self) -> dict[str, float]:
        return Allowances(self._system, self._answer.solution, [], self._tol, self._rng).spreads

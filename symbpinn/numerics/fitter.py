"""A fit from the first search to its statistics, through ever more accurate solvers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from symbpinn.model.errors import SolveError, unsupported
from symbpinn.model.fit import Fit, Ranges
from symbpinn.model.solution import Answer, Clock
from symbpinn.model.system import System
from symbpinn.numerics import statistics
from symbpinn.numerics.descent import Local, descend
from symbpinn.numerics.estimates import estimates
from symbpinn.numerics.horizons import regained, unexplained
from symbpinn.numerics.measurements import Observer, measurements, sampled
from symbpinn.numerics.norms import probe
from symbpinn.numerics.objective import Objective, Point, Run, Solver, TooSlowError
from symbpinn.numerics.pointwise import Formula
from symbpinn.numerics.search import Search
from symbpinn.numerics.starts import balanced_values, starts
from symbpinn.numerics.unknowns import Unknowns

# The search may take this share of the time; the rest is for reaching the tolerance.
_SEARCH_SHARE = 0.6
# It needs no more measurements than this.
_SAMPLE = 2000
_POLISHING_STEPS = 40
# A spline is laid anew if its field's values end this share of its range away from where it does.
_RANGE_SLACK = 0.05
_RANGE_POINTS = 2048
# An unknown has settled once it moves by less than `tol`, or by less than this many standard errors.
_SETTLED_STDERRS = 0.02
# Rounds that may be spent on the unknowns alone, after the fields have met the tolerance.
_EXTRA_ROUNDS = 2
_UNFINISHED = "the fit stopped short of an optimum; give the unknowns guesses or bounds, or raise the budget"
_UNCONVINCED = (
    "the search ended before it had confirmed an optimum, so there may be a better one; "
    "give the unknowns guesses or bounds, or raise the budget"
)


@dataclass(frozen=True, eq=False)
class Optimum:
    run: Run
    fit: Fit
    doubts: tuple[str, ...]


class Fitter:
    """Keeps the best values so far."""

    def __init__(self, system: System, clock: Clock, rng: np.random.Generator) -> None:
        if system.varied:
            cause = f"a family cannot be fitted: '{system.varied[0].name}' varies, and there are unknowns"
            raise unsupported(
                cause, "make it a param, and run 'symbpinn sweep' over it", system.unknowns[0].span
            )
        self.system, self.clock, self.rng = system, clock, rng
        self.unknowns = Unknowns(system)
        self.data, self.observer = measurements(system), Observer(system)
        self._balanced = balanced_values(system, rng)
        self.variables = next(starts(self.unknowns, self._balanced, rng))
        self._doubts: tuple[str, ...] = ()
        self._rival: Fit | None = None
        self._unexplained = np.inf

    def objective(self, solver: Solver, accuracy: float) -> Objective:
        typical = self.unknowns.repeat(np.abs(self._balanced))
        return Objective(self.unknowns, self.data, self.observer, solver, accuracy, self.clock, typical)

    def search(
        self, solver: Solver, accuracy: float, enough: Callable[[Point], bool] = lambda _: False
    ) -> None:
        """Finds the best optimum of a sample of the measurements, or the first that is good `enough`."""
        spare = (1 - _SEARCH_SHARE) * min(self.clock.left, 1e9)
        hurried = replace(self.clock, deadline=self.clock.deadline - spare)
        objective = replace(self.objective(solver, accuracy), clock=hurried)
        if len(self.data.values) > 2 * _SAMPLE:
            system = sampled(self.system, _SAMPLE, self.rng)
            unknowns = Unknowns(system, self.unknowns.ranges)
            objective = replace(
                objective, unknowns=unknowns, data=measurements(system), observer=Observer(system)
            )
        for point in (search := Search(objective, starts(self.unknowns, self._balanced, self.rng))):
            self.variables, self._unexplained = point.variables, unexplained(point)
            if enough(point):
                return
        self._doubts = () if search.convincing else (_UNCONVINCED,)

    def polish(self, solver: Solver, accuracy: float) -> Optimum | None:
        """The optimum for this solver, over the whole span of time, with the one before as its rival.

        None if time runs out, or if this solver fails and there is an earlier optimum to keep.
        """
        try:
            point = self._start(solver, accuracy)
        except SolveError as failure:
            if self._rival is None and not isinstance(failure, TooSlowError):
                raise
            return None
        point, reached = descend(regained(point, self._unexplained), _POLISHING_STEPS, damping=0.0)
        late = self.clock.left < 0
        if (point.jacobian is None and (late or self._rival)) or (self._rival and late and not reached):
            return None
        if point.jacobian is None:
            raise SolveError(
                point.objective.failure or "the misfit has no finite slope at the best values found"
            )
        # The last step is too small for the data to feel, but a forecast may feel it. The slopes still hold.
        local = Local(point, point.jacobian)
        last = (local.attempt(local.bounds, 0.0)[0] if reached and not late else None) or point
        self.variables, predicted = last.variables, self.data.values + last.misfit
        found = statistics.infer(
            self.unknowns, self.data, self.variables, local.sizes, predicted, point.jacobian, accuracy
        )
        fit = replace(last.fit, statistics=found, tangents=point.tangents.solutions(), rival=self._rival)
        self._rival, self._unexplained = last.fit, unexplained(last)
        return Optimum(last.run, fit, self._doubts if reached else (_UNFINISHED,))

    def _start(self, solver: Solver, accuracy: float) -> Point:
        point = self.objective(solver, accuracy).solve(self.variables, 1.0)
        if (ranges := self._visited(point)) == self.unknowns.ranges:
            return point
        self.unknowns = Unknowns(self.system, ranges)
        return self.objective(solver, accuracy).solve(self.unknowns.adopt(point.fit), 1.0)

    def _visited(self, point: Point) -> Ranges:
        """The ranges of the splines, with those of fields set to the values that the solution takes."""
        ranges = dict(self.unknowns.ranges)
        for block in self.unknowns.functions:
            spans = list(ranges[block.name])
            for index, argument in enumerate(block.parameter.arguments):
                if argument not in self.system.symbols:
                    points = probe(self.system, _RANGE_POINTS, self.rng).points
                    values = Formula(self.system, [argument], point.fit)(points, point.run.solution)
                    ends = float(values.min()), float(values.max())
                    if np.abs(np.subtract(ends, spans[index])).max() > _RANGE_SLACK * np.ptp(values) > 0:
                        spans[index] = ends
            ranges[block.name] = tuple(spans)
        return ranges


@dataclass
class Rounds:
    """Says when to stop: the fields are within `tol`, and the unknowns have settled; or it is in vain."""

    system: System
    tol: float
    met: int = 0
    doubted: int = 0

    def done(self, answer: Answer) -> bool:
        self.doubted += bool(answer.doubts)
        if self.doubted > 1:
            return True
        if answer.error is None or not answer.error <= self.tol or answer.fit is None:
            return False
        self.met += 1
        rival, found = answer.fit.rival, estimates(self.system, answer.fit)
        settled = rival is not None and all(each.agrees(rival, self.tol, _SETTLED_STDERRS) for each in found)
        return (settled and not answer.doubts) or self.met > _EXTRA_ROUNDS

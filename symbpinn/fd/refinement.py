"""Solves on ever finer meshes, with ever tighter steps, until the estimate meets the tolerance."""

import dataclasses
import time
from collections.abc import Callable, Iterator

import numpy as np

from symbpinn.fd import failures, traits
from symbpinn.fd.conservative import ConservativeScheme
from symbpinn.fd.discrete import Discrete
from symbpinn.fd.estimate import Estimate
from symbpinn.fd.history import OutOfRoomError
from symbpinn.fd.kernel import JUMPS
from symbpinn.fd.linear import OutOfTimeError
from symbpinn.fd.marching import ChatterError, UnresolvedError
from symbpinn.fd.plan import Plan
from symbpinn.fd.progress import UNRELATED, Progress
from symbpinn.fd.solution import GridSolution
from symbpinn.fd.terms import Mesh, size_of
from symbpinn.model.errors import unsupported
from symbpinn.model.solution import Answer, Clock

Solver = Callable[[Discrete, float, GridSolution | None], GridSolution]
"""Solves on one mesh to a tolerance, given the solution on the mesh before."""

MOST_UNKNOWNS = 1_500_000
_LOOSEST, _TIGHTEST = 3e-3, 1e-15
# By the number of space dimensions: the least factor by which the tolerance in time shrinks from solve to
# solve, and the best ratio of successive errors that is planned for.
_TIGHTENING = (10.0, 2.0, 1.7, 1.7)
_HOPE = (0.05, 0.05, 0.2, 0.2)
# The steps' share of the next error.
_TIME_SHARE = 0.5
# The error that successive solves may share, in tolerances: they may take much the same steps, and
# where there are waves, all of them damp the fast ones that are no larger than the tolerance.
_SHARED = {False: 0.05, True: 2.0}
# This many solves may be broken off because the grid has plainly lost the solution.
_MOST_UNRESOLVED = 4
# A switch that chatters becomes a ramp this many tolerances wide, so that the steps can stay on it.
_SOFTNESS = 10.0
# A solution this good is not given up for a later one that seems worse.
_FINE = 1e-4
# Once glibc has freed so large a block it keeps smaller ones, and need not clear new pages for each.
_LARGE_BLOCK = 32_000_000


class Refinement:
    """It aims for `tol`, and gives up early only if even the error that is `enough` is out of reach."""

    def __init__(
        self, plan: Plan, tol: float, clock: Clock, solver: Solver | None = None, enough: float = 0.0
    ) -> None:
        self._plan, self._tol, self._clock, self._enough = plan, tol, clock, max(tol, enough)
        self._system, self._budget = plan.form.original, clock.left
        self._solver = solver or (
            lambda discrete, tolerance, last: discrete.solve(tolerance, clock, guess=last)
        )
        self._dimensions = len(self._system.space)
        self._softness = 0.0
        self._best: Answer | None = None

    def __iter__(self) -> Iterator[Answer]:
        np.empty(_LARGE_BLOCK, np.uint8)
        self._begin()
        stop = ""
        while not stop:
            began = time.perf_counter()
            try:
                solution = self._attempt()
            except OutOfTimeError:
                stop = "it ran out of time"
                break
            except OutOfRoomError:
                stop = "a finer solution would pass the limit on memory"
                break
            if not self._failures:
                assert solution
                self._progress.add(solution, self._shared * self._tolerance)
            if self._is_misled(solution):
                self._plan.conserve()
                self._begin()
                continue
            if not self._failures:
                yield (answer := self._answer())
                if answer.error is not None and answer.error <= self._tol:
                    return
            if not (stop := self._reason_to_stop(time.perf_counter() - began)):
                self._refine(solution)
        if self._best:
            yield dataclasses.replace(self._best, stop=stop)
        elif self._failures and self._clock.left > 0:
            raise failures.explain(self._plan.form, self._mesh, self._failures)

    def _begin(self) -> None:
        self._mesh: Mesh = self._plan.scheme.first()
        if (size := size_of(self._mesh)) > MOST_UNKNOWNS:
            raise unsupported(
                f"the data need a grid of {size:,} unknowns, and the limit is {MOST_UNKNOWNS:,}",
                "solve on a smaller domain, or with smoother data",
            )
        self._tolerance = min(_LOOSEST, self._tol**0.5 / 3 if self._dimensions else 10 * self._tol)
        self._progress = Progress(self._tol, self._plan.scheme.growth, self._dimensions)
        self._failures: list[ArithmeticError] = []
        self._unresolved = 0
        stepped = self._system.time and not isinstance(self._plan.scheme, ConservativeScheme)
        self._shared = _SHARED[traits.rings(self._plan.form)] if stepped else 0.0

    def _attempt(self) -> GridSolution | None:
        """The solution or, after a failure, as much of it as there is."""
        plan, progress = self._plan, self._progress
        self._clock.report(self._mesh.label or f"time tolerance {self._tolerance:.0e}")
        self._discrete = discrete = plan.discrete(self._mesh, self._softness * self._tolerance)
        discrete.spreads = progress.estimates[-1].spreads if progress.estimates else None
        discrete.impatient = self._unresolved < _MOST_UNRESOLVED and not plan.settings.points
        discrete.may_chatter = not (self._dimensions or self._softness) and plan.form.switches(*JUMPS)
        try:
            solution = self._solver(discrete, self._tolerance, next(reversed(progress.solutions), None))
        except UnresolvedError as failure:
            self._unresolved += 1
            self._failures = [failure]
            return GridSolution(self._system, self._mesh, failure.history)
        except ChatterError:
            self._softness = _SOFTNESS
            self._begin()
            return self._attempt()
        except ArithmeticError as failure:
            self._failures.append(failure)
            if failures.are_final(self._system, self._failures) and not self._plan.may_conserve:
                raise failures.explain(self._plan.form, self._mesh, self._failures) from None
            return None
        self._failures = []
        return solution

    def _is_misled(self, solution: GridSolution | None) -> bool:
        """Whether the solution has a shock or a front, and the scheme is one that may misplace it."""
        if not self._plan.is_provisional:
            return self._plan.may_conserve and solution is None and len(self._failures) > 2
        if solution is None or self._failures:
            return len(self._failures) > 1 or self._unresolved > 1
        return self._plan.has_front(solution) or self._progress.is_slow()

    def _answer(self) -> Answer:
        progress = self._progress
        (*earlier, solution), found = progress.solutions, progress.estimates[-1]
        names = self._system.names
        # Beside a solution that has nothing in common with the last, a distance means nothing.
        errors: dict[str, float | None] = dict.fromkeys(names)
        if found.errors is not None and found.distance < UNRELATED:
            errors |= zip(names, found.errors.tolist(), strict=True)
        steps = f"{len(solution.history.starts)} steps in time" if self._system.time else ""
        answer = Answer(
            solution,
            errors,
            rival=earlier[-1] if earlier else None,
            doubts=tuple(failures.doubts(self._discrete, progress.solutions, progress.is_slow())),
            method=", ".join(filter(None, [solution.mesh.label, steps])),
        )
        # Once round-off has taken over, a finer grid is a worse one.
        best = self._best and self._best.error
        if not (best and best < (answer.error or np.inf) and (best < _FINE or progress.is_noisy())):
            self._best = answer
        return answer

    def _reason_to_stop(self, seconds: float) -> str:
        progress, growth = self._progress, self._plan.scheme.growth
        progress.spend(seconds)
        if (
            self._plan.settings.points
            and self._dimensions
            and len([*progress.estimates, *self._failures]) > 2
        ):
            return "fd.points fixes the grid"
        if progress.is_noisy():
            return "round-off grows faster than refining helps"
        if progress.has_stalled(exhausted=not self._dimensions and self._tolerance <= _TIGHTEST):
            return "refining no longer helps"
        if size_of(self._mesh) * growth > MOST_UNKNOWNS:
            return f"a finer grid would pass the limit of {MOST_UNKNOWNS:,} unknowns"
        if seconds * growth > self._clock.left:
            return "a finer solve would take longer than the budget allows"
        if self._dimensions and progress.is_out_of_reach(self._enough, self._budget):
            return "the solution has a shock or a singularity, which no grid within the budget resolves"
        return ""

    def _refine(self, solution: GridSolution | None) -> None:
        estimates = self._progress.estimates
        latest = estimates[-1] if estimates else Estimate(self._discrete.field_spreads())
        # A solution that has nothing in common with the last is a poor guide, so every other one is ignored.
        guide = None if latest.distance > UNRELATED and len(estimates) % 2 else solution
        self._mesh = self._plan.scheme.finer(self._mesh, guide, latest.spreads)
        # If the mesh lost the solution, the steps in time are not to blame.
        if not (solution and self._failures):
            foreseen = latest.distance * np.fmax(latest.ratio, _HOPE[self._dimensions]) ** 2
            needed = np.maximum(_TIME_SHARE * foreseen, self._tol / max(2 * self._shared, 1))
            self._tolerance = max(np.fmin(self._tolerance / _TIGHTENING[self._dimensions], needed), _TIGHTEST)

"""A problem on one mesh, built once and solved any number of times."""

import copy
import functools

import numpy as np
from scipy import sparse

from symbpinn.fd.assembly import Assembly
from symbpinn.fd.explicit import ExplicitMarch
from symbpinn.fd.form import Form
from symbpinn.fd.history import History
from symbpinn.fd.linear import LinearSolver
from symbpinn.fd.marching import March
from symbpinn.fd.newton import Newton, NoConvergenceError
from symbpinn.fd.radau import Radau, radau
from symbpinn.fd.sites import bends_of
from symbpinn.fd.solution import GridSolution
from symbpinn.fd.spacing import Spacing
from symbpinn.fd.span import Span
from symbpinn.fd.stages import Stages
from symbpinn.fd.starting import starting_terms
from symbpinn.fd.terms import Discretisation, size_of
from symbpinn.fd.tolerance import Tolerance
from symbpinn.model.errors import SolveError
from symbpinn.model.fit import Fit
from symbpinn.model.solution import Clock

# A steady solve goes this much further than its tolerance, as Newton's last steps cost little.
_STEADY_MARGIN = 1e-3
_START_TOLERANCE = 1e-13
# An offset of this many spreads is taken off before derivatives are.
_LARGE_OFFSET = 30
# Up to this many unknowns a call costs more than its arithmetic, so long steps with many stages pay.
_SMALL = 100
NO_CLOCK = Clock()


class Discrete:
    """The semi-discrete system `F(t, y, y', ...) = 0`, or `F(y) = 0` if the problem is steady."""

    def __init__(self, form: Form, discretisation: Discretisation) -> None:
        self.form, self.discretisation = form, discretisation
        self.timing: Spacing | None = None
        """The steps that the data ask for."""
        self.system, self.mesh = form.original, discretisation.mesh
        self.size = size_of(self.mesh)
        self.spreads: np.ndarray | None = None
        """Each field's spread as measured on an earlier solution, which sharpens the tolerance."""
        self.impatient = False
        """Whether to break off a solve that the mesh has plainly lost."""
        self.may_chatter = False
        """Whether to break off one that chatters across a switch."""
        self.fit: Fit | None = None
        offsets = np.where(np.abs(self._constant()) > _LARGE_OFFSET * self.scales(), self._constant(), 0)
        self.assembly = Assembly(form, discretisation.terms, self.size, offsets=offsets)
        self.starting = None
        if self.system.time:
            terms = list(starting_terms(form, discretisation))
            self.starting = Assembly(form, terms, self.size, stacked=True)
        sketch = discretisation.sketch
        self._sketch = sketch and functools.cache(lambda: Assembly(form, sketch(), self.size))

    def with_values(self, fit: Fit | None) -> "Discrete":
        """A copy that can be solved, with these values for the unknown constants and functions."""
        other = copy.copy(self)
        other.fit, other.assembly = fit, self.assembly.with_values(fit)
        other.starting = self.starting and self.starting.with_values(fit)
        return other

    def residual(self, time: float, *states: np.ndarray) -> np.ndarray:
        """F, given the unknowns and as many of their time derivatives as the equations hold."""
        with np.errstate(all="ignore"):
            return self.assembly.residual(np.array([time]), [each[:, None] for each in states])[:, 0]

    def jacobians(self, time: float, *states: np.ndarray) -> list[sparse.csr_array]:
        """The derivatives of F with respect to each of the states."""
        with np.errstate(all="ignore"):
            return self.assembly.jacobian(time, states).matrices

    def initial(self, clock: Clock = NO_CLOCK) -> list[np.ndarray]:
        """The states at the start but for the highest derivative. Algebraic unknowns are only guessed."""
        assert self.starting
        scales = np.tile(self.scales(), self.form.depth)
        solver = LinearSolver(self.starting, scales, clock)
        newton = Newton(self.starting.residual, solver, scales, time=self.span().start)
        guess = np.pad(self._constant(), (0, len(scales) - self.size))
        try:
            with np.errstate(all="ignore"):
                found = newton.solve(guess, _START_TOLERANCE)
        except ArithmeticError:
            raise SolveError("the initial conditions cannot be met on the grid") from None
        return np.split(found, self.form.depth)

    def solve(
        self,
        tolerance: float,
        clock: Clock = NO_CLOCK,
        until: float | None = None,
        most_steps: float = np.inf,
        guess: GridSolution | None = None,
    ) -> GridSolution:
        """Raises an ArithmeticError if it finds none. `guess`, from any mesh, starts a steady solve."""
        with np.errstate(all="ignore"):
            if not self.system.time:
                return self._steady(tolerance, clock, guess)
            return GridSolution(
                self.system, self.mesh, self._march(tolerance, clock, self.span(until, most_steps))
            )

    def span(self, until: float | None = None, most_steps: float = np.inf) -> Span:
        time = self.system.time
        assert time
        start, end = (time.upper, time.lower) if self.system.backward else (time.lower, time.upper)
        end = end if until is None else until
        breaks = sorted((at for at in time.breaks if (at - start) * (end - at) > 0), reverse=end < start)
        return Span(start, [*breaks, end], self.timing, most_steps)

    def method(self, tolerance: float) -> Radau:
        return radau(
            8 if self.size <= _SMALL and tolerance < 1e-5 else 6 if len(self.system.space) < 2 else 4
        )

    def scales(self) -> np.ndarray:
        """The size of each unknown, and zero for an auxiliary one."""
        return self._per_unknown(self.field_spreads())

    def linear_solver(self, clock: Clock = NO_CLOCK) -> LinearSolver:
        sketch = self._sketch
        bound = (lambda: sketch().with_values(self.fit)) if sketch else None
        scales = self.scales()
        for name, spread in zip(self.system.names, self.field_spreads(), strict=True):
            if block := self.mesh.blocks.get(bends_of(name)):
                scales[block] = spread / self.system.space[0].length ** 2
        return LinearSolver(self.assembly, scales, clock, self.discretisation, bound)

    def field_spreads(self) -> np.ndarray:
        first = np.array([self.system.scales[name].spread for name in self.system.names])
        return first if self.spreads is None else self.spreads

    def _per_unknown(self, per_field: np.ndarray) -> np.ndarray:
        counts = [block.stop - block.start for block in self._blocks()]
        return np.pad(np.repeat(per_field, counts), (0, self.size - sum(counts)))

    def _blocks(self) -> list[slice]:
        return [self.mesh.blocks[name] for name in self.system.names]

    def _constant(self) -> np.ndarray:
        return self._per_unknown(np.array([self.system.scales[name].offset for name in self.system.names]))

    def _march(self, tolerance: float, clock: Clock, span: Span) -> History:
        state = self.initial(clock)
        if self.discretisation.paces:
            return self._march_explicitly(state[0], clock, span)
        measured, algebraic = self.spreads is not None, self.assembly.algebraic
        control = Tolerance(
            self._blocks(), state[0], tolerance, self.scales(), measured, algebraic, span.length
        )
        stages = Stages(self.assembly, self.linear_solver(clock), self.method(tolerance), control)
        unresolved = self.discretisation.unresolved if self.impatient else None
        return March(stages, state, span, clock).run(unresolved, self.may_chatter)

    def _march_explicitly(self, start: np.ndarray, clock: Clock, span: Span) -> History:
        algebraic = self.assembly.algebraic
        edge = [term for term in self.assembly.terms if algebraic[np.diff(term.scatter.indptr) > 0].all()]
        conditions = Assembly(self.form, edge, self.size).with_values(self.fit) if edge else None
        paces = Assembly(self.form, self.discretisation.paces, self.size).with_values(self.fit)
        # Where nothing moves yet, the steps must still shrink with the cells.
        nodes = max(block.stop - block.start for block in self._blocks())
        longest = span.length / nodes ** (1 / len(self.system.space))
        return ExplicitMarch(self.assembly, conditions, paces, self.scales()).run(start, span, longest, clock)

    def _steady(self, tolerance: float, clock: Clock, guess: GridSolution | None) -> GridSolution:
        start = self._constant()
        if guess:
            for name, block in zip(self.system.names, self._blocks(), strict=True):
                start[block] = guess.evaluate([self.system.value_of(name)], self.mesh.site(name).points)
        newton = Newton(self.assembly.residual, self.linear_solver(clock), self.scales())
        try:
            found = newton.solve(start, _STEADY_MARGIN * tolerance)
        except NoConvergenceError:
            if guess or self.assembly.is_linear:
                raise
            # At a constant the Jacobian may be singular, as in an eigenvalue problem.
            found = newton.solve(start + self.scales() * self._hump(), _STEADY_MARGIN * tolerance)
        noise = newton.noise(found)
        sizes = np.array([np.sqrt(np.mean(noise[block] ** 2)) for block in self._blocks()])
        return GridSolution(self.system, self.mesh, History.steady(found), sizes)

    def _hump(self) -> np.ndarray:
        hump = np.zeros(self.size)
        lower, length = np.array([(axis.lower, axis.length) for axis in self.system.space]).reshape(-1, 2).T
        for name in self.system.names:
            shares = (self.mesh.site(name).points - lower) / length
            hump[self.mesh.blocks[name]] = np.sin(0.3 + 2.5 * shares).prod(axis=1)
        return hump

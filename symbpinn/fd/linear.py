"""Linear solves with the Jacobian, by the cheapest method that works on the problem at hand."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, gmres

from symbpinn.fd import direct
from symbpinn.fd.assembly import Assembly, States
from symbpinn.fd.direct import SingularError, Solve
from symbpinn.fd.pencil import Pencil
from symbpinn.fd.separable import Separable
from symbpinn.fd.terms import Discretisation
from symbpinn.model.solution import Clock

Factor = Callable[[np.ndarray], Solve]

# Below this many unknowns, a factorisation costs less than setting up a preconditioner.
_FEW_UNKNOWNS = 150
# In three dimensions the fill of even a second-order matrix outgrows multigrid here.
_MULTIGRID_FROM = 8000
# A preconditioner that leaves less than this of a random error serves alone, unless a solve must
# be more accurate than that.
_GOOD_ENOUGH, _ROUGH = 0.4, 5e-3
# It may fail at just a few nodes, as where a wall changes its condition, which shows only in repeated passes.
# Once more than this many iterations running have been slow with it, it must keep within those bounds.
_MOST_SLOW = 4
_REPEATED = (_GOOD_ENOUGH, 0.5, 0.5)
_RESTART, _CYCLES = 40, 4


class OutOfTimeError(TimeoutError):
    """The clock's deadline has passed."""


def random_signs(*shape: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2, size=shape) * 2.0 - 1


def check(clock: Clock) -> None:
    if clock.left <= 0:
        raise OutOfTimeError


class LinearSolver:
    """Its methods form a ladder, and one that fails is left for good: the separable approximation, multigrid
    and the factors of the second-order sketch as preconditioners for GMRES, and last the exact factors.
    """

    def __init__(
        self,
        assembly: Assembly,
        scales: np.ndarray,
        clock: Clock,
        discretisation: Discretisation | None = None,
        sketch: Callable[[], Assembly] | None = None,
    ) -> None:
        self._assembly, self._clock, self._sketch = assembly, clock, sketch
        self._given_scales, self._discretisation = scales, discretisation
        self._ladder = list(self._preconditioners())
        self._trusted_from, self._slow, self._suspect = np.inf, 0, False

    @property
    def cheap(self) -> bool:
        """Whether a new Jacobian costs no more than a few solves."""
        return not self._ladder and direct.is_banded(self.pencil.pattern)

    def linearise(self, time: float, states: States, damping: float = 0.0, rate: float = 1.0) -> None:
        """`rate` is that at which an iteration with the last factors converged, which vouches for them."""

        def jacobian(assembly: Assembly) -> Pencil:
            pencil = assembly.jacobian(time, states)
            return pencil.damped(damping) if damping else pencil

        self.pencil = jacobian(self._assembly)
        self._rough_pencil = functools.cache(lambda: jacobian(self._sketched))
        self._slow = 0 if rate < _GOOD_ENOUGH else self._slow + 1
        self._suspect |= self._slow > _MOST_SLOW
        if self._slow:
            self._trusted_from = np.inf

    def factor(self, shifts: np.ndarray, accuracy: float) -> Solve:
        """`accuracy` is the relative error that an iterative solve may leave."""
        check(self._clock)
        while self._ladder:
            try:
                return self._iterative(shifts, accuracy)
            except SingularError:
                self._ladder.pop(0)
        return direct.factors(self.pencil, shifts, self.scales)

    @functools.cached_property
    def scales(self) -> np.ndarray:
        """An auxiliary unknown, whose scale is given as zero, gets the least that matters in a row."""
        scales, pattern = self._given_scales, self.pencil.pattern
        if scales.all():
            return scales
        entries = np.abs(self.pencil.entries).sum(axis=0)
        sums = pattern.apply(entries, scales)[pattern.rows]
        telling = (scales[pattern.columns] == 0) & (entries > 0) & (sums > 0)
        least = np.where(scales > 0, scales, np.inf)
        np.minimum.at(least, pattern.columns[telling], sums[telling] / entries[telling])
        return np.where(np.isfinite(least), least, 1.0)

    def _preconditioners(self) -> Iterator[Factor]:
        if (given := self._discretisation) is None or self._assembly.size <= _FEW_UNKNOWNS:
            return
        blocks = given.mesh.blocks
        if given.interiors:
            semilinear = self._assembly.depth > 0 and self._assembly.is_semilinear
            yield functools.partial(self._separable, Separable(blocks, given.interiors, semilinear))
        if self._sketch:
            dimensions = given.mesh.site(next(iter(blocks))).points.shape[1]
            if dimensions > 2 and self._assembly.size > _MULTIGRID_FROM:
                yield self._multigrid
            yield lambda shifts: direct.factors(self._rough_pencil(), shifts, self.scales)

    @functools.cached_property
    def _sketched(self) -> Assembly:
        assert self._sketch
        return self._sketch()

    def _separable(self, separable: Separable, shifts: np.ndarray) -> Solve:
        """Where a flux depends on the fields, what looks like a node's reaction may be no such thing."""
        factor = functools.partial(separable.factor, self.pencil, shifts, self.scales)
        if not np.iscomplexobj(shifts) or self._assembly.is_semilinear:
            return factor(local=np.iscomplexobj(shifts))
        return min(
            factor(local=False), factor(local=True), key=lambda rough: next(self._misses(rough, shifts))
        )

    def _multigrid(self, shifts: np.ndarray) -> Solve:
        """One real hierarchy serves all the shifts, which are of one size."""
        import pyamg

        pencil = self._rough_pencil()
        entries = pencil.shifted(np.abs(shifts).mean(keepdims=True))[0]
        if not (diagonal := pencil.pattern.matrix(entries).diagonal()).all():
            raise SingularError
        matrix = pencil.pattern.matrix(entries / diagonal[pencil.pattern.rows])
        matrix = matrix.sorted_indices()
        cycle = pyamg.ruge_stuben_solver(matrix, max_coarse=500, coarse_solver="splu").aspreconditioner()

        def solve(right: np.ndarray) -> np.ndarray:
            columns = np.ascontiguousarray((right / diagonal).T).view(float)
            return np.column_stack([cycle @ each for each in columns.T]).view(right.dtype).T

        return solve

    def _iterative(self, shifts: np.ndarray, accuracy: float) -> Solve:
        method = self._ladder[0]
        rough = method(shifts)
        if accuracy > _ROUGH and self._is_good(rough, shifts):
            return rough
        matrices = [self.pencil.pattern.matrix(each) for each in self.pencil.shifted(shifts)]
        successor = functools.cache(lambda: self.factor(shifts, accuracy))

        def solve(right: np.ndarray) -> np.ndarray:
            if self._ladder and self._ladder[0] is method:
                if (found := self._gmres(matrices, rough, right, accuracy)) is not None:
                    return found
                self._ladder.pop(0)
            return successor()(right)

        return solve

    def _is_good(self, rough: Solve, shifts: np.ndarray) -> bool:
        """Larger shifts only make it better, so the test is repeated only for much smaller ones."""
        size = np.abs(shifts).mean()
        if size < self._trusted_from / (1 if self._suspect else 4):
            misses = self._misses(rough, shifts)
            if not all(next(misses) < bound for bound in (_REPEATED if self._suspect else [_GOOD_ENOUGH])):
                return False
            self._trusted_from = size
        return True

    def _misses(self, rough: Solve, shifts: np.ndarray) -> Iterator[float]:
        """How much of a random error a preconditioner leaves, then how much of what it left, and so on."""
        error, powers = random_signs(1, self._assembly.size), np.arange(len(self.pencil.entries))
        while True:
            images = [(matrix @ (error * self.scales).T).T for matrix in self.pencil.matrices]
            right = np.sum(
                [shifts[:, None] ** k * image for k, image in zip(powers, images, strict=True)], axis=0
            )
            error = error - rough(right) / self.scales
            yield (size := float(np.sqrt(np.mean(np.abs(error) ** 2))))
            error /= max(size, 1e-300)

    def _gmres(
        self, matrices: list[Any], rough: Solve, right: np.ndarray, accuracy: float
    ) -> np.ndarray | None:
        """Preconditioned on the left and in scaled unknowns, so that the residual is about the error."""

        def apply(vector: np.ndarray) -> np.ndarray:
            check(self._clock)
            rows = vector.reshape(right.shape) * self.scales
            return (
                rough(np.array([a @ row for a, row in zip(matrices, rows, strict=True)])) / self.scales
            ).ravel()

        operator = LinearOperator((right.size, right.size), apply, dtype=right.dtype)
        start = (rough(right) / self.scales).ravel()
        if not np.isfinite(start).all():
            return None if np.isfinite(right).all() else right
        cycles = _CYCLES if len(self._ladder) == 1 else 1
        found, failed = gmres(operator, start, rtol=accuracy, restart=_RESTART, maxiter=cycles)
        return None if failed else found.reshape(right.shape) * self.scales

"""Keeps the steps short enough for an instability that is still too small to show in the solution.

A long implicit step damps a growing mode, and would do so on every grid alike. So a random disturbance is
carried along by the linearised equations, and no step may let it grow more than the method follows well.
"""

import numpy as np

from symbpinn.fd.direct import Solve
from symbpinn.fd.newton import weights_of
from symbpinn.fd.pencil import Pencil
from symbpinn.fd.radau import Radau

# The logarithm of the growth that is allowed in a step, for each stage of the method.
_GROWTH_PER_STAGE = 0.6
# New randomness in each step, so that a mode that turns unstable later has a seed.
_SEED = 0.1
# If this much growth has left the solution unmoved, the mode is absent from it, as at an exact equilibrium.
_ABSENT = 100.0


class GrowthWatch:
    """`scales` are the sizes of the unknowns that evolve, and zero for the others."""

    def __init__(self, method: Radau, scales: np.ndarray, depth: int) -> None:
        self._method, self._scales = method, scales
        self._weights = weights_of(scales)
        self._disturbance = [np.zeros_like(scales) for _ in range(depth)]
        self._random = np.random.default_rng(0)
        self._unanswered = 0.0

    def limit(self, factor: float, pencil: Pencil, solve: Solve, step: float) -> float:
        """The factor from the step just taken to the next, lowered if need be."""
        if self._unanswered > _ABSENT or not self._scales.any():
            return factor
        growth = self._growth(pencil, solve, step)
        allowed = max(_GROWTH_PER_STAGE * self._method.stages / growth, 0.5) if growth > 0 else np.inf
        self._unanswered = self._unanswered + growth if allowed < factor else 0.0
        return min(factor, allowed)

    def _growth(self, pencil: Pencil, solve: Solve, step: float) -> float:
        method, start = self._method, self._disturbance
        seed = self._random.standard_normal(len(self._scales), np.float32)
        start[0] += _SEED / np.linalg.norm(seed) * seed * self._scales
        before = self._size(start, step)
        residual = pencil.pattern.apply(pencil.entries[0], start[0])[:, None].repeat(method.stages, axis=1)
        if len(start) > 1:
            states = method.states(start, np.zeros_like(residual), step)
            residual += sum(
                matrix @ state for matrix, state in zip(pencil.matrices[2:], states[2:], strict=True)
            )
        rises = -method.rises(solve(method.modes(residual)))
        ends = [each[:, -1] for each in method.states(start, rises, step)[:-1]]
        after = self._size(ends, step)
        if not 0 < after < np.inf:
            self._disturbance = [np.zeros_like(each) for each in ends]
            return 0.0
        self._disturbance = [each / max(after, before) for each in ends]
        return float(np.log(after / before))

    def _size(self, states: list[np.ndarray], step: float) -> float:
        return float(
            np.sqrt(
                sum(np.sum((each * self._weights) ** 2) * step ** (2 * k) for k, each in enumerate(states))
            )
        )

"""Levenberg-Marquardt within bounds, for any solver that can predict the measurements."""

from dataclasses import dataclass, field

import numpy as np

from symbpinn.numerics import statistics
from symbpinn.numerics.objective import Point
from symbpinn.numerics.unknowns import Unknowns

# Damping is relative to the effect of the most telling variable.
_FIRST_DAMPING, _MOST_DAMPING, _DAMPING_FACTOR = 1e-2, 1e4, 5.0
# A step that makes less than this share of the gain which it promised was too long.
_POOR_SHARE = 0.25
# It is first bent up to this many times, as the narrow valleys of chaos need.
_BENDS = 4
# With slack, a descent also ends once this many steps together have gained less than this share.
_IDLE_STEPS, _IDLE_GAIN = 4, 0.005
# A model often degenerates on a bound (no diffusion, say), so a variable closes in by this share at a time,
# and lands on the bound only after so many steps in a row have pressed against it.
_APPROACH, _PRESSES = 0.8, 3
# The most that a variable moves in a step, in its own size. Pressing against this limit widens it.
_LONGEST_STEP = 3.0
# A variable near zero is sized as this share of its typical magnitude, and may change sign within as much.
_LEAST_SIZE = 0.1
# Exchanges of held and free variables after which they are taken to be going round in circles.
_PIVOTS = 8

Limits = tuple[np.ndarray, np.ndarray]


class Local:
    """The sum of squares near a point, with the noise levels and the smoothness that suit it there."""

    def __init__(self, point: Point, jacobian: np.ndarray) -> None:
        objective, variables = point.objective, point.variables
        unknowns, data = objective.unknowns, objective.data.until(point.horizon)
        self.point, self._jacobian = point, jacobian
        self._model = statistics.linearise(
            unknowns, data, variables, point.misfit, jacobian, objective.accuracy
        )
        self._matrix, self._offset = self._model.stacked(variables)
        self.cost = self._model.cost(point.misfit, variables)
        self._blur = objective.accuracy * float(np.linalg.norm(data.spread / self._model.noise))
        """The length of the solver's error among the weighted misfits."""
        self.sizes = unknowns.sizes(variables, _LEAST_SIZE * objective.typical)
        self._lengths = statistics.column_lengths(unknowns, self._model.matrix)
        left, strengths, directions = np.linalg.svd(self._matrix / self._lengths, full_matrices=False)
        firm = strengths > statistics.WEAKEST
        self._strengths, self._directions = strengths[firm], directions[firm]
        self._target = -self._offset @ left[:, firm]
        effects = self._lengths * self.sizes
        self._drag = effects.max() / effects
        self.bounds = unknowns.lower - variables, unknowns.upper - variables
        self._full = self._step(self._target, self.bounds, 0.0)

    def is_optimal(self, slack: float) -> bool:
        return bool(np.linalg.norm(self._matrix @ self._full) <= max(self._blur, slack * np.sqrt(self.cost)))

    @property
    def least_damping(self) -> float:
        """The damping that halves the undamped step, about."""
        dragged = np.linalg.norm(self._drag * self._lengths * self._full)
        return float(np.linalg.norm(self._matrix @ self._full) / dragged) ** 2

    def attempt(self, limits: Limits, damping: float) -> tuple[Point | None, float]:
        """The point after a step, or None if it is no better; and the share of the promised gain it made."""
        step = self._step(self._target, limits, damping)
        promised = float(self._offset @ self._offset - np.sum((self._matrix @ step + self._offset) ** 2))
        trial, gained = self._tried(step)
        # Close to the optimum the solver's error hides the gain, while the slopes are still sound.
        hidden = self._blur * (2 * np.sqrt(self.cost) + self._blur)
        if promised <= hidden and gained > -hidden:
            return trial, 1.0 if gained > 0 else _POOR_SHARE / 2
        for _ in range(_BENDS):
            if trial is None or gained >= _POOR_SHARE * promised:
                break
            bent = self._step(self._target - self._curvature(trial, step), limits, damping)
            if np.linalg.norm((bent - step) / self.sizes) >= np.linalg.norm(step / self.sizes) / 2:
                break
            if (retried := self._tried(bent))[1] <= gained:
                break
            step, (trial, gained) = bent, retried
        return (trial, gained / promised) if gained > 0 else (None, 0.0)

    def _tried(self, step: np.ndarray) -> tuple[Point | None, float]:
        point, unknowns = self.point, self.point.objective.unknowns
        # A step that ends on a bound must end exactly there.
        ends = np.select(
            [step <= self.bounds[0], step >= self.bounds[1]],
            [unknowns.lower, unknowns.upper],
            point.variables + step,
        )
        trial = point.objective.at(ends, point.horizon)
        return trial, self.cost - self._model.cost(trial.misfit, trial.variables) if trial else -np.inf

    def _curvature(self, trial: Point, step: np.ndarray) -> np.ndarray:
        """What the misfits did beyond the linear model. Aiming off by it follows a valley round its bend."""
        beyond = (trial.misfit - self.point.misfit - self._jacobian @ step) / self._model.noise**2
        return self._directions @ (beyond @ self._jacobian / self._lengths) / self._strengths

    def _step(self, target: np.ndarray, limits: Limits, damping: float) -> np.ndarray:
        """The best step within limits. It keeps out of the directions that the data leave free.

        Damping holds back relative changes, so that an unknown of little effect does not run off.
        """
        if not (length := np.linalg.norm(target)):
            return np.zeros(len(self._lengths))
        (least, most), unit = limits, length / self._lengths
        drag = np.clip(np.sqrt(damping) * self._drag, statistics.WEAKEST, 1 / statistics.WEAKEST)
        matrix = np.vstack([self._strengths[:, None] * self._directions, np.diag(drag)])
        target = np.pad(target / length, (0, len(drag)))
        scaled, sides = _within(matrix, target, least / unit, most / unit)
        return np.choose(sides + 1, [least, scaled * unit, most])


def _within(
    matrix: np.ndarray, target: np.ndarray, least: np.ndarray, most: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Least squares within limits, and the side on which each variable is held: -1, 0 or 1.

    Holding what strays and freeing what pulls away nearly always ends at once, with no import to pay for.
    """
    found, sides = np.zeros(len(least)), np.zeros(len(least), dtype=int)
    for _ in range(_PIVOTS):
        free = sides == 0
        found[free] = np.linalg.lstsq(matrix[:, free], target - matrix[:, ~free] @ found[~free])[0]
        strays = (found > most).astype(int) - (found < least)
        needless = sides * ((target - matrix @ found) @ matrix) < 0
        if not (strays.any() or needless.any()):
            return found, sides
        found, sides = found.clip(least, most), np.where(needless, 0, sides + strays)
    from scipy.optimize import lsq_linear

    full = lsq_linear(matrix, target, (least, most), method="bvls", tol=1e-14)
    return full.x, full.active_mask.astype(int)


def descend(
    point: Point, steps: int, slack: float = 0.0, damping: float = _FIRST_DAMPING
) -> tuple[Point, bool]:
    """The nearest optimum, and whether it was reached: to the solver's accuracy, or `slack` of the misfit."""
    clock, leash = point.objective.clock, _Leash(point.objective.unknowns)
    deviances = [np.inf] * _IDLE_STEPS
    for _ in range(steps):
        if point.jacobian is None:
            break
        local, trial = Local(point, point.jacobian), None
        if local.is_optimal(slack):
            return point, True
        deviances.append(point.deviance)
        if slack and abs(deviances[-1 - _IDLE_STEPS] - point.deviance) < _IDLE_GAIN * local.cost:
            break
        limits, factor = leash.limits(local), _DAMPING_FACTOR
        while trial is None:
            if damping > _MOST_DAMPING or clock.left < 0:
                return point, False
            trial, share = local.attempt(limits, damping)
            if share < _POOR_SHARE:
                damping, factor = max(damping * factor, local.least_damping), factor * _DAMPING_FACTOR
            else:
                damping /= _DAMPING_FACTOR ** (3 if abs(share - 1) < 0.1 else 1)
        leash.note(limits, trial.variables - point.variables)
        point = trial
    return point, False


@dataclass
class _Leash:
    """How far each variable may move in a step."""

    unknowns: Unknowns
    presses: np.ndarray = field(default_factory=lambda: np.zeros(1))

    def limits(self, local: Local) -> Limits:
        """Most constants make sense with one sign only, so zero holds them back as a bound does."""
        variables, (least, most), held = local.point.variables, local.bounds, self.presses < _PRESSES
        guarded = self.unknowns.signed & held & (np.abs(variables) > _LEAST_SIZE * local.sizes)
        least = np.maximum(least, np.where(guarded & (variables > 0), -variables, -np.inf))
        most = np.minimum(most, np.where(guarded & (variables < 0), -variables, np.inf))
        reach = np.where(held, _APPROACH, 1.0)
        longest = _LONGEST_STEP * local.sizes * np.where(self.unknowns.logarithmic, 1, self.presses + 1) ** 2
        return np.maximum(reach * least, -longest), np.minimum(reach * most, longest)

    def note(self, limits: Limits, step: np.ndarray) -> None:
        self.presses = (self.presses + 1) * np.isclose(step, limits, atol=0).any(axis=0)

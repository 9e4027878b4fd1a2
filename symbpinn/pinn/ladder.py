"""The default path: ever tighter attempts with patches of random features, until one meets `tol`."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
import torch

from symbpinn.model.errors import SolveError
from symbpinn.model.settings import Settings
from symbpinn.model.solution import Answer, Clock, Judge
from symbpinn.pinn.attempt import Attempt
from symbpinn.pinn.evidence import CAUTION, Evidence
from symbpinn.pinn.features import FeatureNetwork, feature_count, pattern_for
from symbpinn.pinn.forcing import Forcing, forcings
from symbpinn.pinn.gauge import Gauge
from symbpinn.pinn.growth import Growth
from symbpinn.pinn.loads import PointLoad
from symbpinn.pinn.marching import March
from symbpinn.pinn.physics import Physics
from symbpinn.pinn.points import Sampler
from symbpinn.pinn.refinement import Refiner
from symbpinn.pinn.shortcuts import Shortcuts
from symbpinn.pinn.solution import NetworkSolution
from symbpinn.pinn.steady import settle, shaken

# A patch's degree is this, by the number of inputs, plus the digits asked for, within these bounds.
_DIGITS = (2, 8)
_WIDEN = 2
_BASE_DEGREE = {1: 12, 2: 6, 3: 4}
_LEAST_BASE_DEGREE = 2
# Beyond this many weights, with up to two inputs and with more, halving a patch is cheaper than widening it.
# Each later attempt may have as many again, so that it differs from the last by more than its random draw.
_MOST_WEIGHTS = (1400, 500)
# The first residual to aim for is `tol`. With one or two inputs, aiming lower costs less than a second
# attempt and keeps delicate dynamics on track: there it is this share of `tol`, and no more than this.
_FIRST_TARGET = {1: (0.25, 1e-5), 2: (0.25, 5e-4)}
# The residual is a mean over a family's members, which is about this share of the worst one's error.
_FAMILY_SHARE = 0.3
# A steady solution goes to the judge once its residual is within this factor of `tol`.
_WORTH_JUDGING = 100
# The next attempt aims at this share of `tol`, with its target lower by a factor within these bounds.
_AIM = 0.5
_TIGHTEN = (1e-3, 0.3)
_TIGHTEN_ALONE = 0.2
# Alone, each steady attempt must lower the estimate by this factor.
_GAIN = 0.7
# A solution that is lost more often than this, under ever tighter targets, does not go on.
_MOST_LOSSES = 1
_LEAST_TARGET = 1e-12
# Small values keep their relative accuracy down to this share of a field's spread. That is cheap in an ODE;
# a PDE starts with none, and goes deeper by a factor with each attempt.
_ODE_DEPTH = 1e-8
_DEEPEN = 1e-2


@dataclass(frozen=True)
class Ladder:
    physics: Physics
    settings: Settings
    clock: Clock
    device: torch.device
    rng: np.random.Generator
    _shortcuts: Shortcuts = field(default_factory=Shortcuts)

    @cached_property
    def forcings(self) -> list[Forcing | PointLoad]:
        return [*forcings(self.physics.system, self.rng), *self.physics.loads]

    @cached_property
    def _growth(self) -> Growth:
        return Growth.of(self.physics.system)

    def refiner(self, target: float, rung: int = 0) -> Refiner:
        """A newly drawn network, of the size that suits this target, and wider on a higher rung."""
        system = self.physics.system
        inputs, fields = len(system.axes), len(system.fields)
        least, most = self.physics.order + 3, _MOST_WEIGHTS[inputs > 2] * (1 + rung)
        widened = round(-math.log10(self.settings.tol)) + _WIDEN * rung if rung else 0
        digits = int(np.clip(max(round(-math.log10(target)), widened), *_DIGITS))
        degree = _BASE_DEGREE.get(inputs, _LEAST_BASE_DEGREE) + digits
        degree = max(degree + max(self.physics.order - 2, 0), least)
        while degree > least and fields * feature_count(inputs, degree) > most:
            degree -= 1
        network = FeatureNetwork.random(inputs, fields, degree, self.rng, self.device)
        sampler = Sampler(
            self.physics.materials, partial(pattern_for, degree, varied=len(system.varied)), self.rng
        )
        return Refiner(self.physics, network, sampler, self.forcings, self.clock, self._shortcuts)

    def gauge(self, target: float, rung: int) -> Gauge:
        """An attempt that fell short may have lost small values that grew later, so the next looks deeper."""
        system = self.physics.system
        depth = max(_DEEPEN ** (rung if system.time else 0), _ODE_DEPTH) if system.space else _ODE_DEPTH
        return Gauge.of(system, target, depth, self._growth)

    def attempts(self, target: float, rung: int, earlier: NetworkSolution | None) -> Iterator[Attempt]:
        refiner, gauge = self.refiner(target, rung), self.gauge(target, rung)
        if self.physics.clock_axis is None:
            layout = earlier.layout if earlier else refiner.base(self.physics.cuts(), self.rng)
            yield from settle(refiner, layout, gauge, shaken(earlier, gauge) if earlier and rung else earlier)
        else:
            guide, windows = None if rung else earlier, self.settings.pinn.windows
            looks_ahead = not rung and self.physics.starts_level
            march = March(refiner, gauge, self.physics.timeline(), guide, windows, looks_ahead)
            if attempt := march.run(self.rng):
                yield attempt
            elif march.lost and not rung:
                raise SolveError(f"it could not follow the solution from its start: {march.stop}")

    def answers(
        self, evidence: Evidence, judge: Judge | None, start: NetworkSolution | None
    ) -> Iterator[Answer]:
        """The best so far, and at last the best again with the reason that there is no better."""
        best, stop = None, ""
        for answer in self._judged(judge, start) if judge else self._alone(evidence, start):
            if best is None or _error(answer) < _error(best):
                yield (best := answer)
            stop = answer.stop and (answer.stop if answer is best else f"in a later attempt, {answer.stop}")
            if _error(answer) <= self.settings.tol:
                return
        if best:
            yield replace(
                best, stop=stop or "tighter attempts no longer helped, or did not fit in the budget"
            )

    def _judged(self, judge: Judge, start: NetworkSolution | None) -> Iterator[Answer]:
        """How far an attempt misses says how much tighter the next must be."""
        target, rival, losses = self._first_target(), None, 0
        for rung in itertools.count():
            answer = None
            for attempt in self.attempts(target, rung, rival or start):
                if (
                    attempt.stop
                    or self.physics.system.time
                    or attempt.residual < _WORTH_JUDGING * self.settings.tol
                ):
                    yield (answer := attempt.answer(judge(attempt.solution), rival))
            losses += answer is not None and attempt.lost_at is not None
            if answer is None or attempt.final or losses > _MOST_LOSSES or target <= _LEAST_TARGET:
                return
            factor = np.clip(_AIM * self.settings.tol / _error(answer), *_TIGHTEN)
            target, rival = max(min(target, attempt.residual) * factor, _LEAST_TARGET), attempt.solution

    def _alone(self, evidence: Evidence, start: NetworkSolution | None) -> Iterator[Answer]:
        """Each attempt is measured against the one before it."""
        # A window's residual is about its error, which has to leave room for the estimate's caution.
        target = self._first_target(1 / CAUTION if self.physics.system.time else 1)
        rival, lost, before = None, None, math.inf
        for rung in itertools.count():
            attempts = self.attempts(target, rung, rival or start)
            done = (
                each for each in attempts if each.residual <= target or each.stop or self.physics.system.time
            )
            attempt = next(done, None) or lost
            if attempt is None:
                return
            if attempt.lost_at is not None and attempt is not lost:
                if lost:
                    raise SolveError(f"the solution seems to blow up near time {attempt.lost_at:.6g}")
                target, lost = target * _TIGHTEN[0], attempt
                continue
            yield (answer := attempt.answer(evidence.errors(attempt, rival), rival))
            # A transient can be off its track for several attempts; a steady answer like that is singular.
            singular = not self.physics.system.time and _error(answer) > _GAIN * before
            if attempt.stop or singular or target <= _LEAST_TARGET:
                return
            before = _error(answer)
            target, rival, lost = max(target * _TIGHTEN_ALONE, _LEAST_TARGET), attempt.solution, None

    def _first_target(self, share: float = 1.0) -> float:
        share, loosest = _FIRST_TARGET.get(len(self.physics.system.axes), (share, math.inf))
        return min(share * self.settings.tol * (_FAMILY_SHARE if self.physics.system.varied else 1), loosest)


def _error(answer: Answer) -> float:
    return math.inf if answer.error is None else answer.error

"""The search for the global optimum: descents from several starts, until the best is confirmed."""

import itertools
from collections.abc import Iterator

import numpy as np

from symbpinn.model.errors import SolveError
from symbpinn.numerics import diagnosis
from symbpinn.numerics.descent import descend
from symbpinn.numerics.horizons import doublings, extended, roughly_fitted, unexplained
from symbpinn.numerics.objective import Objective, Point

# The most starts, and the most descents that reach the last measurement.
_MOST_STARTS, _MOST_DESCENTS = 120, 30
# How many descents must end at an optimum that fits well, and how many more for its rivals, at most.
_CONFIRMATIONS, _MOST_RIVALRY = 3, 3
# Once this share of the time has gone, or this many descents have not beaten it, a good fit needs no
# confirmation, and a fair one needs just one.
_PATIENCE, _CHALLENGES = 0.15, 12
# An optimum that leaves this share of the data's spread unexplained counts as poor, whatever the noise.
_POOR_MISFIT = 0.5
# Misfits without a pattern may be noise that was understated, but hardly by more than this factor.
_POOR_EXCESS = 5.0
# Once there is an optimum, a start that misses by this many spreads is not worth its costly solves.
_WILD = 10.0
# Optima whose deviances are closer than this, for each hundred measurements, are the same.
_SAME_DEVIANCE = 0.5
# Steps, and the share of the misfit that may be left to gain, on the whole horizon.
_WHOLE = 50, 0.02
# How many horizons the descents pass through, in turn. The first descent takes the most.
_RUNGS = (3, 1, 6, 5, 4, 6)
# A deviance that is higher by this for each measurement means misfits several times as large.
_HOPELESS = 2.0


class Search:
    """Yields ever better optima. One from a descent that was cut short may end early in time."""

    def __init__(self, objective: Objective, starts: Iterator[np.ndarray]) -> None:
        self._objective, self._starts, self._ladder = objective, starts, doublings(objective, max(_RUNGS))
        self._found: list[Point] = []
        self._records: dict[float, float] = {}

    def __iter__(self) -> Iterator[Point]:
        clock = self._objective.clock
        late, challenges = (1 - _PATIENCE) * clock.left, 0
        for start, plan in self._routes():
            if start and not (self._whole and len(plan) == 1 and unexplained(start) > _WILD):
                point = self._follow(start, plan)
                self._found = sorted([*self._found, point], key=lambda each: (-each.horizon, each.deviance))
                clock.report(f"fitting, after {len(self._found)} descents")
                challenges = 0 if point is self._found[0] else challenges + 1
                if not challenges:
                    yield point
            if clock.left < 0 or self._is_over(clock.left < late or challenges >= _CHALLENGES):
                break
        if not self._found and clock.left > 0:
            raise SolveError(
                f"the equations could not be solved at any of the values tried ({self._objective.failure}); "
                "give the unknowns guesses or bounds, as in 'unknown k = 2 in [0, 5]'"
            )

    @property
    def convincing(self) -> bool:
        """Whether the best optimum fits the data, or else was reached more than once with time to spare."""
        if not self._whole:
            return False
        return not _is_poor(self._whole[0]) or (self._arrivals() > 1 and self._objective.clock.left > 0)

    @property
    def _whole(self) -> list[Point]:
        return [point for point in self._found if point.horizon == self._ladder[-1]]

    def _arrivals(self) -> int:
        best = self._whole[0]
        margin = _SAME_DEVIANCE * (1 + len(best.misfit) / 100) + self._objective.accuracy * abs(best.deviance)
        return sum(point.deviance - best.deviance < margin for point in self._whole)

    def _is_over(self, late: bool) -> bool:
        if not (found := self._whole):
            return False
        if _is_exact(found[0]) or len(found) >= _MOST_DESCENTS:
            return True
        if late and unexplained(found[0]) < _POOR_MISFIT:
            return self.convincing
        rivals = sum(unexplained(point) < _POOR_MISFIT for point in found[self._arrivals() :])
        return self._arrivals() >= _CONFIRMATIONS + min(rivals, _MOST_RIVALRY) and not _is_poor(found[0])

    def _routes(self) -> Iterator[tuple[Point | None, list[float]]]:
        """Starts, each with its horizons. A guess that already fits roughly needs no growing horizon."""
        objective, ladder, first = self._objective, self._ladder, next(self._starts)
        guessed = all(unknown.guess is not None for unknown in objective.unknowns.system.unknowns)
        if guessed and (point := objective.at(first, ladder[-1])) and unexplained(point) < _POOR_MISFIT:
            yield point, ladder[-1:]
        else:
            yield objective.at(first, ladder[0]), ladder
        for depth in itertools.islice(itertools.cycle(_RUNGS), _MOST_STARTS):
            yield objective.at(next(self._starts), ladder[-depth:][0]), ladder[-depth:]

    def _follow(self, point: Point, plan: list[float]) -> Point:
        """A descent is given up where it explains little, or falls far behind the best at its horizon."""
        while longer := [horizon for horizon in plan if horizon > point.horizon]:
            point = roughly_fitted(point)
            best = min(self._records.get(point.horizon, np.inf), point.deviance)
            self._records[point.horizon] = best
            behind = point.deviance - best > _HOPELESS * len(point.misfit)
            if unexplained(point) > _POOR_MISFIT / (1 + 4 * behind):
                return point
            if (further := extended(point, longer[0])) is None:
                return point
            point = further
        return descend(point, *_WHOLE)[0]


def _is_exact(point: Point) -> bool:
    return unexplained(point) < diagnosis.NEGLIGIBLE_MISFIT + point.objective.accuracy


def _is_poor(point: Point) -> bool:
    flaws = diagnosis.flaws(point.objective.unknowns.system, point.objective.data, point.misfit)
    return unexplained(point) > _POOR_MISFIT or (
        not _is_exact(point) and any(flaw.pattern or flaw.excess > _POOR_EXCESS for flaw in flaws)
    )

"""Solves a transient problem one window of time after another, each with the length and patches it needs."""

from dataclasses import dataclass, field, replace

import numpy as np

from symbpinn.pinn.attempt import Attempt, Progress
from symbpinn.pinn.collocation import Handover
from symbpinn.pinn.gauge import Gauge
from symbpinn.pinn.layout import Layout
from symbpinn.pinn.pace import Pace
from symbpinn.pinn.refinement import Outcome, Refiner
from symbpinn.pinn.solution import NetworkSolution, Window

_FIRST_SHARE = 0.25
# The share of the target that a window's length is chosen to use up, and the bounds on a change of length.
_TIME_SHARE = 0.5
_SHRINK = (0.2, 0.7)
_GROW = (0.8, 3.0)
# The shortest window, as a share of the time elapsed or (at the start) of the whole span.
_SHORTEST = 1e-9
_SHORTEST_FIRST = 1e-13
# The target gives way by this factor when the pace is too slow; if that does not help, the march stops.
_GIVE_WAY = 3.0
_MOST_OVERRUNS = 1
_LOOSEST = 0.25
_LENIENCY = 0.5
# A loss can all but hide a change that is far too fast for its window, so after a start or a break
# the first window is kept to this stiffness, and the later ones grow from there.
_STIFF_START = 30.0
_EASED = 0.8
# A residual that stalls above this has not met the round-off: the network has lost the solution.
_LOST = 1e-4
# Time or space is left as it is if it has less than this share of the squared error.
_MINOR = 0.2
# Windows that grow by less than this are held back; this share of extra patches may free them.
_BRISK = 1.2
_FEW = 0.15


@dataclass
class March:
    refiner: Refiner
    gauge: Gauge
    guide: NetworkSolution | None = None
    """An earlier solution, whose windows and values are the first guess."""
    fixed: int | None = None
    """The number of windows, if the user has set it."""
    stop: str = ""
    lost: bool = False
    windows: list[Window] = field(default_factory=list)

    def __post_init__(self) -> None:
        physics = self.refiner.physics
        assert physics.clock_axis is not None
        self.axis = physics.clock_axis
        self.stations = physics.cuts()[self.axis][:: -1 if physics.system.backward else 1]
        self.now, self.span = self.stations[0], abs(self.stations[-1] - self.stations[0])
        self._pace, self._overruns = Pace(self.refiner.clock), 0
        self.across = np.arange(len(physics.system.axes)) != self.axis

    def run(self, rng: np.random.Generator) -> Attempt | None:
        """None if not even one window could be solved."""
        cuts = self.refiner.physics.cuts()
        cuts[self.axis] = sorted(self.stations[:2])
        layout = self.refiner.base(cuts, rng)
        length, worst = self.span * (1 / self.fixed if self.fixed else _FIRST_SHARE), 0.0
        while self.now != self.stations[-1]:
            outcome = (
                self._window(*self._guided(layout, length)) if self._overruns <= _MOST_OVERRUNS else None
            )
            if outcome is None:
                if not self.windows:
                    return None
                self._hold()
                worst = np.inf
                break
            self.windows.append(outcome.window)
            self.gauge, worst = (
                self.gauge.after(outcome.reading),
                max(worst, outcome.error * self.gauge.target / self._target(outcome.window.layout)),
            )
            layout = outcome.window.layout
            self.now = self._end_of(layout)
            length = length if self.fixed else self._resized(outcome, _GROW)
            layout = self._next_layout(outcome, length)
            self.refiner.clock.report(f"window {len(self.windows)} to {self.now:.4g}, {len(layout)} patches")
            self._keep_pace(self._length(layout))
        windows = self.windows[:: -1 if self.stations[0] > self.stations[-1] else 1]
        return Attempt(self.refiner.solution(*windows), worst, self.stop, self.now if self.lost else None)

    def _window(self, layout: Layout, length: float) -> Outcome | None:
        """None, with a reason in `stop`, if the march cannot go on."""
        refiner, last = self.refiner, self.refiner.solution(*self.windows[-1:]) if self.windows else None
        handover, source = (Handover(last, self.now) if last else None), self.guide or last
        layout, progress, outcome = self._seen(layout, length), Progress(), None
        while self._pace.affords(len(layout)):
            coarser, outcome = outcome, refiner.train(layout, source, self.gauge, handover)
            if outcome is None:
                self.stop = "more patches would not fit in memory"
                return coarser and self._give_way(coarser)
            if self._too_stiff(outcome, coarser):
                layout = self._spanning(
                    layout, self._length(layout) * min((_STIFF_START / outcome.stiffness) ** 0.5, 0.5)
                )
                continue
            if outcome.error <= self._target(layout):
                return outcome
            source = refiner.solution(outcome.window) if outcome.settled else self.guide or last
            layout = self._refined(outcome, coarser.error if coarser else np.inf)
            if layout is outcome.window.layout or (progress.stalled(outcome.error) and outcome.settled):
                return self._make_do(outcome)
        self.stop = "the budget ran out"
        return None

    def _too_stiff(self, outcome: Outcome, before: Outcome | None) -> bool:
        """Unless the last shortening showed that the length of the window is not the cause."""
        layout = outcome.window.layout
        if (
            before
            and len(before.window.layout) == len(layout)
            and outcome.stiffness > _EASED * before.stiffness
        ):
            return False
        return self.now in self.stations and outcome.stiffness > _STIFF_START and self._may_shorten(layout)

    def _refined(self, outcome: Outcome, before: float) -> Layout:
        """Shorter, or with smaller patches, or both; the same layout if there is nothing left to try."""
        layout = outcome.window.layout
        share = (outcome.error_along(self.axis) / outcome.error) ** 2
        singular = outcome.error > before / 2
        if not self._may_shorten(layout):
            if not self.fixed and (share > 0.5 or not outcome.settled):
                return layout
        elif not outcome.settled:
            return self._spanning(layout, self._length(layout) / 3)
        elif share > 0.5 or (share > _MINOR and share * outcome.error**2 > self._target(layout) ** 2):
            bounds = (_SHRINK[0],) * 2 if singular and self.now in self.stations else _SHRINK
            layout = self._spanning(layout, self._resized(outcome, bounds))
        if share < 1 - _MINOR or singular or self.fixed:
            wanted = outcome.too_large(self.across)
            return self.refiner.split(layout, wanted) if wanted.any() else layout
        return layout

    def _target(self, layout: Layout) -> float:
        """Looser just after the start: an error in the thin layer of a sudden start soon diffuses away."""
        elapsed = abs(self._end_of(layout) - self.stations[0]) / (_FIRST_SHARE * self.span)
        leniency = min(elapsed, 1) ** -_LENIENCY if self.refiner.physics.system.space else 1
        return min(self.gauge.target * leniency, _LOOSEST)

    def _make_do(self, outcome: Outcome) -> Outcome | None:
        """A window that has stalled at the round-off is accepted. In any other, the solution is lost."""
        self.stop = "smaller patches and windows no longer lowered the residual"
        if not self.fixed and (not outcome.settled or outcome.error > max(_LOST, self.gauge.target)):
            self.lost = True
            return None
        return self._give_way(outcome)

    def _give_way(self, outcome: Outcome) -> Outcome:
        """Accept what cannot be improved, and ask no more than that of later windows."""
        self.gauge = replace(self.gauge, target=min(2 * outcome.error, _LOOSEST))
        return outcome

    def _guided(self, layout: Layout, length: float) -> tuple[Layout, float]:
        """The guide's patches and the rest of its window, if there is a guide."""
        for window in self.guide.windows if self.guide else ():
            ends = window.layout.lower[0, self.axis], window.layout.upper[0, self.axis]
            if ends[0] <= self.now <= ends[1] and self._end_of(window.layout) != self.now:
                return window.layout, abs(self._end_of(window.layout) - self.now)
        return layout, length

    def _seen(self, layout: Layout, length: float) -> Layout:
        """The window, with its patches small enough to see the given functions."""
        layout = self._spanning(layout, length)
        while (wanted := self.refiner.unseen(layout)).any():
            if wanted[:, self.axis].any() and self._may_shorten(layout):
                layout = self._spanning(layout, self._length(layout) / 2)
            elif not (wanted & self.across).any():
                break
            layout = self.refiner.split(layout, wanted & self.across)
        return layout

    def _spanning(self, layout: Layout, length: float) -> Layout:
        """Windows end on the breaks, and the last ones before a break share the way evenly."""
        sign = np.sign(self.stations[-1] - self.stations[0])
        station = next(each for each in self.stations if sign * (each - self.now) > 0)
        count = np.ceil(abs(station - self.now) / length - 0.05)
        end = station if count <= 1 else self.now + (station - self.now) / count
        return layout.spanning(self.axis, (self.now, end))

    def _resized(self, outcome: Outcome, bounds: tuple[float, float]) -> float:
        room = _TIME_SHARE * self._target(outcome.window.layout) / max(outcome.error_along(self.axis), 1e-300)
        factor = np.clip(room ** (1 / self.refiner.network.degree), *bounds)
        return self._length(outcome.window.layout) * float(factor)

    def _next_layout(self, outcome: Outcome, length: float) -> Layout:
        """A few patches that are too large can pass for a window that is too long, and hold back its growth."""
        layout = outcome.window.layout
        held_back = length < _BRISK * self._length(layout)
        if held_back and outcome.error_along(self.axis) ** 2 < (1 - _MINOR) * outcome.error**2:
            finer = self.refiner.split(layout, outcome.too_large(self.across))
            if len(finer) - len(layout) <= max(_FEW * len(layout), 2 ** self.across.sum()):
                return finer
        return self._coarsened(outcome)

    def _coarsened(self, outcome: Outcome) -> Layout:
        """Halves are joined where the error, grown as doubling would grow it, would still not matter."""
        layout = outcome.window.layout
        spare = outcome.blame * 4.0 ** (self.refiner.network.degree + 2) < self._target(layout) ** 2 / len(
            layout
        )
        return layout.merged(spare & self.across & self.refiner.sampler.uncut(layout)[:, None])

    def _keep_pace(self, length: float) -> None:
        if self._pace.too_slow(length, abs(self.now - self.stations[0]), abs(self.stations[-1] - self.now)):
            self._overruns += 1
            self.gauge = replace(self.gauge, target=min(_GIVE_WAY * self.gauge.target, _LOOSEST))
            self.stop = "its windows were too short to reach the end within the budget, as at a shock or in a fine pattern"

    def _hold(self) -> None:
        """Cover the time that is left with the last state, so that the answer is whole."""
        layout = self.windows[-1].layout.spanning(self.axis, (self.now, self.stations[-1]))
        self.windows.append(
            Window(layout, self.refiner.guess(layout, self.refiner.solution(self.windows[-1]), self.gauge))
        )
        self.stop += f"; the network reached {self.now:.6g} in time, and only holds its last state after that"

    def _may_shorten(self, layout: Layout) -> bool:
        shortest = max(
            _SHORTEST * abs(self.now - self.stations[0]), _SHORTEST_FIRST * self.span, 1e-12 * abs(self.now)
        )
        return not self.fixed and self._length(layout) > shortest

    def _length(self, layout: Layout) -> float:
        return 2 * float(layout.half[0, self.axis])

    def _end_of(self, layout: Layout) -> float:
        return float((layout.upper if self.stations[0] < self.stations[-1] else layout.lower)[0, self.axis])

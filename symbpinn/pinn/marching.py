"""Solves a transient problem one window of time after another."""

from dataclasses import dataclass, field, replace

import numpy as np

from symbpinn.pinn.attempt import Attempt, Progress
from symbpinn.pinn.collocation import Handover
from symbpinn.pinn.gauge import Gauge
from symbpinn.pinn.layout import Layout
from symbpinn.pinn.pace import Pace
from symbpinn.pinn.refinement import Outcome, Refiner
from symbpinn.pinn.sizing import Sizing
from symbpinn.pinn.solution import NetworkSolution, Window
from symbpinn.pinn.timeline import Timeline

# The first window that is tried, as a share of the span.
_FIRST_SHARE = 0.25
# The target gives way by this factor when the pace is too slow; if it is still too slow, the march stops.
_GIVE_WAY = 3.0
# No window is accepted with a larger residual than this, however brief it is.
_LOOSEST = 0.25
# A residual that stalls above this has not met the round-off: the network has lost the solution.
_LOST = 1e-4


@dataclass
class March:
    refiner: Refiner
    gauge: Gauge
    timeline: Timeline
    guide: NetworkSolution | None = None
    """An earlier solution, whose windows and values are the first guess."""
    fixed: int | None = None
    """The number of windows, if the user has set it."""
    looks_ahead: bool = False
    """Whether the first credible window may set the scale of the shorter ones that replace it."""
    stop: str = ""
    lost: bool = False
    windows: list[Window] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._sizing = Sizing(self.refiner, self.timeline, bool(self.fixed))
        self._pace, self._overruns = Pace(self.refiner.clock), 0

    def run(self, rng: np.random.Generator) -> Attempt | None:
        """None if not even one window could be solved."""
        timeline, cuts = self.timeline, self.refiner.physics.cuts()
        cuts[timeline.axis] = sorted(timeline.stations[:2])
        layout = self.refiner.base(cuts, rng)
        length, worst = timeline.span * (1 / self.fixed if self.fixed else _FIRST_SHARE), 0.0
        while timeline.remaining and self._overruns < 2 and (outcome := self._window(layout, length)):
            done = outcome.window.layout
            target = self._target(done)
            self.windows.append(outcome.window)
            worst = max(worst, outcome.error * self.gauge.target / target)
            self.gauge, timeline.now = self.gauge.after(outcome.reading), timeline.end_of(done)
            layout, factor = self._sizing.following(outcome, target)
            length = length if self.fixed else factor * timeline.length(done)
            self.refiner.clock.report(
                f"window {len(self.windows)} to {timeline.now:.4g}, {len(done)} patches"
            )
            self._keep_pace(timeline.length(done))
        if not self.windows:
            return None
        if timeline.remaining:
            self._hold()
            worst = np.inf
        solution = self.refiner.solution(*self.windows[:: timeline.way])
        return Attempt(solution, worst, self.stop, timeline.now if self.lost else None)

    def _window(self, layout: Layout, length: float) -> Outcome | None:
        """None, with a reason in `stop`, if the march cannot go on."""
        refiner, last = self.refiner, self.refiner.solution(*self.windows[-1:]) if self.windows else None
        handover, source = (Handover(last, self.timeline.now) if last else None), self.guide or last
        layout = self._sizing.seen(self._guided() or self.timeline.window(layout, length))
        progress, outcome = Progress(), None
        while self._pace.affords(len(layout)):
            before, outcome = outcome, refiner.train(layout, source, self.gauge, handover)
            if outcome is None:
                self.stop = "more patches would not fit in memory"
                return before and self._give_way(before)
            if self.looks_ahead and not (self.windows or self.gauge.outlook) and outcome.error < _LOOSEST:
                self.gauge = replace(self.gauge, outlook=outcome.reading)
            if shorter := self._sizing.eased(outcome, before):
                layout = shorter
                continue
            if outcome.error <= (target := self._target(layout)):
                return outcome
            source = refiner.solution(outcome.window) if outcome.settled else self.guide or last
            layout = self._sizing.refined(outcome, before, target)
            if layout is outcome.window.layout or (progress.stalled(outcome.error) and outcome.settled):
                return self._make_do(outcome)
        self.stop = "the budget ran out"
        return None

    def _guided(self) -> Layout | None:
        """The guide's patches, for the rest of its window."""
        timeline = self.timeline
        for window in self.guide.windows[:: timeline.way] if self.guide else ():
            if (rest := timeline.way * (timeline.end_of(window.layout) - timeline.now)) > 0:
                return timeline.window(window.layout, rest)
        return None

    def _target(self, layout: Layout) -> float:
        """Looser just after the start, where a window is a small part of the mean over time."""
        share = abs(self.timeline.end_of(layout) - self.timeline.stations[0]) / self.timeline.span
        # The thin layer of a sudden start diffuses away, but an ODE carries its error forward whole.
        leniency = min(share / _FIRST_SHARE, 1) ** -0.5 if self.refiner.physics.system.space else 1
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

    def _keep_pace(self, length: float) -> None:
        if self._pace.too_slow(length, self.timeline.elapsed, self.timeline.remaining):
            self._overruns += 1
            self.gauge = replace(self.gauge, target=min(_GIVE_WAY * self.gauge.target, _LOOSEST))
            self.stop = "it would not reach the end within the budget, as at a shock or in a fine pattern"

    def _hold(self) -> None:
        """Cover the time that is left with the last state, so that the answer is whole."""
        timeline, last = self.timeline, self.windows[-1]
        layout = last.layout.spanning(timeline.axis, (timeline.now, timeline.stations[-1]))
        self.windows.append(
            Window(layout, self.refiner.guess(layout, self.refiner.solution(last), self.gauge))
        )
        self.stop += (
            f"; the network reached {timeline.now:.6g} in time, and only holds its last state after that"
        )

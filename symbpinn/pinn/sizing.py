"""Chooses the length and the patches of each window, from where the last training left its error."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from symbpinn.pinn.layout import Layout
from symbpinn.pinn.refinement import Outcome, Refiner
from symbpinn.pinn.timeline import Timeline

# The share of the target that a window's length is chosen to use up, and the bounds on a change of length.
_TIME_SHARE = 0.5
_SHRINK = (0.2, 0.7)
_GROW = (0.8, 3.0)
# Time or space is left as it is if it has less than this share of the squared error.
_MINOR = 0.2
# A loss can all but hide a change that is far too fast for its window, so after a start or a break
# the first window is kept to this stiffness, for as long as shortening eases it by that factor.
_STIFF_START = 30.0
_EASED = 0.8
# Windows that grow by less than this factor are held back, and a few more patches may free them.
_BRISK = 1.2
# The factors of e by which a front's tail may fall across a patch. With more, what one patch may neglect
# would swamp the next.
_MOST_FALL = 8.0
# Halving patches costs more than shortening a window, so they may use up this share of the squared target.
_SPACE_SHARE = 1 - _TIME_SHARE**2


@dataclass(frozen=True)
class Sizing:
    refiner: Refiner
    timeline: Timeline
    fixed: bool
    """Whether the user has set the windows, so that only the patches may change."""

    def seen(self, layout: Layout) -> Layout:
        """Small enough for its points to see the given functions."""
        while (wanted := self.refiner.unseen(layout)).any():
            if wanted[:, self.timeline.axis].any() and self._may_shorten(layout):
                layout = self.timeline.shortened(layout, 1 / 2)
            elif not (wanted & self._across).any():
                break
            layout = self.refiner.split(layout, wanted & self._across)
        return layout

    def eased(self, outcome: Outcome, before: Outcome | None) -> Layout | None:
        """A shorter window, if this one is too stiff to be believed and its length may be the cause."""
        layout, stiffness = outcome.window.layout, outcome.stiffness
        if before and len(before.window.layout) == len(layout) and stiffness > _EASED * before.stiffness:
            return None
        if self.timeline.at_station and stiffness > _STIFF_START and self._may_shorten(layout):
            return self.timeline.shortened(layout, min((_STIFF_START / stiffness) ** 0.5, 0.5))
        return None

    def refined(self, outcome: Outcome, before: Outcome | None, target: float) -> Layout:
        """Shorter, or with smaller patches, or both; the same layout if there is nothing left to try."""
        layout, share = outcome.window.layout, outcome.share(self.timeline.axis)
        # An error that falls slowly comes from a singularity, where time and space must shrink together.
        singular = before is not None and outcome.error > before.error / 2
        spatial = share < 1 - _MINOR or singular or self.fixed
        if not self._may_shorten(layout):
            if not self.fixed and (share > 0.5 or not outcome.settled):
                return layout
        elif not outcome.settled:
            return self.timeline.shortened(layout, 1 / 3)
        elif share > 0.5 or (share > _MINOR and share * outcome.error**2 > target**2):
            sudden = singular and self.timeline.at_station
            factor = _SHRINK[0] if sudden else self._factor(outcome, target, _SHRINK)
            layout = self.timeline.shortened(layout, factor)
            spatial = spatial and (1 - share) * outcome.error**2 >= _SPACE_SHARE * target**2
        wanted = self._steep(outcome) | (outcome.too_large(self._across) & spatial)
        return self.refiner.split(layout, wanted) if wanted.any() else layout

    def following(self, outcome: Outcome, target: float) -> tuple[Layout, float]:
        """The patches of the next window, and the factor on its length."""
        layout, factor = outcome.window.layout, self._factor(outcome, target, _GROW)
        if (steep := self._steep(outcome)).any():
            return self.refiner.split(layout, steep), factor
        # A few patches that are too large also leave wiggles in time, which pass for too long a window.
        if not self.fixed and factor < _BRISK:
            finer = self.refiner.split(layout, outcome.too_large(self._across))
            if len(finer) - len(layout) <= 4 ** self._across.sum():
                return finer, factor
        # Halves are joined where the error, grown as doubling would grow it, would still not matter.
        spare = outcome.blame * 4.0 ** (self.refiner.network.degree + 2) < target**2 / len(layout)
        return layout.merged(spare & self._across & ~self._steep(outcome, 2)), factor

    def _steep(self, outcome: Outcome, widening: float = 1.0) -> np.ndarray:
        return (widening * outcome.reading.falls > _MOST_FALL) & self._across

    def _factor(self, outcome: Outcome, target: float, bounds: tuple[float, float]) -> float:
        error = max(outcome.error * outcome.share(self.timeline.axis) ** 0.5, 1e-300)
        return float(np.clip((_TIME_SHARE * target / error) ** (1 / self.refiner.network.degree), *bounds))

    def _may_shorten(self, layout: Layout) -> bool:
        return not self.fixed and self.timeline.can_shorten(layout)

    @cached_property
    def _across(self) -> np.ndarray:
        return np.arange(self.refiner.network.inputs) != self.timeline.axis

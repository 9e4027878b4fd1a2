"""Tells early whether a layout, or a march of windows, will be done within the budget."""

import math
import time
from dataclasses import dataclass, field

from symbpinn.model.solution import Clock

# A forecast needs this many windows, and this share of the time left, since the last one that failed.
_LEAST_WINDOWS = 2
_LEAST_SHARE = 0.08
_RECENT_WINDOWS = 12
# The share of the growth in step with the elapsed time that is hoped for.
_SELF_SIMILAR = 0.5
# A forecast is rough, so it has to overrun by this factor to count.
_OVERRUN = 1.5
# The cost of a layout grows about as this power of its patches.
_COST_POWER = 1.5


@dataclass
class Pace:
    clock: Clock
    _last: tuple[float, int] | None = None
    _log: list[tuple[float, float]] = field(default_factory=list)

    def affords(self, patches: int) -> bool:
        """Asked before each layout is trained, and so it knows what the last one took."""
        now, last = time.perf_counter(), self._last
        self._last = now, patches
        return self.clock.left > ((now - last[0]) * (patches / last[1]) ** _COST_POWER if last else 0)

    def too_slow(self, length: float, elapsed: float, remaining: float) -> bool:
        """After a window of this length. Windows are taken to go on growing as they lately have.

        Just after a sudden start they have yet to grow, but will do so in step with the time elapsed.
        """
        self._log.append((now := time.perf_counter(), length))
        if len(self._log) <= _LEAST_WINDOWS or now - self._log[0][0] < _LEAST_SHARE * self.clock.left:
            return False
        (then, _), *recent = self._log[-_RECENT_WINDOWS - 1 :]
        half = len(recent) // 2
        early, late = (sum(each for _, each in part) / half for part in (recent[:half], recent[-half:]))
        growth = max(
            (late / early) ** (1 / (len(recent) - half)), 1 + _SELF_SIMILAR * length / elapsed, 1 + 1e-12
        )
        windows = math.log1p(remaining / late * (growth - 1)) / math.log(growth)
        slow = windows * (now - then) / len(recent) > _OVERRUN * self.clock.left
        if slow:
            del self._log[:-1]
        return slow

"""Where a march stands in time, and the windows that it can take from there."""

from dataclasses import dataclass

from symbpinn.pinn.layout import Layout

# The shortest window, as a share of the time elapsed, of the whole span, and of the time's own size.
_SHORTEST = 1e-9
_SHORTEST_FIRST = 1e-13
_ROUND_OFF = 1e-12
# A window is stretched by up to this share, rather than leave a sliver before a station.
_SLIVER = 0.05


@dataclass
class Timeline:
    axis: int
    stations: list[float]
    """The start, the breaks and the end, in the order in which they are reached."""

    def __post_init__(self) -> None:
        self.now, self.span = self.stations[0], abs(self.stations[-1] - self.stations[0])
        self.way = 1 if self.stations[0] < self.stations[-1] else -1

    @property
    def elapsed(self) -> float:
        return abs(self.now - self.stations[0])

    @property
    def remaining(self) -> float:
        return abs(self.stations[-1] - self.now)

    @property
    def at_station(self) -> bool:
        return self.now in self.stations

    def length(self, layout: Layout) -> float:
        return 2 * float(layout.half[0, self.axis])

    def end_of(self, layout: Layout) -> float:
        return float((layout.upper if self.way > 0 else layout.lower)[0, self.axis])

    def window(self, layout: Layout, length: float) -> Layout:
        """The same patches from now on. The last two windows before a station share the way to it evenly."""
        station = next(each for each in self.stations if self.way * (each - self.now) > 0)
        way = station - self.now
        end = station if abs(way) <= (1 + _SLIVER) * length else self.now + way / max(abs(way) / length, 2)
        return layout.spanning(self.axis, (self.now, end))

    def shortened(self, layout: Layout, factor: float) -> Layout:
        return self.window(layout, factor * self.length(layout))

    def can_shorten(self, layout: Layout) -> bool:
        shortest = max(_SHORTEST * self.elapsed, _SHORTEST_FIRST * self.span, _ROUND_OFF * abs(self.now))
        return self.length(layout) > shortest

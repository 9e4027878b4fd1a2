"""Collocation points: a pattern on each box that lies wholly in a place, and a sample of each that is cut."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from symbpinn.model.system import Place
from symbpinn.numerics.cover import shape_of
from symbpinn.numerics.geometry import sample
from symbpinn.pinn.layout import Layout
from symbpinn.pinn.materials import Materials
from symbpinn.pinn.patterns import Patterns

# Scattered points need more of a margin over the unknowns than a Gauss grid; from three dimensions on,
# the patterns have it already.
_SCATTER_MARGIN = 2


@dataclass(frozen=True, eq=False)
class Entries:
    """A batch of point sets, each `centre + half * unit` and each in one patch.

    Keeping the three apart gives alike boxes the very same local points, so that they can share their jets.
    """

    patches: np.ndarray
    centre: np.ndarray
    half: np.ndarray
    unit: np.ndarray
    """[entry or 1, point, axis]."""
    weights: np.ndarray
    """[entry or 1, point], with zeros for padding."""
    origins: np.ndarray
    """For each entry, the box that it was made for."""
    across: np.ndarray
    """The axes along which the entries have no thickness."""
    patterned: bool = False

    @classmethod
    def padded(
        cls,
        layout: Layout,
        patches: np.ndarray,
        groups: Sequence[np.ndarray],
        origins: np.ndarray,
        across: np.ndarray,
    ) -> "Entries":
        counts = np.array([len(group) for group in groups])[:, None]
        slots = np.arange(counts.max())
        points = np.array([group[slots % len(group)] for group in groups])
        unit = layout.local(patches[:, None], points)
        return cls(
            patches,
            layout.centre[patches],
            layout.half[patches],
            unit,
            (slots < counts) / counts,
            origins,
            across,
        )

    @property
    def points(self) -> np.ndarray:
        return self.centre[:, None] + self.half[:, None] * self.unit

    def local(self, layout: Layout) -> np.ndarray:
        shift, zoom = layout.local(self.patches, self.centre), self.half / layout.half[self.patches]
        return shift[:, None] + zoom[:, None] * self.unit

    def within(self, layout: Layout) -> np.ndarray:
        """The points, moved just off their patch's faces, so that a jump there is read from inside."""
        lower, upper = layout.lower[self.patches, None], layout.upper[self.patches, None]
        inset = 1e-14 * (np.abs(lower) + np.abs(upper))
        return self.points.clip(lower + inset, upper - inset)

    def moved(self, patches: np.ndarray, shift: np.ndarray | float = 0.0) -> "Entries":
        return replace(self, patches=patches, centre=self.centre + shift)


class Sampler:
    def __init__(self, materials: Materials, patterns: Patterns, rng: np.random.Generator) -> None:
        self.materials, self.patterns, self._rng = materials, patterns, rng
        self._system = materials.system
        self._samples: dict[tuple[Place, bytes], tuple[np.ndarray, np.ndarray]] = {}

    def pruned(self, layout: Layout) -> Layout:
        """Without the patches that hold no part of their material."""
        whole, samples = self._survey(layout, Place(), np.arange(len(layout)), layout.lower, layout.upper)
        whole[list(samples)] = True
        return layout if whole.all() else layout[whole]

    def on(self, layout: Layout, place: Place) -> Iterator[Entries]:
        lower, upper = layout.lower.copy(), layout.upper.copy()
        for symbol, value in place.fixed:
            axis = self._system.symbols.index(symbol)
            lower[:, axis], upper[:, axis] = (
                np.maximum(lower[:, axis], value),
                np.minimum(upper[:, axis], value),
            )
        patches = np.flatnonzero((lower <= upper).all(axis=1))
        return self.in_boxes(layout, place, patches, lower[patches], upper[patches])

    def in_boxes(
        self, layout: Layout, place: Place, patches: np.ndarray, lower: np.ndarray, upper: np.ndarray
    ) -> Iterator[Entries]:
        """Box `k` lies in `patches[k]`. All the boxes are flat along the same axes."""
        whole, samples = self._survey(layout, place, patches, lower, upper)
        curved = place.surface.free_symbols if place.surface is not None else ()
        across = (lower[:1] == upper[:1]) | [symbol in curved for symbol in self._system.symbols]
        if len(chosen := np.flatnonzero(whole)):
            free = lower[0] < upper[0]
            pattern = self.patterns(int(free.sum()))
            unit = np.zeros((1, len(pattern.points), len(free)))
            unit[..., free] = pattern.points
            centre, half = (lower + upper)[chosen] / 2, (upper - lower)[chosen] / 2
            yield Entries(patches[chosen], centre, half, unit, pattern.weights[None], chosen, across[0], True)
        if samples:
            chosen = np.array(list(samples))
            yield Entries.padded(layout, patches[chosen], list(samples.values()), chosen, across[0])

    def _survey(
        self, layout: Layout, place: Place, patches: np.ndarray, lower: np.ndarray, upper: np.ndarray
    ) -> tuple[np.ndarray, dict[int, np.ndarray]]:
        """Which boxes lie wholly in the place, and a sample of each of the others that meets it."""
        whole, samples = np.zeros(len(patches), dtype=bool), {}
        for material in set(layout.material[patches].tolist()):
            boxes = np.flatnonzero(layout.material[patches] == material)
            whole[boxes], meets = self.materials.classify(place, material, lower[boxes], upper[boxes])
            for box in boxes[meets & ~whole[boxes]].tolist():
                points = self._sample(
                    self.materials.restrict(place, material), np.array([lower[box], upper[box]])
                )
                if len(points):
                    samples[box] = points
        return whole, samples

    def _sample(self, place: Place, box: np.ndarray) -> np.ndarray:
        """Boxes that differ only along axes on which the place does not depend get the same local points."""
        free = box[0] < box[1]
        sliding = free.copy()
        sliding[list(shape_of(self._system, place).axes)] = False
        if (key := (place, np.where(sliding, np.inf, box).tobytes())) not in self._samples:
            dimension = int(free.sum()) - (place.surface is not None)
            count = len(self.patterns(dimension).points) * (_SCATTER_MARGIN if dimension < 3 else 1)
            self._samples[key] = box, sample(self._system, place, count, self._rng, box).clip(*box)
        first, points = self._samples[key]
        shares = (points - first[0]) / np.where(sliding, first[1] - first[0], 1)
        return np.where(sliding, box[0] + shares * (box[1] - box[0]), points)

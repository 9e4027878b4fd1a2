"""The wanted distance between nodes, as a function of place."""

import functools
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from symbpinn.fd.curved.frame import Frame

# The distance between nodes grows by at most this share of the way travelled, as wide stencils need.
GRADING = 0.25
# Nodes stay this far apart, well beyond the slack within which a point counts as on a surface.
FINEST = 1e-7


@dataclass(frozen=True, eq=False)
class Density:
    """Each of `sizes` holds within `reaches` of its point, and grows from there up to `coarsest`."""

    frame: Frame
    coarsest: float
    points: np.ndarray
    sizes: np.ndarray
    reaches: np.ndarray

    @staticmethod
    def even(frame: Frame, size: float) -> "Density":
        return Density(frame, size, np.empty((0, frame.dimensions)), np.empty(0), np.empty(0))

    def __call__(self, points: np.ndarray) -> np.ndarray:
        found = np.full(len(points), self.coarsest)
        for tree, sizes, reaches in self._octaves:
            wanting = np.flatnonzero(found > sizes.min())
            farthest = (found.max(initial=0) - sizes.min()) / GRADING + reaches.max()
            distances, sources = tree.query(points[wanting], distance_upper_bound=farthest)
            sources = np.minimum(sources, tree.n - 1)
            grown = sizes[sources] + GRADING * np.maximum(distances - reaches[sources], 0)
            found[wanting] = np.minimum(found[wanting], grown)
        return found

    def including(self, points: np.ndarray, sizes: np.ndarray, reach: float = 0.0) -> "Density":
        """No coarser than `sizes` at these points, and within `reach` of them."""
        ranking = np.argsort(sizes)[: np.count_nonzero(sizes < self.coarsest)]
        points, sizes = points[ranking], np.maximum(sizes[ranking], FINEST)
        # Of the points that share a cell of about their own size, the finest speaks for all.
        widths = 2 ** np.floor(np.log2(sizes))[:, None]
        cells = np.hstack([widths, points // widths])
        firsts = np.unique(cells.view(f"V{cells.shape[1] * cells.itemsize}"), return_index=True)[1]
        points, sizes = points[firsts], sizes[firsts]
        new = sizes < self(points)
        return Density(
            self.frame,
            self.coarsest,
            np.vstack([self.points, points[new]]),
            np.append(self.sizes, sizes[new]),
            np.append(self.reaches, np.maximum(sizes[new], reach)),
        )

    @functools.cached_property
    def _octaves(self) -> list[tuple[KDTree, np.ndarray, np.ndarray]]:
        """Among sources of about one size the nearest speaks for all, so each group takes one search."""
        octaves = np.floor(np.log2(self.sizes))
        groups = [octaves == each for each in np.unique(octaves)]
        return [(self.frame.tree(self.points[each]), self.sizes[each], self.reaches[each]) for each in groups]

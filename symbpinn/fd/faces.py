"""The faces between the nodes of a box along one axis, where fluxes are evaluated."""

import numpy as np
from scipy import sparse

from symbpinn.fd import stencils
from symbpinn.fd.sites import Nodes
from symbpinn.fd.stencils import Stencil
from symbpinn.fd.terms import Slot, into_rows

BELOW, ABOVE, BEHIND, ACROSS, BEYOND = "below", "above", "behind", "across", "beyond"
"""Kinds of slot: the values beside a face, and the rises across it and its neighbours, at its width."""


class Faces:
    """A `Site`. The ends of an axis that does not wrap are faces too, with their own node on both sides."""

    def __init__(self, nodes: Nodes, axis: int) -> None:
        self._axis, self._box = axis, nodes.box
        self._line = line = nodes.box.lines[axis]
        ends = np.flatnonzero((nodes.index[axis] == 0) & (not line.wraps))
        index = [np.concatenate([each, each[ends]]) for each in nodes.index]
        self._below = Nodes(nodes.box, index, averaged=True)
        self._lower = np.concatenate([nodes.index[axis], np.full(len(ends), -1)])
        """The node below each face, which is -1 at the lower end."""
        self._inner = line.wraps | ((self._lower >= 0) & (self._lower < len(line) - 1))
        self._gaps = np.diff(line.edges)

    @property
    def points(self) -> np.ndarray:
        points = self._below.points.copy()
        points[:, self._axis] += self._inner * self._gap(0) / 2
        return points

    @property
    def cells(self) -> np.ndarray:
        cells = self._below.cells
        cells[:, :, self._axis] = self._line.edges[self._face(0) + np.array([[0], [1]])]
        return cells

    def divergence(self, name: str, rows: np.ndarray, factors: np.ndarray) -> sparse.csr_array:
        """The scatter that gives each of a field's rows its factor times the net outflow per width."""
        start, size = self._box.blocks[name].start, self._box.size
        widths = np.ptp(self._line.cells, axis=0)
        total = sparse.csr_array((size, len(self._lower)))
        for shift, sign in ((0, 1), (1, -1)):
            index = list(self._below.index)
            index[self._axis] = self._node(shift)
            nodes = Nodes(self._box, index).rows(name) - start
            present = self._inner | (self._node(shift) == self._lower + shift)
            weights = sign * factors[nodes] / widths[index[self._axis]]
            total += into_rows(np.where(present, rows[nodes], -1), size, weights)
        return total

    def operator(self, slot: Slot) -> sparse.csr_array:
        along = {k: self._below.stencil(k, slot) for k in self._box.axes[slot.field] if k != self._axis}
        along[self._axis] = self._across(slot)
        return stencils.product(self._box.factors(slot.field, len(self._lower), along)).matrix(self._box.size)

    def _across(self, slot: Slot) -> Stencil:
        if slot.kind in (BELOW, ABOVE):
            return stencils.pick(self._node(slot.kind == ABOVE))
        if slot.kind:
            shift = (BEHIND, ACROSS, BEYOND).index(slot.kind) - 1
            nodes = np.column_stack([self._node(shift), self._node(shift + 1)])
            scale = (nodes[:, 0] != nodes[:, 1]) * self._gap(0) / self._gap(shift)
            return Stencil(nodes, scale[:, None] * [-1, 1])
        order = slot.orders[self._axis]
        return self._line.interpolation(self.points[:, self._axis], order, width=2 + 2 * (order // 2))

    def _node(self, shift: int) -> np.ndarray:
        index, count = self._lower + shift, len(self._line)
        return index % count if self._line.wraps else index.clip(0, count - 1)

    def _face(self, shift: int) -> np.ndarray:
        index, count = self._lower + shift, len(self._gaps)
        return index % count if self._line.wraps else index.clip(0, count - 1)

    def _gap(self, shift: int) -> np.ndarray:
        return self._gaps[self._face(shift)]

"""Sets of a box's nodes at which terms are evaluated, and the operators there."""

import functools
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from symbpinn.fd import stencils
from symbpinn.fd.stabilisers import ROUGH, UPWIND, WIDE
from symbpinn.fd.stencils import Stencil
from symbpinn.fd.terms import Slot

if TYPE_CHECKING:
    from symbpinn.fd.box import Box

DIFFERENCE = "difference"
"""A kind of slot: a high difference along the axis that its `orders` mark, which is zero if all is smooth."""
BEND = "bend"
"""A kind of slot: the second divided difference on a line."""


def bends_of(name: str) -> str:
    """The auxiliary field of a field's bends, from which a box that has it takes the high derivatives.

    That changes nothing but the round-off, which falls from that of a fourth derivative to that of a second.
    """
    return f".bends.{name}"


class Nodes:
    """Some nodes of a box, as a `Site`. `index` has their numbers along each axis."""

    def __init__(self, box: "Box", index: Sequence[np.ndarray], averaged: bool = False) -> None:
        self.box, self.index, self._averaged = box, index, averaged
        self.count = len(index[0]) if index else 1

    @functools.cached_property
    def points(self) -> np.ndarray:
        columns = [line.points[index] for line, index in zip(self.box.lines, self.index, strict=True)]
        return np.array(columns).reshape(-1, self.count).T

    @property
    def cells(self) -> np.ndarray:
        """A condition holds on a side, so there the cells are flat."""
        columns = [
            line.cells[:, index] if self._averaged or np.ptp(index) else np.tile(line.points[index], (2, 1))
            for line, index in zip(self.box.lines, self.index, strict=True)
        ]
        return np.stack(columns, axis=-1)

    def rows(self, name: str, axis: int | None = None, shift: int = 0) -> np.ndarray:
        """The numbers of a field's unknowns here, or `shift` nodes further along an axis."""
        rows = np.zeros(self.count, dtype=int)
        for k in self.box.axes[name]:
            rows = rows * len(self.box.lines[k]) + self.index[k] + shift * (k == axis)
        return self.box.blocks[name].start + rows

    def operator(self, slot: Slot) -> sparse.csr_array:
        name = bends_of(slot.field) if self._is_bent(slot) else slot.field
        along = {k: self.stencil(k, slot) for k in self.box.axes[name]}
        return stencils.product(self.box.factors(name, self.count, along)).matrix(self.box.size)

    def _is_bent(self, slot: Slot) -> bool:
        return bends_of(slot.field) in self.box.axes and sum(slot.orders) > 2 and not slot.kind

    def stencil(self, axis: int, slot: Slot) -> Stencil:
        line, order = self.box.lines[axis], slot.orders[axis]
        if not order:
            return stencils.pick(self.index[axis])
        if slot.kind == DIFFERENCE:
            return line.differences(line.order).at(self.index[axis])
        if slot.kind == BEND:
            return line.bends().at(self.index[axis])
        if self._is_bent(slot):
            return line.on_bends(line.derivative(order)).at(self.index[axis])
        if slot.kind == ROUGH:
            return stencils.from_matrix(line.roughness()).at(self.index[axis])
        if slot.kind in (WIDE, UPWIND):
            biased = [line.derivative(order, bias).matrix(len(line)) for bias in (1, -1)]
            total = biased[0] + biased[1] if slot.kind == WIDE else biased[0] - biased[1]
            return stencils.from_matrix(total / 2).at(self.index[axis])
        return line.derivative(order).at(self.index[axis])


class Quadrature(Nodes):
    """All nodes along `axes`, to be summed over `over`, but Gauss points along those that are `rough`.

    An integrand that jumps at a node is smooth within each interval, where its fields are interpolated.
    """

    def __init__(
        self, box: "Box", axes: Collection[int], over: Collection[int], rough: Collection[int]
    ) -> None:
        self._rules = [
            line.gauss() if k in rough else (line.points, line.quadrature())
            for k, line in enumerate(box.lines)
        ]
        ranges = [np.arange(len(points) if k in axes else 1) for k, (points, _) in enumerate(self._rules)]
        super().__init__(box, [each.ravel() for each in np.meshgrid(*ranges, indexing="ij")])
        self._rough = rough
        self.measure = np.prod([self._rules[k][1][self.index[k]] for k in over], axis=0)

    @functools.cached_property
    def points(self) -> np.ndarray:
        return np.column_stack([rule[0][index] for rule, index in zip(self._rules, self.index, strict=True)])

    @property
    def cells(self) -> np.ndarray:
        """Each Gauss point has its share of its interval, for a jump that falls between the nodes."""
        cells = [
            line.gauss_cells() if k in self._rough else line.cells for k, line in enumerate(self.box.lines)
        ]
        return np.stack([each[:, index] for each, index in zip(cells, self.index, strict=True)], axis=-1)

    def _is_bent(self, slot: Slot) -> bool:
        return not self._rough and super()._is_bent(slot)

    def stencil(self, axis: int, slot: Slot) -> Stencil:
        if axis not in self._rough:
            return super().stencil(axis, slot)
        return (
            self.box.lines[axis].interpolation(self._rules[axis][0], slot.orders[axis]).at(self.index[axis])
        )

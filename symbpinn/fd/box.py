"""A tensor grid: its unknowns, its interpolant, and operators at any set of its nodes."""

import dataclasses
import functools
import math
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from symbpinn.fd import stencils
from symbpinn.fd.lines import Line
from symbpinn.fd.spacing import Spacing
from symbpinn.fd.stabilisers import ROUGH, UPWIND, WIDE
from symbpinn.fd.stencils import Stencil
from symbpinn.fd.terms import Sample, Slot, size_of
from symbpinn.model.system import System

T = TypeVar("T")

# Points are evaluated this many at a time, so that their weights stay in the cache.
_CHUNK = 4096

DIFFERENCE = "difference"
"""A kind of slot: a high difference along the axis that its `orders` mark, which is zero if all is smooth."""
BEND = "bend"
"""A kind of slot: the second divided difference on a line."""


def bends_of(name: str) -> str:
    """The auxiliary field of a field's bends, from which a box that has it takes the high derivatives.

    That changes nothing but the round-off, which falls from that of a fourth derivative to that of a second.
    """
    return f".bends.{name}"


class Box:
    """Each field has a node for each combination of nodes along its `axes`; an ODE's field has one."""

    least_ratio = 0.0

    def __init__(
        self, lines: Sequence[Line], axes: Mapping[str, tuple[int, ...]], spacings: Sequence[Spacing] = ()
    ) -> None:
        self.lines, self.axes, self.spacings = tuple(lines), axes, tuple(spacings)
        ends = np.cumsum([0, *(math.prod(self.shape(name)) for name in axes)]).tolist()
        self.blocks = {name: slice(ends[k], ends[k + 1]) for k, name in enumerate(axes)}
        self.size = size_of(self)
        self._shared: dict[Hashable, Any] = {}

    @property
    def label(self) -> str:
        counts = " × ".join(str(len(line)) for line in self.lines)
        return f"{counts} nodes at order {self.lines[0].order}" if self.lines else ""

    def shape(self, name: str) -> tuple[int, ...]:
        return tuple(len(self.lines[k]) for k in self.axes[name])

    def at_order(self, order: int) -> "Box":
        return Box([dataclasses.replace(line, order=order) for line in self.lines], self.axes)

    def site(self, name: str) -> "Nodes":
        return self.select(self.axes[name], {})

    def select(self, axes: Sequence[int], fixed: Mapping[int, int]) -> "Nodes":
        """All nodes along `axes`, at the `fixed` node of some axes and at the first of any other."""

        def build() -> Nodes:
            ranges = [
                np.array([fixed[k]]) if k in fixed else np.arange(len(line) if k in axes else 1)
                for k, line in enumerate(self.lines)
            ]
            return Nodes(
                self, [each.ravel() for each in np.meshgrid(*ranges, indexing="ij")], averaged=not fixed
            )

        return self.shared((Nodes, tuple(axes), tuple(fixed.items())), build)

    def shared(self, key: Hashable, build: Callable[[], T]) -> T:
        """Terms that are given one and the same site share its operators."""
        if key not in self._shared:
            self._shared[key] = build()
        return self._shared[key]

    def factors(self, name: str, count: int, along: Mapping[int, Stencil]) -> list[Stencil]:
        """Stencils along the field's axes, made to index all the unknowns."""
        shape, first = self.shape(name), self.blocks[name].start
        factors = [
            along[k].strided(math.prod(shape[rank + 1 :]), 0 if rank else first)
            for rank, k in enumerate(self.axes[name])
        ]
        return factors or [stencils.pick(np.full(count, first))]

    def interpolation(self, name: str, orders: tuple[int, ...], points: np.ndarray) -> list[Stencil]:
        along = {k: self.lines[k].interpolation(points[:, k], orders[k]) for k in self.axes[name]}
        return self.factors(name, len(points), along)

    def evaluate(
        self,
        name: str,
        orders: tuple[int, ...],
        points: np.ndarray,
        values: np.ndarray,
        in_time: Callable[[np.ndarray], Stencil],
    ) -> np.ndarray:
        found = np.empty(len(points))
        for chosen in (
            np.split(np.arange(len(points)), range(_CHUNK, len(points), _CHUNK)) if len(points) else ()
        ):
            factors = [
                in_time(chosen).strided(values.shape[1]),
                *self.interpolation(name, orders, points[chosen]),
            ]
            found[chosen] = stencils.contract(values.ravel(), factors, len(points))
        return found

    def sample(self) -> Sample:
        samples = [line.sample() for line in self.lines]
        weights = functools.reduce(np.multiply.outer, (shares for _, shares in samples), np.ones(1))
        return Sample(tuple(points for points, _ in samples), weights.ravel())

    def resample(self, name: str, values: np.ndarray, sample: Sample) -> np.ndarray:
        return self.on_grid(name, (0,) * len(self.lines), values, sample.points)

    def on_grid(
        self, name: str, orders: Sequence[int], values: np.ndarray, grid: Sequence[np.ndarray]
    ) -> np.ndarray:
        """A derivative at each combination of coordinates, from a field's values, with a column a time."""
        times = values.shape[1]
        for k, (line, points) in reversed(list(enumerate(zip(self.lines, grid, strict=True)))):
            flat = stencils.pick(np.zeros(len(points), dtype=int))
            stencil = line.interpolation(points, orders[k]) if k in self.axes[name] else flat
            before = math.prod(len(self.lines[j]) for j in self.axes[name] if j < k)
            values = values.reshape(before, len(line) if k in self.axes[name] else 1, -1)
            values = apply_along(stencil, values)
        return values.reshape(-1, times)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {f"nodes{k}": line.nodes for k, line in enumerate(self.lines)}
        return arrays | {"orders": np.array([line.order for line in self.lines], dtype=int)}


def apply_along(stencil: Stencil, values: np.ndarray) -> np.ndarray:
    """Along the middle one of three axes."""
    before, count, after = values.shape
    result = stencil.matrix(count) @ values.transpose(1, 0, 2).reshape(count, -1)
    return result.reshape(-1, before, after).transpose(1, 0, 2)


def restore_box(system: System, arrays: Mapping[str, np.ndarray]) -> Box:
    lines = [Line(axis, arrays[f"nodes{k}"], int(arrays["orders"][k])) for k, axis in enumerate(system.space)]
    axes = {
        field.name: tuple(k for k, axis in enumerate(system.space) if axis.symbol in field.args)
        for field in system.fields
    }
    return Box(lines, axes)


class Nodes:
    """Some nodes of a box, as a `Site`. `index` has their numbers along each axis."""

    def __init__(self, box: Box, index: Sequence[np.ndarray], averaged: bool = False) -> None:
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
        self, box: Box, axes: Collection[int], over: Collection[int], rough: Collection[int]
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

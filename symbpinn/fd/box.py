"""A tensor grid: its unknowns and its interpolant."""

import dataclasses
import functools
import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from symbpinn.fd import stencils
from symbpinn.fd.lines import Line
from symbpinn.fd.sites import Nodes
from symbpinn.fd.spacing import Spacing
from symbpinn.fd.stencils import Stencil
from symbpinn.fd.terms import InTime, Sample, size_of
from symbpinn.model.system import System

T = TypeVar("T")

# Points are evaluated this many at a time, so that their weights stay in the cache.
_CHUNK = 4096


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

    def site(self, name: str) -> Nodes:
        return self.select(self.axes[name], {})

    def select(self, axes: Sequence[int], fixed: Mapping[int, int]) -> Nodes:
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
        self, name: str, orders: tuple[int, ...], points: np.ndarray, values: np.ndarray, in_time: InTime
    ) -> np.ndarray:
        found = np.empty(len(points))
        for start in range(0, len(points), _CHUNK):
            chosen = np.arange(start, min(start + _CHUNK, len(points)))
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
